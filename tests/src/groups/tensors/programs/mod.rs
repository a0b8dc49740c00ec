//! Random programs, fused and unfused, against ndarray. `GPU_HL_SEED` chooses others.

mod choices;
mod idioms;
mod language;
mod model;
mod run;
mod writer;

use std::collections::HashSet;
use std::panic::{self, AssertUnwindSafe};

use anyhow::{Result, anyhow};
use gpu_hl::{Backend, DType, Device, Feature};

use self::idioms::Idiom;
use self::language::Step;
use self::writer::Program;
use super::dice::Dice;
use crate::harness::{Context, seed, skip};

/// The most elements in the values of a program. The largest fills a device of two cores.
const SIZES: &[usize] = &[30, 300, 3000, 3000, 20_000];

pub(super) fn views(context: &Context) -> Result<()> {
    check_programs(context, idioms::VIEWS, 1)
}

pub(super) fn updates(context: &Context) -> Result<()> {
    check_programs(context, idioms::UPDATES, 2)
}

pub(super) fn reductions(context: &Context) -> Result<()> {
    check_programs(context, idioms::REDUCTIONS, 3)
}

pub(super) fn products(context: &Context) -> Result<()> {
    check_programs(context, idioms::PRODUCTS, 4)
}

pub(super) fn stencils(context: &Context) -> Result<()> {
    check_programs(context, idioms::STENCILS, 5)
}

pub(super) fn loops(context: &Context) -> Result<()> {
    let count = usual_count(context).div_ceil(4);
    check_seeds(context, idioms::LOOPS, &[30, 200], 6, count)
}

/// A GPU takes its tallest tiles, and splits rows most, only for this many elements.
pub(super) fn large(context: &Context) -> Result<()> {
    if context.is_slow() {
        return Err(skip("it is too long for a simulator"));
    }
    let theme = [
        idioms::VIEWS,
        idioms::REDUCTIONS,
        idioms::PRODUCTS,
        idioms::STENCILS,
    ]
    .concat();
    let sizes: &[_] = match context.device.info().compute_units {
        ..32 => &[150_000],
        _ => &[150_000, 2_000_000],
    };
    check_seeds(context, &theme, sizes, 7, 20)
}

fn check_programs(context: &Context, theme: &[Idiom], number: u64) -> Result<()> {
    let sizes = if context.is_slow() {
        &SIZES[..2]
    } else {
        SIZES
    };
    check_seeds(context, theme, sizes, number, usual_count(context))
}

fn usual_count(context: &Context) -> usize {
    // Compiling takes most of the time, but on the host.
    let count = match context.device.info().backend {
        Backend::OpenCl => 1,
        Backend::Host if context.selector.as_str() != "nvrtc" => 12,
        _ => 5,
    };
    if context.full { 20 * count } else { count }
}

/// Checks `count` programs. Each case has a `number` of its own, so that their seeds differ.
fn check_seeds(
    context: &Context,
    theme: &[Idiom],
    sizes: &[usize],
    number: u64,
    count: usize,
) -> Result<()> {
    let device = &context.device;
    let mut dtypes = vec![DType::F32, DType::F32, DType::I32, DType::I32];
    // `add_at` adds atomically.
    if device.supports(Feature::Atomics64) {
        dtypes.push(DType::I64);
        dtypes.extend(device.supports(Feature::F64).then_some(DType::F64));
    }
    let mut dice = Dice(seed()? << 8 | number);
    for position in 0..count {
        let program =
            idioms::write_program(dice.bits(), dice.pick(&dtypes), theme, dice.pick(sizes));
        for fuses in [true, false] {
            if let Err(error) = attempt(device, &program, &program.steps, fuses) {
                let (steps, error) = shrink(device, &program, fuses, error);
                let listing: Vec<_> = steps.iter().map(|step| format!("    {step:?}")).collect();
                let heading = format!(
                    "program {position}, of {}, with fusion {fuses}",
                    program.dtype
                );
                return Err(error.context(format!("{heading}:\n{}", listing.join("\n"))));
            }
        }
    }
    Ok(())
}

fn attempt(device: &Device, program: &Program, steps: &[Step], fuses: bool) -> Result<()> {
    let run = AssertUnwindSafe(|| run::run(device, program, steps, fuses));
    panic::catch_unwind(run).unwrap_or_else(|_| Err(anyhow!("it panicked")))
}

/// The steps that lead to the earliest value that is wrong when it alone is read, and their error.
/// If there is none, it gives the whole program, and `error`.
fn shrink(
    device: &Device,
    program: &Program,
    fuses: bool,
    error: anyhow::Error,
) -> (Vec<Step>, anyhow::Error) {
    const MOST_TRIES: usize = 150;

    for (end, step) in program.steps.iter().enumerate().take(MOST_TRIES) {
        let Step::Let(last, _) = *step else { continue };
        let mut needed = HashSet::from([last]);
        let mut steps = vec![Step::Read(last)];
        for step in program.steps[..=end].iter().rev() {
            if let Step::Let(value, operation) = step
                && needed.contains(value)
            {
                let inputs = operation.inputs().into_iter();
                steps.extend(inputs.filter(|&input| needed.insert(input)).map(Step::Drop));
                steps.push(step.clone());
            }
        }
        steps.reverse();
        if let Err(error) = attempt(device, program, &steps, fuses) {
            return (steps, error);
        }
    }
    (program.steps.clone(), error)
}
