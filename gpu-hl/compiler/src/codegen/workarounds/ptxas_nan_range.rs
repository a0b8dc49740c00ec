//! Keeps ptxas from knowing the range of an `f32` that may be a NaN.
//!
//! ptxas 13.0 bounds the results of `abs`, `ex2`, `sin`, `cos` and `tanh`, and folds comparisons
//! with constants as if there were no NaNs: `fabs(x) >= 0` is always true. It loses the bounds of a
//! value that passes through a pair of registers, and that takes no instruction. For compute
//! capability 10.0 and later, the compiler before it also makes an `abs` of an `f32` out of work on
//! its sign bit, or on the sign of the same number as an `f64`.

use crate::codegen::c::Printer;
use crate::codegen::c::code::Code;
use crate::codegen::c::prelude::function;
use crate::ir::{Approximation, BinaryOp, Expr, MathFn, Scalar, UnaryOp, Value};

impl Printer<'_> {
    /// `code`, which computes `expr` as a `scalar`, with no range that ptxas knows.
    pub(crate) fn guard_range(&mut self, expr: &Expr, scalar: Scalar, code: Code) -> Code {
        if self.may_have_range(expr, scalar) {
            self.unbounded(code, scalar)
        } else {
            code
        }
    }

    /// The operand of a bit cast or a widening, whose sign must not be traced back to the `f32`.
    pub(crate) fn untraced(&mut self, value: Value) -> Code {
        let code = self.value(value);
        if self.kernel.scalar(value) == Scalar::F32 {
            self.unbounded(code, Scalar::F32)
        } else {
            code
        }
    }

    /// Whether it could end in one of those instructions, in the maths library or after the
    /// compiler's rewrites.
    fn may_have_range(&self, expr: &Expr, scalar: Scalar) -> bool {
        use MathFn::{Cos, Exp, Exp2, MulAdd, Pow, Rsqrt, Sin, Tanh};

        match *expr {
            Expr::Unary(UnaryOp::Abs, _)
            | Expr::Binary(BinaryOp::CopySign, ..)
            | Expr::Bitcast(_) => scalar.is_float(),
            _ if scalar != Scalar::F32 => false,
            Expr::Unary(UnaryOp::Round, _) | Expr::Binary(BinaryOp::Rem | BinaryOp::Ldexp, ..) => {
                true
            }
            Expr::Math(function, _) => !matches!(function, MulAdd | Rsqrt),
            Expr::Fast(Approximation::Math(function), _) => {
                matches!(function, Exp | Exp2 | Pow | Sin | Cos | Tanh)
            }
            Expr::Cast(x) => self.kernel.scalar(x) == Scalar::F64,
            _ => false,
        }
    }

    fn unbounded(&mut self, code: Code, scalar: Scalar) -> Code {
        let hide = match scalar {
            _ if !self.dialect.has_ptx() => return code,
            Scalar::F32 => {
                r#"asm("{ .reg .b64 t; mov.b64 t, {%0, %0}; mov.b64 {%0, _}, t; }" : "+f"(x));"#
            }
            _ => r#"asm("" : "+d"(x));"#,
        };
        self.helper(
            "maybe_nan",
            scalar,
            &function("$T $NAME($T x)", &[hide, "return x;"]),
            [code],
        )
    }
}
