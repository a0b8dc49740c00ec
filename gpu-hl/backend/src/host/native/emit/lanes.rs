//! Work that is done for one lane after another, where no vector instruction does it.

use cranelift_codegen::ir::{InstBuilder, types};

use super::form::{Clif, Form, Vectors, vector_type};
use super::{ACCESS, Emitter};
use crate::ir::Scalar;

impl Emitter<'_, '_> {
    pub(super) fn lane(&mut self, form: &Form, lane: usize) -> Clif {
        form.as_uniform().unwrap_or_else(|| {
            let lanes = vector_type(form.scalar).lane_count() as usize;
            let vector = self.vectors(form)[lane / lanes];
            let value = self.b.ins().extractlane(vector, (lane % lanes) as u8);
            self.lane_to_scalar(form.scalar, value)
        })
    }

    /// The scalar of the lowest lane among `bits`, which are not all zero.
    pub(super) fn lowest_lane(&mut self, form: &Form, bits: Clif) -> Clif {
        form.as_uniform().unwrap_or_else(|| {
            let row = self.room(self.lane_slot, self.width * size_of::<u64>());
            self.write_row(form, row, 0);
            let lane = self.b.ins().ctz(bits);
            let lane = self.b.ins().uextend(types::I64, lane);
            self.read_cell(form.scalar, row, 0, lane)
        })
    }

    /// The vectors of the scalars that `each` gives for all lanes, active or not.
    pub(super) fn assemble(
        &mut self,
        scalar: Scalar,
        mut each: impl FnMut(&mut Self, usize) -> Clif,
    ) -> Vectors {
        let lanes = vector_type(scalar).lane_count() as usize;
        (0..self.width)
            .step_by(lanes)
            .map(|first| self.assemble_vector(scalar, |this, lane| each(this, first + lane)))
            .collect()
    }

    /// The same for the lanes of one vector.
    pub(super) fn assemble_vector(
        &mut self,
        scalar: Scalar,
        mut each: impl FnMut(&mut Self, usize) -> Clif,
    ) -> Clif {
        let ty = vector_type(scalar);
        let mut next = |this: &mut Self, lane| {
            let value = each(this, lane);
            this.scalar_to_lane(scalar, value)
        };
        let first = next(self, 0);
        // Clearing the other lanes takes two instructions for a float.
        let start = match scalar.is_float() {
            true => self.b.ins().splat(ty, first),
            false => self.b.ins().scalar_to_vector(ty, first),
        };
        (1..ty.lane_count()).fold(start, |so_far, lane| {
            let value = next(self, lane as usize);
            self.b.ins().insertlane(so_far, value, lane as u8)
        })
    }

    /// A loop over the lanes whose `bits` are set, lowest first. `body` is given the lane's number
    /// and its scalars of the `operands`, and returns its results. Other lanes get zeros.
    pub(super) fn each_lane(
        &mut self,
        bits: Clif,
        operands: &[Form],
        results: &[Scalar],
        body: impl FnOnce(&mut Self, Clif, &[Clif]) -> Vec<Clif>,
    ) -> Vec<Form> {
        if self.width == 1 {
            return self.only_lane(bits, operands, results, body);
        }

        // Give each operand and each result a row on the stack.
        let row_bytes = self.width * size_of::<u64>();
        let rows = self.room(self.lane_slot, (operands.len() + results.len()) * row_bytes);
        let zeros = results.iter().map(|&scalar| self.zero(scalar));
        let zeros: Vec<_> = zeros.collect();
        for (row, form) in operands.iter().chain(&zeros).enumerate() {
            if row >= operands.len() || form.as_uniform().is_none() {
                self.write_row(form, rows, row * row_bytes);
            }
        }

        let [top, done] = self.new_blocks();
        self.inherit_coldness([top, done]);
        let left = self.b.append_block_param(top, types::I32);
        self.b.ins().brif(bits, top, &[bits.into()], done, &[]);
        self.b.switch_to_block(top);
        let lane = self.b.ins().ctz(left);
        let lane = self.b.ins().uextend(types::I64, lane);
        let mut scalars = Vec::new();
        for (row, form) in operands.iter().enumerate() {
            let own = || self.read_cell(form.scalar, rows, row * row_bytes, lane);
            scalars.push(form.as_uniform().unwrap_or_else(own));
        }
        let result_rows = || results.iter().zip(operands.len()..);
        for ((&scalar, row), value) in result_rows().zip(body(self, lane, &scalars)) {
            let address = self.cell(scalar, rows, lane);
            let value = self.scalar_to_lane(scalar, value);
            self.b
                .ins()
                .store(ACCESS, value, address, (row * row_bytes) as i32);
        }
        let lower = self.b.ins().iadd_imm(left, -1);
        let rest = self.b.ins().band(left, lower);
        self.b.ins().brif(rest, top, &[rest.into()], done, &[]);
        self.b.seal_block(top);
        self.enter(done);

        let forms = result_rows().map(|(&scalar, row)| {
            let offsets = (0..self.vector_count(scalar)).map(|n| (row * row_bytes + n * 16) as i32);
            let vectors =
                offsets.map(|at| self.b.ins().load(vector_type(scalar), ACCESS, rows, at));
            Form::varying(scalar, vectors.collect(), Default::default())
        });
        forms.collect()
    }

