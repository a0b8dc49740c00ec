//! What sets each kind of buffer apart.

use anyhow::{Context as _, Result, ensure};
use gpu_hl::ir::{Layout, Scalar};
use gpu_hl::prelude::*;
use gpu_hl::{Advice, Error, Location};

use crate::groups::ir::kit::{refused, same};
use crate::groups::streams::brake::{Brake, large};
use crate::harness::{Context, skip};

pub(super) fn host_buffers_start_as_zeros(context: &Context) -> Result<()> {
    let device = &context.device;
    let hits = device.pinned_pool().stats().hits;
    for make in [
        Device::pinned::<u64>,
        Device::pinned,
        Device::mapped,
        Device::mapped,
    ] {
        let mut buffer = make(device, 777)?;
        same(&buffer.read()?, &[0; 777])?;
        buffer.write()?.fill(u64::MAX);
        ensure!(make(device, 0)?.read()?.is_empty());
    }
    ensure!(
        device.pinned_pool().stats().hits > hits,
        "pinned memory was not reused"
    );
    for make in [Device::pinned::<u8>, Device::mapped] {
        ensure!(matches!(
            refused(make(device, 1 << 60), &[])?,
            Error::OutOfMemory { .. }
        ));
    }
    Ok(())
}

pub(super) fn host_views_wait_for_work(context: &Context) -> Result<()> {
    let (device, len) = (&context.device, large(context));
    let (stream, brake, mut buffer) = (
        device.stream()?,
        Brake::new(device)?,
        device.stream()?.zeros::<u32>(len)?,
    );
    for mut host in [
        device.pinned(len)?,
        device.mapped(len)?,
        device.register(vec![0; len]).map_err(|(e, _)| e)?,
    ] {
        host.write()?.fill(1);
        brake.apply(&stream)?;
        stream.copy(&host, &mut buffer)?;
        host.write()?.fill(2);
        brake.apply(&stream)?;
        stream.copy(&buffer, &mut host)?;
        let view = host.read()?;
        same(&view, &vec![1; len])?;
        // Work may read what the host is reading.
        same(&stream.download(&host)?, &view)?;
    }
    Ok(())
}

/// A driver may read host memory when a copy is enqueued, not when its turn comes.
pub(super) fn host_buffers_are_read_in_order(context: &Context) -> Result<()> {
    let (device, stream, brake) = (
        &context.device,
        context.device.stream()?,
        Brake::new(&context.device)?,
    );
    for len in [1, 1000, large(context)] {
        let (from, mut to) = (stream.upload(&vec![4u32; len])?, stream.zeros::<u32>(len)?);
        for mut host in [
            device.pinned(len)?,
            device.mapped(len)?,
            device.register(vec![0; len]).map_err(|(e, _)| e)?,
        ] {
            brake.apply(&stream)?;
            stream.copy(&from, &mut host)?;
            stream.copy(&host, &mut to)?;
            same(&stream.download(&to)?, &vec![4; len])
                .with_context(|| format!("through {}", host.memory_kind()))?;
        }
    }
    Ok(())
}

pub(super) fn a_copy_holds_its_host_buffer(context: &Context) -> Result<()> {
    let (device, len) = (&context.device, large(context));
    let (stream, brake) = (device.stream()?, Brake::new(device)?);
    let makers: [&dyn Fn() -> gpu_hl::Result<_>; 3] =
        [&|| device.pinned(len), &|| device.mapped(len), &|| {
            device.register(vec![0; len]).map_err(|(e, _)| e)
        }];
    for make in makers {
        let (mut host, mut buffer) = (make()?, stream.zeros::<u32>(len)?);
        host.write()?.fill(5);
        brake.apply(&stream)?;
        stream.copy(&host, &mut buffer)?;
        drop(host);
        make()?.write()?.fill(6);
        same(&stream.download(&buffer)?, &vec![5; len])?;
    }
    Ok(())
}

pub(super) fn kernels_use_mapped_memory(context: &Context) -> Result<()> {
    let (device, stream) = (&context.device, context.device.stream()?);
    let (reverse, mut mapped) = (
        Snippet::unary("c[idx] = a[N - 1 - idx] + 1;")?,
        device.mapped::<i32>(3)?,
    );
    for round in 0..3 {
        mapped.write()?.copy_from_slice(&[round, 20, 30]);
        reverse.run_in_place(&stream, &mut mapped)?;
        same(&mapped.read()?, &[31, 21, round + 1])?;
    }
    refused(
        reverse.run(&stream, &device.pinned::<i32>(3)?),
        &["`a` is pinned", "mapped"],
    )?;
    refused(
        stream.prefetch(&mapped, Location::Device),
        &["managed", "mapped"],
    )
    .map(drop)
}

