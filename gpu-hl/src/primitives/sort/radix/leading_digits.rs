//! Choosing how many of a key's highest digits nearly decide its place.
//!
//! Wide random keys are told apart by their first few digits. The radix sort then skips the others,
//! and [`ties`](super::super::ties) sorts the few keys that are still out of order.

use super::super::order::{Words, agree};
use super::RadixConfig;
use super::histogram::Histogram;
use crate::collective::{Tile, group};
use crate::lang::Ordering::Relaxed;
use crate::lang::dynamic::Key;
use crate::lang::{self, Reader};
use crate::prelude::*;

/// How many other keys a key may expect to tie with. Beyond it, two more passes cost less than
/// breaking the ties.
const MOST_TIES: f32 = 0.5;

/// How many may tie with it and yet differ, in a sample. Beyond it, runs are apt to be too long for
/// a group.
const MOST_SAMPLED_TIES: f32 = 1024.0;

/// If fewer digits will do, marks only those as varying, and writes their lowest bit to
/// `lowest_bit`. One group does it.
///
/// It takes the digits for independent, and a sample shows if they are far from it. A wrong choice
/// only costs time.
#[kernel(types = config.types(), group = config.policy.group)]
pub(super) fn choose_digits(
    #[host] config: RadixConfig,
    key_of: impl Fn(Key) -> Words,
    rows: Reader<usize>,
    keys: &[Key],
    histogram: &mut [u32],
    lowest_bit: &mut [u32],
) {
    let mut histogram = Histogram {
        config,
        words: histogram,
    };
    let len = rows.len() as f32;
    let varying = histogram.varying_digits();
    // A bit for each digit that is to be sorted by, and how many keys a key can expect to tie with
    // in those.
    let mut chosen = 0u32;
    let mut ties = len;
    for lower in 0..config.digits {
        let pass = (config.digits - 1 - lower) as u32;
        let mut squares = 0f32;
        config.ranking().for_own_buckets(&mut |_, bucket| {
            let count = histogram.keys_with(0, pass, bucket) as f32;
            squares += count * count;
        });
        let chance_of_tie = group::reduce(Tile::blocked(1), &[squares], |x, y| x + y) / (len * len);
        // An odd number of passes would be followed by a copy, which costs as much as one more.
        let is_wanted = (ties > MOST_TIES) | (chosen.count_ones() % 2 == 1);
        if (varying >> pass & 1 == 1) & is_wanted {
            chosen |= 1 << pass;
            ties *= chance_of_tie;
        }
        barrier();
    }
    let low = chosen.trailing_zeros() * config.policy.digit_bits;
    if lang::broadcast(chosen != varying) {
        let is_clustered =
            is_clustered(config, rows.len(), low, &|position| key_of(keys[position]));
        if local_index() == 0 && !is_clustered {
            histogram.set_varying_digits(chosen);
            lowest_bit[0] = low;
        }
    }
}

/// The size of the hash table of [`is_clustered`]: a power of two that takes at most half of the
/// shared memory.
fn table_len() -> usize {
    1 << (lang::target().max_shared_bytes / 8).min(8192).ilog2()
}

/// Whether many of `len` keys agree with many others in their bits from `low`, and differ below.
///
/// Each key of a random sample claims a slot of a hash table by those bits, and is then compared
/// with the one that got it.
#[device]
fn is_clustered(
    #[host] config: RadixConfig,
    len: usize,
    low: u32,
    key_at: &dyn Fn(usize) -> Words,
) -> bool {
    let slots = table_len();
    let samples = slots / 2;
    let bits = 32 * config.key_words() as u32;
    let mut owners = Shared::<[u32]>::with_len(slots);
    let sampled = |sample: u32| key_at(((mix(mix(sample)) as u64 * len as u64) >> 32) as usize);
    let slot = |key: Words| {
        let mut hash = 0u32;
        #[unroll]
        for word in 0..config.key_words() {
            let low_bits = key[word].bit_field(0, low.saturating_sub(32 * word as u32));
            hash = mix(hash ^ key[word] ^ low_bits);
        }
        hash as usize % slots
    };
    for sample in (local_index() as u32..samples as u32).step_by(config.policy.group) {
        owners[slot(sampled(sample))].fetch_max(sample, Relaxed);
    }
    barrier();
    let mut ties = 0u32;
    for sample in (local_index() as u32..samples as u32).step_by(config.policy.group) {
        let own = sampled(sample);
        let other = sampled(owners[slot(own)]);
        ties += (agree(bits, own, other, low, bits) & !agree(bits, own, other, 0, low)) as u32;
    }
    let share = group::reduce(Tile::blocked(1), &[ties], |x, y| x + y) as f32 / samples as f32;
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
    use super::super::super::DynOrder;
    use super::super::super::table::Table;
    use crate::lazy::InPlace;
    use crate::prelude::*;

    fn mix(i: u64) -> u64 {
        (0..3).fold(i, |x, _| (x ^ x >> 31).wrapping_mul(0x94d0_49bb_1331_11eb))
    }

    /// Sorts `keys` from the bit that it gives.
    fn lowest_sorted_bit(keys: &[u64]) -> crate::Result<u32> {
        let stream = Device::open("host")?.stream()?;
        let mut buffer = stream.upload(keys)?;
        let mut lowest_bit = stream.zeros(1)?;
        let mut table = Table::new((&mut buffer).limited().erased(), None);
        let key = DynOrder::ascending(table.row.key).key()?;
        super::super::sort_rows(&stream, &mut table, &key, &mut None, Some(&mut lowest_bit))?;
        drop(table);
        let lowest = stream.download(&lowest_bit)?[0];
        assert!(
            stream
                .download(&buffer)?
                .is_sorted_by_key(|key| key >> lowest)
        );
        Ok(lowest)
    }

    #[test]
    fn the_lowest_bit_follows_what_the_digits_tell_apart() -> crate::Result<()> {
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
                lowest_sorted_bit(&Vec::from_iter((1..=5000).map(|i| mix(i) & mask)))?,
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
        assert_eq!(lowest_sorted_bit(&clustered)?, 0);
        // Equal keys leave no ties to break.
        let repeated = Vec::from_iter((1..=40_000).map(|i| mix(i % 500 + 1)));
        assert_eq!(lowest_sorted_bit(&repeated)?, 32);
        Ok(())
    }
}
