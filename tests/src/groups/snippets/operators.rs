//! Operators that are C expressions.

use anyhow::{Result, ensure};
use gpu_hl::prelude::*;
use gpu_hl::{Complex, Error, f16};

use crate::harness::{Context, refused, same};

/// One kernel has them all.
pub(super) fn values(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let items = [-7, 0, 3, 256, 1000];
    let on_device = stream.upload(&items)?;
    for (least, turn) in [
        (2.0f32, Complex::new(0.0f32, 1.0)),
        (300.0, Complex::new(2.0, -3.0)),
    ] {
        let x = || on_device.lazy();
        // 256 is true, though its low byte is zero.
        let is_set = x().map(Op::<i32, bool>::c("a")?);
        let chosen =
            zip(is_set, x()).map(Op::<(bool, i32), u8>::c("a && 600 / b != 2 ? b + 1 : 99")?);
        let halved = x().map(Op::<i32, f16>::c("#define HALF(x) (x) * 0.5f\nHALF(a)")?);
        let floor =
            Op::<(usize, f16), f32>::c_with("fmaxf(b, least) - a", &[("least", least.into())])?;
        let scalars = [("turn", turn.into()), ("shift", 5u8.into())];
        let turned = x().map(Op::<i32, Complex<f32>>::c_with(
            "turn * a + shift",
            &scalars,
        )?);
        let mixed = zip(turned, chosen).map(Op::<(Complex<f32>, u8), f32>::c(
            "a.re - 2 * a.im + 10000 * b",
        )?);
        let both = zip(halved.enumerate().map(floor), mixed).map(op!(|(x, y)| [x, y]));

        let expected = items.iter().enumerate().map(|(i, &x)| {
            let chosen = if x != 0 && 600 / x != 2 {
                (x + 1) as u8
            } else {
                99
            };
            let turned = turn * x as f32 + 5.0;
            [
                (x as f32 * 0.5).max(least) - i as f32,
                turned.re - 2.0 * turned.im + 10000.0 * f32::from(chosen),
            ]
        });
        same(
            &stream.download(&stream.collect(both)?)?,
            &expected.collect::<Vec<_>>(),
        )?;
    }
    Ok(())
}

/// Operators that differ only in text, or in a scalar's type or name, do not share a kernel.
pub(super) fn identity(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let apply = |op: Op<'_, i32, i32>| -> Result<i32> {
        let mut x = stream.upload(&[7])?;
        stream.for_each(&mut x, op)?;
        Ok(stream.get(&x, 0)?)
    };
    let results = [
        apply(Op::c_with(
            "a / p * q",
            &[("p", 2.into()), ("q", 4.into())],
        )?)?,
        apply(Op::c_with(
            "a / p + q",
            &[("p", 2.into()), ("q", 4.into())],
        )?)?,
        apply(Op::c_with(
            "a / p * q",
            &[("p", 2f32.into()), ("q", 4.into())],
        )?)?,
        apply(Op::c_with(
            "a / p * q",
            &[("q", 2.into()), ("p", 4.into())],
        )?)?,
    ];
    same(&results, &[12, 7, 14, 2])?;
    let fault = apply(Op::c_with(
        "a / p * q",
        &[("p", 0.into()), ("q", 4.into())],
    )?)
    .err();
    let shown = format!("{fault:?}");
    ensure!(
        shown.contains("zero") && shown.contains("C operator"),
        "{shown}"
    );
    Ok(())
}

pub(super) fn mistakes(context: &Context) -> Result<()> {
    // A text, the column of the caret, and some words of the message.
    let cases = [
        ("", 1, "expected an expression"),
        ("a + b", 5, "unknown name `b`"),
        ("a + idx", 5, "unknown name `idx`"),
        ("a + sSize.s[0]", 5, "shape"),
        ("a % 2", 3, "%"),
        ("a; a", 2, "the end of the expression"),
        ("a) + (a", 2, "the end of the expression"),
        ("a = 1", 1, "cannot be written"),
        ("a[0]", 2, "only an array"),
        ("(void)a", 1, "value"),
    ];
    for (text, column, words) in cases {
        let error = refused(Op::<f32, f32>::c(text), &[words])?;
        ensure!(
            matches!(&error, Error::Snippet(found) if found.column() == column),
            "`{text}`: {error}"
        );
    }
    refused(Op::<f32, f32>::c(&"(".repeat(100_000)), &["256"])?;
    refused(
        Op::<f32, f32>::c_with("a", &[("a", 1.into())]),
        &["named `a`"],
    )?;
    refused(
        Op::<f32, f32>::c_with("a", &[("int", 1.into())]),
        &["keyword"],
    )?;
    let table = context.device.stream()?.upload(&[1])?;
    refused(
        Op::<f32, f32>::c_with("a", &[("table", (&table).into())]),
        &["`table` must be a number"],
    )
    .map(drop)
}
