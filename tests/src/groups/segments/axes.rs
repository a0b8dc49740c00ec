//! Reductions along axes.

use anyhow::{Context as _, Result, ensure};
use gpu_hl::prelude::*;
use proptest::prelude::*;

use super::kit::{Map, holds};
use crate::harness::{Context, refused, same, skip};

fn check(stream: &Stream, shape: &[usize], order: Order, axes: &[usize]) -> Result<()> {
    let items: Vec<_> = (0..shape.iter().product()).map(Map::at).collect();
    let kept: Vec<_> = (0..shape.len())
        .filter(|axis| !axes.contains(axis))
        .map(|axis| shape[axis])
        .collect();
    let mut fastest_first: Vec<_> = (0..shape.len()).collect();
    if order == Order::RowMajor {
        fastest_first.reverse();
    }
    let mut expected = vec![Map::START; kept.iter().product()];
    for (mut rest, &item) in items.iter().enumerate() {
        let (mut place, mut stride) = (0, 1);
        for &axis in &fastest_first {
            if !axes.contains(&axis) {
                (place, stride) = (place + rest % shape[axis] * stride, stride * shape[axis]);
            }
            rest /= shape[axis];
        }
        expected[place] = expected[place].then(item);
    }
    let array = Array::new(stream.upload(&items)?, shape, order)?;
    let result = stream.reduce_axes(&array, axes, Map::START, Map::op())?;
    ensure!(
        (result.shape(), result.order()) == (&kept[..], order),
        "the result is {result:?}"
    );
    same(&stream.download(&result)?, &expected)
}

pub(super) fn in_order(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let tall = if context.is_slow() { 70 } else { 1100 };
    let fixed: [(&[usize], &[usize]); 10] = [
        (&[], &[]),
        (&[5, 3], &[]),
        (&[3, 0, 2], &[1]),
        (&[3, 0, 2], &[0]),
        (&[tall, 3], &[0]),
        (&[tall, 36], &[0]),
        (&[2, 33, 6], &[1]),
        (&[32, 41], &[0]),
        (&[4, 1, 5], &[2, 0, 1]),
        (&[3, 4, 5, 2, 3], &[0, 2, 4]),
    ];
    for (shape, axes) in fixed {
        for order in [Order::RowMajor, Order::ColumnMajor] {
            check(&stream, shape, order, axes)
                .with_context(|| format!("along {axes:?} of {shape:?}, {order:?}"))?;
        }
    }
    generated(context)
}

/// Either side of a processor's lanes, strips and bands, in order and as sums.
pub(super) fn on_a_processor(context: &Context) -> Result<()> {
    if !context.device.target().is_processor() || context.is_slow() {
        return Err(skip("it is for processors"));
    }
    let stream = context.device.stream()?;
    for shape @ [outer, rows, columns] in [
        [3, 127, 1],
        [300, 131, 1],
        [2, 65_537, 1],
        [2, 4400, 15],
        [2, 4096, 16],
        [2, 4097, 17],
        [3, 35, 2049],
        [5000, 2, 3],
    ] {
        check(&stream, &shape, Order::RowMajor, &[1]).with_context(|| format!("in {shape:?}"))?;
        let items = Vec::from_iter((0..outer * rows * columns).map(|i| i as u32 % 1009));
        let mut expected = vec![0; outer * columns];
        for (i, item) in items.iter().enumerate() {
            expected[i / (rows * columns) * columns + i % columns] += item;
        }
        let sums = stream.sum_axes(&stream.upload(&items)?.shaped(&shape)?, &[1])?;
        same(&stream.download(&sums)?, &expected).with_context(|| format!("sums in {shape:?}"))?;
    }
    Ok(())
}

/// Two axes that may be longer than a subgroup, and then many short ones.
pub(super) fn generated(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let orders = prop_oneof![Just(Order::RowMajor), Just(Order::ColumnMajor)];
    let long = if context.is_slow() { 40 } else { 150usize };
    let short = prop::collection::vec((1..8usize, any::<bool>()), 1..6);
    holds(
        context,
        4,
        (1..long, 1..long, 0..2usize, orders.clone()),
        |(rows, columns, axis, order)| check(&stream, &[rows, columns], order, &[axis]),
    )?;
    holds(context, 12, (short, orders), |(axes, order)| {
        let shape: Vec<_> = axes.iter().map(|&(extent, _)| extent).collect();
        check(
            &stream,
            &shape,
            order,
            &(0..axes.len())
                .filter(|&axis| axes[axis].1)
                .collect::<Vec<_>>(),
        )
    })
}

pub(super) fn refusals(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let bytes = stream.upload(&[200u8; 6])?.shaped(&[2, 3])?;
    refused(stream.sum_axes(&bytes, &[2]), &["[2]", "[2, 3]"])?;
    refused(stream.sum_axes(&bytes, &[1, 1]), &["different axes"])?;
    refused(
        stream.download(&stream.sum_axes(&bytes, &[0])?),
        &["`u8`", "`cast`"],
    )?;

    let mut len = stream.upload(&[6u64])?;
    let sum = |len: &Buffer<u64>, shape: &[usize], axis| {
        let wide = bytes.limit(len).cast::<u32>();
        stream.download(&stream.reduce_shaped(
            wide,
            shape,
            Order::RowMajor,
            &[axis],
            0,
            op!(|x, y| x + y),
        )?)
    };
    same(&sum(&len, &[2, 3], 0)?, &[400; 3])?;
    refused(sum(&len, &[2, 2], 0), &["[2, 2]", "6 items"])?;
    stream.fill(&mut len, 5)?;
    refused(sum(&len, &[2, 3], 0), &["all the items"])?;
    refused(sum(&len, &[2, 3], 1), &["past the end"]).map(drop)
}
