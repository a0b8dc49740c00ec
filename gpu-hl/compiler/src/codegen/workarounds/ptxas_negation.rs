//! Keeps PTX's `neg.s16` and `abs.s16` away from what depends on their sign.
//!
//! ptxas 13.0 computes them in 32 bits and takes the result for sign-extended, so -(-32768)
//! compares and widens as +32768. The compiler before it also narrows wider negations to them,
//! where only the low 16 bits are needed.

use crate::codegen::c::Printer;
use crate::codegen::c::code::{Code, ptx_register};
use crate::codegen::c::prelude::function;
use crate::ir::{BinaryOp, Expr, Scalar, UnaryOp};

impl Printer<'_> {
    /// `code`, which computes `expr` as a `scalar`, in a form that neither compiler gets wrong. On
    /// 32 bits or more that takes no instruction.
    pub(crate) fn guard_negation(&mut self, expr: &Expr, scalar: Scalar, code: Code) -> Code {
        if !(self.dialect.has_ptx()
            && scalar.is_integer()
            && scalar.size() > 1
            && self.may_negate(expr))
        {
            return code;
        }
        let definition = if scalar.size() == 2 {
            let extend = r#"asm("{ .reg .b32 t; cvt.u32.u16 t, %1; prmt.b32 %0, t, 0, 0x9910; }" : "=r"(y) : "h"(x));"#;
            function("$T $NAME($T x)", &["int y = 0;", extend, "return ($T)y;"])
        } else {
            function(
                "$T $NAME($T x)",
                &[
                    &format!(r#"asm("" : "+{}"(x));"#, ptx_register(scalar)),
                    "return x;",
                ],
            )
        };
        self.helper("whole", scalar, &definition, [code])
    }

    /// Whether its low 16 bits are a negation, or a complement, which one more addition makes a
    /// negation.
    fn may_negate(&self, expr: &Expr) -> bool {
        let all_ones = |value| {
            self.constant(value)
                .is_some_and(|constant| constant as u16 == u16::MAX)
        };
        match *expr {
            Expr::Unary(op, _) => matches!(op, UnaryOp::Neg | UnaryOp::Abs | UnaryOp::Not),
            Expr::Binary(BinaryOp::Sub, x, _) => self.constant(x).is_some(),
            Expr::Binary(BinaryOp::Mul | BinaryOp::Div | BinaryOp::Xor, x, y) => {
                all_ones(x) || all_ones(y)
            }
            _ => false,
        }
    }
}
