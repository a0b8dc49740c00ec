//! A gang, as ISPC calls it: lanes that run in lock step. It is a subgroup, a group, or several
//! groups.
//!
//! A gang has one program counter, and runs each instruction for all its active lanes before the
//! next. So the cost of interpreting an instruction is shared among them.

mod access;
mod atomic;
mod ids;
mod image;
mod mask;
mod parts;
mod print;
mod registers;
mod subgroup;
mod watch;

use std::sync::atomic::{Ordering, fence};

use self::mask::Mask;
use self::registers::Registers;
use super::code::{Code, Instruction, Jump, Op, Reg};
use super::functions::{self, Function};
use super::launch::{Batch, OwnedLaunch};
use super::memory::Allocation;
use crate::Result;
use crate::ir::Scalar;

/// Why a gang stopped running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stop {
    /// It can go on, but may be waiting for another.
    Pause,
    Barrier,
    End,
}

/// All of its state is here and none on the stack, so it can stop between any two instructions.
pub(super) struct Gang {
    /// The next instruction.
    next: usize,
    /// The `Call`s that have not returned.
    calls: Vec<usize>,
    registers: Registers,
    active: Mask,
    /// The lanes at each junction.
    parked: Vec<Mask>,
    /// The lanes that sit out one instruction.
    aside: Mask,
    private: Allocation,
    /// The most lanes that it can have.
    capacity: usize,
    batch: Batch,
    /// The number of its lane 0 in the batch.
    first: usize,
}

impl Gang {
    pub(super) fn new(code: &Code, capacity: usize) -> Result<Self> {
        Ok(Self {
            next: 0,
            calls: Vec::new(),
            registers: Registers::new(code.listing.registers, capacity)?,
            active: Mask::new(capacity),
            parked: (0..code.listing.junctions)
                .map(|_| Mask::new(capacity))
                .collect(),
            aside: Mask::new(capacity),
            private: Allocation::new(code.layout.private_bytes * capacity)?,
            capacity,
            batch: Batch::default(),
            first: 0,
        })
    }

    /// Becomes `lanes` lanes of `batch` from `first` on, at the start of the kernel.
    pub(super) fn start(&mut self, batch: Batch, first: usize, lanes: usize) {
        (self.next, self.batch, self.first) = (0, batch, first);
        self.active.reset(lanes);
    }

    /// `shared` is the memory of the gang's team, all of which is on this thread.
    pub(super) fn run(&mut self, launch: &OwnedLaunch, shared: &Allocation) -> Stop {
        let instructions = &launch.code.listing.instructions;
        while let Some(Instruction { op, reads, writes }) = instructions.get(self.next) {
            self.next += 1;
            match *op {
                Op::Uniform(uniform) => {
                    let bits = uniform.evaluate(launch);
                    self.registers.fill(writes[0], bits, self.active.span());
                }
                Op::Builtin(builtin) => self.builtin(launch, builtin, writes[0]),
                Op::Apply(ref function) => self.apply(&**function, reads, writes[0]),
                Op::Copy => self.registers.copy(reads[0], writes[0], self.active.span()),
                Op::Assign => {
                    for run in self.active.runs() {
                        self.registers.copy(reads[0], writes[0], run);
                    }
                }
                Op::Clear(place) => self.clear(launch, shared, place),
                Op::Load(address) => self.guarded(address, reads, writes, |this, index, _| {
                    this.load(launch, shared, address, index, writes);
                }),
                Op::Store(address) => {
                    self.guarded(address, reads, writes, |this, index, values| {
                        this.store(launch, shared, address, index, values);
                    })
                }
                Op::Atomic(address, op, ordering) => {
                    self.guarded(address, reads, writes, |this, index, operands| {
                        this.atomic(
                            launch,
                            shared,
                            address,
                            (op, ordering),
                            (index, operands),
                            writes[0],
                        );
                    })
                }
                Op::Image { argument, usage } => {
                    self.image(launch.image(argument), usage, reads, writes)
                }
                Op::Shuffle(mode) => self.shuffle(
                    mode,
                    launch.code.subgroup_width,
                    reads[0],
                    reads[1],
                    writes[0],
                ),
                Op::Vote(vote) => self.vote(vote, launch.code.subgroup_width, reads[0], writes[0]),
                Op::Match => self.match_any(launch.code.subgroup_width, reads[0], writes[0]),
                Op::Check { site, length } => {
                    if let Some(index) = self.failed_index(reads[0], reads[1]) {
                        launch.report(site, index, length.evaluate(launch));
                    }
                }
                Op::Fence => fence(Ordering::SeqCst),
                Op::Watch(watched) => self.watch(launch, watched, reads),
                Op::Barrier => return Stop::Barrier,
                Op::Pause => return Stop::Pause,
                Op::Branch(jump) => {
                    let flags = self.registers.sources().get(reads[0]);
                    self.active.split(flags, &mut self.parked[jump.junction]);
                    self.skip_if_idle(jump);
                }
                Op::Leave(jump) => {
                    self.parked[jump.junction].absorb(&mut self.active);
                    self.next = jump.idle;
                }
                Op::Join(jump) => {
                    self.active.absorb(&mut self.parked[jump.junction]);
                    self.skip_if_idle(jump);
                }
                Op::Repeat(top) => self.next = top,
                Op::Call(routine) => {
                    self.calls.push(self.next - 1);
                    self.hand_over(launch, reads, launch.code.listing.entries[routine]);
                }
                Op::Enter => {}
                Op::Return => match self.calls.pop() {
                    Some(call) => self.hand_over(launch, reads, call),
                    None => break,
                },
                Op::Print(ref pieces) => self.print(pieces, reads),
            }
        }
        Stop::End
    }

    /// Makes `values` the results of the instruction `to`, and goes on after it.
    fn hand_over(&mut self, launch: &OwnedLaunch, values: &[Reg], to: usize) {
        for (&value, &result) in values
            .iter()
            .zip(&launch.code.listing.instructions[to].writes)
        {
            self.registers.copy(value, result, self.active.span());
        }
        self.next = to + 1;
    }

    fn skip_if_idle(&mut self, jump: Jump) {
        if self.active.is_empty() {
            self.next = jump.idle;
        }
    }

    fn apply(&mut self, function: &dyn Function, operands: &[Reg], result: Reg) {
        let (result, sources) = self.registers.write(result);
        let operands = [0, 1, 2].map(|n| sources.get(operands[n]));
        function.many(operands, result, self.active.span());
    }

    /// Has the active lanes where `condition` is false sit out one instruction.
    fn set_aside(&mut self, condition: Reg) {
        let flags = self.registers.sources().get(condition);
        self.active.split(flags, &mut self.aside);
    }

    /// The `index`, cast to `U64`, of the first active lane where `ok` is false.
    fn failed_index(&mut self, ok: Reg, index: Reg) -> Option<u64> {
        self.set_aside(ok);
        let lane = self.aside.span().next()?;
        self.active.absorb(&mut self.aside);
        let bits = self.registers.lane(index, lane);
        Some(functions::cast(index.scalar, Scalar::U64).one([bits; 3]))
    }
}
