//! What collectives come to, and what they refuse, with no device.

use anyhow::{Result, ensure};
use gpu_hl::Language;
use gpu_hl::collective::{Tile, group};
use gpu_hl::lang::{self, Target, code};
use gpu_hl::prelude::*;

use crate::harness::Context;

#[kernel(group = 256)]
fn scan_and_rank(#[host] valid: Option<usize>, x: &mut [u32]) {
    let whole = Tile::vectorized::<u32>(8);
    let tile = host!(valid.map_or(whole, |valid| whole.valid(valid.into())));
    let rows = Tile::subgroup_striped(8);
    if group_id() < x.len() / tile.size() {
        let mut scratch = Shared::<[u32]>::with_len(group::radix_rank_scratch(rows, 8));
        let mut items = group::load(tile, x, group_id());
        group::inclusive_scan(tile, &mut items, |a, b| a + b);
        let ranked = group::radix_rank(rows, &items, 8, &mut scratch);
        group::store(tile, x, group_id(), &ranked.ranks);
    }
}

/// More items than an array in registers may have.
#[kernel(group = 1024)]
fn copy_large_tile(x: &[u8], y: &mut [u8]) {
    let tile = Tile::vectorized::<u8>(96);
    group::store(tile, y, 0, &group::load(tile, x, 0));
}

pub(super) fn cuda(_: &Context) -> Result<()> {
    let text = scan_and_rank::source(Language::Cuda, None)?;
    ensure!(!text.contains("fault"), "it has needless checks:\n{text}");
    ensure!(
        text.contains("match_byte"),
        "it does not match by ballots:\n{text}"
    );
    let has_offset = |line: &str| line.contains("(u32x4*)x + ") && line.contains(")[32]");
    ensure!(
        text.lines().filter(|line| has_offset(line)).count() == 2,
        "a second row is not wide, at an offset:\n{text}"
    );
    ensure!(
        text == scan_and_rank::source(Language::Cuda, Some(2048))?,
        "a count that is the whole tile costs something"
    );
    ensure!(
        copy_large_tile::source(Language::Cuda)?.contains("u32x4"),
        "a large tile does not move in wide words"
    );
    Ok(())
}

pub(super) fn refusals(_: &Context) -> Result<()> {
    let refuses = |words: &str, fixed: bool, body: fn()| {
        let result = lang::build("wrong", &Target::NVIDIA, || {
            fixed.then(|| lang::fix_group_size(64));
            body();
        });
        let message = result
            .err()
            .map(|error| error.to_string())
            .unwrap_or_default();
        ensure!(
            message.contains(words),
            "`{message}` does not say `{words}`"
        );
        Ok(())
    };
    refuses(
        "the size of a group",
        false,
        || code! { group::exclusive_sum(1u32); },
    )?;
    refuses(
        "do not divide",
        true,
        || code! { let _ = Tile::striped(4).in_chunks(3); },
    )?;
    refuses(
        "3 items a lane",
        true,
        || code! { group::reduce(Tile::blocked(3), &[1u32, 2], u32::max); },
    )?;
    refuses(
        "not striped over",
        true,
        || code! { group::reduce(Tile::striped(2), &[1u32, 2], u32::max); },
    )?;
    refuses("needs 512 items of scratch", true, || {
        code! { group::radix_rank(Tile::blocked(1), &[1u32], 8, &mut Shared::<[u32]>::with_len(9)); }
    })
}
