//! Mistakes in the text, in a call, and at run time.

use anyhow::{Context as _, Result, bail, ensure};
use gpu_hl::prelude::*;
use gpu_hl::{Error, Number};

use super::kit::{counting, holds, map};
use crate::harness::{Context, Due, refused, same};

pub(super) fn bad_text(context: &Context) -> Result<()> {
    // A line, where in it the caret belongs, and a word of the message.
    let cases = [
        ("c[idx] = sqr(a[idx]);", "sqr", "unknown name `sqr`"),
        ("c[idx] = b[idx];", "b[", "unknown name `b`"),
        ("c[idx] = a[idx] + ;", ";", "expected"),
        ("float **p;", "*p", "pointer"),
        ("goto end;", "goto", "goto"),
        ("int f(int v) { return f(v - 1); }", "f(v -", "recursi"),
        ("union s { int v; };", "union", "union"),
        ("a[idx] = 1;", "a[", "`a`"),
    ];
    for (line, cause, word) in cases {
        let column = line.find(cause).context("the cause is in the line")? + 1;
        let result = Snippet::builder(&format!("// first\n{line}"))
            .name("smooth")
            .unary();
        let error = refused(
            result,
            &[word, &format!("smooth:2:{column}"), &format!("| {line}")],
        )?;
        ensure!(
            error
                .to_string()
                .contains(&format!("|{}^", " ".repeat(column))),
            "the caret is misplaced:\n{error}"
        );
        ensure!(
            matches!(&error, Error::Snippet(found) if (found.line(), found.column()) == (2, column)),
            "{error:?}"
        );
    }

    // What depends on the types is refused for those types only.
    let (stream, parity) = (
        context.device.stream()?,
        Snippet::builder("c[idx] = a[idx] % 2;")
            .name("parity")
            .unary()?,
    );
    let error = refused(
        parity.run(&stream, &stream.upload(&[1f32])?),
        &["parity:1:", "%", "^"],
    )?;
    ensure!(matches!(error, Error::Snippet(_)), "{error:?}");
    holds(&stream, &parity.run(&stream, &stream.upload(&[3])?)?, &[1])
}

pub(super) fn unwritten_outputs(_: &Context) -> Result<()> {
    let cases = [
        ("", "assign to it"),
        ("c[idx] == a[idx];", "snippet:1:1"),
        ("float c = a[idx];", "a variable of that name hides it"),
        ("float c[2]; c[0] = a[idx];", "hides it"),
        ("#if 0\nc[idx] = 1;\n#endif", "assign to it"),
        ("void put(float x) { c[idx] = x; }", "snippet:1:21"),
        (
            "void put() { c[idx] = 1; } void never_called() { put(); }",
            "assign to it",
        ),
    ];
    for (text, words) in cases {
        let error = refused(
            Snippet::unary(text),
            &["the output `c` is never written", words],
        )
        .context(text)?;
        ensure!(matches!(error, Error::Snippet(_)), "{error:?}");
    }
    let two_outputs = Snippet::builder("x[idx] = y[idx];").output("x").output("y");
    refused(
        two_outputs.build(),
        &["the output `y` is never written", "1:10"],
    )?;

    for text in [
        "if (a[idx]) c[0]++;",
        "c[idx].im -= 1;",
        "{ float c = 1; } c[idx] = 2;",
        "CoordsNDFromIdx(idx, sSize) IdxNDFromCoords(pos, sSize, c[idx])",
        "void put(float x) { c[idx] = x; } void twice(float x) { put(2 * x); } twice(a[idx]);",
    ] {
        Snippet::unary(text).context(text)?;
    }
    Ok(())
}

