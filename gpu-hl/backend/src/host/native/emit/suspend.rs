//! Code that stops at barriers and subgroup operations, and goes on when it is called again.

use std::mem::offset_of;

use cranelift_codegen::ir::{InstBuilder, JumpTableData, types};

use super::form::{Clif, Form, scalar_type};
use super::{ACCESS, Emitter};
use crate::host::native::frame::Header;
use crate::host::native::lifetimes::Suspension;
use crate::ir::{Scalar, Stmt, Value};

impl Emitter<'_, '_> {
    /// Runs one gang of `body`, from the suspension with the number `from`.
    pub(super) fn resumable(&mut self, body: &[Stmt], from: Clif) {
        let [dispatch, start] = self.new_blocks();
        self.b.ins().jump(dispatch, &[]);
        self.b.switch_to_block(start);
        self.start_whole();
        self.block(body);
        self.stop(0);

        self.enter(dispatch);
        let blocks = [start].into_iter().chain(self.resumptions.iter().copied());
        let targets: Vec<_> = blocks
            .map(|block| self.b.func.dfg.block_call(block, &[]))
            .collect();
        let otherwise = self.b.func.dfg.block_call(start, &[]);
        let table = self
            .b
            .create_jump_table(JumpTableData::new(otherwise, &targets));
        self.b.ins().br_table(from, table);
    }

    /// Values that are needed later are in the frame already. This keeps the variables there too.
    pub(super) fn suspend_if_needed(&mut self, stmt: &Stmt) {
        let Some(suspension) = Suspension::of(stmt, self.company) else {
            return;
        };
        let number = self.unit.suspensions.len();
        self.unit.suspensions.push(suspension);

        let mut kept = vec![self.active];
        kept.extend(&self.flow.kept);
        for var in &self.declared {
            if self.unit.lifetimes.outlives_suspension(*var, number) {
                kept.extend(self.vars[var].parts());
            }
        }
        let spilled = self.spill(&kept);
        self.stop(number + 1);

        let resumption = self.b.create_block();
        self.resumptions.push(resumption);
        self.b.switch_to_block(resumption);
        self.reload(spilled);
    }

    /// A shuffle, a vote or a match, which the runner works out from the headers.
    pub(super) fn exchange(&mut self, stmt: &Stmt) {
        let fields = [offset_of!(Header, values), offset_of!(Header, operands)];
        for (operand, field) in stmt.operands().into_iter().zip(fields) {
            self.post(operand, field);
        }
        self.suspend_if_needed(stmt);

        let result = stmt.results()[0];
        let scalar = self.kernel.scalar(result);
        let form = if self.width == 1 || matches!(stmt, Stmt::Vote { .. }) {
            let offset = fields[0] as i32;
            let value = self
                .b
                .ins()
                .load(scalar_type(scalar), ACCESS, self.frame, offset);
            Form::uniform(scalar, value)
        } else {
            let types = vec![types::I64X2; self.vector_count(Scalar::U64)];
            let vectors = self.restore(&types, fields[0]).into_iter().collect();
            let words = Form::varying(Scalar::U64, vectors, Default::default());
            let bits = self.cast(&words, scalar.unsigned());
            self.with_bits(&bits, scalar)
        };
        self.define(result, form);
    }

    /// Stores each lane's bits of `value` as a word at `field` of the header.
    fn post(&mut self, value: Value, field: usize) {
        let form = self.get(value);
        let bits = match form.scalar {
            Scalar::Bool => form,
            scalar => self.bitcast(&form, scalar.unsigned()),
        };
        let words = self.cast(&bits, Scalar::U64);
        let parts = self.registers(&words);
        self.save(&parts, field);
    }

    fn with_bits(&mut self, bits: &Form, scalar: Scalar) -> Form {
        if scalar != Scalar::Bool {
            return self.bitcast(bits, scalar);
        }
        let zero = self.constant(0u8.into());
        self.binary(crate::ir::BinaryOp::Ne, bits, &zero)
    }
}
