//! What a count costs, and what it is when no kernel writes it.

use anyhow::{Context as _, Result, ensure};
use gpu_hl::lazy::{Count, Lazy};
use gpu_hl::prelude::*;

use super::kit::counted;
use crate::groups::profiles::hooks::heard;
use crate::harness::Context;

type Call = fn(&Stream, Lazy<'_, u32>) -> gpu_hl::Result<Count>;

const ITEMS: [u32; 5] = [1, 1, 2, 3, 3];

/// Each with its count of [`ITEMS`].
const CALLS: [(&str, Call, usize); 5] = [
    (
        "select",
        |stream, x| stream.select(x, op!(|x: u32| x != 2), discard()),
        4,
    ),
    ("partition_three_ways", second_of_three_ways, 1),
    (
        "reduce_by_key",
        |stream, x| stream.reduce_by_key(&x, &x, op!(|x: u32, y: u32| x + y), discard(), discard()),
        3,
    ),
    (
        "run_length_encode",
        |stream, x| stream.run_length_encode(x, discard(), discard()),
        3,
    ),
    (
        "run_length_decode",
        |stream, x| stream.run_length_decode(&x, &x, discard()),
        10,
    ),
];

fn second_of_three_ways(stream: &Stream, x: Lazy<'_, u32>) -> gpu_hl::Result<Count> {
    let (is_one, is_two) = (op!(|x: u32| x == 1), op!(|x: u32| x == 2));
    Ok(stream
        .partition_three_ways(x, is_one, is_two, discard(), discard(), discard())?
        .1)
}

/// A clearing is a call to the driver, which a small input notices.
pub(super) fn are_not_cleared_first(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let items = stream.upload(&ITEMS)?;
    for (name, call, expected) in CALLS {
        let all = heard(|| counted(&call(&stream, items.lazy())?, expected)).context(name)?;
        let is_cleared = all
            .iter()
            .any(|activity| activity.name == "clear" && activity.bytes == 8);
        ensure!(!is_cleared, "{name} clears its count: {all:?}");
    }
    Ok(())
}

pub(super) fn of_nothing_are_zero(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let (items, none) = (stream.upload(&ITEMS)?, stream.upload(&[0u64])?);
    for (name, call, _) in CALLS {
        for nothing in [items.slice(..0)?.lazy(), items.limit(&none)] {
            // The counts get these blocks from the pool.
            drop(
                [(); 4]
                    .map(|()| stream.upload(&[u64::MAX]))
                    .into_iter()
                    .collect::<gpu_hl::Result<Vec<_>>>()?,
            );
            counted(&call(&stream, nothing)?, 0).context(name)?;
        }
    }
    Ok(())
}