/// Even on a thread with a small stack.
pub(super) fn limits(_: &Context) -> Result<()> {
    let check = || {
        let padded = |bytes: usize| format!("c[idx] = 1;{}", " ".repeat(bytes - 11));
        Snippet::unary(&padded(1 << 20))?;
        refused(Snippet::unary(&padded((1 << 20) + 1)), &["1 MiB"])?;
        let doubling: String = (0..16)
            .map(|k| format!("#define M{} M{k} M{k}\n", k + 1))
            .collect();
        refused(
            Snippet::unary(&format!("#define M0 {}\n{doubling}M16", "x".repeat(100))),
            &["1 MiB"],
        )?;
        for (open, close) in [
            ("(", ")"),
            ("-(", ")"),
            ("a[", "]"),
            ("abs(", ")"),
            ("~", ""),
            ("1 ? ", " : 0"),
        ] {
            let nested =
                |depth| format!("c[idx] = {}0{};", open.repeat(depth), close.repeat(depth));
            Snippet::unary(&nested(100))?.source(gpu_hl::Language::Cuda, &[DType::I32; 2], 1)?;
            refused(Snippet::unary(&nested(257)), &["256"]).context(open)?;
            refused(Snippet::unary(&nested(100_000)), &["256"]).context(open)?;
        }
        refused(Snippet::unary(&"{".repeat(100_000)), &["256"])?;
        refused(Snippet::unary("char some[8000], more[193];"), &["8192"]).map(drop)
    };
    let thread = std::thread::Builder::new()
        .stack_size(256 << 10)
        .spawn(check)?;
    thread
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

pub(super) fn bad_calls(context: &Context) -> Result<()> {
    let builder = || {
        Snippet::builder("c[idx] = s * a[idx];")
            .name("scale")
            .input("a")
            .scalar("s")
    };
    refused(builder().build(), &["`scale`", "no output"])?;
    refused(
        builder().output("a").build(),
        &["`scale`", "two operands", "`a`"],
    )?;
    refused(builder().output("for").build(), &["`scale`", "`for`"])?;
    refused(builder().unary(), &["`scale`", "`build`"])?;

    let (stream, scale) = (context.device.stream()?, builder().output("c").build()?);
    ensure!(scale.name() == "scale");
    let (a, mut c) = (stream.upload(&[1, 2, 3])?, stream.upload(&[9; 3])?);
    let fails = |call: gpu_hl::snippet::Call<'_>, words: &str| {
        let error = refused(call.run(&stream), &["`scale`", words])?;
        ensure!(matches!(error, Error::InvalidArgument(_)), "{error:?}");
        Ok(())
    };
    let good = || scale.call().with("a", &a).with("s", 2);
    fails(
        scale.call().with("a", &a).with("c", &mut c),
        "`s` was given no value",
    )?;
    fails(good().with("x", 1), "no operand `x`")?;
    fails(good().with("s", 3), "`s` is given twice")?;
    fails(scale.call().with("a", 1u64).with("s", 2), "`a` is an array")?;
    fails(scale.call().with("a", &a).with("s", &a), "`s` is a scalar")?;
    fails(good().with("c", &c), "`&mut`")?;
    fails(
        good().with("c", &mut c.slice_mut(..1)?),
        "the output `c` is [1], and must be [3]",
    )?;
    fails(good().shape(&[2]), "broadcast")?;
    fails(
        scale.call().with("s", 2).in_place("c", "a", &mut c),
        "`a` is not an output",
    )?;

    let other = Device::host(gpu_hl::HostOptions::default().subgroup_width(2))?
        .stream()?
        .upload(&[1])?;
    refused(
        scale.call().with("a", &other).with("s", 2).run(&stream),
        &["`a`", "another device"],
    )?;
    holds(&stream, &c, &[9; 3])?;
    holds(&stream, &good().run(&stream)?.take("c")?, &[2, 4, 6])
}

/// Reads `c`, which must report `kind` on line 2 of `culprit`, and only once.
fn after_fault<T: Number>(
    stream: &Stream,
    c: &impl AsView<Item = T>,
    kind: &Due,
) -> Result<Vec<T>> {
    let words = match kind {
        Due::OutOfRange {
            array,
            index,
            length,
        } => {
            vec![format!("`{array}`"), index.to_string(), length.to_string()]
        }
        _ => vec!["division by zero".into()],
    };
    let words: Vec<_> = words
        .iter()
        .map(String::as_str)
        .chain(["`culprit`"])
        .collect();
    let Error::Fault(fault) = refused(stream.download(c), &words)? else {
        bail!("the error is no fault")
    };
    ensure!(
        (&*fault.kernel, fault.line) == ("culprit", Some(2)) && fault.kind == *kind,
        "{fault:?}"
    );
    Ok(stream.download_ignoring_faults(c)?)
}

fn culprit(line: &str) -> Result<Snippet<gpu_hl::snippet::Binary>> {
    Ok(Snippet::builder(&format!("\n{line}"))
        .name("culprit")
        .binary()?)
}

