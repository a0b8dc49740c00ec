//! Branches and loops.
//!
//! Where the lanes agree, these are plain jumps. Where they may not, lanes that take another way
//! are *parked*: their bits move from the mask of active lanes to a variable, and come back at the
//! end of the statement.

use super::cell::Cell;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, Opcode, types};
use smallvec::smallvec;

use super::Emitter;
use super::form::{Clif, Form, Hints, Proof};
use crate::host::native::divergence::is_selection;
use crate::ir::{BinaryOp, Constant, Label, Scalar, Stmt, UnaryOp, Value};

/// What is known of the statements around the one at hand.
#[derive(Default)]
pub(super) struct Flow {
    /// Whether all of the gang's lanes are sure to be active.
    pub is_whole: bool,
    /// Within an `if` whose arms both run, the lanes for which this one counts.
    pub selected: Option<Form>,
    /// The masks and counters of those statements, which a suspension must keep.
    pub kept: Vec<Cell>,
    /// Where the code starts again if a proof fails, until it has had an effect.
    pub retreat: Option<clif::Block>,
    /// In the quick copy of a loop, how many labelled statements are around that loop.
    pub quick_loop: Option<usize>,
    exits: Vec<Exit>,
    /// Where to go when no lane is left active: the nearest places at which some come back.
    idle: Vec<clif::Block>,
}

impl Flow {
    /// How many labelled statements are open.
    pub(super) fn depth(&self) -> usize {
        self.exits.len()
    }
}

/// The end of a labelled statement.
struct Exit {
    label: Label,
    block: clif::Block,
    /// The lanes that have left it, if they need not all leave together.
    parked: Option<Cell>,
    /// How many times some have been parked there so far.
    departures: usize,
    /// Whether the code has had an effect on some way there.
    has_had_effect: bool,
}

impl Emitter<'_, '_> {
    pub(super) fn start_whole(&mut self) {
        let all = self.all_lanes();
        self.put(self.active, all);
        self.flow.is_whole = true;
    }

    pub(super) fn start_with(&mut self, active: Clif) {
        self.put(self.active, active);
        self.flow.is_whole = self.width == 1;
    }

    fn all_lanes(&mut self) -> Clif {
        self.int(types::I32, (1 << self.width) - 1)
    }

    pub(super) fn active_bits(&mut self) -> Clif {
        match self.flow.is_whole {
            true => self.all_lanes(),
            false => self.fetch(self.active),
        }
    }

    /// That all lanes are active.
    pub(super) fn whole(&mut self) -> Proof {
        if self.flow.is_whole {
            return Proof::new();
        }
        let [active, all] = [self.active_bits(), self.all_lanes()];
        smallvec![self.b.ins().icmp(IntCC::Equal, active, all)]
    }

    /// Whether each lane is active, as a `Bool`.
    pub(super) fn active_lanes(&mut self) -> Form {
        let active = self.active_bits();
        let active = self.b.ins().splat(types::I32X4, active);
        let vectors = (0..self.width).step_by(4).map(|first| {
            let own = self.pattern(types::I32X4, |lane| 1 << (first + lane));
            let kept = self.b.ins().band(active, own);
            self.b.ins().icmp(IntCC::Equal, kept, own)
        });
        let vectors = vectors.collect();
        let hints = Hints {
            all: Some(self.whole()),
            ..Hints::default()
        };
        Form::varying(Scalar::Bool, vectors, hints)
    }

    /// A bit for each lane in which a `Bool` is true, from its vectors.
    pub(super) fn lane_bits(&mut self, flag: &Form) -> Clif {
        if let Some(flag) = flag.as_uniform() {
            let [all, none] = [self.all_lanes(), self.int(types::I32, 0)];
            return self.b.ins().select(flag, all, none);
        }
        if let Some(bytes) = self.bytes(flag) {
            return self.b.ins().vhigh_bits(types::I32, bytes);
        }
        let wide = flag.hints().and_then(|hints| hints.wide.clone());
        let vectors = wide.unwrap_or_else(|| self.vectors(flag));
        let lanes = self.width / vectors.len();
        let mut bits = self.int(types::I32, 0);
        for (n, vector) in vectors.into_iter().enumerate() {
            let part = self.b.ins().vhigh_bits(types::I32, vector);
            let placed = self.b.ins().ishl_imm(part, (n * lanes) as i64);
            bits = self.b.ins().bor(bits, placed);
        }
        bits
    }

