//! Turns a launch into a shader run, and the copies around it.

use std::io::Write;
use std::sync::Arc;

use smallvec::SmallVec;

use super::context::{Bound, ShaderRun};
use super::copy::End;
use super::fault::FaultRecord;
use super::image::Image;
use super::memory::{Memory, Resource};
use super::program::Kernel;
use super::queue::Queue;
use super::scratch::Turn;
use crate::codegen::il::{Binding, Format, LOG_BYTES, Parameter};
use crate::helpers::downcast;
use crate::ir::Constant;
use crate::{Error, Result};
use crate::{Launch, stdout};

/// A buffer that is copied into another resource for a launch, and back if it is written.
struct Moved {
    argument: usize,
    home: End,
    away: End,
    is_written: bool,
}

impl Queue {
    /// # Safety
    /// As for [`crate::Queue::launch`].
    pub(super) unsafe fn start(&self, launch: &Launch<'_>) -> Result<()> {
        let kernel = downcast::<Kernel>(launch.program)?;
        self.check_size(kernel, launch)?;
        let mut scratch = Turn::new(self);
        let mut moved = Vec::new();
        let mut log = None;
        let mut bound = SmallVec::new();
        for binding in &kernel.bindings {
            bound.push(match *binding {
                Binding::Buffers(ref parts) => {
                    Bound::Memory(gather(kernel, launch, parts, &mut scratch, &mut moved)?)
                }
                Binding::Image(argument) => {
                    Bound::Image(launch.image::<Image>(argument)?.0.resource.clone())
                }
                Binding::Sampler(argument) => Bound::Sampler(launch.texture::<Image>(argument)?.1),
                Binding::Record => {
                    Bound::Memory(launch.fault_record::<FaultRecord>()?.prepare(self)?.clone())
                }
                Binding::Log => {
                    Bound::Memory(log.insert(scratch.take(LOG_BYTES as usize)?).clone())
                }
                Binding::Table(_) => {
                    Bound::Memory(kernel.table.clone().expect("it is made with the kernel"))
                }
            });
        }
        let parameters = kernel
            .parameters
            .iter()
            .map(|&parameter| word(parameter, launch, &moved))
            .collect::<Result<_>>()?;
        let shader_run = ShaderRun {
            program: kernel.program.clone(),
            grid: launch.grid,
            group: launch.group,
            parameters,
            bound,
        };
        let log = log.map(|log| End::whole(&log, LOG_BYTES as usize));

        // SAFETY: the caller vouches for the launch. The copies read what it may read and write
        // what it may write, and the turn keeps other launches' use of the scratch from coming
        // between.
        unsafe {
            moved
                .iter()
                .for_each(|buffer| self.copy_ends(buffer.home.clone(), buffer.away.clone()));
            log.iter()
                .for_each(|log| self.fill_end(log.clone(), [0; 4]));
            self.run(shader_run);
            moved
                .into_iter()
                .filter(|buffer| buffer.is_written)
                .for_each(|buffer| self.copy_ends(buffer.away, buffer.home));
        }
        if let Some(log) = log {
            let formats = kernel.formats.clone();
            self.send(move |context| {
                let mut words = vec![0u32; LOG_BYTES as usize / 4];
                // SAFETY: the vector is as long as the log, and outlives the copy.
                unsafe {
                    context.copy(
                        &log,
                        &End::host(words.as_mut_ptr().cast(), LOG_BYTES as usize),
                    )
                }?;
                // As with a driver's `printf`, a closed output is no failure of the kernel.
                let mut out = std::io::stdout().lock();
                _ = out
                    .write_all(printed(&words[1..], &formats).as_bytes())
                    .and_then(|()| out.flush());
                Ok(())
            });
        }
        Ok(())
    }

