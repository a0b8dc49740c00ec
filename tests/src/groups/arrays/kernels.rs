//! Arrays that a kernel indexes as they are stored.

use anyhow::Result;
use gpu_hl::Order::{ColumnMajor, RowMajor};
use gpu_hl::prelude::*;

use super::{ORDERS, is_numbered, numbered, stored, zeros};
use crate::groups::native::kit::{Saxpy, in_any_language};
use crate::harness::{Context, refused, same};

const MIXED: &[&str] = &["a row-major and a column-major array", "view()"];

#[kernel]
fn assign(from: &[u32], to: &mut [u32]) {
    let i = global_id();
    if i < to.len() {
        to[i] = from[i];
    }
}

pub(super) fn in_rust(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let config = LaunchConfig::linear(6);
    for order in ORDERS {
        let mut to = zeros(&stream, &[2, 3], order)?;
        assign::launch(
            &stream,
            config,
            (&numbered(&stream, &[2, 3], order)?, &mut to),
        )?;
        is_numbered(&stream, &to)?;
    }

    let from = numbered(&stream, &[2, 3], ColumnMajor)?;
    let mut to = zeros(&stream, &[2, 3], RowMajor)?;
    let untyped = context
        .device
        .compile(&assign::build(context.device.target())?)?;
    refused(assign::launch(&stream, config, (&from, &mut to)), MIXED)?;
    refused(untyped.launch(&stream, config, (&from, &mut to)), MIXED)?;
    same(&stream.download(&to)?, &[0; 6])?;

    // A launch that repeats the last ones skips most checks, and must not skip this one.
    for _ in 0..4 {
        untyped.launch(&stream, config, (from.view(), &mut to))?;
    }
    refused(untyped.launch(&stream, config, (&from, &mut to)), MIXED)?;
    same(&stream.download(&to)?, &[1, 4, 2, 5, 3, 6])
}

pub(super) fn native(context: &Context) -> Result<()> {
    let (saxpy, _) = in_any_language::<Saxpy>(context, "saxpy")?;
    let stream = context.device.stream()?;
    let config = LaunchConfig::linear(4);
    let x = Array::new(stream.upload(&[1.0, 3.0, 2.0, 4.0])?, &[2, 2], ColumnMajor)?;
    let mut by_rows = Array::new(stream.zeros(4)?, &[2, 2], RowMajor)?;
    refused(
        saxpy.launch(&stream, config, (2.0, &x, &mut by_rows)),
        MIXED,
    )?;
    same(&stream.download(&by_rows)?, &[0.0; 4])?;

    let mut by_columns = Array::new(stream.zeros(4)?, &[2, 2], ColumnMajor)?;
    saxpy.launch(&stream, config, (2.0, &x, &mut by_columns))?;
    same(&stream.download(&by_columns)?, &[2.0, 6.0, 4.0, 8.0])
}

pub(super) fn tables(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    for (order, other_order) in [(RowMajor, ColumnMajor), (ColumnMajor, RowMajor)] {
        let builder = Snippet::builder("c[idx] = a[idx] + t[idx];").order(order);
        let add = builder.input("a").table("t").output("c").build()?;
        let a = numbered(&stream, &[2, 3], other_order)?;
        refused(
            add.call().with("a", &a).with("t", &a).run(&stream),
            &["`t`", "RowMajor", "ColumnMajor"],
        )?;

        let table = numbered(&stream, &[2, 3], order)?;
        let c = add
            .call()
            .with("a", &a)
            .with("t", &table)
            .run(&stream)?
            .take::<u32>("c")?;
        same(
            &stream.download(&c)?,
            &Vec::from_iter(stored(&[2, 3], order).iter().map(|x| 2 * x)),
        )?;
    }
    Ok(())
}
