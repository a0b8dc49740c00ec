//! Writes a kernel and its subroutines in Cranelift's IR.
//!
//! Much of it has two paths. The quick one relies on a [`Proof`](form::Proof), a few scalar tests
//! which show that all lanes are active, in range and adjacent in memory. The slow one goes lane by
//! lane, and `speculation` keeps it out of the way. Cranelift moves pure instructions to their
//! uses, so the vectors of indices and of conditions cost nothing on a path that does not need
//! them.

mod atomic;
mod bytes;
mod calls;
mod cast;
mod cell;
mod check;
mod control;
mod expression;
mod form;
mod half;
mod hints;
mod invariants;
mod lanes;
mod memory;
mod scalar;
mod speculation;
mod storage;
mod suspend;
mod transpose;
mod vector;

use std::mem::offset_of;
use std::sync::Arc;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlags, StackSlot, Type, types};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use rustc_hash::{FxHashMap, FxHashSet};

use self::cell::{Cell, Cells};
use self::check::Check;
use self::control::Flow;
use self::form::{Clif, Form};
use self::storage::{Binding, Held};
use super::callback::Callback;
use super::divergence::Divergence;
use super::frame::{Entry, Header, Word};
use super::lifetimes::{Company, Lifetimes, Suspension};
use super::machine::{Executable, Machine};
use super::{Native, Program};
use crate::host::layout::{self, Layout};
use crate::ir::{KernelData, Routine, Stmt, Value, Var};

/// What the functions of one program share.
pub(super) struct Unit<'a> {
    kernel: &'a KernelData,
    layout: &'a Layout,
    machine: &'a Machine,
    /// The lanes in a gang.
    width: usize,
    subgroup_width: u32,
    company: Company,
    lifetimes: Lifetimes,
    divergence: Divergence,
    frame_bytes: usize,
    words: Vec<Word>,
    suspensions: Vec<Suspension>,
    callbacks: Vec<Arc<Callback>>,
    entries: FxHashMap<Routine, Entry>,
    /// Where in the frame each subroutine's parameters and results are.
    passed: FxHashMap<Value, usize>,
}

impl<'a> Unit<'a> {
    /// Returns nothing if the kernel is too involved for gangs of this `width`.
    pub(super) fn new(native: &'a Native, machine: &'a Machine, width: u32) -> Option<Self> {
        let kernel = &native.kernel;
        let company = match kernel.group_size == Some([width, 1, 1]) {
            true => Company::Groups,
            false => Company::Gangs,
        };
        let lifetimes = Lifetimes::new(kernel, company);
        let divergence = match width {
            1 => Divergence::none(kernel),
            _ => Divergence::find(kernel, &lifetimes)?,
        };
        let width = width as usize;
        let private_bytes = native.layout.private_bytes * width;
        Some(Self {
            kernel,
            company,
            lifetimes,
            divergence,
            layout: &native.layout,
            machine,
            width,
            subgroup_width: native.subgroup_width,
            frame_bytes: size_of::<Header>() + private_bytes.next_multiple_of(16),
            words: Vec::new(),
            suspensions: Vec::new(),
            callbacks: Vec::new(),
            entries: FxHashMap::default(),
            passed: FxHashMap::default(),
        })
    }

    pub(super) fn kernel(&mut self) -> clif::Function {
        self.function(&self.kernel.body, self.company, |emitter, body, third| {
            if emitter.unit.lifetimes.suspends() {
                emitter.resumable(body, third);
            } else {
                emitter.for_each_gang(body);
            }
        })
    }

    /// The subroutines that it calls must have their entries.
    pub(super) fn subroutine(&mut self, routine: Routine) -> clif::Function {
        self.function(
            &self.kernel.routines[routine].body,
            Company::Nobody,
            |emitter, body, active| {
                emitter.start_with(active);
                emitter.block(body);
                emitter.stop(0);
            },
        )
    }

    pub(super) fn set_entry(&mut self, routine: Routine, entry: Entry) {
        self.entries.insert(routine, entry);
    }

