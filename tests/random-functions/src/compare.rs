//! Runs a batch of programs as plain Rust and as a kernel.

use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Context, Result, anyhow, ensure};
use gpu_hl::prelude::*;

use crate::support::Log;

/// The slice that each program may read.
const DATA: [u32; 7] = [7, 0, 3, 3, 0x8000_0001, 200, u32::MAX];

/// The slice that each program may write, as it starts.
pub(crate) const SCRATCH: [i16; 5] = [4, -1, 0, i16::MIN, 300];

/// The arguments that differ from lane to lane: small numbers, the ends of each type, and arbitrary
/// bits.
const INPUTS: [Input; 12] = [
    Input { a: 0, b: 0, c: 0 },
    Input { a: 1, b: 2, c: 3 },
    Input { a: 2, b: -1, c: 1 },
    Input { a: 3, b: 1, c: 2 },
    Input { a: 5, b: -4, c: 9 },
    Input {
        a: 100,
        b: 7,
        c: 64,
    },
    Input {
        a: 256,
        b: -128,
        c: 127,
    },
    Input {
        a: 0x8000_0000,
        b: i64::MIN,
        c: 128,
    },
    Input {
        a: u32::MAX,
        b: i64::MAX,
        c: 255,
    },
    Input {
        a: 0x9e37_79b9,
        b: 0x1234_5678_9abc_def5,
        c: 37,
    },
    Input {
        a: 0x0001_8006,
        b: -0x7654_3210_fedc,
        c: 202,
    },
    Input {
        a: 0x7fff_fffc,
        b: 0xffff_fffb,
        c: 4,
    },
];

#[derive(Clone, Copy, Debug, Element)]
#[repr(C)]
pub(crate) struct Input {
    pub b: i64,
    pub a: u32,
    pub c: u32,
}

/// All that a call leaves behind.
#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C)]
pub(crate) struct Outcome {
    pub result: u64,
    pub log: u64,
}

/// A program's `entry`, as plain Rust.
type Entry = fn(u32, i64, u8, &[u32], &mut [i16], &mut Log) -> u64;

/// Starts a batch's kernel, with a lane for each input. Each lane has an outcome and a scratch
/// slice for each program.
type Launch = fn(
    &Stream,
    &Buffer<Input>,
    &Buffer<u32>,
    &mut Buffer<i16>,
    &mut Buffer<Outcome>,
) -> gpu_hl::Result<()>;

#[derive(Debug)]
pub(crate) struct Program {
    pub seed: u64,
    /// Where the build script wrote its text.
    pub file: &'static str,
    pub entry: Entry,
}

/// Programs that share a kernel, because a driver takes long to compile even the smallest.
#[derive(Debug)]
pub struct Batch {
    pub(crate) programs: &'static [Program],
    pub(crate) launch: Launch,
    /// Whether the programs may compute with floats, `f64` among them.
    pub has_floats: bool,
}

impl Batch {
    /// The seeds of its programs.
    pub fn seeds(&self) -> Vec<u64> {
        self.programs.iter().map(|program| program.seed).collect()
    }

    /// Runs each program on each input, both ways.
    ///
    /// # Errors
    ///
    /// If the kernel is refused or faults, or if the two ways differ.
    pub fn compare(&self, stream: &Stream) -> Result<()> {
        let (outcomes, scratch) = self
            .run(stream)
            .with_context(|| format!("the kernel of {:?}", self.seeds()))?;
        let calls = INPUTS
            .iter()
            .flat_map(|input| self.programs.iter().map(move |program| (input, program)));
        let results = outcomes.iter().zip(scratch.chunks(SCRATCH.len()));
        for ((input, program), (outcome, written)) in calls.zip(results) {
            let checked = program.check(input, outcome, written);
            checked.with_context(|| {
                format!("seed {} ({}) with {input:?}", program.seed, program.file)
            })?;
        }
        Ok(())
    }

    fn run(&self, stream: &Stream) -> Result<(Vec<Outcome>, Vec<i16>)> {
        let calls = INPUTS.len() * self.programs.len();
        let inputs = stream.upload(&INPUTS)?;
        let data = stream.upload(&DATA)?;
        let mut scratch = stream.upload(&SCRATCH.repeat(calls))?;
        let mut outcomes = stream.zeros(calls)?;
        // A panic while one kernel is built should not hide what the others find.
        let launch =
            AssertUnwindSafe(|| (self.launch)(stream, &inputs, &data, &mut scratch, &mut outcomes));
        catch_unwind(launch).map_err(|_| anyhow!("building it panicked"))??;
        Ok((stream.download(&outcomes)?, stream.download(&scratch)?))
    }
}

impl Program {
    /// Holds what the kernel gave and wrote to what plain Rust does.
    fn check(&self, input: &Input, found: &Outcome, written: &[i16]) -> Result<()> {
        let mut scratch = SCRATCH;
        let mut log = Log::new();
        let result = (self.entry)(
            input.a,
            input.b,
            input.c as u8,
            &DATA,
            &mut scratch,
            &mut log,
        );
        let expected = Outcome {
            result,
            log: log.hash,
        };
        ensure!(
            *found == expected,
            "the kernel gives {found:?}, and plain Rust {expected:?}"
        );
        ensure!(
            written == scratch,
            "the kernel writes {written:?}, and plain Rust {scratch:?}"
        );
        Ok(())
    }
}
