//! Broadcasting, the two orders, and coordinates.

use Order::{ColumnMajor, RowMajor};
use anyhow::{Context as _, Result, ensure};
use gpu_hl::prelude::*;

use super::kit::{counting, holds};
use crate::harness::{Context, refused, same};

/// The shapes of `a`, `b` and `c`, and the elements of `c`, whose digits are those of `a` and `b`.
type Broadcast = (
    &'static [usize],
    &'static [usize],
    &'static [usize],
    &'static [i32],
);

fn broadcasts(context: &Context, order: Order, cases: &[Broadcast]) -> Result<()> {
    let stream = context.device.stream()?;
    let text = "c[idx] = 10 * a[idxA] + b[idxB]; d[idx] = 10 * a[N - 1 - idx] + b[N - 1 - idx];";
    let snippet = Snippet::builder(text)
        .order(order)
        .input("a")
        .input("b")
        .output("c")
        .output("d")
        .build()?;
    for &(a_shape, b_shape, shape, expected) in cases {
        let (a, b) = (
            counting(&stream, a_shape, order)?,
            counting(&stream, b_shape, order)?,
        );
        let mut made = snippet.call().with("a", &a).with("b", &b).run(&stream)?;
        let (c, shapes) = (made.take("c")?, format!("{a_shape:?} with {b_shape:?}"));
        ensure!(
            c.shape() == shape && c.order() == order,
            "{shapes} gives {c:?}"
        );
        holds(&stream, &c, expected).context(shapes.clone())?;
        holds(
            &stream,
            &made.take("d")?,
            &expected.iter().copied().rev().collect::<Vec<_>>(),
        )
        .context(shapes)?;
    }
    let (matrix, misfit) = (
        counting(&stream, &[2, 3], order)?,
        if order == RowMajor { 2 } else { 3 },
    );
    let result = snippet
        .call()
        .with("a", &matrix)
        .with("b", &counting(&stream, &[misfit], order)?)
        .run(&stream);
    refused(
        result,
        &["broadcast", "`a` is [2, 3]", &format!("`b` is [{misfit}]")],
    )
    .map(drop)
}

pub(super) fn broadcasting(context: &Context) -> Result<()> {
    let cases: [Broadcast; 6] = [
        (&[2, 3], &[3], &[2, 3], &[11, 22, 33, 41, 52, 63]),
        (&[2, 1], &[3], &[2, 3], &[11, 12, 13, 21, 22, 23]),
        (&[], &[2, 2], &[2, 2], &[11, 12, 13, 14]),
        (&[], &[], &[], &[11]),
        (
            &[2, 1, 2],
            &[2, 1],
            &[2, 2, 2],
            &[11, 21, 12, 22, 31, 41, 32, 42],
        ),
        // Without `sSize`, more than eight axes.
        (
            &[2, 1, 1, 1, 1, 1, 1, 1, 1, 1],
            &[2],
            &[2, 1, 1, 1, 1, 1, 1, 1, 1, 2],
            &[11, 12, 21, 22],
        ),
    ];
    broadcasts(context, RowMajor, &cases)
}

pub(super) fn column_major(context: &Context) -> Result<()> {
    let cases: [Broadcast; 3] = [
        (&[2, 3], &[2], &[2, 3], &[11, 22, 31, 42, 51, 62]),
        (&[2], &[1, 3], &[2, 3], &[11, 21, 12, 22, 13, 23]),
        (
            &[2, 1, 2],
            &[1, 2],
            &[2, 2, 2],
            &[11, 21, 12, 22, 31, 41, 32, 42],
        ),
    ];
    broadcasts(context, ColumnMajor, &cases)
}

/// How an array is stored never changes the result.
pub(super) fn storage_order(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let by_columns = counting(&stream, &[2, 3], ColumnMajor)?;
    let text = "c[idx] = 10 * a[idx] + idx;";
    holds(
        &stream,
        &Snippet::unary(text)?.run(&stream, &by_columns)?,
        &[10, 31, 52, 23, 44, 65],
    )?;
    let mut c = Array::new(stream.zeros(6)?, &[2, 3], ColumnMajor)?;
    Snippet::unary(text)?.run_into(&stream, &by_columns, &mut c)?;
    holds(&stream, &c, &[10, 23, 31, 44, 52, 65])?;
    Snippet::unary("if (idx < 2) c[idx + 1] = a[idx];")?.run_into(&stream, &by_columns, &mut c)?;
    holds(&stream, &c, &[10, 23, 1, 44, 3, 65])?;

    let matlab = Snippet::builder(text).order(ColumnMajor).unary()?;
    holds(
        &stream,
        &matlab.run(&stream, &counting(&stream, &[2, 3], RowMajor)?)?,
        &[10, 41, 22, 53, 34, 65],
    )
}