    pub(super) fn finish(self, entry: Entry, executable: Executable) -> Program {
        let sites = self.kernel.sites.iter();
        let lengths = sites.map(|(site, _)| layout::reported_length(self.kernel, site));
        Program {
            entry,
            width: self.width,
            frame_bytes: self.frame_bytes,
            words: self.words,
            suspensions: self.suspensions,
            lengths: lengths.collect(),
            _callbacks: self.callbacks,
            _executable: executable,
        }
    }

    /// Has `write` fill a function, given the third argument of an [`Entry`].
    fn function(
        &mut self,
        body: &'a [Stmt],
        company: Company,
        write: impl FnOnce(&mut Emitter<'_, 'a>, &'a [Stmt], Clif),
    ) -> clif::Function {
        let kernel = self.kernel;
        let signature = self.machine.entry_signature();
        let mut function = clif::Function::with_name_signature(Default::default(), signature);
        let mut context = FunctionBuilderContext::new();
        let mut b = FunctionBuilder::new(&mut function, &mut context);
        let entry = b.create_block();
        b.append_block_params_for_function_params(entry);
        b.switch_to_block(entry);
        b.seal_block(entry);
        let params = b.block_params(entry).to_vec();
        let empty_slot = clif::StackSlotData::new(clif::StackSlotKind::ExplicitSlot, 0, 4);

        let mut emitter = Emitter {
            kernel,
            width: self.width,
            company,
            table: params[0],
            frame: params[1],
            position: None,
            active: Cell::Register(b.declare_var(types::I32), types::I32),
            flow: Flow::default(),
            values: FxHashMap::default(),
            vars: FxHashMap::default(),
            declared: Vec::new(),
            cells: Cells::default(),
            check: None,
            checked: FxHashSet::default(),
            resumptions: Vec::new(),
            spilled: 0..0,
            lane_slot: b.create_sized_stack_slot(empty_slot.clone()),
            call_slot: b.create_sized_stack_slot(empty_slot),
            unit: self,
            b,
        };
        // In a loop that no store comes before, Cranelift would take a load after a store for one
        // before it.
        emitter.forget_memory();
        write(&mut emitter, body, params[2]);
        emitter.b.seal_all_blocks();
        emitter.b.finalize();
        function
    }
}

/// Writes one function. Its code only ever runs with at least one active lane.
struct Emitter<'f, 'a> {
    b: FunctionBuilder<'f>,
    unit: &'f mut Unit<'a>,
    kernel: &'a KernelData,
    width: usize,
    company: Company,
    table: Clif,
    frame: Clif,
    /// The group and the first lane along axis 0, where they are not read from the header.
    position: Option<[Clif; 2]>,
    /// A bit for each active lane.
    active: Cell,
    flow: Flow,
    values: FxHashMap<Value, Binding>,
    vars: FxHashMap<Var, Held>,
    /// The variables that are in scope and have a register. There are few registers.
    declared: Vec<Var>,
    cells: Cells,
    /// A check that the next access may make on its slow path.
    check: Option<Check>,
    /// The conditions of the checks so far, which are false only at a fault.
    checked: FxHashSet<Value>,
    /// Where the code goes on after each suspension.
    resumptions: Vec<clif::Block>,
    /// Where in the frame cells are spilled to.
    spilled: std::ops::Range<usize>,
    /// The stack's room for going lane by lane, and for a callback's words.
    lane_slot: StackSlot,
    call_slot: StackSlot,
}

/// For memory that is there, but may have any alignment.
const ACCESS: MemFlags = MemFlags::new().with_notrap();
/// For memory that does not change during a call.
const FIXED: MemFlags = ACCESS.with_readonly().with_can_move();

impl Emitter<'_, '_> {
    /// Runs `body` for the header's lanes in each of the header's groups. If a gang retreats, it
    /// returns 1, with that gang's position in the header.
    fn for_each_gang(&mut self, body: &[Stmt]) {
        // A call of a subroutine writes these fields, so they are read once.
        let [first_group, first_lane] =
            [offset_of!(Header, group), offset_of!(Header, local)].map(|field| {
                self.b
                    .ins()
                    .load(types::I32, ACCESS, self.frame, field as i32)
            });
        let end_group = self.header(offset_of!(Header, end_group));
        self.count(first_group, end_group, 1, |this, group| {
            let gang = |this: &mut Self, lane| this.one_gang(body, [group, lane]);
            if this
                .kernel
                .group_size
                .is_some_and(|size| size[0] as usize == this.width)
            {
                let zero = this.int(types::I32, 0);
                gang(this, zero);
            } else {
                let end_lane = this.header(offset_of!(Header, end_lane));
                this.count(first_lane, end_lane, this.width as i64, gang);
            }
        });
        self.stop(0);
    }

