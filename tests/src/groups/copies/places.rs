//! Adjacent elements, in each place where they can be.

use std::fmt::Debug;

use anyhow::{Context as _, Result, ensure};
use gpu_hl::prelude::*;
use gpu_hl::{DeviceKind, HostBuffer, MemoryKind};

use crate::groups::ir::kit::{refused, same, scramble};
use crate::harness::Context;

pub(crate) enum Place<T> {
    Ordinary(Vec<T>),
    Device(Buffer<T>),
    Host(HostBuffer<T>),
}

/// Evaluates `$body` with `$name` bound to whatever the place holds.
macro_rules! with_place {
    ($place:expr, $name:ident => $body:expr) => {
        match $place {
            Place::Ordinary($name) => $body,
            Place::Device($name) => $body,
            Place::Host($name) => $body,
        }
    };
}
pub(crate) use with_place;

/// The kinds that the device has, where `None` is ordinary host memory.
pub(crate) fn kinds(device: &Device) -> Vec<Option<MemoryKind>> {
    let managed = device
        .supports(Feature::ManagedMemory)
        .then_some(MemoryKind::Managed);
    let always = [
        MemoryKind::Device,
        MemoryKind::Pinned,
        MemoryKind::Registered,
        MemoryKind::Mapped,
    ];
    always
        .into_iter()
        .chain(managed)
        .map(Some)
        .chain([None])
        .collect()
}

impl<T: Element> Place<T> {
    pub(crate) fn holding(stream: &Stream, kind: Option<MemoryKind>, data: &[T]) -> Result<Self> {
        let device = stream.device();
        let mut buffer = match kind {
            None => return Ok(Self::Ordinary(data.to_vec())),
            Some(MemoryKind::Device) => return Ok(Self::Device(stream.upload(data)?)),
            Some(MemoryKind::Registered) => {
                device.register(data.to_vec()).map_err(|(error, _)| error)?
            }
            Some(MemoryKind::Pinned) => device.pinned(data.len())?,
            Some(MemoryKind::Mapped) => device.mapped(data.len())?,
            Some(_) => device.managed(data.len())?,
        };
        ensure!(Some(buffer.memory_kind()) == kind);
        buffer.write()?.copy_from_slice(data);
        Ok(Self::Host(buffer))
    }

    pub(crate) fn contents(&self, stream: &Stream) -> Result<Vec<T>> {
        Ok(match self {
            Self::Ordinary(data) => data.clone(),
            Self::Device(buffer) => stream.download(buffer)?,
            Self::Host(buffer) => buffer.read()?.to_vec(),
        })
    }
}

pub(super) fn between_every_two_places(context: &Context) -> Result<()> {
    let (stream, kinds) = (context.device.stream()?, kinds(&context.device));
    for (&source, &target) in kinds
        .iter()
        .flat_map(|source| kinds.iter().map(move |target| (source, target)))
    {
        for len in [0, 1, 1001] {
            let (data, mut expected) = (
                Vec::from_iter((0..len + 3).map(|i| scramble(i as u64) as u8)),
                vec![7; len + 2],
            );
            let (from, mut to) = (
                Place::holding(&stream, source, &data)?,
                Place::holding(&stream, target, &expected)?,
            );
            let (taken, given) = (3..len + 3, 1..len + 1);
            expected[given.clone()].copy_from_slice(&data[taken.clone()]);
            let from = with_place!(&from, from => from.window([len + 3], [taken]))?;
            stream.copy(
                &from,
                &mut with_place!(&mut to, to => to.window_mut([len + 2], [given]))?,
            )?;
            same(&to.contents(&stream)?, &expected)
                .with_context(|| format!("{len} from {source:?} to {target:?}"))?;
        }
    }
    Ok(())
}

pub(super) fn fills_of_every_place(context: &Context) -> Result<()> {
    fn check<T: Element + PartialEq + Debug>(stream: &Stream, guard: T, value: T) -> Result<()> {
        for (kind, len) in kinds(stream.device())
            .into_iter()
            .flat_map(|kind| [0, 1, 40_000].map(|len| (kind, len)))
        {
            let (mut expected, inner) = (vec![guard; len + 2], 1..len + 1);
            let mut to = Place::holding(stream, kind, &expected)?;
            expected[inner.clone()].fill(value);
            stream.fill(
                &mut with_place!(&mut to, to => to.window_mut([len + 2], [inner]))?,
                value,
            )?;
            same(&to.contents(stream)?, &expected).with_context(|| format!("{len} of {kind:?}"))?;
        }
        Ok(())
    }
    let stream = context.device.stream()?;
    check(&stream, 1u8, 0xab)?;
    check(&stream, 1u32, 0x0102_0304)?;
    check(&stream, [1u8; 3], [4, 5, 6])?;
    check(&stream, 1.0f64, -0.1)
}

/// On a GPU these go through pinned pieces, so the sizes lie on either side of a whole number of
/// them.
pub(super) fn large_copies_with_ordinary_memory(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let most = if context.device.info().kind == DeviceKind::Gpu {
        131 << 20
    } else {
        9 << 20
    };
    let data = Vec::from_iter((0..most / 8 + 1).map(scramble));
    let data: &[u8] = bytemuck::cast_slice(&data);
    for len in [(8 << 20) - 1, 8 << 20, (8 << 20) + 1, most as usize - 5] {
        let mut buffer = stream.zeros::<u8>(len + 2)?;
        // Giving the pieces back then evicts a block that the stream is still using.
        context.device.pinned_pool().trim();
        context.device.pinned_pool().set_cache_limit(32 << 20);
        stream.copy(
            &context.device.pinned::<u8>(32 << 20)?.slice(..1)?,
            &mut buffer.slice_mut(..1)?,
        )?;
        stream.copy(&data[1..=len], &mut buffer.slice_mut(1..=len)?)?;
        let back = stream.download(&buffer)?;
        ensure!(
            back[0] == 0 && back[len + 1] == 0,
            "a copy of {len} bytes wrote outside its view"
        );
        same(&back[1..=len], &data[1..=len])?;
    }
    context.device.pinned_pool().set_cache_limit(256 << 20);
    Ok(())
}

pub(super) fn single_values_and_iterators(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let mut squares = stream.upload_iter((0..10i64).filter(|i| i % 3 == 0).map(|i| i * i))?;
    stream.set(&mut squares, 1, -5)?;
    ensure!(stream.get(&squares, 3)? == 81);
    refused(stream.get(&squares, 4), &["4 elements"])?;
    refused(stream.set(&mut squares, usize::MAX, 0), &["4 elements"])?;
    same(&stream.download(&squares)?, &[0, -5, 36, 81])
}