pub(super) fn managed_memory(context: &Context) -> Result<()> {
    let (device, stream) = (&context.device, context.device.stream()?);
    if !device.supports(Feature::ManagedMemory) {
        ensure!(matches!(
            refused(device.managed::<u8>(1), &["managed"])?,
            Error::Unsupported { .. }
        ));
        return Err(skip("no managed memory"));
    }
    let (count, mut managed) = (
        Snippet::unary("c[idx] = a[idx] + 1;")?,
        device.managed::<u32>(5000)?,
    );
    let sides = [Location::Host, Location::Device];
    let advice = [
        Advice::ReadMostly(true),
        Advice::ReadMostly(false),
        Advice::Prefer(None),
    ]
    .into_iter();
    let each = |side| {
        [
            Advice::Prefer(Some(side)),
            Advice::AccessedBy(side, true),
            Advice::AccessedBy(side, false),
        ]
    };
    for (round, advice) in (1..).zip(advice.chain(sides.into_iter().flat_map(each))) {
        device.advise(&managed.slice(1000..)?, advice)?;
        stream.prefetch(&managed, Location::Device)?;
        count.run_in_place(&stream, &mut managed)?;
        stream.prefetch(&managed.slice(..round as usize - 1)?, Location::Host)?;
        same(&managed.read()?, &[round; 5000])?;
    }
    Ok(())
}

pub(super) fn a_registered_vector_comes_back(context: &Context) -> Result<()> {
    let (device, stream) = (&context.device, context.device.stream()?);
    for len in [0, 3, 100_000] {
        let mut data = Vec::with_capacity(len + 1);
        data.resize(len, 1u16);
        let address = data.as_ptr();
        let mut registered = device.register(data).map_err(|(error, _)| error)?;
        stream.fill(&mut registered, 0x0708)?;
        let data = registered.into_vec()?;
        ensure!(data.as_ptr() == address, "the vector of {len} was copied");
        same(&data, &vec![0x0708; len])?;
    }
    Ok(())
}

pub(super) fn a_host_view_reports_faults(context: &Context) -> Result<()> {
    let (stream, mut pinned) = (context.device.stream()?, context.device.pinned::<i32>(2)?);
    let shifted = Snippet::unary("c[idx] = a[idx + 1];")?.run(&stream, &stream.upload(&[1, 2])?)?;
    stream.copy(&shifted, &mut pinned)?;
    refused(pinned.read(), &["index 2", "`a`"])?;
    refused(pinned.read(), &["index 2", "`a`"])?;
    same(&stream.download_ignoring_faults(&pinned)?, &[2, 0])
}

pub(super) fn restricted_buffers(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let (input, mut output) = (
        stream.upload(&[1, 2, 3])?.read_only(),
        stream.zeros::<i32>(3)?.write_only(),
    );
    let double = Snippet::unary("c[idx] = 2 * a[idx];")?;
    double.run_into(&stream, &input.clone(), &mut output)?;
    refused(
        double.run(&stream, &output.slice(1..)?),
        &["`a`", "write-only"],
    )?;
    refused(
        Snippet::unary("c[idx] += a[idx];")?.run_into(&stream, &input, &mut output),
        &["`c`", "write-only"],
    )?;
    same(&stream.download(&output)?, &[2, 4, 6])
}

pub(super) fn derived_structs(context: &Context) -> Result<()> {
    #[derive(Clone, Copy, Debug, PartialEq, Element)]
    #[repr(C)]
    struct Point(f32, [f32; 2]);

    #[derive(Clone, Copy, Debug, PartialEq, Element)]
    #[repr(C)]
    struct Tagged {
        point: Point,
        id: i16,
        flags: [u8; 2],
    }

    #[derive(Clone, Copy, Element)]
    #[repr(C, packed)]
    struct Packed(u16, f64);

    ensure!(
        Point::LAYOUT == Layout::new(Scalar::F32, 3)
            && Tagged::LAYOUT == Layout::new(Scalar::U32, 4)
    );
    ensure!(Packed::LAYOUT == Layout::new(Scalar::U16, 5));
    let (stream, value) = (
        context.device.stream()?,
        Tagged {
            point: Point(1.0, [2.0, 3.0]),
            id: -4,
            flags: [5, 6],
        },
    );
    let mut buffer = stream.zeros(3)?;
    stream.fill(&mut buffer.slice_mut(1..)?, value)?;
    same(
        &stream.download(&buffer)?,
        &[bytemuck::Zeroable::zeroed(), value, value],
    )
}
