//! Values and expressions.

use super::code::Code;
use super::plan::Form;
use super::{Dialect, Printer};
use crate::ir::{BinaryOp, Builtin, Constant, Expr, MathFn, Scalar, UnaryOp, Value};

impl<'a> Printer<'a> {
    pub(crate) fn value(&mut self, value: Value) -> Code {
        match self.plan.forms[value] {
            Form::Local => Code::atom(&self.values[value]),
            Form::Var(var) => Code::atom(&self.vars[var]),
            Form::Inline(expr) => self.expression(value, expr),
        }
    }

    /// The expression that is printed in place of `value`, if one is.
    pub(crate) fn inlined(&self, value: Value) -> Option<&'a Expr> {
        match self.plan.forms[value] {
            Form::Inline(expr) => Some(expr),
            Form::Local | Form::Var(_) => None,
        }
    }

    pub(crate) fn constant(&self, value: Value) -> Option<i128> {
        match self.inlined(value) {
            Some(Expr::Const(constant)) => constant.to_int(),
            _ => None,
        }
    }

    /// Whether the `Bool` `value` equals `holds`.
    pub(crate) fn condition(&mut self, value: Value, holds: bool) -> Code {
        if holds {
            return self.value(value);
        }
        let (x, operator, y) = match self.inlined(value) {
            Some(&Expr::Unary(UnaryOp::Not, x)) => return self.value(x),
            Some(&Expr::Binary(BinaryOp::Eq, x, y)) => (x, "!=", y),
            Some(&Expr::Binary(BinaryOp::Ne, x, y)) => (x, "==", y),
            Some(&Expr::Binary(BinaryOp::Lt, x, y)) if self.kernel.scalar(x).is_integer() => {
                (x, ">=", y)
            }
            Some(&Expr::Binary(BinaryOp::Le, x, y)) if self.kernel.scalar(x).is_integer() => {
                (x, ">", y)
            }
            _ => return self.value(value).prefix("!"),
        };
        self.value(x).infix(operator, self.value(y))
    }

    pub(super) fn expression(&mut self, result: Value, expr: &Expr) -> Code {
        let scalar = self.kernel.scalar(result);
        let code = match *expr {
            Expr::Const(constant) => self.literal(constant),
            Expr::Param(param) if scalar == Scalar::Bool => {
                Code::atom(&self.scalars[param]).cast(scalar)
            }
            Expr::Param(param) => Code::atom(&self.scalars[param]),
            Expr::Length(array) if scalar == self.length_type() => Code::atom(&self.lengths[array]),
            Expr::Length(array) => Code::atom(&self.lengths[array]).cast(scalar),
            Expr::Image(image, fact) => self.image_fact(image, fact),
            Expr::Builtin(builtin) => self.builtin(builtin, scalar),
            Expr::Unary(op, x) => self.unary(result, op, x),
            Expr::Binary(op, x, y) => self.binary(result, op, x, y),
            Expr::Math(function, ref args) => self.math(function, scalar, args),
            Expr::Fast(approximation, ref args) => match self.approximate(approximation, args) {
                Some(code) => code,
                None => self.expression(result, &approximation.exact(args)),
            },
            Expr::Select(condition, x, y) => {
                self.value(condition).choose(self.value(x), self.value(y))
            }
            Expr::Cast(x) => self.cast(x, scalar),
            Expr::Bitcast(x) => {
                self.dialect
                    .bit_cast(self.untraced(x), self.kernel.scalar(x), scalar)
            }
        };
        let code = self.guard_range(expr, scalar, code);
        self.guard_negation(expr, scalar, code)
    }

    /// Calls a function of C's maths library on floats of type `scalar`.
    pub(super) fn libm(&mut self, name: &str, scalar: Scalar, args: &[Value]) -> Code {
        let suffix = if self.dialect == Dialect::Cuda && scalar == Scalar::F32 {
            "f"
        } else {
            ""
        };
        Code::call(
            &format!("{name}{suffix}"),
            args.iter().map(|&arg| self.argument(arg)),
        )
    }

    fn math(&mut self, function: MathFn, scalar: Scalar, args: &[Value]) -> Code {
        use MathFn::{Cos, Exp, Exp2, Exp10, Ln, Log2, Log10, Rsqrt, Sin, Tan};
        if let Some(corrected) = self.correct_libclc(function, scalar, args) {
            return corrected;
        }
        // NVRTC has an option for this. OpenCL's would also assume that there are no NaNs, and
        // promises nothing of the native functions' accuracy, so they are used only where they are
        // known to be CUDA's.
        let native = self.kernel.fast_math
            && scalar == Scalar::F32
            && self
                .dialect
                .opencl()
                .is_some_and(|compiler| compiler.inline_ptx)
            && matches!(
                function,
                Exp | Exp2 | Exp10 | Ln | Log2 | Log10 | Rsqrt | Sin | Cos | Tan
            );
        self.libm(
            &format!(
                "{}{}",
                if native { "native_" } else { "" },
                function.c_name()
            ),
            scalar,
            args,
        )
    }

    pub(crate) fn builtin(&self, builtin: Builtin, scalar: Scalar) -> Code {
        if let Some(code) = self.in_rows.then(|| self.row_builtin(builtin)).flatten() {
            return code;
        }
        let part = |builtin| self.builtin(builtin, Scalar::U32);
        let wide = |builtin| {
            if scalar == Scalar::U32 {
                part(builtin)
            } else {
                part(builtin).cast(scalar)
            }
        };
        let width = || {
            self.dialect
                .literal(Constant::from(self.lowered.target.subgroup_width))
        };
        let register = |cuda: &str, opencl: &str, axis: u8| match self.dialect {
            Dialect::Cuda => Code::atom(format!("{cuda}.{}", char::from(b'x' + axis))),
            Dialect::OpenCl { .. } => Code::atom(format!("{opencl}({axis})")).cast(scalar),
        };
        match builtin {
            // Compilers for processors vectorise by this call. NVIDIA's need not compute it in 64
            // bits.
            Builtin::GlobalId(axis) if !self.dialect.has_ptx() && !self.in_rows => {
                Code::atom(format!("get_global_id({axis})")).cast(scalar)
            }
            Builtin::GlobalId(axis) => {
                let first = wide(Builtin::GroupId(axis)).infix("*", part(Builtin::GroupSize(axis)));
                first.infix("+", part(Builtin::LocalId(axis)))
            }
            Builtin::GlobalSize(axis) => {
                wide(Builtin::GroupCount(axis)).infix("*", part(Builtin::GroupSize(axis)))
            }
            Builtin::LocalId(axis) => register("threadIdx", "get_local_id", axis),
            Builtin::GroupSize(axis) => match self.kernel.group_size {
                Some(size) => self.dialect.literal(size[usize::from(axis)].into()),
                None => register("blockDim", "get_local_size", axis),
            },
            Builtin::GroupId(axis) => register("blockIdx", "get_group_id", axis),
            Builtin::GroupCount(axis) => register("gridDim", "get_num_groups", axis),
            Builtin::LocalIndex => {
                let last = match self.kernel.group_size {
                    Some([_, 1, 1]) => 0,
                    Some([_, _, 1]) => 1,
                    _ => 2,
                };
                (0..last)
                    .rev()
                    .fold(part(Builtin::LocalId(last)), |rows, axis| {
                        rows.infix("*", part(Builtin::GroupSize(axis)))
                            .infix("+", part(Builtin::LocalId(axis)))
                    })
            }
            Builtin::SubgroupWidth => width(),
            Builtin::SubgroupId => part(Builtin::LocalIndex).infix("/", width()),
            Builtin::Lane => part(Builtin::LocalIndex).infix("%", width()),
        }
    }
}
