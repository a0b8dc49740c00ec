//! Choosing how many of a key's highest digits nearly decide its place.

use super::Plan;
use super::counts::Totals;
use super::tile::each_own_digit;
use crate::collective::{Tile, group};
use crate::lang::Reader;
use crate::prelude::*;

/// How many other keys a key may expect to tie with. Beyond it, two more sweeps cost less than breaking the ties.
const MOST_TIES: f32 = 0.5;

/// If fewer digits will do, marks only those as varying, and writes the lowest bit of them to `cut`. One group does it.
///
/// It takes the digits for independent. Where they are not, there are more ties, which only costs time.
#[kernel(group = plan.policy.group)]
pub(super) fn choose_digits(#[host] plan: Plan, rows: Reader<usize>, totals: &mut [u32], cut: &mut [u32]) {
    let totals = host!(Totals { plan, words: *totals });
    let (len, varying) = (rows.len() as f32, totals.varying());
    let (mut ties, mut chosen) = (len, 0u32);
    for lower in 0..plan.digits {
        let (pass, mut squares) = (plan.digits - 1 - lower, 0f32);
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
    if local_index() == 0 && chosen != varying {
        totals.set_varying(chosen);
        cut[0] = chosen.trailing_zeros() * plan.policy.digit_bits;
    }
}

#[cfg(test)]
mod tests {
    use super::super::super::rows::Table;
    use crate::lazy::InPlace;
    use crate::prelude::*;
    use crate::primitives::SortOrder;

    #[test]
    fn the_cut_follows_what_the_digits_tell_apart() -> crate::Result<()> {
        let stream = Device::open("host")?.stream()?;
        let mix = |i: u64| (i ^ i >> 31).wrapping_mul(0x94d0_49bb_1331_11eb);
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
            let keys = Vec::from_iter((1..=5000u64).map(|i| mix(mix(i.wrapping_mul(0x9e37_79b9_7f4a_7c15))) & mask));
            let (mut buffer, mut nothing, mut cut) = (stream.upload(&keys)?, stream.zeros(0)?, stream.zeros(1)?);
            let mut table = Table::keys((&mut buffer).limited(), &mut nothing);
            super::super::sort(&stream, &mut table, &SortOrder::ascending().key()?, Some(&mut cut))?;
            drop(table);
            assert_eq!(stream.download(&cut)?, [lowest], "within {mask:#x}");
            assert!(stream.download(&buffer)?.is_sorted_by_key(|key| key >> lowest), "within {mask:#x}");
        }
        Ok(())
    }
}