    fn one_gang(&mut self, body: &[Stmt], position: [Clif; 2]) {
        let [retreat, done] = self.new_blocks();
        self.position = Some(position);
        self.start_whole();
        self.flow.retreat = self.has_separable_lanes(body).then_some(retreat);
        self.block(body);
        self.b.ins().jump(done, &[]);

        self.b.set_cold_block(retreat);
        self.enter(retreat);
        self.publish_position();
        self.stop(1);
        self.enter(done);
    }

    /// Writes the gang's position to the header, if it is only in registers.
    fn publish_position(&mut self) {
        let fields = [offset_of!(Header, group), offset_of!(Header, local)];
        for (value, field) in self.position.into_iter().flatten().zip(fields) {
            self.b.ins().store(ACCESS, value, self.frame, field as i32);
        }
    }

    /// A loop of at least one round, whose counter comes to `end` exactly.
    fn count(&mut self, start: Clif, end: Clif, step: i64, body: impl FnOnce(&mut Self, Clif)) {
        let [top, after] = self.new_blocks();
        let counter = self.b.append_block_param(top, self.type_of(start));
        self.b.ins().jump(top, &[start.into()]);
        self.b.switch_to_block(top);
        body(self, counter);
        let next = self.b.ins().iadd_imm(counter, step);
        let has_more = self.b.ins().icmp(IntCC::NotEqual, next, end);
        self.b.ins().brif(has_more, top, &[next.into()], after, &[]);
        self.b.seal_block(top);
        self.enter(after);
    }

    fn block(&mut self, block: &[Stmt]) {
        let outer = self.declared.len();
        for stmt in block {
            self.statement(stmt);
            self.note_effects(stmt);
        }
        self.finish_check();
        self.declared.truncate(outer);
        for stmt in block {
            if let Stmt::Declare(var, _) = stmt
                && let Some(held) = self.vars.remove(var)
            {
                self.release(held.all_parts());
            }
        }
    }

