//! What is certain at one point of a kernel, for each lane of a group.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::spans::Spans;
use crate::ir::Var;

/// An integer for each lane, or one for all of them. That of a lane which is not there means
/// nothing.
#[derive(Clone, PartialEq)]
pub(super) struct Lanes(pub Rc<[i128]>);

impl Lanes {
    pub(super) fn all(value: i128) -> Self {
        Self(Rc::new([value]))
    }

    pub(super) fn at(&self, lane: usize) -> i128 {
        self.0[lane.min(self.0.len() - 1)]
    }
}

/// All that it says of a lane holds on every path by which that lane can come to the point.
#[derive(Clone)]
pub(super) struct State {
    /// Whether each lane may come here at all.
    pub alive: Vec<bool>,
    /// The bytes that were written before a barrier of the group.
    pub settled: Rc<Spans>,
    /// Further written bytes that each lane can see.
    pub own: Rc<Vec<Spans>>,
    pub vars: FxHashMap<Var, Lanes>,
}

impl State {
    pub(super) fn new(lanes: usize) -> Self {
        let own = Rc::new(vec![Spans::default(); lanes]);
        Self {
            alive: vec![true; lanes],
            settled: Rc::default(),
            own,
            vars: FxHashMap::default(),
        }
    }

    pub(super) fn lanes(&self) -> impl Iterator<Item = usize> {
        self.alive
            .iter()
            .enumerate()
            .filter(|(_, alive)| **alive)
            .map(|(lane, _)| lane)
    }

    pub(super) fn is_dead(&self) -> bool {
        !self.alive.contains(&true)
    }

    /// Keeps the lanes where `condition` may hold, and returns those where it may not.
    pub(super) fn split(&mut self, condition: Option<&Lanes>) -> Self {
        let mut others = self.clone();
        for lane in 0..condition.map_or(0, |_| self.alive.len()) {
            let side = if condition.is_some_and(|condition| condition.at(lane) == 0) {
                &mut *self
            } else {
                &mut others
            };
            side.alive[lane] = false;
        }
        others
    }

    /// Returns all of the lanes, and keeps none.
    pub(super) fn leave(&mut self) -> Self {
        self.split(Some(&Lanes::all(0)))
    }

    /// Takes in the paths of `other`.
    pub(super) fn join(&mut self, other: Self) {
        if other.is_dead() {
            return;
        } else if self.is_dead() {
            return *self = other;
        }
        if !Rc::ptr_eq(&self.settled, &other.settled) {
            self.settled = Rc::new(self.settled.intersection(&other.settled));
        }
        if !Rc::ptr_eq(&self.own, &other.own) {
            let own = Rc::make_mut(&mut self.own);
            for lane in other.lanes() {
                own[lane] = if self.alive[lane] {
                    own[lane].intersection(&other.own[lane])
                } else {
                    other.own[lane].clone()
                };
            }
        }
        self.vars.retain(|var, ours| {
            let Some(theirs) = other.vars.get(var) else {
                return false;
            };
            if ours == theirs {
                return true;
            }
            let agree = other
                .lanes()
                .all(|lane| !self.alive[lane] || ours.at(lane) == theirs.at(lane));
            *ours = Lanes(
                (0..self.alive.len())
                    .map(|lane| if self.alive[lane] { &*ours } else { theirs }.at(lane))
                    .collect(),
            );
            agree
        });
        other.lanes().for_each(|lane| self.alive[lane] = true);
    }

    /// A barrier of the group. The validator has proved that if one lane comes to it, all do.
    pub(super) fn settle(&mut self) {
        self.settled = Rc::new(Spans::union(
            self.lanes()
                .map(|lane| &self.own[lane])
                .chain([&*self.settled]),
        ));
        self.own = Rc::new(vec![Spans::default(); self.alive.len()]);
    }

    /// A barrier of subgroups of `width` lanes, of which the same is proved.
    pub(super) fn share(&mut self, width: usize) {
        for (own, alive) in Rc::make_mut(&mut self.own)
            .chunks_mut(width)
            .zip(self.alive.chunks(width))
        {
            let all = Spans::union(
                own.iter()
                    .zip(alive)
                    .filter(|(_, alive)| **alive)
                    .map(|(own, _)| own),
            );
            own.fill(all);
        }
    }
}
