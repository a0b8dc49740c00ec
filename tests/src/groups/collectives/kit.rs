//! What the cases share.

use anyhow::{Context as _, Result};
use gpu_hl::HostOptions;
use gpu_hl::prelude::*;

use crate::harness::{Context, same, skip};

pub(super) fn on_the_device(context: &Context, check: fn(&Device) -> Result<()>) -> Result<()> {
    if context.is_slow() && !context.full {
        return Err(skip("it takes a simulator long; `--full` runs it"));
    }
    check(&context.device)
}

/// Runs `check` on hosts that look for races, with the widths that the suite's own host has not.
pub(super) fn at_other_widths(check: fn(&Device) -> Result<()>) -> Result<()> {
    [1, 4, 64].into_iter().try_for_each(|width| {
        let device = Device::host(
            HostOptions::default()
                .like_h100()
                .subgroup_width(width)
                .check(),
        )?;
        check(&device).with_context(|| format!("with subgroups of {width}"))
    })
}

pub(super) fn random(len: usize, seed: u32) -> Vec<u32> {
    let mix = |x: u32| (x ^ x >> 15).wrapping_mul(0x2c1b_3c6d);
    (0..len as u32)
        .map(|i| mix(mix(i.wrapping_add(seed << 20).wrapping_mul(0x9e37_79b9))).rotate_left(9))
        .collect()
}

/// Maps `x -> high * x + low` of 16 bits, whose factors are odd. So none is zero, which padding is.
pub(super) fn maps(len: usize, seed: u32) -> Vec<u32> {
    random(len, seed)
        .into_iter()
        .map(|bits| bits | 1 << 16)
        .collect()
}

/// One map after another, which does not commute.
pub(super) fn then(f: u32, g: u32) -> u32 {
    ((f >> 16) * (g >> 16)) << 16 | ((f & 0xffff) * (g >> 16)).wrapping_add(g) & 0xffff
}

/// [`then`] on the device.
#[device]
pub(super) fn compose(f: u32, g: u32) -> u32 {
    assert!((f & g) >> 16 & 1 == 1, "an operator was given padding");
    ((f >> 16) * (g >> 16)) << 16 | (f * (g >> 16) + g) & 0xffff
}

/// The running results of `op`, with `start` before them if there is one.
pub(super) fn running<T: Copy>(start: Option<T>, items: &[T], op: impl Fn(T, T) -> T) -> Vec<T> {
    let step =
        |sum: &mut Option<T>, &item: &T| Some(*sum.insert(sum.map_or(item, |sum| op(sum, item))));
    start.iter().chain(items).scan(None, step).collect()
}

/// A kernel's results, in rows that start as zeros.
pub(super) struct Rows<'a>(pub std::slice::Chunks<'a, u32>);

impl Rows<'_> {
    /// The next row is `expected`, and untouched after that.
    pub(super) fn next(&mut self, what: &str, expected: &[u32]) -> Result<()> {
        let row = self.0.next().context("the rows have run out")?;
        let mut expected = expected.to_vec();
        expected.resize(row.len(), 0);
        same(row, &expected).with_context(|| what.to_owned())
    }
}