    /// Refuses here what the driver would refuse later, when that would fail the whole queue.
    fn check_size(&self, kernel: &Kernel, launch: &Launch<'_>) -> Result<()> {
        let lanes: u128 = launch
            .grid
            .iter()
            .chain(&launch.group)
            .map(|&extent| u128::from(extent))
            .product();
        if lanes > 1 << 32 {
            return Err(self.gpu.unsupported(format!(
                "a launch of {lanes} lanes (it counts them in 32 bits)"
            )));
        }
        if !kernel.program.is_pixel_shader {
            return Ok(());
        }
        let limits = self.gpu.properties.limits;
        let mut room = [limits.maxResource2DWidth, limits.maxResource2DHeight, 1];
        for (name, binding) in kernel.program.names.iter().zip(&kernel.bindings) {
            if let (Some(b'o'), &Binding::Image(argument)) = (name.as_bytes().first(), binding) {
                let size = launch.image::<Image>(argument)?.0.shape.size;
                room = [0, 1, 2].map(|axis| room[axis].min(size[axis] as u32));
            }
        }
        match launch
            .grid
            .iter()
            .zip(room)
            .all(|(&extent, room)| extent <= room)
        {
            true => Ok(()),
            false => Err(Error::invalid(format!(
                "a pixel shader's domain of {:?} is beyond the {room:?} that its outputs and the device allow",
                launch.grid
            ))),
        }
    }
}

/// The resource that holds the buffers `parts`. A native kernel knows of no offset, so its buffer
/// must start it.
fn gather(
    kernel: &Kernel,
    launch: &Launch<'_>,
    parts: &[(usize, bool)],
    scratch: &mut Turn<'_>,
    moved: &mut Vec<Moved>,
) -> Result<Arc<Resource>> {
    let first = launch.region(parts[0].0)?;
    if parts.len() == 1 && (kernel.native.is_none() || first.offset == 0) {
        return downcast::<Memory>(first.memory)?.resource().cloned();
    }
    let regions = parts
        .iter()
        .map(|&(argument, _)| launch.region(argument))
        .collect::<Result<Vec<_>>>()?;
    let bytes = regions
        .iter()
        .map(|region| region.bytes.next_multiple_of(16))
        .sum();
    let resource = scratch.take(bytes)?;
    let mut offset = 0;
    for (&(argument, is_written), region) in parts
        .iter()
        .zip(regions)
        .filter(|(_, region)| region.bytes > 0)
    {
        let away = End {
            offset,
            ..End::whole(&resource, region.bytes)
        };
        moved.push(Moved {
            argument,
            home: End::of(region)?,
            away,
            is_written,
        });
        offset += region.bytes.next_multiple_of(16);
    }
    Ok(resource)
}

fn word(parameter: Parameter, launch: &Launch<'_>, moved: &[Moved]) -> Result<u32> {
    Ok(match parameter {
        Parameter::Offset(argument) => {
            match moved.iter().find(|buffer| buffer.argument == argument) {
                Some(buffer) => buffer.away.offset as u32,
                None => launch.region(argument)?.offset as u32,
            }
        }
        Parameter::Length {
            argument: Some(argument),
            element_bytes,
        } => (launch.region(argument)?.bytes / element_bytes) as u32,
        Parameter::Length {
            argument: None,
            element_bytes,
        } => (launch.extras.shared_bytes as usize / element_bytes) as u32,
        Parameter::Scalar { argument, high } => {
            (launch.scalar(argument)? >> (32 * u32::from(high))) as u32
        }
        Parameter::ImageFact(argument, fact) => launch
            .image::<Image>(argument)
            .map(|(image, sampler)| image.shape.fact(fact, sampler))?,
        Parameter::Normalised(argument) => launch.texture::<Image>(argument)?.1.normalized.into(),
        Parameter::GroupSize(axis) => launch.group[usize::from(axis)],
        Parameter::GroupCount(axis) => launch.grid[usize::from(axis)],
        Parameter::Tag => launch.tag.bits(),
        Parameter::Padding => 0,
    })
}

/// The text of a log's entries.
fn printed(mut words: &[u32], formats: &[Format]) -> String {
    let mut text = String::new();
    while let Some(format) = words
        .split_off_first()
        .and_then(|&number| formats.get((number as usize).checked_sub(1)?))
        && let Some(values) = words.split_off(..2 * format.scalars.len())
    {
        text += &format.pieces[0];
        for ((&scalar, value), piece) in format
            .scalars
            .iter()
            .zip(values.chunks(2))
            .zip(&format.pieces[1..])
        {
            text += &stdout::format_value(Constant::from_bits(
                scalar,
                u64::from(value[1]) << 32 | u64::from(value[0]),
            ));
            text += piece;
        }
    }
    text
}
