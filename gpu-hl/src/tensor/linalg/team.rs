//! The lanes that share a job.
//!
//! A *team* is from one lane to a whole group, arranged as a rectangle: some lanes share a column,
//! and several such sets work on different columns. The teams of a group take turns lane by lane,
//! and all of them run the same loops, so they can meet at the group's barriers.

use super::policy::Policy;
use crate::lang::expansion::{check_matrix, lt};
use crate::lang::staged::constant;
use crate::lang::{Val, broadcast, target};
use crate::prelude::*;

/// The team that this lane belongs to.
#[derive(Clone, Copy)]
pub(super) struct Team {
    pub policy: Policy,
    job: Val<usize>,
    is_needed: Val<bool>,
}

/// Some lanes of a team, among them this one.
#[derive(Clone, Copy)]
pub(super) struct Lanes {
    count: usize,
    /// How far apart they are in the group.
    stride: usize,
    group: usize,
}

/// Why a matrix cannot be worked with.
#[derive(Clone, Copy)]
pub(super) enum Defect {
    Singular,
    Indefinite,
    NotFinite,
    NotConverging,
}

impl Defect {
    pub(super) fn text(self) -> &'static str {
        match self {
            Self::Singular => "is singular",
            Self::Indefinite => "is not positive definite",
            Self::NotFinite => "has an element that is not finite",
            Self::NotConverging => "is one for which Jacobi's method does not converge",
        }
    }
}

/// A fault that names `matrix` and its `defect`, unless `condition` holds.
#[track_caller]
pub(super) fn require(condition: Val<bool>, matrix: Val<usize>, defect: Defect) {
    check_matrix(condition, matrix, defect.text());
}

impl Team {
    pub(super) fn new(policy: Policy, jobs: Val<usize>) -> Self {
        let mut team = Self {
            policy,
            job: group_id(),
            is_needed: true.into(),
        };
        if policy.teams > 1 {
            let position = group_id() * Val::from(policy.teams) + team.place().cast::<usize>();
            team.job = position.min(jobs - Val::from(1));
            team.is_needed = lt(position, jobs);
        }
        team
    }

    pub(super) fn job(self) -> Val<usize> {
        self.job
    }

    /// A team beyond the last job does that job again, and must not write its results.
    pub(super) fn is_needed(self) -> Val<bool> {
        self.is_needed
    }

    /// Whether this is the lane that writes what all of the team know.
    pub(super) fn is_leader(self) -> Val<bool> {
        self.is_needed & self.all().is_first()
    }

    /// Whether it is the only team of its group.
    pub(super) fn is_alone(self) -> Val<bool> {
        (self.policy.teams == 1).into()
    }

    /// Its number in the group.
    pub(super) fn place(self) -> Val<u32> {
        self.lanes(self.policy.teams, 1).own()
    }

    pub(super) fn all(self) -> Lanes {
        self.lanes(self.policy.down * self.policy.across, self.policy.teams)
    }

    /// The lanes that share a column with this one.
    pub(super) fn down(self) -> Lanes {
        self.lanes(self.policy.down, self.policy.teams)
    }

    /// The lanes that have the same rows as this one, in different columns.
    pub(super) fn across(self) -> Lanes {
        self.lanes(self.policy.across, self.policy.teams * self.policy.down)
    }

    /// This lane alone.
    pub(super) fn one_lane(self) -> Lanes {
        self.lanes(1, 1)
    }

    fn lanes(self, count: usize, stride: usize) -> Lanes {
        Lanes {
            count,
            stride,
            group: self.policy.group(),
        }
    }

    /// Makes the writes of each lane visible to the others.
    #[track_caller]
    pub(super) fn synchronize(self) {
        if self.all().count > 1 {
            barrier();
        }
    }

    /// Whether any team of the group has a `condition` that holds. A barrier may depend on it.
    pub(super) fn in_any_team(self, condition: Val<bool>) -> Val<bool> {
        broadcast(self.lanes(self.policy.teams, 1).any(condition))
    }
}

impl Lanes {
    pub(super) fn width(self) -> Val<u32> {
        constant(self.count)
    }

    /// This lane's number among them.
    pub(super) fn own(self) -> Val<u32> {
        if self.count == 1 {
            return 0.into();
        }
        let position = local_index().cast::<u32>() / constant(self.stride);
        match self.count * self.stride == self.group {
            true => position,
            false => position % self.width(),
        }
    }

    pub(super) fn is_first(self) -> Val<bool> {
        lt(self.own(), 1.into())
    }

    /// How many of them are within reach of a shuffle.
    fn in_subgroup(self) -> usize {
        let target = target();
        match target.is_processor() {
            true => 1,
            false => (target.subgroup_width as usize / self.stride).clamp(1, self.count),
        }
    }

    /// Shares the numbers from `from` up to `to` among them, and calls `work` for this lane's.
    #[device]
    pub(super) fn each(self, from: u32, to: u32, work: &mut dyn FnMut(u32)) {
        let width = self.width();
        let whole_turns = (to - from) / width;
        for turn in 0..whole_turns {
            work(from + turn * width + self.own());
        }
        if width > 1 {
            let last = from + whole_turns * width + self.own();
            if last < to {
                work(last);
            }
        }
    }

    /// Shares the entries of a matrix among them, row by row, and calls `work` with the row and the
    /// column of each of this lane's.
    #[device]
    pub(super) fn each_entry(self, rows: u32, columns: u32, work: &mut dyn FnMut(u32, u32)) {
        let width = self.width();
        if width == 1 {
            for row in 0..rows {
                for column in 0..columns {
                    work(row, column);
                }
            }
        } else {
            let entries = rows * columns;
            let divisor = columns.max(1);
            for turn in 0..entries.div_ceil(width) {
                let position = turn * width + self.own();
                let row = position / divisor;
                if position < entries {
                    work(row, position - row * columns);
                }
            }
        }
    }

    /// Gives each of them the `value`s of all, combined by an operator that commutes. The whole
    /// group must call it.
    #[device]
    pub(super) fn reduce<T: Data>(self, mut value: T, op: &dyn Fn(T, T) -> T) -> T {
        let stride = host!(self.stride);
        let near = host!(self.in_subgroup());
        let mut distance = 1usize;
        #[unroll]
        while distance < near {
            value = op(value, subgroup().shuffle_xor(value, distance * stride));
            distance *= 2;
        }

        let parts = host!(self.count / self.in_subgroup());
        if parts > 1 {
            let mut partials = Shared::<[T]>::with_len(group_lanes() / near);
            let slot = |lane: usize| lane / (near * stride) * stride + lane % stride;
            let own = self.own() as usize;
            if own % near == 0 {
                partials[slot(local_index())] = value;
            }
            barrier();
            let first = slot(local_index() - own * stride);
            value = partials[first];
            for part in 1..parts {
                value = op(value, partials[first + part * stride]);
            }
            // A later turn of a loop writes the same array.
            barrier();
        }
        value
    }

    #[device]
    pub(super) fn total<T: Arithmetic>(self, value: T) -> T {
        self.reduce(value, &|x: T, y: T| x + y)
    }

    #[device]
    pub(super) fn greatest<T: Real>(self, value: T) -> T {
        self.reduce(value, &|x: T, y: T| x.max(y))
    }

    #[device]
    pub(super) fn any(self, condition: bool) -> bool {
        self.greatest(condition as u32) != 0
    }
}
