//! Expressions. Each is one scalar if its operands are, and otherwise vectors with their hints.

use std::mem::offset_of;

use cranelift_codegen::ir::{InstBuilder, types};

use super::Emitter;
use super::form::{Clif, Form, Proof, Ramp, Shape, scalar_type, vector_type};
use crate::host::functions::{self, Function};
use crate::host::layout;
use crate::host::native::callback::Callback;
use crate::host::native::divergence::counts_lanes;
use crate::host::native::frame::{Header, Word};
use crate::ir::{BinaryOp, Builtin, Expr, MathFn, Scalar, UnaryOp, Value};

impl Emitter<'_, '_> {
    pub(super) fn expression(&mut self, result: Value, expr: &Expr) {
        let scalar = self.kernel.scalar(result);
        let operands = self.forms(&expr.operands());
        let form = match *expr {
            Expr::Const(constant) => self.constant(constant),
            Expr::Param(_) | Expr::Length(_) | Expr::Image(..) => {
                let word = Word::Uniform(layout::uniform(self.kernel, expr));
                Form::uniform(scalar, self.word(word, scalar_type(scalar)))
            }
            Expr::Builtin(builtin) => self.builtin(builtin, scalar),
            Expr::Unary(op, _) => self.unary(op, &operands[0]),
            Expr::Binary(op, ..) => self.binary(op, &operands[0], &operands[1]),
            Expr::Math(MathFn::MulAdd, _) if self.unit.machine.has_fma => {
                self.lanewise(scalar, &operands, |this, x| {
                    this.b.ins().fma(x[0], x[1], x[2])
                })
            }
            Expr::Math(function, _) => {
                self.in_rust(functions::math(function, scalar), scalar, &operands)
            }
            Expr::Fast(approximation, ref args) => {
                return self.expression(result, &approximation.exact(args));
            }
            Expr::Select(..) => self.select(&operands[0], &operands[1], &operands[2]),
            Expr::Cast(_) => self.cast(&operands[0], scalar),
            Expr::Bitcast(_) => self.bitcast(&operands[0], scalar),
        };

        self.define(result, form);
    }

    pub(super) fn unary(&mut self, op: UnaryOp, x: &Form) -> Form {
        let from = x.scalar;
        let scalar = op.result(from).expect("the kernel is valid");
        let operands = std::slice::from_ref(x);
        match op {
            UnaryOp::HalfToFloat => self.half_to_float(x),
            UnaryOp::FloatToHalf => self.float_to_half(x),
            _ if from.is_float() => {
                self.lanewise(scalar, operands, |this, x| this.float_unary(op, x[0]))
            }
            UnaryOp::Not if x.as_uniform().is_none() => self.vector_not(x),
            UnaryOp::Neg | UnaryOp::Abs if x.as_uniform().is_none() => self.vector_sign(op, x),
            _ => self.unrolled(scalar, operands, |this, x| {
                this.scalar_unary(op, from, x[0])
            }),
        }
    }

    pub(super) fn binary(&mut self, op: BinaryOp, x: &Form, y: &Form) -> Form {
        let from = x.scalar;
        let scalar = op.result(from, y.scalar).expect("the kernel is valid");
        let operands = [x.clone(), y.clone()];
        if from.is_float() && matches!(op, BinaryOp::Rem | BinaryOp::Ldexp) {
            return self.in_rust(functions::binary(op, from), scalar, &operands);
        }
        let one = |this: &mut Self, x: &[Clif]| this.scalar_binary(op, from, x[0], x[1]);
        if operands.iter().all(|form| form.as_uniform().is_some()) {
            return self.unrolled(scalar, &operands, one);
        }
        if let Some(bytes) = self.binary_bytes(op, x, y) {
            let mut form = self.with_bytes(scalar, bytes);
            if let Shape::Varying(_, hints) = &mut form.shape {
                hints.ones = self.binary_ones(op, x, y);
            }
            return form;
        }
        let (vectors, wide) = self.vector_binary(op, x, y).unwrap_or_else(|| {
            let form = match op.is_division() {
                true => self.looped(scalar, &operands, one),
                false => self.unrolled(scalar, &operands, one),
            };
            (self.vectors(&form), None)
        });
        let mut hints = self.binary_hints(op, x, y);
        hints.wide = wide;
        Form::varying(scalar, vectors, hints)
    }

    pub(super) fn select(&mut self, condition: &Form, x: &Form, y: &Form) -> Form {
        let scalar = x.scalar;
        if let [Some(condition), Some(x), Some(y)] = [condition, x, y].map(Form::as_uniform) {
            return Form::uniform(scalar, self.scalar_select(condition, x, y));
        }
        if let Some(bytes) = self.select_bytes(condition, x, y) {
            return self.with_bytes(scalar, bytes);
        }
        let vectors = self.vector_select(condition, x, y);
        Form::varying(scalar, vectors, self.select_hints(condition, x, y))
    }

    /// An operation whose instructions take scalars and vectors alike.
    pub(super) fn lanewise(
        &mut self,
        scalar: Scalar,
        operands: &[Form],
        apply: impl Fn(&mut Self, &[Clif]) -> Clif,
    ) -> Form {
        if let Some(scalars) = uniform_scalars(operands) {
            return Form::uniform(scalar, apply(self, &scalars));
        }
        let operands: Vec<_> = operands.iter().map(|form| self.vectors(form)).collect();
        let results = (0..operands[0].len()).map(|n| {
            let vectors: Vec<_> = operands.iter().map(|vectors| vectors[n]).collect();
            apply(self, &vectors)
        });
        Form::varying(scalar, results.collect(), Default::default())
    }

