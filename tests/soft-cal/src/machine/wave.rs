//! One wavefront: 64 threads in lockstep, with a mask of those that are active.

use std::sync::atomic::{AtomicU32, Ordering, fence};
use std::{iter, mem};

use super::Launch;
use crate::JUNK;
use crate::alu::Row;
use crate::il::{Flow, Op, Preset, Slot, Test};

/// How many times a wavefront goes round loops before the others get a turn; it may be waiting for
/// one.
const TURN: u32 = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stop {
    Finished,
    Barrier,
    Paused,
}

pub(super) struct Wave {
    pub(super) rows: Vec<Row>,
    /// The indexed temporaries, a row for each word.
    pub(super) private: Vec<Row>,
    /// The lanes that have a thread, and have not discarded it.
    pub(super) present: u64,
    pub(super) active: u64,
    first_scratch: Slot,
    next: usize,
    waiting: Vec<u64>,
    returns: Vec<usize>,
    /// The last mask that a write needed, and the same as a row.
    expanded: (u64, Box<Row>),
}

pub(super) fn lanes(mut mask: u64) -> impl Iterator<Item = usize> {
    iter::from_fn(move || {
        let lane = (mask != 0).then_some(mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

impl Wave {
    pub(super) fn new(launch: &Launch) -> Self {
        let shader = &launch.shader;
        let mut rows = vec![Row::splat(JUNK); shader.slots as usize];
        for &(slot, preset) in &shader.presets {
            rows[slot as usize] = Row::splat(match preset {
                Preset::Value(value) => value,
                Preset::Constant { name, word } => {
                    launch.surface(name).words()[word as usize].load(Ordering::Relaxed)
                }
                Preset::Id(..) | Preset::Position(_) => continue,
            });
        }
        Self {
            rows,
            private: vec![Row::splat(JUNK); shader.private_bytes as usize / 4],
            present: 0,
            active: 0,
            first_scratch: shader.first_scratch,
            next: 0,
            waiting: Vec::new(),
            returns: Vec::new(),
            expanded: (0, Box::new(Row::splat(0))),
        }
    }

    pub(super) fn reset(&mut self, entry: usize, lanes: u64) {
        (self.next, self.present, self.active) = (entry, lanes, lanes);
        self.waiting.push(0);
    }

    /// Whether both are at one operation, by way of the same calls.
    pub(super) fn is_with(&self, other: &Self) -> bool {
        self.next == other.next && self.returns == other.returns
    }

    /// Describes a fault of the operation that ran last.
    pub(super) fn fault(&self, launch: &Launch, reason: &str) -> String {
        format!("line {}: {reason}", launch.shader.lines[self.next - 1])
    }

    pub(super) fn row(&self, slot: Slot) -> &Row {
        &self.rows[slot as usize]
    }

    /// Writes the active lanes.
    #[inline(always)]
    pub(super) fn set(&mut self, slot: Slot, value: &Row) {
        let row = &mut self.rows[slot as usize];
        if self.active == self.present || slot >= self.first_scratch {
            *row = *value;
            return;
        }
        if self.expanded.0 != self.active {
            self.expanded.0 = self.active;
            *self.expanded.1 = Row::from_mask(self.active);
        }
        for ((old, new), mask) in row.0.iter_mut().zip(&value.0).zip(&self.expanded.1.0) {
            *old ^= (*old ^ new) & mask;
        }
    }

    pub(super) fn run(&mut self, launch: &Launch, lds: &[AtomicU32]) -> Result<Stop, String> {
        let ops = &launch.shader.ops[..];
        let mut turn = TURN;
        loop {
            let op = &ops[self.next];
            self.next += 1;
            match *op {
                Op::Move { to, from } => {
                    let value = *self.row(from);
                    self.set(to, &value);
                }
                Op::Single {
                    operation,
                    to,
                    from: [a, b, c, d],
                } => {
                    let results =
                        operation.apply([self.row(a), self.row(b), self.row(c), self.row(d)]);
                    self.set(to, &results[0]);
                }
                Op::Double {
                    operation,
                    to,
                    from,
                } => {
                    let results = operation.apply(from.map(|slot| self.row(slot)));
                    self.set(to[0], &results[0]);
                    self.set(to[1], &results[1]);
                }
                Op::Fence => fence(Ordering::SeqCst),
                Op::Barrier if self.active == self.present => return Ok(Stop::Barrier),
                Op::Barrier => return Err("not every thread reaches this barrier".into()),
                Op::Flow { ref flow, idle } => {
                    if let Some(stop) = self.branch(flow, idle, &mut turn) {
                        return Ok(stop);
                    }
                }
                _ => self.access(op, launch, lds)?,
            }
        }
    }

    fn passing(&self, test: Option<Test>) -> u64 {
        let Some(Test { slot, zero }) = test else {
            return self.active;
        };
        let zeros = self.row(slot).mask(|value| value == 0);
        self.active & if zero { zeros } else { !zeros }
    }

    fn waiting(&mut self, depth: usize) -> &mut u64 {
        let index = self.waiting.len() - 1 - depth;
        &mut self.waiting[index]
    }

    fn join(&mut self, masks: usize) {
        let kept = self.waiting.len() - masks;
        self.active = self
            .waiting
            .drain(kept..)
            .fold(self.active, |active, mask| active | mask);
    }

    fn branch(&mut self, flow: &Flow, idle: usize, turn: &mut u32) -> Option<Stop> {
        match *flow {
            Flow::If(test) => {
                let passing = self.passing(Some(test));
                self.waiting.push(self.active & !passing);
                self.active = passing;
            }
            Flow::Else => {
                let finished = self.active;
                self.active = mem::replace(self.waiting(0), finished);
            }
            Flow::Join(masks) => self.join(masks),
            Flow::Loop => self.waiting.extend([0, 0]),
            Flow::EndLoop { start } => {
                self.active |= mem::take(self.waiting(0));
                if self.active != 0 {
                    self.next = start;
                    *turn -= 1;
                    return (*turn == 0).then_some(Stop::Paused);
                }
                self.join(2);
            }
            Flow::Switch => self.waiting.extend([0, mem::take(&mut self.active)]),
            Flow::Case {
                selector,
                ref values,
                is_default,
            } => {
                let chosen = self
                    .row(selector)
                    .mask(|value| values.binary_search(&value).is_ok() != is_default);
                self.active |= *self.waiting(0) & chosen;
                *self.waiting(0) &= !chosen;
            }
            Flow::Leave { test, depth } => {
                let leaving = self.passing(test);
                *self.waiting(depth) |= leaving;
                self.active &= !leaving;
            }
            Flow::Call { test, target } => {
                let calling = self.passing(test);
                if calling != 0 {
                    self.waiting.push(self.active & !calling);
                    self.returns.push(mem::replace(&mut self.next, target));
                    self.active = calling;
                }
            }
            Flow::Return => {
                self.join(1);
                let Some(next) = self.returns.pop() else {
                    return Some(Stop::Finished);
                };
                self.next = next;
                return None;
            }
            Flow::Discard(test) => {
                self.present &= !self.passing(Some(test));
                self.active &= self.present;
            }
        }
        if self.active == 0 {
            self.next = idle;
        }
        None
    }
}
