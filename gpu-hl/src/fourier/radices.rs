//! Chooses the stages of a transform and the size of its team, by an estimate of their cost.

use std::ops::RangeInclusive;

use smallvec::{SmallVec, smallvec};

use super::butterfly;

/// The greatest prime that is a radix. A butterfly's code grows with its square.
pub(crate) const MAX_PRIME: usize = 31;

const PRIMES: [usize; 11] = [2, 3, 5, 7, 11, 13, 17, 19, 23, 29, MAX_PRIME];

/// About the instructions for an item to pass through shared memory, with its barriers.
const EXCHANGE_COST: usize = 10;

/// The same to multiply an item by its twiddle factor, and to make that.
const TWIDDLE_COST: usize = 8;

/// The same for one request of a lane that has a sector of memory to itself.
const SECTOR_COST: usize = 96;

const SECTOR_BYTES: usize = 32;

type List = SmallVec<[usize; 8]>;

/// The prime factors of `len` up to [`MAX_PRIME`] in ascending order, and the product of the rest.
pub(crate) fn small_factors(len: usize) -> (SmallVec<[usize; 32]>, usize) {
    let mut primes = SmallVec::new();
    let mut rest = len;
    for prime in PRIMES {
        while rest > 1 && rest.is_multiple_of(prime) {
            primes.push(prime);
            rest /= prime;
        }
    }
    (primes, rest)
}

/// How a team does a complex transform.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Radices {
    pub len: usize,
    /// The number of lanes.
    pub team: usize,
    /// Those of the forward transform. The inverse takes them backwards, so that a lane ends the
    /// one with the items that it needs to begin the other. A radix of 1 only moves items.
    pub stages: List,
}

/// What a choice of radices must suit.
pub(super) struct Needs {
    pub item_bytes: usize,
    /// The items that a lane holds without slowing down.
    pub easy_items: usize,
    /// Whether only a team's own lanes can share a sector of memory.
    pub is_row: bool,
    pub teams: RangeInclusive<usize>,
}

impl Radices {
    /// `len` has no prime factor above [`MAX_PRIME`].
    pub(super) fn choose(len: usize, needs: &Needs) -> Self {
        let mut candidates = Vec::new();
        for stages in factorisations(len, 2 * needs.easy_items) {
            let mut staged = stages.clone();
            staged.insert(0, 1);
            staged.push(1);
            for team in teams(len, &stages, needs) {
                let lists = [&stages, &staged].map(List::clone);
                candidates.extend(lists.map(|stages| Self { len, team, stages }));
            }
        }
        let cheapest = candidates.into_iter().min_by_key(|own| own.cost(needs));
        cheapest.expect("a length of small primes has a factorisation")
    }

    /// For `team` lanes that take turns through a line of `len`, before and after.
    pub(crate) fn striped(len: usize, team: usize) -> Self {
        let items = len / team;
        let needs = Needs {
            item_bytes: 8,
            easy_items: items.clamp(4, 16),
            is_row: false,
            teams: team..=team,
        };
        let with_ends = |mut stages: List| {
            if !items.is_multiple_of(stages[0]) {
                stages.insert(0, 1);
            }
            if !items.is_multiple_of(stages[stages.len() - 1]) {
                stages.push(1);
            }
            Self { len, team, stages }
        };
        let candidates = factorisations(len, 2 * needs.easy_items).into_iter();
        let cheapest = candidates.map(with_ends).min_by_key(|own| own.cost(&needs));
        cheapest.expect("a length of small primes has a factorisation")
    }

    /// The butterflies that a lane does in a stage of `radix`. Its last may be another's too.
    pub(super) fn turns(&self, radix: usize) -> usize {
        (self.len / radix).div_ceil(self.team)
    }

    /// The most items that a lane holds.
    pub(super) fn items(&self) -> usize {
        let held = self.stages.iter().map(|&radix| radix * self.turns(radix));
        held.max().unwrap_or(1)
    }

    /// About the instructions of all lanes, in sixteenths.
    fn cost(&self, needs: &Needs) -> usize {
        let mut lane_cost = 0;
        let mut done = 1;
        for (stage, &radix) in self.stages.iter().enumerate() {
            let exchange = if stage > 0 { EXCHANGE_COST * radix } else { 0 };
            let twiddles = if done > 1 { TWIDDLE_COST } else { 0 } * (radix - 1);
            lane_cost += self.turns(radix) * (butterfly::cost(radix) + exchange + twiddles);
            done *= radix;
        }

        let mut memory_cost = 0;
        if needs.is_row {
            for radix in [self.stages[0], self.stages[self.stages.len() - 1]] {
                let adjacent_lanes = self.team.min(self.len / radix);
                let sharing = adjacent_lanes.min(SECTOR_BYTES / needs.item_bytes);
                memory_cost += SECTOR_COST * self.len / sharing;
            }
        }

        // More items take more registers, so fewer lanes run at once, and longer to compile.
        let excess = self.items().saturating_sub(needs.easy_items);
        (lane_cost * self.team + memory_cost) * (16 + 12 * excess / needs.easy_items)
    }
}

/// The sizes of team that leave few lanes idle in some stage.
fn teams(len: usize, stages: &[usize], needs: &Needs) -> Vec<usize> {
    let mut sizes = Vec::new();
    for &radix in stages {
        let most_turns = (2 * needs.easy_items).div_ceil(radix);
        sizes.extend((1..=most_turns).map(|turns| (len / radix).div_ceil(turns)));
    }
    sizes.push(len.min(SECTOR_BYTES / needs.item_bytes));
    for size in &mut sizes {
        *size = (*size).clamp(*needs.teams.start(), *needs.teams.end());
    }
    sizes.sort_unstable();
    sizes.dedup();
    sizes
}

/// The shorter ways to write `len` as a descending product of primes and numbers up to `most`.
fn factorisations(len: usize, most: usize) -> Vec<List> {
    /// How many more stages than the fewest are worth a look.
    const SPARE_STAGES: usize = 1;

    let is_radix = |&radix: &usize| radix <= most || PRIMES.contains(&radix);
    let radices = Vec::from_iter((2..=most.max(MAX_PRIME)).filter(is_radix));
    let mut whole: Vec<List> = Vec::new();
    let mut partial: Vec<(List, usize)> = vec![(List::new(), len)];
    while let Some((stages, _)) = partial.first() {
        if (whole.first()).is_some_and(|shortest| stages.len() >= shortest.len() + SPARE_STAGES) {
            break;
        }
        for (stages, rest) in std::mem::take(&mut partial) {
            let descends = |radix: usize| stages.last().is_none_or(|&last| radix <= last);
            for &radix in &radices {
                if descends(radix) && rest.is_multiple_of(radix) {
                    let mut longer = stages.clone();
                    longer.push(radix);
                    match rest / radix {
                        1 => whole.push(longer),
                        rest => partial.push((longer, rest)),
                    }
                }
            }
        }
    }
    if len == 1 { vec![smallvec![1]] } else { whole }
}