    /// The same, from its hints where they tell.
    fn hinted_bits(&mut self, flag: &Form) -> Clif {
        let hints = flag.hints().cloned().unwrap_or_default();
        let done = self.b.create_block();
        let bits = self.b.append_block_param(done, types::I32);
        let outcomes = [(hints.all, (1 << self.width) - 1), (hints.none, 0)];
        let mut is_hinted = false;
        for (proof, outcome) in outcomes {
            let Some(proof) = proof else { continue };
            let otherwise = self.b.create_block();
            self.require(&proof, otherwise);
            let outcome = self.int(types::I32, outcome);
            self.b.ins().jump(done, &[outcome.into()]);
            self.enter(otherwise);
            is_hinted = true;
        }
        if is_hinted {
            let here = self.b.current_block().expect("a block is being written");
            self.b.set_cold_block(here);
        }
        let computed = self.lane_bits(flag);
        self.b.ins().jump(done, &[computed.into()]);
        self.enter(done);
        bits
    }

    pub(super) fn branch(
        &mut self,
        stmt: &Stmt,
        condition: Value,
        then: &[Stmt],
        otherwise: &[Stmt],
    ) {
        let condition = self.get(condition);
        let arms = [then, otherwise];
        if let Some(condition) = condition.as_uniform() {
            let [then, otherwise] = self.new_blocks();
            let leaves = arms.map(|arm| matches!(arm.last(), Some(Stmt::Break(_))));
            if leaves[0] {
                for reason in self.terms(condition, Opcode::Bor) {
                    let next = self.b.create_block();
                    self.b.ins().brif(reason, then, &[], next, &[]);
                    self.enter(next);
                }
                self.b.ins().jump(otherwise, &[]);
            } else if leaves[1] || arms[0].iter().any(is_loop) {
                let terms = self.terms(condition, Opcode::Band);
                self.require(&terms, otherwise);
                self.b.ins().jump(then, &[]);
            } else {
                self.b.ins().brif(condition, then, &[], otherwise, &[]);
            }
            self.either_arm([then, otherwise], arms);
        } else if is_selection(stmt) {
            self.select_on(&condition, arms);
        } else if let Some(blocks) = self.assume_agreement(&condition) {
            self.either_arm(blocks, arms);
        } else {
            self.mask_on(&condition, arms);
        }
    }

    /// The few conditions that `opcode` joins into `condition`. Where a loop starts or ends, a
    /// branch on each is well predicted, and takes fewer instructions than joining them.
    fn terms(&self, condition: Clif, opcode: Opcode) -> Proof {
        let dfg = &self.b.func.dfg;
        let mut terms: Proof = smallvec![condition];
        while terms.len() < terms.inline_size()
            && let Some(inst) = dfg.value_def(terms[0]).inst()
            && dfg.insts[inst].opcode() == opcode
        {
            terms.remove(0);
            terms.insert_from_slice(0, dfg.inst_args(inst));
        }
        terms
    }

    /// Writes the arms of an `if` whose lanes all go to one of the `blocks`.
    fn either_arm(&mut self, blocks: [clif::Block; 2], arms: [&[Stmt]; 2]) {
        let end = self.b.create_block();
        let retreat = self.flow.retreat;
        let mut retreat_after = retreat;
        let was_whole = self.flow.is_whole;
        let mut is_whole = was_whole;
        for (block, arm) in blocks.into_iter().zip(arms) {
            self.enter(block);
            self.flow.retreat = retreat;
            self.flow.is_whole = was_whole;
            self.block(arm);
            is_whole &= self.flow.is_whole;
            if !matches!(arm.last(), Some(Stmt::Break(_))) {
                retreat_after = retreat_after.and(self.flow.retreat);
            }
            self.b.ins().jump(end, &[]);
        }
        self.enter(end);
        self.flow.is_whole = is_whole;
        self.flow.retreat = retreat_after;
    }

