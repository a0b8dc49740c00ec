//! Keeps ptxas from knowing the range of an `f32` that may be a NaN.
//!
//! ptxas 13.0 bounds the results of `abs`, `ex2`, `sin`, `cos` and `tanh`, and folds comparisons with constants as if there
//! were no NaNs: `fabs(x) >= 0` is always true. It loses the bounds of a value that passes through a pair of registers,
//! and that takes no instruction.

use super::Printer;
use super::code::Code;
use super::prelude::function;
use crate::ir::{Approximation, BinaryOp, Expr, MathFn, Scalar, UnaryOp, Value};

impl Printer<'_> {
    /// `code`, which computes `expr` as a `scalar`, with no range that ptxas knows.
    pub(super) fn guard_range(&mut self, expr: &Expr, scalar: Scalar, code: Code) -> Code {
        if self.may_have_range(expr) { self.unbounded(code, scalar) } else { code }
    }

    /// The operand of a bit cast. For compute capability 10.0 and later, a test of its sign bit can become an `abs`.
    pub(super) fn bits_operand(&mut self, value: Value) -> Code {
        let code = self.value(value);
        self.unbounded(code, self.kernel.scalar(value))
    }

    /// Whether it could end in one of those instructions, in the maths library or after the compiler's rewrites.
    fn may_have_range(&self, expr: &Expr) -> bool {
        use MathFn::{Cos, Exp, Exp2, MulAdd, Pow, Rsqrt, Sin, Tanh};

        match *expr {
            Expr::Unary(op, _) => matches!(op, UnaryOp::Abs | UnaryOp::Round),
            Expr::Binary(op, ..) => matches!(op, BinaryOp::CopySign | BinaryOp::Rem | BinaryOp::Ldexp),
            Expr::Math(function, _) => !matches!(function, MulAdd | Rsqrt),
            Expr::Fast(Approximation::Math(function), _) => matches!(function, Exp | Exp2 | Pow | Sin | Cos | Tanh),
            Expr::Cast(x) => self.kernel.scalar(x) == Scalar::F64,
            Expr::Bitcast(_) => true,
            _ => false,
        }
    }

    fn unbounded(&mut self, code: Code, scalar: Scalar) -> Code {
        if !self.dialect.has_ptx() || scalar != Scalar::F32 {
            return code;
        }
        let pair = r#"asm("{ .reg .b64 t; mov.b64 t, {%0, %0}; mov.b64 {%0, _}, t; }" : "+f"(x));"#;
        self.helper("maybe_nan", scalar, &function("$T $NAME($T x)", &[pair, "return x;"]), [code])
    }
}