    /// An operation of a few scalar instructions, which is written out for every lane.
    pub(super) fn unrolled(
        &mut self,
        scalar: Scalar,
        operands: &[Form],
        apply: impl Fn(&mut Self, &[Clif]) -> Clif,
    ) -> Form {
        if let Some(scalars) = uniform_scalars(operands) {
            return Form::uniform(scalar, apply(self, &scalars));
        }
        let vectors = self.assemble(scalar, |this, lane| {
            let scalars: Vec<_> = operands.iter().map(|form| this.lane(form, lane)).collect();
            apply(this, &scalars)
        });
        Form::varying(scalar, vectors, Default::default())
    }

    /// A slow operation, for the active lanes only.
    fn looped(
        &mut self,
        scalar: Scalar,
        operands: &[Form],
        apply: impl FnOnce(&mut Self, &[Clif]) -> Clif,
    ) -> Form {
        if let Some(scalars) = uniform_scalars(operands) {
            return Form::uniform(scalar, apply(self, &scalars));
        }
        let active = self.active_bits();
        let each = |this: &mut Self, _, scalars: &[Clif]| vec![apply(this, scalars)];
        self.each_lane(active, operands, &[scalar], each).remove(0)
    }

    fn in_rust(&mut self, function: Box<dyn Function>, scalar: Scalar, operands: &[Form]) -> Form {
        self.looped(scalar, operands, |this, scalars| {
            this.call_back(Callback::Function(function), scalars, &[scalar])[0]
        })
    }

    fn builtin(&mut self, builtin: Builtin, scalar: Scalar) -> Form {
        let first = self.first_lane_of(builtin, scalar_type(scalar));
        if self.width == 1 || !counts_lanes(builtin) {
            return Form::uniform(scalar, first);
        }
        let ty = vector_type(scalar);
        let start = self.b.ins().splat(ty, first);
        let vectors = (0..self.width)
            .step_by(ty.lane_count() as usize)
            .map(|lowest| {
                let steps = self.pattern(ty, |lane| (lowest + lane) as i64);
                self.b.ins().iadd(start, steps)
            });
        let ramp = Ramp {
            first,
            step: 1,
            is_ordered: true,
            proof: Proof::new(),
        };
        Form::varying(scalar, vectors.collect(), Some(ramp).into())
    }

    fn first_lane_of(&mut self, builtin: Builtin, ty: types::Type) -> Clif {
        let axis = builtin.axis().unwrap_or(0);
        let n = usize::from(axis);
        let subgroup_width = i64::from(self.unit.subgroup_width);
        let value = match (builtin, self.position.filter(|_| axis == 0)) {
            (Builtin::GroupId(_), Some([group, _])) => group,
            (Builtin::LocalId(_), Some([_, lane])) => lane,
            (Builtin::GroupId(_), None) => self.header(offset_of!(Header, group) + n * 4),
            (Builtin::LocalId(_), None) => self.header(offset_of!(Header, local) + n * 4),
            (Builtin::GroupSize(_), _) => self.group_size(n),
            (Builtin::GroupCount(_), _) => self.word(Word::GroupCount(n), types::I32),
            (Builtin::GlobalSize(_), _) => {
                let groups = self.first_lane_of(Builtin::GroupCount(axis), ty);
                let size = self.first_lane_of(Builtin::GroupSize(axis), ty);
                self.b.ins().imul(groups, size)
            }
            (Builtin::GlobalId(_), _) => {
                let group = self.first_lane_of(Builtin::GroupId(axis), ty);
                let size = self.first_lane_of(Builtin::GroupSize(axis), ty);
                let local = self.first_lane_of(Builtin::LocalId(axis), ty);
                let start = self.b.ins().imul(group, size);
                self.b.ins().iadd(start, local)
            }
            (Builtin::LocalIndex, _) => {
                let local = self.first_lane_of(Builtin::LocalId(0), ty);
                match self.kernel.group_size {
                    Some([_, 1, 1]) => local,
                    _ => {
                        let row_start = self.header(offset_of!(Header, row_start));
                        self.b.ins().iadd(row_start, local)
                    }
                }
            }
            (Builtin::SubgroupId, _) => {
                let index = self.first_lane_of(Builtin::LocalIndex, ty);
                self.b
                    .ins()
                    .ushr_imm(index, i64::from(subgroup_width.ilog2()))
            }
            (Builtin::Lane, _) => {
                let index = self.first_lane_of(Builtin::LocalIndex, ty);
                self.b.ins().band_imm(index, subgroup_width - 1)
            }
            _ => unreachable!("the host lacks {builtin:?}"),
        };
        self.resize(value, false, ty)
    }

    pub(super) fn group_size(&mut self, axis: usize) -> Clif {
        match self.kernel.group_size {
            Some(size) => self.int(types::I32, size[axis].into()),
            None => self.word(Word::GroupSize(axis), types::I32),
        }
    }
}

fn uniform_scalars(forms: &[Form]) -> Option<Vec<Clif>> {
    forms.iter().map(Form::as_uniform).collect()
}
