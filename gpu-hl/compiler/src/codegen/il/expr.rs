//! Expressions.

use super::double::Double;
use super::integer::wrap;
use super::interface::Parameter;
use super::long::Long;
use super::word::{SourceOperand, Word};
use super::{Printer, convert, float, integer};
use crate::ir::{
    Approximation, Array, BinaryOp, Builtin, Expr, MathFn, Param, Scalar, ScalarParam, Space,
    UnaryOp, Value,
};

impl<'a> Printer<'a> {
    /// `scalar` is the type of the result.
    pub(super) fn expression(&mut self, scalar: Scalar, expr: &Expr) -> Long<'a> {
        if let Some(result) = self.approximation(scalar, expr) {
            return result.into();
        }
        let of = |value: Value| self.kernel.scalar(value);
        match *expr {
            Expr::Const(constant) => {
                let bits = constant.to_int().map_or(constant.bits(), |int| int as u64);
                let bits = if scalar == Scalar::Bool {
                    bits.wrapping_neg()
                } else {
                    bits
                };
                Long::from(self.text.literal(0)).peer(bits)
            }
            Expr::Param(param) => self.scalar_param(param),
            Expr::Length(array) => self.length(array).into(),
            Expr::Image(image, fact) => self.image_fact(image, fact).into(),
            Expr::Builtin(builtin) => self.builtin(builtin, scalar),
            Expr::Unary(op, x) => match of(x) {
                Scalar::F32 => float::unary_single(op, self.word(x)).into(),
                Scalar::F64 => float::unary_double(op, self.value(x).into()).bits(),
                operand => integer::unary(op, operand, self.value(x)),
            },
            Expr::Binary(op, x, y) => match of(x) {
                Scalar::F32 => float::binary_single(op, self.word(x), self.word(y)).into(),
                Scalar::F64 => float::binary_double(op, self.value(x).into(), self.value(y)),
                operand => integer::binary(op, operand, self.value(x), self.value(y)),
            },
            Expr::Math(MathFn::MulAdd, ref args) if scalar == Scalar::F32 => {
                self.text.needs_doubles.set(true);
                let [x, y, z] = [0, 1, 2].map(|n| self.word(args[n]));
                x.with_two("fma", y, z).into()
            }
            Expr::Math(MathFn::MulAdd, ref args) => {
                let [x, y, z] = [0, 1, 2].map(|n| Double::from(self.value(args[n])));
                x.mul_add(y, z).bits()
            }
            // Lowering leaves the others only for a chip without doubles, which refuses the kernel.
            Expr::Math(_, ref args) => {
                self.text.needs_doubles.set(true);
                self.value(args[0])
            }
            Expr::Fast(approximation, ref args) => {
                self.expression(scalar, &approximation.exact(args))
            }
            Expr::Select(condition, x, y) => {
                self.value(y).unless(self.word(condition), self.value(x))
            }
            Expr::Cast(x) => convert::cast(self.value(x), of(x), scalar),
            Expr::Bitcast(x) if scalar.size() < 4 => wrap(self.word(x), scalar).into(),
            Expr::Bitcast(x) => self.value(x),
        }
    }

    /// The hardware's own instruction, where the kernel allows that or the chip has nothing better.
    fn approximation(&self, scalar: Scalar, expr: &Expr) -> Option<Word<'a>> {
        let is_fast = self.kernel.fast_math;
        let lacks_doubles = !self.lowered.target.f64;
        let approximation = match *expr {
            _ if scalar != Scalar::F32 => return None,
            Expr::Fast(approximation, _) => approximation,
            Expr::Math(function, _) if is_fast => Approximation::Math(function),
            Expr::Unary(UnaryOp::Sqrt, _) if is_fast || lacks_doubles => Approximation::Sqrt,
            Expr::Binary(BinaryOp::Div, ..) if is_fast || lacks_doubles => Approximation::Div,
            _ => return None,
        };
        float::approximate(approximation, &self.words(&expr.operands()))
    }

    pub(super) fn scalar_param(&mut self, param: ScalarParam) -> Long<'a> {
        let argument = self.argument(Param::Scalar(param));
        let low = self.parameter(Parameter::Scalar {
            argument,
            high: false,
        });
        match self.kernel.scalars[param].scalar {
            Scalar::Bool => low.ne(0).into(),
            scalar if scalar.size() == 8 => Long {
                low,
                high: self.parameter(Parameter::Scalar {
                    argument,
                    high: true,
                }),
            },
            scalar if scalar.is_signed() => wrap(low, scalar).into(),
            _ => low.into(),
        }
    }

    /// No buffer has 2^32 bytes.
    pub(super) fn length(&mut self, array: Array) -> Word<'a> {
        let info = &self.kernel.arrays[array];
        let argument = (info.space != Space::Dynamic).then(|| self.argument(Param::Buffer(array)));
        self.parameter(Parameter::Length {
            argument,
            element_bytes: info.layout.size(),
        })
    }

    fn builtin(&mut self, builtin: Builtin, scalar: Scalar) -> Long<'a> {
        let text = self.text;
        let id = |name, axis| text.word(SourceOperand::Id(name, axis));
        Long::from(match builtin {
            Builtin::GlobalId(axis) if scalar.size() == 8 => {
                return Long::product(id("vThreadGrpId", axis), self.group_size(axis))
                    + id("vTidInGrp", axis).into();
            }
            Builtin::GlobalId(axis) => id("vAbsTid", axis),
            Builtin::GlobalSize(axis) => {
                return Long::product(
                    self.parameter(Parameter::GroupCount(axis)),
                    self.group_size(axis),
                );
            }
            Builtin::LocalId(axis) => id("vTidInGrp", axis),
            Builtin::GroupSize(axis) => self.group_size(axis),
            Builtin::GroupId(axis) => id("vThreadGrpId", axis),
            Builtin::GroupCount(axis) => self.parameter(Parameter::GroupCount(axis)),
            Builtin::LocalIndex => self.local_index(),
            Builtin::SubgroupWidth => text.literal(self.width()),
            Builtin::SubgroupId => self.local_index() >> self.width().ilog2(),
            Builtin::Lane => self.lane(),
        })
    }

    fn group_size(&mut self, axis: u8) -> Word<'a> {
        match self.kernel.group_size {
            Some(size) => self.text.literal(size[usize::from(axis)]),
            None => self.parameter(Parameter::GroupSize(axis)),
        }
    }
}
