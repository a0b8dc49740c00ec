//! Every operator, cast and method of the kernel language, on every type, against Rust's own.

mod floats;
mod integers;
mod operation;
mod word;

use std::cell::RefCell;
use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use gpu_hl::lang::{self, Target, Val};
use gpu_hl::prelude::*;
use gpu_hl::{Error, FaultKind, Language};

use self::operation::{Operands, Operation, Subject};
use crate::groups::ir::kit::scramble;
use crate::harness::{Context, skip};

/// Those that each device runs without `--full`.
const COMMON: [&str; 4] = ["i32", "u64", "f32", "f16"];

fn subjects() -> impl Iterator<Item = Subject> {
    integers::subjects().into_iter().chain(floats::subjects())
}

/// An operation, with constants in place of the operands that are given.
type Column<'a> = (&'a Operation, [Option<u64>; 4]);

/// Runs all `columns` on all `rows`, in one kernel, and tells of each operation that went wrong.
fn failures(
    device: &Device,
    subject: &Subject,
    columns: &[Column<'_>],
    rows: &[Operands],
) -> Result<Vec<String>> {
    let wrong = RefCell::new(BTreeMap::new());
    let note =
        |operation: &Operation, what| _ = wrong.borrow_mut().entry(operation.text).or_insert(what);
    let kernel = lang::build("methods", device.target(), || {
        let (input, mut out) = (
            lang::parameter::<&[Operands]>("input"),
            lang::parameter::<&mut [u64]>("out"),
        );
        let (row, mut results) = (
            input.at(global_id()).get(),
            out.at_mut(..).chunk(global_id(), columns.len().into()),
        );
        for (n, (operation, fixed)) in columns.iter().enumerate() {
            let result = (operation.build)(
                [0, 1, 2, 3].map(|i| fixed[i].map_or(row.at(Val::from(i)), Val::from)),
            );
            if subject.folds
                && !fixed.contains(&None)
                && !operation.text.contains("f16")
                && result.known().is_none()
            {
                note(operation, "is not known, though its operands are".into());
            }
            results.at_mut(Val::from(n)).assign(result);
        }
    })?;
    let (stream, group) = (device.stream()?, rows.len().min(16));
    let padded: Vec<_> = rows
        .iter()
        .cycle()
        .take(rows.len().next_multiple_of(group))
        .copied()
        .collect();
    let (input, mut out) = (
        stream.upload(&padded)?,
        stream.zeros::<u64>(padded.len() * columns.len())?,
    );
    device.compile(&kernel)?.launch(
        &stream,
        LaunchConfig::linear(padded.len()).group(group),
        (&input, &mut out),
    )?;
    for (row, results) in rows
        .iter()
        .zip(stream.download(&out)?.chunks(columns.len()))
    {
        for ((operation, fixed), &found) in columns.iter().zip(results) {
            if let Some(what) =
                (operation.judge)([0, 1, 2, 3].map(|i| fixed[i].unwrap_or(row[i])), found)
            {
                note(
                    operation,
                    format!(
                        "{what}; constants are {:?}",
                        fixed.map(|operand| operand.is_some())
                    ),
                );
            }
        }
    }
    Ok(wrong
        .take()
        .into_iter()
        .map(|(text, what)| format!("{}: `{text}` {what}", subject.name))
        .collect())
}

/// Runs `check` on the operations that the device is due to get right.
fn for_each(
    context: &Context,
    subjects: impl Iterator<Item = Subject>,
    check: impl Fn(&Subject) -> Result<Vec<String>>,
) -> Result<()> {
    let (exact, has_f64) = (
        context.device.info().exact_floats,
        context.device.supports(Feature::F64),
    );
    let promised = |text: &str| {
        if text.contains("f64") {
            has_f64
        } else {
            exact || !text.contains("f16") && !text.contains("f32")
        }
    };
    let (subjects, left_out): (Vec<_>, Vec<_>) =
        subjects.partition(|subject| promised(subject.name));
    let mut all = Vec::new();
    for mut subject in subjects {
        subject
            .operations
            .retain(|operation| promised(operation.text));
        all.extend(check(&subject)?);
    }
    ensure!(all.is_empty(), "{}", all.join("\n"));
    let names: Vec<_> = left_out.iter().map(|subject| subject.name).collect();
    if names.is_empty() {
        Ok(())
    } else {
        Err(skip(format!(
            "it lacks IEEE 754's arithmetic for {names:?}; the other types passed"
        )))
    }
}

/// Operands come from a buffer: each edge with each, and random ones.
fn on_variables(context: &Context, subjects: impl Iterator<Item = Subject>) -> Result<()> {
    let (stride, random) = match (context.is_slow(), context.full) {
        (true, _) => (7, 16),
        (false, false) => (1, 256),
        (false, true) => (1, 8192),
    };
    for_each(context, subjects, |subject| {
        let columns: Vec<_> = subject
            .operations
            .iter()
            .map(|operation| (operation, [None; 4]))
            .collect();
        let rows: Vec<_> = subject
            .edge_rows()
            .step_by(stride)
            .chain(subject.random_rows(random))
            .collect();
        failures(&context.device, subject, &columns, &rows)
    })
}

pub(super) fn of_common_types(context: &Context) -> Result<()> {
    on_variables(
        context,
        subjects().filter(|subject| COMMON.contains(&subject.name)),
    )
}

pub(super) fn of_other_types(context: &Context) -> Result<()> {
    on_variables(
        context,
        subjects()
            .filter(|subject| !COMMON.contains(&subject.name))
            .chain(floats::functions()),
    )
}

/// All operands are constants, and then all but the first. The library folds the one and rewrites
/// the other.
pub(super) fn of_constants(context: &Context) -> Result<()> {
    for_each(context, subjects(), |subject| {
        let rows: Vec<_> = subject.edge_rows().collect();
        let columns = |count: usize, first: fn(u64) -> Option<u64>| -> Vec<_> {
            let each = subject
                .operations
                .iter()
                .flat_map(|operation| std::iter::repeat_n(operation, count));
            let sample = (0..).map(|n| rows[scramble(n) as usize % rows.len()]);
            each.zip(sample)
                .map(|(operation, [x, y, z, d])| (operation, [first(x), Some(y), Some(z), Some(d)]))
                .collect()
        };
        let firsts: Vec<_> = subject.edges.iter().map(|&edge| [edge; 4]).collect();
        let folded = failures(&context.device, subject, &columns(16, Some), &firsts[..1])?;
        Ok([
            folded,
            failures(&context.device, subject, &columns(3, |_| None), &firsts)?,
        ]
        .concat())
    })
}

/// Where Rust would panic on an argument, a kernel gives 0 and the caller's line is reported.
pub(super) fn that_fail_are_reported(context: &Context) -> Result<()> {
    const FIRST: u32 = line!() + 4;
    #[kernel]
    fn failing(which: u32, zero: i32, out: &mut [i32]) {
        out[0] = match which {
            0 => zero.ilog2() as i32,
            1 => (zero - 1).ilog2() as i32,
            2 => 7i32.div_ceil(zero),
            3 => 7i32.div_euclid(zero),
            4 => 7i32.rem_euclid(zero),
            5 => 7i32.next_multiple_of(zero),
            6 => 7i32.wrapping_rem(zero),
            7 => 7i32.clamp(1, zero),
            _ => 7f32.clamp(1.0, zero as f32) as i32,
        };
    }
    let (program, stream) = (failing::compile(&context.device)?, context.device.stream()?);
    for which in 0..9 {
        let mut out = stream.upload(&[9])?;
        program.launch(
            &stream,
            LaunchConfig::grid(1).group(1),
            (which, 0, &mut out),
        )?;
        let outcome = stream.wait();
        let Err(Error::Fault(fault)) = &outcome else {
            anyhow::bail!("case {which} gave {outcome:?}")
        };
        let is_placed = fault
            .to_string()
            .contains(&format!("mod.rs:{}", FIRST + which));
        ensure!(
            is_placed && (fault.kind == FaultKind::DivisionByZero) == (2..7).contains(&which),
            "case {which}: {fault}"
        );
        ensure!(
            stream.download_ignoring_faults(&out)? == [0],
            "case {which} gave {:?}",
            stream.download_ignoring_faults(&out)?
        );
    }
    Ok(())
}

/// Methods that cannot fail cost a kernel no fault record, and those of `f32` need no `f64`.
pub(super) fn need_nothing_more(_: &Context) -> Result<()> {
    #[kernel(group = 64)]
    fn plain(x: f32, n: u32, out: &mut [f32]) {
        let whole = 256u32.ilog2() + n.is_multiple_of(n / 2) as u32 + (n | 1).ilog2();
        if out.len() > 0 {
            out[0] = x.to_degrees().frexp().0
                + x.ln_gamma().1 as f32
                + x.is_finite() as u32 as f32
                + whole as f32;
        }
    }
    let source = plain::build(&Target::PORTABLE)?.source(Language::OpenCl);
    ensure!(
        !source.contains("double") && !source.contains("fault"),
        "{source}"
    );
    Ok(())
}