    fn statement(&mut self, stmt: &Stmt) {
        if !matches!(
            stmt,
            Stmt::Let(..) | Stmt::Read(..) | Stmt::Load(..) | Stmt::Store(..)
        ) {
            self.finish_check();
        }
        match *stmt {
            Stmt::Let(result, ref expr) => self.expression(result, expr),
            Stmt::Declare(var, value) => self.declare(var, value),
            Stmt::Assign(var, value) => {
                self.assign(var, value, self.unit.divergence.is_masked(stmt))
            }
            Stmt::Read(result, var) => self.read(result, var),
            Stmt::DeclareArray(array) => self.clear(array),
            Stmt::Load(ref results, access) => self.load(results, access),
            Stmt::Store(access, ref values) => self.store(access, values),
            Stmt::Atomic {
                result,
                op,
                access,
                ref operands,
                ..
            } => self.atomic(result, op, access, operands),
            Stmt::Check { ok, site, index } => {
                self.checked.insert(ok);
                self.check = Some(Check { ok, site, index });
            }
            Stmt::If {
                condition,
                ref then,
                ref otherwise,
            } => self.branch(stmt, condition, then, otherwise),
            Stmt::Block { label, ref body } => self.labelled(label, |this| this.block(body)),
            Stmt::Loop { label, ref body } => self.repeat(
                stmt,
                label,
                |_| {},
                |this| {
                    this.block(body);
                    this.suspend_if_needed(stmt);
                },
            ),
            Stmt::For {
                label,
                counter,
                start,
                end,
                ref body,
            } => self.counted(stmt, label, counter, [start, end], body),
            Stmt::Break(label) => self.leave(label),
            Stmt::Barrier(_) | Stmt::Sleep(_) => self.suspend_if_needed(stmt),
            Stmt::Shuffle { .. } | Stmt::Vote { .. } | Stmt::Match { .. } => self.exchange(stmt),
            Stmt::Fence(crate::ir::Scope::Device) => _ = self.b.ins().fence(),
            // A group runs on one thread.
            Stmt::Fence(_) | Stmt::Comment(_) => {}
            Stmt::Call {
                ref results,
                routine,
                ref args,
            } => self.call(routine, args, results),
            Stmt::Enter(ref params) => self.receive(params, params),
            Stmt::Return(ref results) => self.pass(results, results),
            Stmt::Image(ref access) => self.image(stmt, access),
            Stmt::Print(ref pieces, ref values) => self.print(pieces, values),
            Stmt::Assembly(_) => unreachable!("the runtime refuses it for the host"),
            Stmt::Broadcast { .. } | Stmt::Uniform(_) | Stmt::Line(_) => {
                unreachable!("lowering removes broadcasts and lines")
            }
        }
    }

    /// Returns from the function.
    fn stop(&mut self, suspension: usize) {
        let number = self.b.ins().iconst(types::I32, suspension as i64);
        self.b.ins().return_(&[number]);
    }

    fn new_blocks<const N: usize>(&mut self) -> [clif::Block; N] {
        std::array::from_fn(|_| self.b.create_block())
    }

    /// Goes on in a block to which all jumps have been written.
    fn enter(&mut self, block: clif::Block) {
        self.b.switch_to_block(block);
        self.b.seal_block(block);
    }

    /// Ends the block at hand with a jump to `block`, the last one there, and goes on in it.
    fn merge(&mut self, block: clif::Block) {
        self.b.ins().jump(block, &[]);
        self.enter(block);
    }

    fn type_of(&self, value: Clif) -> Type {
        self.b.func.dfg.value_type(value)
    }

    /// The 32 bits at `offset` in the header.
    fn header(&mut self, offset: usize) -> Clif {
        self.b
            .ins()
            .load(types::I32, FIXED, self.frame, offset as i32)
    }

    /// A word of the launch's table, or its low part. The machine is little-endian.
    fn word(&mut self, word: Word, ty: Type) -> Clif {
        let words = &mut self.unit.words;
        let place = words.iter().position(|&other| other == word);
        let place = place.unwrap_or_else(|| {
            words.push(word);
            words.len() - 1
        });
        self.b.ins().load(ty, FIXED, self.table, place as i32 * 8)
    }

    /// Makes Cranelift load again what it has loaded or stored, by a store that nothing reads.
    fn forget_memory(&mut self) {
        let slot = self.room(self.lane_slot, 8);
        self.b.ins().store(ACCESS, self.frame, slot, 0);
    }

    /// The offset of new room in the frame.
    fn reserve(&mut self, bytes: usize) -> usize {
        let offset = self.unit.frame_bytes;
        self.unit.frame_bytes += bytes.next_multiple_of(16);
        offset
    }

    /// The address of a slot on the stack, which grows to `bytes`.
    fn room(&mut self, slot: StackSlot, bytes: usize) -> Clif {
        let size = &mut self.b.func.sized_stack_slots[slot].size;
        *size = (*size).max(bytes as u32);
        self.b.ins().stack_addr(types::I64, slot, 0)
    }

    fn forms(&mut self, values: &[Value]) -> Vec<Form> {
        values.iter().map(|&value| self.get(value)).collect()
    }
}
