//! Gives a loop its own copies of the scalars that it only reads.
//!
//! A value that lives throughout a kernel is the first to lose its register, and is then loaded
//! again at each use. A copy that lives only in one loop keeps its register there.

use cranelift_codegen::ir::{InstBuilder, types};

use super::control::is_loop;
use super::form::{Clif, Form, Shape, scalar_type};
use super::storage::Binding;
use super::{ACCESS, Emitter};
use crate::ir::{Stmt, Value};

/// The most values that are copied. The processor has registers for no more.
const MAX_COPIES: usize = 12;

/// What the copies stand in for.
pub(super) struct Originals {
    table: Clif,
    values: Vec<(Value, Form)>,
}

impl Emitter<'_, '_> {
    /// Whether `stmt` is a counted loop of scalar code around counted ones that are innermost, as
    /// over the rows of a sparse matrix. Those may be too short to pay for copies of their own.
    pub(super) fn gains_from_copies(&self, stmt: &Stmt) -> bool {
        fn loops_in(stmt: &Stmt) -> impl Iterator<Item = &Stmt> {
            let inner = stmt.blocks().flat_map(|block| Stmt::walk(block));
            inner.filter(|inner| is_loop(inner))
        }
        let is_counted = |stmt: &Stmt| matches!(stmt, Stmt::For { .. });
        self.width == 1
            && is_counted(stmt)
            && !self.unit.lifetimes.suspends()
            && loops_in(stmt).next().is_some()
            && loops_in(stmt).all(|inner| is_counted(inner) && loops_in(inner).next().is_none())
    }

    /// From here on, the values that the loop `stmt` takes from outside are new ones.
    pub(super) fn copy_invariants(&mut self, stmt: &Stmt) -> Originals {
        let mut values: Vec<(Value, Form)> = Vec::new();
        for value in Stmt::walk(std::slice::from_ref(stmt)).flat_map(Stmt::operands) {
            if let Some(Binding::Registers(form)) = self.values.get(&value)
                && matches!(form.shape, Shape::Uniform(..))
                && !form.scalar.is_float()
                && values.len() < MAX_COPIES
                && values.iter().all(|&(other, _)| other != value)
            {
                values.push((value, form.clone()));
            }
        }

        // Only a trip through memory keeps Cranelift from seeing that a copy is the same. The words
        // of the table are loaded through its copy, and so are new as well.
        let scalars = values.iter().filter_map(|(_, form)| form.as_uniform());
        let scalars: Vec<_> = scalars.chain([self.table]).collect();
        let room = self.room(self.call_slot, scalars.len() * 8);
        let offsets = || (0..).step_by(8);
        for (&scalar, offset) in scalars.iter().zip(offsets()) {
            self.b.ins().store(ACCESS, scalar, room, offset);
        }
        self.forget_memory();
        for ((value, form), offset) in values.iter().zip(offsets()) {
            let ty = scalar_type(form.scalar);
            let copy = self.b.ins().load(ty, ACCESS, room, offset);
            let copy = Binding::Registers(Form::uniform(form.scalar, copy));
            self.values.insert(*value, copy);
        }
        let offset = values.len() as i32 * 8;
        let table = self.b.ins().load(types::I64, ACCESS, room, offset);
        Originals {
            table: std::mem::replace(&mut self.table, table),
            values,
        }
    }

    pub(super) fn restore_invariants(&mut self, originals: Originals) {
        self.table = originals.table;
        for (value, form) in originals.values {
            self.values.insert(value, Binding::Registers(form));
        }
    }
}
