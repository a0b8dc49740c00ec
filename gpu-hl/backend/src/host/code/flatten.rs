//! Turns statements into instructions, with a register for every value and variable.

use std::sync::Arc;

use super::{Address, Instruction, Jump, Listing, Op, Reg, Regs, Watched};
use crate::host::check::SiteTable;
use crate::host::functions;
use crate::host::layout::{self, Layout, Uniform, argument, may_wait, synchronises};
use crate::ir::{
    Access, Arena, AtomicOp, BinaryOp, Expr, Handle, KernelData, Label, Param, Scalar, Scope, Stmt,
    Value, Var,
};

/// Those facts of the [`Code`](super::Code) on which the instructions depend.
pub(super) struct Setting {
    pub layout: Arc<Layout>,
    pub by_subgroup: bool,
    pub is_seeded: bool,
}

/// Recurses as deep as the kernel nests.
pub(super) fn flatten(kernel: &KernelData, setting: &Setting) -> Listing {
    let listing = Listing {
        registers: kernel.values.len() + kernel.vars.len(),
        ..Listing::default()
    };
    let site_table = (!kernel.watched.is_empty()).then(|| SiteTable::new(kernel));
    let mut flattener = Flattener {
        kernel,
        setting,
        listing,
        site_table,
        labels: kernel.labels.map(|()| 0),
        open: Vec::new(),
        first_junction: 0,
    };
    flattener.until_join(|this, _| this.block(&kernel.body));
    flattener.emit(Op::Return, &[], &[]);
    for (_, routine) in kernel.routines.iter() {
        flattener.listing.entries.push(flattener.here());
        flattener.first_junction = flattener.listing.junctions;
        flattener.block(&routine.body);
    }
    flattener.listing.site_table = flattener.site_table.map(Into::into);
    flattener.listing
}

struct Flattener<'a> {
    kernel: &'a KernelData,
    setting: &'a Setting,
    listing: Listing,
    site_table: Option<SiteTable>,
    /// The junction after each label's statement.
    labels: Arena<Label, usize>,
    /// For each junction whose `Join` is still to come, the instructions that go there when idle.
    open: Vec<Vec<usize>>,
    /// The first junction of the body that is being flattened.
    first_junction: usize,
}

