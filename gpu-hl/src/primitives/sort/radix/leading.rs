//! Choosing how many of a key's highest digits nearly decide its place.

use super::super::order::{Words, agree};
use super::Plan;
use super::counts::Totals;
use super::tile::each_own_digit;
use crate::collective::{Tile, group};
use crate::lang::Ordering::Relaxed;
use crate::lang::{self, Reader};
use crate::prelude::*;

/// How many other keys a key may expect to tie with. Beyond it, two more sweeps cost less than
/// breaking the ties.
const MOST_TIES: f32 = 0.5;

/// How many may tie with it and yet differ, in a sample. Beyond it, runs are apt to be too long for
/// a group.
const MOST_SAMPLED_TIES: f32 = 1024.0;

/// If fewer digits will do, marks only those as varying, and writes the lowest bit of them to
/// `cut`. One group does it.
///
/// It takes the digits for independent, and a sample shows if they are far from it. A wrong choice
/// only costs time.
#[kernel(group = plan.policy.group)]
pub(super) fn choose_digits<K: Storable>(
    #[host] plan: Plan,
    key: impl Fn(K) -> Words,
    rows: Reader<usize>,
    keys: &[K],
    totals: &mut [u32],
    cut: &mut [u32],
) {
    let totals = host!(Totals {
        plan,
        words: *totals
    });
    let len = rows.len() as f32;
    let varying = totals.varying();
    let mut ties = len;
    let mut chosen = 0u32;
    for lower in 0..plan.digits {
        let pass = plan.digits - 1 - lower;
        let mut squares = 0f32;
        each_own_digit(plan, |_, digit| {
            let count = totals.get(0, pass * plan.policy.radix() + digit) as f32;
            squares += count * count;
        });
        let own = [squares];
        let chance = group::reduce(Tile::blocked(1), &own, |x, y| x + y) / (len * len);
        // An odd number of sweeps would be followed by a copy.
        if (varying >> pass & 1 == 1) & ((ties > MOST_TIES) | (chosen.count_ones() % 2 == 1)) {
            (ties, chosen) = (ties * chance, chosen | 1 << pass);
        }
        barrier();
    }
    let low = chosen.trailing_zeros() * plan.policy.digit_bits;
    if lang::broadcast(chosen != varying) {
        let is_clustered = is_clustered(plan, rows.len(), low, |position| key(keys[position]));
        if local_index() == 0 && !is_clustered {
            totals.set_varying(chosen);
            cut[0] = low;
        }
    }
}

/// Whether many of `len` keys agree with many others in their bits from `low`, and differ below.
///
/// Each key of a random sample claims a slot by those bits, and is then compared with the one that
/// got it.
#[device]
fn is_clustered(#[host] plan: Plan, len: usize, low: u32, key: impl Fn(usize) -> Words) -> bool {
    let slots = host!(1usize << (lang::target().max_shared_bytes / 8).min(8192).ilog2());
    let bits = 32 * plan.key_words() as u32;
    let samples = slots / 2;
    let mut owners = Shared::<[u32]>::with_len(slots);
    let sampled = |sample: u32| key(((mix(mix(sample)) as u64 * len as u64) >> 32) as usize);
    let slot = |key: Words| {
        let mut hash = 0u32;
        #[unroll]
        for word in 0..plan.key_words() {
            hash = mix(hash
                ^ key[word]
                ^ key[word].bit_field(0, low.saturating_sub(32 * word as u32)));
        }
        hash as usize % slots
    };
    for sample in (local_index() as u32..samples as u32).step_by(plan.policy.group) {
        owners[slot(sampled(sample))].fetch_max(sample, Relaxed);
    }
    barrier();
    let mut ties = [0u32];
    for sample in (local_index() as u32..samples as u32).step_by(plan.policy.group) {
        let own = sampled(sample);
        let other = sampled(owners[slot(own)]);
        ties[0] += (agree(bits, own, other, low, bits) & !agree(bits, own, other, 0, low)) as u32;
    }
    let share = group::reduce(Tile::blocked(1), &ties, |x, y| x + y) as f32 / samples as f32;
    // Of two that meet, one is counted. Among few keys, the share nears its limit before the runs
    // are long.
    share > (0.5 * MOST_SAMPLED_TIES * samples as f32 / len as f32).min(0.5)
}

#[device]
fn mix(x: u32) -> u32 {
    let x = (x ^ x >> 16).wrapping_mul(0x9e37_79b9);
    x ^ x >> 15
}

#[cfg(test)]
mod tests {
    use super::super::super::rows::Table;
    use crate::lazy::InPlace;
    use crate::prelude::*;
    use crate::primitives::SortOrder;

    fn mix(i: u64) -> u64 {
        (0..3).fold(i, |x, _| (x ^ x >> 31).wrapping_mul(0x94d0_49bb_1331_11eb))
    }

    /// Sorts `keys` from the bit that it gives.
    fn cut(keys: &[u64]) -> crate::Result<u32> {
        let stream = Device::open("host")?.stream()?;
        let mut buffer = stream.upload(keys)?;
        let mut nothing = stream.zeros(0)?;
        let mut cut = stream.zeros(1)?;
        let mut table = Table::keys((&mut buffer).limited(), &mut nothing);
        super::super::sort_rows(
            &stream,
            &mut table,
            &SortOrder::ascending().key()?,
            &mut None,
            Some(&mut cut),
        )?;
        drop(table);
        let lowest = stream.download(&cut)?[0];
        assert!(
            stream
                .download(&buffer)?
                .is_sorted_by_key(|key| key >> lowest)
        );
        Ok(lowest)
    }

    #[test]
    fn the_cut_follows_what_the_digits_tell_apart() -> crate::Result<()> {
        let cases = [
            (u64::MAX, 48),
            // A digit that is constant is passed over.
            (0x00ff_00ff_ffff_ffff, 32),
            // Three digits would do, and a fourth costs no more than a copy.
            (u64::MAX >> 6, 32),
            (0x0101_0101_0101_0101, 0),
            (0xffff_0000, 0),
        ];
        for (mask, lowest) in cases {
            assert_eq!(
                cut(&Vec::from_iter((1..=5000).map(|i| mix(i) & mask)))?,
                lowest,
                "within {mask:#x}"
            );
        }
        Ok(())
    }

    #[test]
    fn keys_in_large_clusters_are_sorted_by_every_digit() -> crate::Result<()> {
        // Each digit takes up to 256 values, so it seems that four would do.
        let clustered = Vec::from_iter((1..=40_000).map(|i| mix(i % 500 + 1) << 32 | mix(i) >> 32));
        assert_eq!(cut(&clustered)?, 0);
        // Equal keys leave no ties to break.
        let repeated = Vec::from_iter((1..=40_000).map(|i| mix(i % 500 + 1)));
        assert_eq!(cut(&repeated)?, 32);
        Ok(())
    }
}