pub(super) fn extents(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let text = "if (idx < 8) c[idx] = sSize.s[idx];
                if (idx == 8) c[idx] = 100 * sSize.s[0] + 10 * sSize[1] + sSize.s[7];";
    for order in [RowMajor, ColumnMajor] {
        let snippet = Snippet::builder(text).order(order).binary()?;
        let run = |a: &[usize], b: &[usize]| -> Result<_> {
            let c = snippet.run(
                &stream,
                &counting(&stream, a, order)?,
                &counting(&stream, b, order)?,
            )?;
            Ok(stream.download(&c.slice(..9)?)?)
        };
        same(&run(&[3, 1], &[1, 5])?, &[3, 5, 1, 1, 1, 1, 1, 1, 351])?;
        same(
            &run(&[2, 1, 3, 1, 1, 2, 1, 4], &[])?,
            &[2, 1, 3, 1, 1, 2, 1, 4, 214],
        )?;
        let nine = counting(&stream, &[1; 9], order)?;
        refused(snippet.run(&stream, &nine, &nine), &["sSize", "8 axes"])?;
    }
    Ok(())
}

pub(super) fn mirror(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let text = "CoordsNDFromIdx(idx,sSize) pos.s[1] = sSize.s[1]-1-pos.s[1]; \
                int idd;IdxNDFromCoords(pos,sSize,idd) c[idd]=a[idx];";
    let (mirror, mut matrix) = (Snippet::unary(text)?, counting(&stream, &[2, 3], RowMajor)?);
    holds(&stream, &mirror.run(&stream, &matrix)?, &[3, 2, 1, 6, 5, 4])?;
    mirror.run_in_place(&stream, &mut matrix)?;
    holds(&stream, &matrix, &[3, 2, 1, 6, 5, 4])?;
    holds(
        &stream,
        &mirror.run(&stream, &counting(&stream, &[3], RowMajor)?)?,
        &[1, 2, 3],
    )?;
    let matlab = Snippet::builder(text).order(ColumnMajor).unary()?;
    holds(
        &stream,
        &matlab.run(&stream, &counting(&stream, &[2, 3], ColumnMajor)?)?,
        &[5, 6, 3, 4, 1, 2],
    )
}

pub(super) fn coordinates(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let text = "
        CoordsNDFromIdx(idx, sSize);
        CoordsNDFromIdx(idx - 5 * N - 1, sSize, before)
        digits[idx] = 100 * pos[0] + 10 * pos.s[1] + pos[2] + pos[7];
        IdxNDFromCoords(before, sSize, previous[idx]);
        pos[0] -= 7; pos.s[1] += 3000000001; pos[2] = -1; pos[5] = 9;
        IdxNDFromCoords(pos, sSize, wrapped[idx])
        CoordsNDFromIdx(idx, sSize, p)
        for (int d = 0; d < 8; d++) p[d] = sSize[d] - 1 - p.s[d];
        IdxNDFromCoords(p, sSize, opposite[idx])";
    let names = ["digits", "previous", "wrapped", "opposite"];
    for (order, strides) in [(RowMajor, [12, 4, 1]), (ColumnMajor, [1, 2, 6])] {
        let snippet = names
            .into_iter()
            .fold(Snippet::builder(text).order(order), |b, name| {
                b.output(name)
            })
            .build()?;
        let call = names
            .into_iter()
            .fold(snippet.call(), |call, name| call.dtype(name, DType::I32));
        let mut made = call.shape(&[2, 3, 4]).run(&stream)?;
        let mut check = |name, expected: &dyn Fn(i32, [i32; 3]) -> i32| {
            let at = |idx| {
                expected(
                    idx,
                    [
                        idx / strides[0] % 2,
                        idx / strides[1] % 3,
                        idx / strides[2] % 4,
                    ],
                )
            };
            holds(
                &stream,
                &made.take(name)?,
                &(0..24).map(at).collect::<Vec<_>>(),
            )
            .context(format!("{name}, {order:?}"))
        };
        check("digits", &|_, [i, j, k]| 100 * i + 10 * j + k)?;
        check("previous", &|idx, _| (idx + 23) % 24)?;
        check("wrapped", &|_, [i, j, _]| {
            (1 - i) * strides[0] + (j + 1) % 3 * strides[1] + 3 * strides[2]
        })?;
        check("opposite", &|idx, _| 23 - idx)?;
    }
    Ok(())
}
