//! What happens before what.
//!
//! Each group keeps a time, which moves on at its barriers and releases, and an access is stamped
//! with it. A barrier orders all that a group or a subgroup did before some time, so those are
//! parties to a clock as lanes are, and a kernel without fences or ordered atomics needs no clock
//! at all.

use std::mem::take;

use rustc_hash::FxHashMap;

use super::clock::{Clock, Union};
use super::shadow::Stamp;
use crate::ir::Scope;

/// What the releases that reach an atomic scalar's value have published, for each party that may
/// acquire it.
pub(super) type Released = FxHashMap<u64, Clock>;

/// A group that is running.
pub(super) struct Group {
    pub number: u32,
    pub now: u32,
    subgroup_shift: u32,
    whole: Meeting,
    subgroups: Vec<Meeting>,
    /// Empty if the kernel has no fence and no ordered atomic.
    lanes: Vec<Lane>,
}

/// The last barrier of some lanes, and what any of them had acquired by then.
#[derive(Clone, Default)]
struct Meeting {
    time: u32,
    acquired: Union,
}

#[derive(Clone, Default)]
struct Lane {
    /// Since its last barrier.
    acquired: Clock,
    /// By scope: what its last fence has its relaxed writes publish, and what its next fence will
    /// acquire.
    fenced: [Clock; 3],
    pending: [Clock; 3],
}

/// Scopes from the narrowest.
fn level(scope: Scope) -> usize {
    match scope {
        Scope::Subgroup => 0,
        Scope::Group => 1,
        Scope::Device => 2,
        _ => unreachable!("the host lacks {scope:?}"),
    }
}

impl Group {
    pub(super) fn new(number: u32, lanes: usize, subgroup_width: usize, orders: bool) -> Self {
        Self {
            number,
            now: 0,
            subgroup_shift: subgroup_width.ilog2(),
            whole: Meeting::default(),
            subgroups: vec![Meeting::default(); lanes.div_ceil(subgroup_width)],
            lanes: vec![Lane::default(); if orders { lanes } else { 0 }],
        }
    }

    /// Whether an access of another group can ever happen before one of this.
    pub(super) fn orders(&self) -> bool {
        !self.lanes.is_empty()
    }

    pub(super) fn last_barrier(&self) -> u32 {
        self.whole.time
    }

    fn subgroup(&self, lane: usize) -> usize {
        lane >> self.subgroup_shift
    }

    /// The numbers of a lane, its subgroup and its group as parties.
    fn parties(&self, group: u32, lane: usize) -> [u64; 3] {
        [2 << 16 | lane, 1 << 16 | self.subgroup(lane), 0]
            .map(|within| u64::from(group) << 18 | within as u64)
    }

    /// The party that `lane` synchronises with in `scope`.
    fn audience(&self, lane: usize, scope: Scope) -> u64 {
        self.parties(self.number, lane)
            .get(level(scope) + 1)
            .copied()
            .unwrap_or(u64::MAX)
    }

    fn meetings(&self, lane: usize) -> [&Meeting; 2] {
        [&self.subgroups[self.subgroup(lane)], &self.whole]
    }

    /// Whether the `earlier` access happens before what `lane` does now.
    #[inline(always)]
    pub(super) fn sees(&self, lane: usize, earlier: Stamp) -> bool {
        let other = usize::from(earlier.lane);
        let subgroup = self.subgroup(lane);
        let met = || {
            earlier.time < self.whole.time
                || (self.subgroup(other) == subgroup
                    && earlier.time < self.subgroups[subgroup].time)
        };
        (earlier.group == self.number && (other == lane || met()))
            || (self.orders() && self.acquired(lane, earlier))
    }

    fn acquired(&self, lane: usize, earlier: Stamp) -> bool {
        let parties = self.parties(earlier.group, earlier.lane.into());
        let covers = |clock: &Clock| {
            !clock.is_empty()
                && parties
                    .iter()
                    .any(|&party| earlier.time < clock.time(party))
        };
        let could_know =
            |meeting: &&Meeting| earlier.group != self.number || earlier.time < meeting.time;
        covers(&self.lanes[lane].acquired)
            || self
                .meetings(lane)
                .into_iter()
                .filter(could_know)
                .any(|meeting| covers(&meeting.acquired.get()))
    }

    pub(super) fn barrier(&mut self) {
        self.whole.time = self.tick();
        self.lanes
            .iter_mut()
            .for_each(|lane| self.whole.acquired.add(take(&mut lane.acquired)));
        self.subgroups
            .iter_mut()
            .for_each(|subgroup| self.whole.acquired.absorb(&mut subgroup.acquired));
    }

    /// A barrier of the subgroup that starts at lane `first`.
    pub(super) fn subgroup_barrier(&mut self, first: usize) {
        let time = self.tick();
        let subgroup = self.subgroup(first);
        let meeting = &mut self.subgroups[subgroup];
        meeting.time = time;
        for lane in self
            .lanes
            .iter_mut()
            .skip(first)
            .take(1 << self.subgroup_shift)
        {
            meeting.acquired.add(take(&mut lane.acquired));
        }
    }

    pub(super) fn fence(&mut self, lane: usize, scope: Scope) {
        let Lane {
            acquired, pending, ..
        } = &mut self.lanes[lane];
        pending[..=level(scope)]
            .iter_mut()
            .for_each(|pending| acquired.join(&take(pending)));
        let past = self.past(lane);
        self.lanes[lane].fenced[..=level(scope)].fill(past);
    }

    /// The reading half of an atomic. `scopes` are those in which the kernel can synchronise.
    pub(super) fn read(
        &mut self,
        lane: usize,
        released: &Released,
        scopes: &[Scope],
        acquires: bool,
    ) {
        for &scope in scopes {
            if let Some(clock) = released.get(&self.audience(lane, scope)) {
                let Lane {
                    acquired, pending, ..
                } = &mut self.lanes[lane];
                if acquires {
                    acquired
                } else {
                    &mut pending[level(scope)]
                }
                .join(clock);
            }
        }
    }

    /// Whether a relaxed write of `lane` publishes anything.
    pub(super) fn has_fenced(&self, lane: usize) -> bool {
        !self.lanes[lane].fenced[0].is_empty()
    }

    /// The writing half of an atomic.
    pub(super) fn write(
        &mut self,
        lane: usize,
        released: &mut Released,
        scopes: &[Scope],
        releases: bool,
    ) {
        let past = releases.then(|| self.past(lane));
        for &scope in scopes {
            let clock = past
                .as_ref()
                .unwrap_or(&self.lanes[lane].fenced[level(scope)]);
            released
                .entry(self.audience(lane, scope))
                .or_default()
                .join(clock);
        }
    }

    /// All that happens before what `lane` does next.
    fn past(&mut self, lane: usize) -> Clock {
        let times = [
            self.tick(),
            self.subgroups[self.subgroup(lane)].time,
            self.whole.time,
        ];
        let mut past = Clock::default();
        self.parties(self.number, lane)
            .iter()
            .zip(times)
            .for_each(|(&party, time)| past.join(&Clock::of(party, time)));
        past.join(&self.lanes[lane].acquired);
        self.meetings(lane)
            .into_iter()
            .for_each(|meeting| past.join(&meeting.acquired.get()));
        past
    }

    fn tick(&mut self) -> u32 {
        self.now = self.now.saturating_add(1);
        self.now
    }
}