    /// Makes Cranelift compute `forms` here, by stores that nothing reads. It would otherwise do
    /// that in each branch that uses them, and the work that several stores share once for each.
    pub(super) fn pin(&mut self, forms: &[Form]) {
        let row = self.room(self.lane_slot, self.width * size_of::<u64>());
        for form in forms.iter().filter(|form| form.as_uniform().is_none()) {
            self.write_row(form, row, 0);
        }
    }

    fn write_row(&mut self, form: &Form, rows: Clif, offset: usize) {
        for (n, vector) in self.vectors(form).into_iter().enumerate() {
            self.b
                .ins()
                .store(ACCESS, vector, rows, (offset + n * 16) as i32);
        }
    }

    /// The address of `lane` in the first of the `rows`.
    fn cell(&mut self, scalar: Scalar, rows: Clif, lane: Clif) -> Clif {
        let offset = self.b.ins().imul_imm(lane, scalar.size().max(4) as i64);
        self.b.ins().iadd(rows, offset)
    }

    fn read_cell(&mut self, scalar: Scalar, rows: Clif, offset: usize, lane: Clif) -> Clif {
        let address = self.cell(scalar, rows, lane);
        let ty = vector_type(scalar).lane_type();
        let value = self.b.ins().load(ty, ACCESS, address, offset as i32);
        self.lane_to_scalar(scalar, value)
    }

    /// `each_lane` for a gang of one.
    fn only_lane(
        &mut self,
        bits: Clif,
        operands: &[Form],
        results: &[Scalar],
        body: impl FnOnce(&mut Self, Clif, &[Clif]) -> Vec<Clif>,
    ) -> Vec<Form> {
        let [wanted, done] = self.new_blocks();
        self.inherit_coldness([wanted, done]);
        let zeros: Vec<_> = results.iter().map(|&scalar| self.zero(scalar)).collect();
        let zeros: Vec<_> = zeros.iter().map(|zero| self.lane(zero, 0).into()).collect();
        self.b.ins().brif(bits, wanted, &[], done, &zeros);

        self.enter(wanted);
        let lane = self.int(types::I64, 0);
        let scalars: Vec<_> = operands.iter().map(|form| self.lane(form, 0)).collect();
        let values = body(self, lane, &scalars);
        let args: Vec<_> = values.iter().map(|&value| value.into()).collect();
        self.b.ins().jump(done, &args);

        let merged = results.iter().zip(values).map(|(&scalar, value)| {
            Form::uniform(scalar, self.b.append_block_param(done, self.type_of(value)))
        });
        let merged = merged.collect();
        self.enter(done);
        merged
    }

    pub(super) fn zero(&mut self, scalar: Scalar) -> Form {
        self.constant(crate::ir::Constant::from_bits(scalar, 0))
    }

    /// Puts `blocks` out of the way if the block at hand is.
    pub(super) fn inherit_coldness<const N: usize>(
        &mut self,
        blocks: [cranelift_codegen::ir::Block; N],
    ) {
        let here = self.b.current_block().expect("a block is being written");
        if self.b.func.layout.is_cold(here) {
            blocks
                .into_iter()
                .for_each(|block| self.b.set_cold_block(block));
        }
    }
}
