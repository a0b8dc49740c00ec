//! Holds a stream back, since work that is over at once hides every race.

use std::time::{Duration, Instant};

use anyhow::Result;
use gpu_hl::CompiledKernel;
use gpu_hl::ir::{BinaryOp, Scalar};
use gpu_hl::prelude::*;

use crate::groups::ir::kit::{Shorthand, compile};
use crate::harness::Context;

/// Long beside submitting work and copying some megabytes.
const DELAY: Duration = Duration::from_millis(30);

/// A kernel of one lane that takes at least [`DELAY`].
pub(crate) struct Brake {
    program: CompiledKernel,
    rounds: u32,
}

impl Brake {
    pub(crate) fn new(device: &Device) -> Result<Self> {
        let program = compile(device, "brake", |b| {
            let (rounds, out) = (
                b.param("rounds", Scalar::U32),
                b.buffer_mut("out", Scalar::U32),
            );
            let (zero, state) = (b.constant(0u32), b.var("state", rounds));
            let (_, round) = b.begin_for(zero, rounds);
            let old = b.read(state);
            let (square, high) = (b.mul(old, old), b.with(BinaryOp::Shr, old, 7));
            let mixed = b.binary(BinaryOp::Xor, square, high);
            let new = b.add(mixed, round);
            b.assign(state, new);
            b.end();
            let state = b.read(state);
            b.store(out, zero, state);
        })?;
        let (mut brake, stream) = (
            Self {
                program,
                rounds: 256,
            },
            device.stream()?,
        );
        let time = |brake: &Self| -> Result<Duration> {
            let start = Instant::now();
            brake.apply(&stream)?;
            stream.wait()?;
            Ok(start.elapsed())
        };
        // A first launch may compile, and any may be held up by another process.
        while time(&brake)? < DELAY || time(&brake)? < DELAY {
            brake.lengthen();
        }
        Ok(brake)
    }

    pub(crate) fn lengthen(&mut self) {
        self.rounds = self.rounds.saturating_mul(2);
    }

    /// Delays the work that `stream` gets next.
    pub(crate) fn apply(&self, stream: &Stream) -> Result<()> {
        let mut out = stream.zeros::<u32>(1)?;
        Ok(self.program.launch(
            stream,
            LaunchConfig::grid(1).group(1),
            (self.rounds, &mut out),
        )?)
    }
}

/// How many `u32`s take a while to copy.
pub(crate) fn large(context: &Context) -> usize {
    if context.is_slow() { 1 << 10 } else { 1 << 20 }
}
