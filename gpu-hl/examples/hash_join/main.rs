//! Joins orders to their customers through a hash table, which the device builds and both it and
//! the CPU probe.

mod table;

use std::collections::HashMap;

use anyhow::{Result, ensure};
use gpu_hl::DeviceKind;
use gpu_hl::prelude::*;

use crate::table::{EMPTY, Table, TableBuilder};

/// Stands for the row of a customer who does not exist.
const NO_MATCH: u32 = u32::MAX;

#[kernel]
fn build(customer_ids: &[u32], keys: &mut [u32], rows: &mut [u32]) {
    let mut table = TableBuilder { keys, rows };
    let row = global_id();
    if let Some(&id) = customer_ids.get(row) {
        table.insert(id, row as u32);
    }
}

/// A left outer join: for each order, the row of the customer who placed it.
#[kernel]
fn join(keys: &[u32], rows: &[u32], ordered_by: &[u32], matches: &mut [u32]) {
    let table = Table { keys, rows };
    let order = global_id();
    if let Some(&id) = ordered_by.get(order) {
        matches[order] = table.probe(id).unwrap_or(NO_MATCH);
    }
}

fn main() -> Result<()> {
    let device = Device::best()?;
    let customers: u32 = if device.info().kind == DeviceKind::Gpu {
        1_000_000
    } else {
        10_000
    };
    let orders = 5 * customers;

    // An odd multiplier scatters the ids and keeps them distinct. A fifth of the orders name no
    // customer.
    let id = |number: u32| (number + 1).wrapping_mul(0x2c1b_3c6d);
    let customer_ids: Vec<u32> = (0..customers).map(id).collect();
    let ordered_by: Vec<u32> = (0..orders)
        .map(|order| id(order * 7 % (orders / 4)))
        .collect();

    // A table that is at most half full keeps the probes short.
    let capacity = (2 * customer_ids.len()).next_power_of_two();
    let stream = device.stream()?;
    let mut keys = stream.upload(&vec![EMPTY; capacity])?;
    let mut rows = stream.zeros(capacity)?;
    let config = LaunchConfig::linear(customer_ids.len());
    build::launch(
        &stream,
        config,
        (&stream.upload(&customer_ids)?, &mut keys, &mut rows),
    )?;

    let mut matches = stream.zeros(ordered_by.len())?;
    let config = LaunchConfig::linear(ordered_by.len());
    join::launch(
        &stream,
        config,
        (&keys, &rows, &stream.upload(&ordered_by)?, &mut matches),
    )?;
    let matches = stream.download(&matches)?;

    // The same probe runs here as plain Rust, on a copy of the table. The standard library's map
    // checks both.
    let table = Table {
        keys: &stream.download(&keys)?,
        rows: &stream.download(&rows)?,
    };
    let reference: HashMap<u32, u32> = customer_ids.into_iter().zip(0..).collect();
    for (&id, &found) in ordered_by.iter().zip(&matches) {
        let probed = table.probe(id);
        ensure!(
            found == probed.unwrap_or(NO_MATCH),
            "id {id} is in row {found}, and in plain Rust {probed:?}"
        );
        ensure!(
            probed == reference.get(&id).copied(),
            "the table has the wrong row for id {id}"
        );
    }

    let matched = matches.iter().filter(|&&row| row != NO_MATCH).count();
    println!("ok: {matched} of {orders} orders matched one of {customers} customers, on {device}");
    Ok(())
}