    fn select_on(&mut self, condition: &Form, arms: [&[Stmt]; 2]) {
        let outer = self.flow.selected.take();
        let opposite = self.unary(UnaryOp::Not, condition);
        for (own, arm) in [condition.clone(), opposite].into_iter().zip(arms) {
            self.flow.selected = Some(match &outer {
                Some(outer) => self.binary(BinaryOp::And, outer, &own),
                None => own,
            });
            self.block(arm);
        }
        self.flow.selected = outer;
    }

    fn mask_on(&mut self, condition: &Form, [then, otherwise]: [&[Stmt]; 2]) {
        let was_whole = self.flow.is_whole;
        let departures = self.departures();
        let waiting = self.new_mask();
        self.park_unless(condition, waiting);
        self.arm(then);
        if !otherwise.is_empty() {
            let [done, rest] = [self.active, waiting].map(|mask| self.fetch(mask));
            self.put(self.active, rest);
            self.put(waiting, done);
            self.arm(otherwise);
        }
        self.rejoin(waiting, was_whole, departures);
    }

    /// Runs `body` if any lane is active.
    fn arm(&mut self, body: &[Stmt]) {
        let end = self.b.create_block();
        self.flow.idle.push(end);
        self.skip_if_idle();
        self.block(body);
        self.flow.idle.pop();
        self.merge(end);
    }

    pub(super) fn labelled(&mut self, label: Label, body: impl FnOnce(&mut Self)) {
        let was_whole = self.flow.is_whole;
        let departures = self.departures();
        let block = self.b.create_block();
        let parked = self.unit.divergence.labels[label].then(|| self.new_mask());
        self.flow.idle.extend(parked.map(|_| block));
        self.flow.exits.push(Exit {
            label,
            block,
            parked,
            departures: 0,
            has_had_effect: false,
        });
        body(self);
        if self
            .flow
            .exits
            .pop()
            .is_some_and(|exit| exit.has_had_effect)
        {
            self.flow.retreat = None;
        }
        self.merge(block);
        match parked {
            Some(parked) => {
                self.flow.idle.pop();
                self.rejoin(parked, was_whole, departures);
            }
            None => self.flow.is_whole = was_whole && self.departures() == departures,
        }
    }

    /// Writes the loop `stmt`. Each round is `test`, which may leave it, and then `body`.
    pub(super) fn repeat(
        &mut self,
        stmt: &Stmt,
        label: Label,
        test: impl Fn(&mut Self),
        mut body: impl FnMut(&mut Self),
    ) {
        // To start again after a loop could take long.
        self.flow.retreat = None;
        self.labelled(label, |this| {
            let is_whole = this.flow.is_whole && !this.unit.divergence.thins[label];
            if this.gains_from_quick_copy(stmt) {
                this.quick_copy(stmt, &mut |this| {
                    test(this);
                    body(this);
                });
            }
            let outer = this
                .gains_from_copies(stmt)
                .then(|| this.copy_invariants(stmt));
            // With the test at its end, a round takes one branch.
            this.flow.is_whole = is_whole;
            test(this);
            let [top, unreached] = this.new_blocks();
            this.b.ins().jump(top, &[]);
            this.b.switch_to_block(top);
            this.flow.is_whole = is_whole;
            body(this);
            test(this);
            this.b.ins().jump(top, &[]);
            this.b.seal_block(top);
            this.enter(unreached);
            if let Some(outer) = outer {
                this.restore_invariants(outer);
            }
        });
    }

    pub(super) fn counted(
        &mut self,
        stmt: &Stmt,
        label: Label,
        counter: Value,
        [start, end]: [Value; 2],
        body: &[Stmt],
    ) {
        let start = self.get(start);
        let held = self.hold(&start, start.as_uniform().is_none());
        let outer = self.flow.kept.len();
        self.flow.kept.extend(held.parts());
        let test = |this: &mut Self| {
            let now = this.current(&held);
            let end = this.get(end);
            let has_more = this.binary(BinaryOp::Lt, &now, &end);
            this.leave_unless(&has_more, label);
        };
        self.repeat(stmt, label, test, |this| {
            let now = this.current(&held);
            this.define(counter, now);
            this.block(body);

            let now = this.current(&held);
            let one = this.constant(Constant::from_int(now.scalar, 1));
            let next = this.binary(BinaryOp::Add, &now, &one);
            this.set(&mut held.clone(), &next);
        });
        self.flow.kept.truncate(outer);
        self.release(held.all_parts());
    }

