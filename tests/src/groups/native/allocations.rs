//! Counts what launches take from the heap.

use anyhow::{Result, ensure};
use gpu_hl::prelude::*;

use super::kit::{Particle, declare, module_with, takes_il};
use crate::harness::{Context, heap};

pub(super) fn a_launch_allocates_nothing(context: &Context) -> Result<()> {
    let ((module, name), stream) = (module_with(context, "values")?, context.device.stream()?);
    let values =
        declare::<(i8, u64, u8, Particle, i16, Complex<f32>, i32, &mut [u64])>(&module, name)?;
    // A view that does not start its buffer is copied aside for a shader.
    let start = if takes_il(&context.device) {
        0
    } else {
        module.view_alignment()
    };
    let (particle, mut out) = (
        Particle {
            position: [0.0; 3],
            id: 0,
            born: 0,
        },
        stream.zeros(start + 10)?,
    );
    seldom_allocates(|| {
        let view = out.slice_mut(start..)?;
        Ok(values.launch(
            &stream,
            LaunchConfig::grid(1).group(1),
            (0, 0, 0, particle, 0, Complex::ZERO, 0, view),
        )?)
    })?;
    Ok(stream.wait()?)
}

/// Makes 200 launches. A stream allocates once every few dozen commands, so it is the usual launch
/// that must not.
fn seldom_allocates(mut launch: impl FnMut() -> Result<()>) -> Result<()> {
    let mut allocating = 0;
    for _ in 0..200 {
        let before = heap::allocations();
        launch()?;
        allocating += usize::from(heap::allocations() > before);
    }
    ensure!(
        (1..=8).contains(&allocating),
        "{allocating} of 200 launches allocated"
    );
    Ok(())
}