impl Flattener<'_> {
    fn value(&self, value: Value) -> Reg {
        Reg {
            number: value.index() as u32,
            scalar: self.kernel.scalar(value),
        }
    }

    fn values(&self, values: &[Value]) -> Regs {
        values.iter().map(|&value| self.value(value)).collect()
    }

    fn var(&self, var: Var) -> Reg {
        Reg {
            number: (self.kernel.values.len() + var.index()) as u32,
            scalar: self.kernel.vars[var].scalar,
        }
    }

    fn temporary(&mut self, scalar: Scalar) -> Reg {
        self.listing.registers += 1;
        Reg {
            number: self.listing.registers as u32 - 1,
            scalar,
        }
    }

    fn here(&self) -> usize {
        self.listing.instructions.len()
    }

    fn emit(&mut self, op: Op, reads: &[Reg], writes: &[Reg]) {
        self.listing.instructions.push(Instruction {
            op,
            reads: reads.into(),
            writes: writes.into(),
        });
    }

    fn jump(&mut self, op: fn(Jump) -> Op, junction: usize, reads: &[Reg]) {
        let here = self.here();
        if let Some(idlers) = self.open.last_mut() {
            idlers.push(here);
        }
        self.emit(
            op(Jump {
                junction,
                idle: here + 1,
            }),
            reads,
            &[],
        );
    }

    /// Emits `inside`, which is given a junction, and then that junction's `Join`.
    fn until_join(&mut self, inside: impl FnOnce(&mut Self, usize)) {
        let junction = self.first_junction + self.open.len();
        self.listing.junctions = self.listing.junctions.max(junction + 1);
        self.open.push(Vec::new());
        inside(self, junction);
        let join = self.here();
        for idler in self.open.pop().unwrap_or_default() {
            if let Op::Branch(jump) | Op::Leave(jump) | Op::Join(jump) =
                &mut self.listing.instructions[idler].op
            {
                jump.idle = join;
            }
        }
        self.jump(Op::Join, junction, &[]);
    }

    fn labelled(&mut self, label: Label, inside: impl FnOnce(&mut Self, usize)) {
        self.until_join(|this, junction| {
            this.labels[label] = junction;
            inside(this, junction);
        });
    }

    fn block(&mut self, block: &[Stmt]) {
        for stmt in block {
            self.statement(stmt);
            if let Some((watched, reads)) = self.watched(stmt) {
                self.emit(Op::Watch(watched), &reads, &[]);
            }
        }
    }

    /// What the checker is told after `stmt`, and the registers that it needs for that.
    fn watched(&mut self, stmt: &Stmt) -> Option<(Watched, Regs)> {
        self.site_table.as_ref()?;
        let event = match *stmt {
            Stmt::Barrier(Scope::Group) if !self.setting.by_subgroup => Watched::GroupBarrier,
            Stmt::Barrier(Scope::Subgroup) => Watched::SubgroupBarrier,
            Stmt::Fence(scope) => Watched::Fence(scope),
            _ => {
                let (&access, _) = stmt.access()?;
                let address = self.address(access);
                let site = self.site_table.as_mut()?.add(self.kernel, stmt, address)?;
                let mut reads: Vec<_> = [access.index].into_iter().chain(access.guard).collect();
                if let Stmt::Atomic {
                    op: AtomicOp::CompareExchange,
                    operands,
                    result,
                    ..
                } = stmt
                {
                    reads.extend([operands[0], *result]);
                }
                return Some((Watched::Access { address, site }, self.values(&reads)));
            }
        };
        Some((event, Regs::new()))
    }

    fn statement(&mut self, stmt: &Stmt) {
        if self.setting.is_seeded
            && (synchronises(stmt) || matches!(stmt, Stmt::Barrier(Scope::Subgroup)))
        {
            self.emit(Op::Pause, &[], &[]);
        }
        let reads = self.values(&stmt.operands());
        let writes = self.values(stmt.results());
        match *stmt {
            Stmt::Let(_, ref expr) => self.expression(expr, &reads, writes[0]),
            Stmt::Declare(var, _) => self.emit(Op::Copy, &reads, &[self.var(var)]),
            Stmt::Assign(var, _) => self.emit(Op::Assign, &reads, &[self.var(var)]),
            Stmt::Read(_, var) => self.emit(Op::Copy, &[self.var(var)], &writes),
            Stmt::DeclareArray(array) => {
                self.emit(Op::Clear(self.setting.layout.places[array]), &[], &[])
            }
            Stmt::Load(_, access) => self.emit(Op::Load(self.address(access)), &reads, &writes),
            Stmt::Store(access, _) => self.emit(Op::Store(self.address(access)), &reads, &[]),
            Stmt::Atomic {
                op,
                access,
                ordering,
                ..
            } => {
                self.emit(
                    Op::Atomic(self.address(access), op, ordering),
                    &reads,
                    &writes,
                );
            }
            Stmt::Image(ref access) => {
                let argument = argument(self.kernel, Param::Image(access.image));
                self.emit(
                    Op::Image {
                        argument,
                        usage: access.usage,
                    },
                    &reads,
                    &writes,
                );
            }
            Stmt::If {
                ref then,
                ref otherwise,
                ..
            } => self.branch(reads[0], then, otherwise),
            Stmt::Block { label, ref body } => self.labelled(label, |this, _| this.block(body)),
            Stmt::Loop { label, ref body } => self.labelled(label, |this, _| {
                let top = this.here();
                this.block(body);
                if this.setting.is_seeded || may_wait(stmt) {
                    this.emit(Op::Pause, &[], &[]);
                }
                this.emit(Op::Repeat(top), &[], &[]);
            }),
            Stmt::For {
                label,
                counter,
                ref body,
                ..
            } => {
                self.counted(label, self.value(counter), reads[0], reads[1], body);
            }
            Stmt::Break(label) => self.jump(Op::Leave, self.labels[label], &[]),
            Stmt::Barrier(Scope::Group) if self.setting.by_subgroup => {
                self.emit(Op::Barrier, &[], &[])
            }
            Stmt::Fence(Scope::Device) => self.emit(Op::Fence, &[], &[]),
            // A group runs on one thread, and a gang in lock step.
            Stmt::Barrier(_) | Stmt::Fence(_) => {}
            Stmt::Sleep(_) => self.emit(Op::Pause, &[], &[]),
            Stmt::Comment(_) => {}
            Stmt::Assembly(_) => unreachable!("the runtime refuses it for the host"),
            Stmt::Call { routine, .. } => self.emit(Op::Call(routine.index()), &reads, &writes),
            Stmt::Enter(_) => self.emit(Op::Enter, &[], &writes),
            Stmt::Return(_) => self.emit(Op::Return, &reads, &[]),
            Stmt::Print(ref pieces, _) => self.emit(Op::Print(pieces.clone()), &reads, &[]),
            Stmt::Shuffle { mode, .. } => self.emit(Op::Shuffle(mode), &reads, &writes),
            Stmt::Vote { vote, .. } => self.emit(Op::Vote(vote), &reads, &writes),
            Stmt::Match { .. } => self.emit(Op::Match, &reads, &writes),
            Stmt::Check { site, .. } => {
                let length = layout::reported_length(self.kernel, site);
                self.emit(
                    Op::Check {
                        site: site.index() as u32,
                        length,
                    },
                    &reads,
                    &[],
                );
            }
            Stmt::Broadcast { .. } | Stmt::Uniform(_) | Stmt::Line(_) => {
                unreachable!("lowering removes broadcasts and lines")
            }
        }
    }

    fn branch(&mut self, condition: Reg, then: &[Stmt], otherwise: &[Stmt]) {
        let when = |this: &mut Self, others| {
            this.jump(Op::Branch, others, &[condition]);
            this.block(then);
        };
        if otherwise.is_empty() {
            return self.until_join(when);
        }
        self.until_join(|this, end| {
            this.until_join(|this, others| {
                when(this, others);
                this.jump(Op::Leave, end, &[]);
            });
            this.block(otherwise);
        });
    }

    fn counted(&mut self, label: Label, counter: Reg, start: Reg, end: Reg, body: &[Stmt]) {
        let [one, next, more] =
            [counter.scalar, counter.scalar, Scalar::Bool].map(|scalar| self.temporary(scalar));
        self.emit(Op::Uniform(Uniform::Bits(1)), &[], &[one]);
        self.emit(Op::Copy, &[start], &[counter]);
        self.labelled(label, |this, exit| {
            let top = this.here();
            this.binary(BinaryOp::Lt, counter, end, more);
            this.jump(Op::Branch, exit, &[more]);
            this.block(body);
            this.binary(BinaryOp::Add, counter, one, next);
            this.emit(Op::Copy, &[next], &[counter]);
            this.emit(Op::Repeat(top), &[], &[]);
        });
    }

    fn expression(&mut self, expr: &Expr, reads: &[Reg], result: Reg) {
        let from = reads.first().map_or(result.scalar, |first| first.scalar);
        let integers = from.is_integer() && result.scalar.is_integer();
        let op = match *expr {
            Expr::Const(_) | Expr::Param(_) | Expr::Length(_) | Expr::Image(..) => {
                Op::Uniform(layout::uniform(self.kernel, expr))
            }
            Expr::Builtin(builtin) => Op::Builtin(builtin),
            Expr::Unary(op, _) => Op::Apply(functions::unary(op, from)),
            Expr::Binary(op, ..) => return self.binary(op, reads[0], reads[1], result),
            Expr::Math(function, _) => Op::Apply(functions::math(function, from)),
            Expr::Fast(approximation, ref args) => {
                return self.expression(&approximation.exact(args), reads, result);
            }
            Expr::Select(..) => Op::Apply(functions::select(result.scalar)),
            Expr::Cast(_) if integers && from.size() == result.scalar.size() => Op::Copy,
            Expr::Cast(_) => Op::Apply(functions::cast(from, result.scalar)),
            Expr::Bitcast(_) => Op::Copy,
        };
        let mut reads = Regs::from(reads);
        if let Op::Apply(..) = op {
            reads.resize(3, reads[0]);
        }
        self.emit(op, &reads, &[result]);
    }

    fn binary(&mut self, op: BinaryOp, x: Reg, mut y: Reg, result: Reg) {
        if matches!(op, BinaryOp::Shl | BinaryOp::Shr) && y.scalar.size() != x.scalar.size() {
            // Only the low bits of a count matter, and any cast keeps those.
            let count = self.temporary(x.scalar);
            self.emit(
                Op::Apply(functions::cast(y.scalar, x.scalar)),
                &[y; 3],
                &[count],
            );
            y = count;
        }
        self.emit(
            Op::Apply(functions::binary(op, x.scalar)),
            &[x, y, x],
            &[result],
        );
    }

    fn address(&self, access: Access) -> Address {
        let info = &self.kernel.arrays[access.array];
        Address {
            place: self.setting.layout.places[access.array],
            scalar: access.scalar_in(info),
            array_scalar: info.layout.scalar,
            stride: access.stride as usize,
            offset: access.offset as usize,
            guarded: access.guard.is_some(),
        }
    }
}