    /// Has all active lanes go on after the statement `label`.
    pub(super) fn leave(&mut self, label: Label) {
        let Flow {
            is_whole, retreat, ..
        } = self.flow;
        let depth = self.depth_of(label);
        let way_out = self.way_out(depth);
        let exit = &mut self.flow.exits[depth];
        exit.has_had_effect |= retreat.is_none();
        let target = match exit.parked.filter(|_| !is_whole) {
            None => way_out.unwrap_or(exit.block),
            Some(parked) => {
                exit.departures += 1;
                let never = self.constant(false.into());
                self.park_unless(&never, parked);
                *self
                    .flow
                    .idle
                    .last()
                    .expect("the label's own end is among them")
            }
        };
        self.b.ins().jump(target, &[]);
        let unreached = self.b.create_block();
        self.enter(unreached);
        // No lane comes here, so none is missing where this meets other code.
        self.flow.is_whole = true;
    }

    /// For a `label` whose statement is the innermost.
    fn leave_unless(&mut self, condition: &Form, label: Label) {
        let depth = self.depth_of(label);
        let Exit { block, parked, .. } = self.flow.exits[depth];
        if let Some(way_out) = self.way_out(depth)
            && let Some(all) = self.truth(condition, true)
        {
            return self.require(&all, way_out);
        }
        match (condition.as_uniform(), parked) {
            (Some(condition), _) => self.require(&[condition], block),
            (None, parked) => {
                self.park_unless(condition, parked.expect("its lanes can disagree"));
                self.skip_if_idle();
            }
        }
    }

    fn depth_of(&self, label: Label) -> usize {
        let depth = self.flow.exits.iter().rposition(|exit| exit.label == label);
        depth.expect("a break is within its label")
    }

    /// It grows whenever lanes are parked at the end of a statement that is still open.
    fn departures(&self) -> usize {
        self.flow.exits.iter().map(|exit| exit.departures).sum()
    }

    /// An empty one, which is kept until `rejoin`.
    fn new_mask(&mut self) -> Cell {
        let mask = self.new_cell(types::I32);
        let none = self.int(types::I32, 0);
        self.put(mask, none);
        self.flow.kept.push(mask);
        mask
    }

    fn park_unless(&mut self, condition: &Form, parked: Cell) {
        let bits = self.hinted_bits(condition);
        let active = self.active_bits();
        let staying = self.b.ins().band(active, bits);
        let leaving = self.b.ins().bxor(active, staying);
        let earlier = self.fetch(parked);
        let all_parked = self.b.ins().bor(earlier, leaving);
        self.put(parked, all_parked);
        self.put(self.active, staying);
        self.flow.is_whole = false;
    }

    /// Makes `parked` lanes active again at the end of a statement. `was_whole` and `departures`
    /// are from its start.
    fn rejoin(&mut self, parked: Cell, was_whole: bool, departures: usize) {
        self.flow.kept.pop();
        self.release(&[parked]);
        let has_lost_lanes = self.departures() != departures;
        if was_whole && !has_lost_lanes {
            return self.start_whole();
        }
        let [active, parked] = [self.active, parked].map(|mask| self.fetch(mask));
        let active = self.b.ins().bor(active, parked);
        self.start_with(active);
        if has_lost_lanes {
            self.skip_if_idle();
        }
    }

    fn skip_if_idle(&mut self) {
        let idle = *self
            .flow
            .idle
            .last()
            .expect("the other lanes are parked somewhere");
        let active = self.fetch(self.active);
        self.require(&[active], idle);
        self.flow.is_whole = false;
    }
}

pub(super) fn is_loop(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::Loop { .. } | Stmt::For { .. })
}