pub(super) fn out_of_range(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let outside = |array: &str, index: i64, length| Due::OutOfRange {
        array: array.into(),
        index: index.into(),
        length,
    };
    // The views have neighbours that a stray access would reach.
    let around = counting(&stream, &[5], Order::RowMajor)?;
    let (a, one) = (around.slice(1..4)?, around.slice(1..2)?);
    let (gather, scatter) = (
        culprit("c[idx] = a[b[idx]];")?,
        culprit("c[b[idx]] = a[idx];")?,
    );
    let local = culprit("int cells[3] = {7, 8, 9}; c[idx] = cells[b[idx]];")?;
    for index in [3, -1, 1 << 31, (1 << 32) + 1, i64::MAX, i64::MIN] {
        let b = stream.upload(&[2, index, 0])?;
        let read = |snippet: &Snippet<_>, a, name| {
            after_fault(
                &stream,
                &Snippet::<gpu_hl::snippet::Binary>::run_as::<i32>(snippet, &stream, a, &b)?,
                &outside(name, index, 3),
            )
        };
        same(&read(&gather, &a, "a")?, &[4, 0, 2])?;
        same(&read(&gather, &one, "a")?, &[2, 0, 2])
            .context("a broadcast input is as long as the run")?;
        same(&read(&local, &a, "cells")?, &[9, 0, 7])?;
        let mut c = stream.upload(&[-1; 5])?;
        scatter.run_into(&stream, &a, &b, &mut c.slice_mut(1..4)?)?;
        same(
            &after_fault(&stream, &c, &outside("c", index, 3))?,
            &[-1, 4, -1, 2, -1],
        )?;
    }
    holds(
        &stream,
        &gather.run_as(&stream, &a, &stream.upload(&[2i64, 1, 0])?)?,
        &[4, 3, 2],
    )?;

    let next = culprit("c[idx] = a[idx + 1];")?.run(&stream, &a, &a)?;
    same(
        &after_fault(&stream, &next, &outside("a", 3, 3))?,
        &[3, 4, 0],
    )?;
    let look_up = Snippet::builder("\nc[idx] = t[idx];")
        .name("culprit")
        .input("a")
        .table("t")
        .output("c")
        .build()?;
    let c = look_up
        .call()
        .with("a", &a)
        .with("t", &around.slice(..2)?)
        .run(&stream)?
        .take::<i32>("c")?;
    same(&after_fault(&stream, &c, &outside("t", 2, 2))?, &[1, 2, 0])?;
    same(
        &map(
            &stream,
            "c[idx] = idx + 1 < N ? a[idx + 1] : idx > 0 && a[idx - 1];",
            &[5, 6],
        )?,
        &[6, 1],
    )
}

pub(super) fn division_by_zero(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let (a, b) = (stream.upload(&[7, 8, 9])?, stream.upload(&[2, 0, 4])?);
    for (line, expected) in [
        ("c[idx] = a[idx] / b[idx];", [3, 0, 2]),
        ("c[idx] = (size_t)a[idx] % b[idx];", [1, 0, 1]),
    ] {
        let snippet = culprit(line)?;
        same(
            &after_fault(
                &stream,
                &snippet.run(&stream, &a, &b)?,
                &Due::DivisionByZero,
            )?,
            &expected,
        )?;
        snippet.run(&stream, &b, &a)?;
        stream.wait()?;
    }
    holds(
        &stream,
        &culprit("c[idx] = b[idx] ? a[idx] / b[idx] : -1;")?.run(&stream, &a, &b)?,
        &[3, -1, 2],
    )?;
    same(
        &map(&stream, "c[idx] = 1 / a[idx];", &[0f32, -0.0])?,
        &[f32::INFINITY, f32::NEG_INFINITY],
    )
}

/// The last index would wrap to 0 if it were multiplied by the row's length first.
pub(super) fn each_subscript_is_checked(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let snippet =
        Snippet::unary("int w[3][4]; w[a[0]][a[1]] = 7; c[idx] = w[0][0] + w[0][3] + w[1][0];")?;
    for (indices, wrong) in [([1, -1], -1), ([0, 4], 4), ([1i64 << 62, 0], 1i64 << 62)] {
        let c = snippet.run(&stream, &stream.upload(&indices)?)?;
        crate::harness::refused(stream.wait(), &["`w`", &format!("index {wrong} ")])?;
        crate::harness::same(&stream.download_ignoring_faults(&c)?, &[0, 0])?;
    }
    Ok(())
}
