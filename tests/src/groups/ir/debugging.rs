//! Assertions, comments and printing.

use std::io::Write;

use anyhow::{Result, ensure};
use gpu_hl::Language;
use gpu_hl::ir::BinaryOp::{Eq, Lt};
use gpu_hl::ir::{Builder, Constant, Scalar};
use gpu_hl::prelude::*;

use super::faults::fault;
use super::kit::{Shorthand, compile, same};
use crate::harness::{Context, Due, Selector, child};

/// Each would end a comment early, or swallow the statement after it.
const COMMENTS: [&str; 7] = [
    "plain words",
    "*/ #error /*",
    "a\n#error\r#error\0\u{2028}",
    "ends in \\",
    "ends in \\ \t",
    "ends in ???/",
    "größe",
];

pub(super) fn assertions_and_comments(context: &Context) -> Result<()> {
    let mut b = Builder::new("careful");
    let (at, y) = (b.param("at", Scalar::U32), b.buffer_mut("y", Scalar::U32));
    let (own, small, seven) = (
        b.private("own", Scalar::U32, 4),
        b.with(Lt, at, 4),
        b.constant(7u32),
    );
    b.at_line(12);
    b.assert(small, "it is \"small\"");
    // The assertion must not stand in for these checks.
    b.store(own, at, seven);
    let value = b.load(own, at);
    for (n, comment) in COMMENTS.into_iter().enumerate() {
        let n = b.constant(n as u32);
        b.comment(comment);
        b.store(y, n, value);
    }
    let kernel = b.finish()?;
    for source in [Language::Cuda, Language::OpenCl].map(|language| kernel.source(language)) {
        ensure!(
            source.contains("    // plain words\n") && source.is_ascii(),
            "{source}"
        );
    }
    let (program, stream) = (context.device.compile(&kernel)?, context.device.stream()?);
    let (mut y, one) = (
        stream.zeros::<u32>(COMMENTS.len())?,
        LaunchConfig::grid(1).group(1),
    );
    program.launch(&stream, one, (3u32, &mut y))?;
    same(&stream.download(&y)?, &[7; COMMENTS.len()])?;
    program.launch(&stream, one, (4u32, &mut y))?;
    let found = fault(stream.wait())?;
    let kind = Due::Assertion {
        message: "it is \"small\"".into(),
    };
    ensure!(found.line == Some(12) && found.kind == kind, "{found:?}");
    ensure!(
        found
            .to_string()
            .ends_with("assertion failed: it is \"small\""),
        "{found}"
    );
    same(&stream.download_ignoring_faults(&y)?, &[0; COMMENTS.len()])
}

const ODD: &str = "100% %s %n \"q\" \\n ??/ */ größe\t1";

pub(super) fn printing(context: &Context) -> Result<()> {
    let output = child(context, "ir::print_all_types").run()?;
    let values = "true false -128 255 -32768 65535 -2147483648 4294967295 -9223372036854775808 18446744073709551615";
    let doubles = if context.device.supports(Feature::F64) {
        " -2.125"
    } else {
        ""
    };
    let lines: Vec<_> = output.lines().collect();
    let round = ["lane 2", &format!("{ODD}\\0: {values} 1.5{doubles}")];
    let expected = [
        round[0],
        round[1],
        "waited",
        round[0],
        round[1],
        "downloaded",
        round[0],
        round[1],
        "polled",
    ];
    ensure!(
        lines == expected,
        "it printed:\n{output}\ninstead of:\n{}",
        expected.join("\n")
    );
    Ok(())
}

pub(super) fn print_all_types(selector: &Selector) -> Result<()> {
    let device = selector.open()?;
    let program = compile(&device, "talker", |b| {
        let (y, i) = (b.buffer_mut("y", Scalar::U64), b.id());
        let chosen = b.with(Eq, i, 2);
        b.store(y, i, i);
        b.when(chosen, |b| {
            b.print(&["lane ", "\n"], &[i]);
            b.print(&[""], &[]);
            let signed = [Scalar::I8, Scalar::I16, Scalar::I32, Scalar::I64];
            let extremes = signed.map(|s| {
                [
                    Constant::from_int(s, 1 << (s.bits() - 1)),
                    Constant::from_int(s.unsigned(), -1),
                ]
            });
            let seen = b.load(y, i);
            let mut values = [2, 3].map(|n| b.with(Eq, seen, n)).to_vec();
            values.extend(
                extremes
                    .concat()
                    .into_iter()
                    .chain([1.5f32.into()])
                    .map(|constant| b.constant(constant)),
            );
            values.extend(device.supports(Feature::F64).then(|| b.constant(-2.125f64)));
            let (first, mut pieces) = (format!("{ODD}\0: "), vec![" "; values.len() + 1]);
            (pieces[0], pieces[values.len()]) = (&first, "\n");
            b.print(&pieces, &values);
        });
    })?;
    let stream = device.stream()?;
    let mut y = stream.zeros::<u64>(4)?;
    for way in ["waited", "downloaded", "polled"] {
        program.launch(&stream, LaunchConfig::grid(1).group(4), (&mut y,))?;
        match way {
            "waited" => stream.wait()?,
            "downloaded" => drop(stream.download(&y)?),
            _ => {
                let event = stream.event()?;
                while !event.is_complete()? {
                    std::thread::yield_now();
                }
            }
        }
        writeln!(std::io::stdout(), "{way}")?;
    }
    Ok(())
}
