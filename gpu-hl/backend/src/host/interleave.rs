//! The seeded scheduler: many groups in flight on one thread, in an order that is arbitrary and
//! repeatable.

use super::launch::OwnedLaunch;
use super::team::Team;
use crate::Result;

/// The groups in flight: more than the widest subgroup can inspect in one round of look-back.
const RESIDENT: usize = 128;
/// One group in this many lags, so that those after it pile up unfinished.
const LAGGARDS: usize = 32;
/// A group that lags takes one in this many of its turns.
const LAG: usize = 8;

pub(super) fn run(launch: &OwnedLaunch, seed: u64) -> Result<()> {
    let mut random = Random(seed);
    let mut waiting = (0..launch.batches()).map(|number| launch.batch(number));
    let mut resident = Vec::new();
    for batch in waiting.by_ref().take(RESIDENT) {
        let mut team = Team::new(launch)?;
        team.start(launch, batch);
        resident.push((team, random.one_in(LAGGARDS)));
    }
    while !resident.is_empty() {
        let chosen = random.below(resident.len());
        let (team, lags) = &mut resident[chosen];
        if *lags && !random.one_in(LAG) {
            continue;
        }
        team.step(launch, random.below(team.ready()));
        if team.is_done() {
            *lags = random.one_in(LAGGARDS);
            match waiting.next() {
                Some(batch) => team.start(launch, batch),
                None => _ = resident.swap_remove(chosen),
            }
        }
    }
    Ok(())
}

/// Steele, Lea and Flood's SplitMix64. It is spelt out so that no dependency's update changes what
/// a seed means.
struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((u128::from(z ^ (z >> 31)) * bound as u128) >> 64) as usize
    }

    fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }
}
