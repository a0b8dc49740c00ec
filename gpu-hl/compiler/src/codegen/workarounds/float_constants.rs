//! Hides from a compiler the few float constants that it is known to mishandle. None of it costs a
//! memory access.

use crate::codegen::c::Printer;
use crate::codegen::c::code::{Code, ptx_register};
use crate::codegen::c::prelude::function;
use crate::ir::{Constant, Expr, Scalar, Value};

/// No maths function of a literal up to this size overflows an `int` on the way, and folding
/// `pow(x, 2)` is worth much.
const TAME: f64 = 1024.0;

impl Printer<'_> {
    /// LLVM 15 turns `0 < x ? -0.0 : x` into a choice that differs for `x == 0`. An infinity or a
    /// NaN could reach a maths function through a variable or a branch: see
    /// [`argument`](Self::argument).
    pub(crate) fn literal(&mut self, constant: Constant) -> Code {
        let code = self.dialect.literal(constant);
        let special = constant
            .to_float()
            .is_some_and(|x| !x.is_finite() || x == 0.0 && x.is_sign_negative());
        if special && !self.dialect.has_ptx() {
            self.opaque(code, constant.scalar())
        } else {
            code
        }
    }

    /// An argument of a maths function. PoCL's cast it to `int` before they test its range, and
    /// where that is folded, the code around the call is deleted as undefined, other stores
    /// included.
    pub(crate) fn argument(&mut self, value: Value) -> Code {
        let code = self.value(value);
        let scalar = self.kernel.scalar(value);
        let harmless = self
            .float(value)
            .is_some_and(|x| x.abs() <= TAME || !x.is_finite());
        let hide =
            scalar.is_float() && self.plan.foldable[value] && !harmless && !self.dialect.has_ptx();
        if hide {
            self.opaque(code, scalar)
        } else {
            code
        }
    }

    /// One side of `<` or `<=`. NVIDIA's compilers turn `x < 0 ? x : 0` into a minimum, which
    /// differs for `x == -0.0`.
    pub(crate) fn comparand(&mut self, value: Value) -> Code {
        let code = self.value(value);
        let hide =
            self.float(value) == Some(0.0) && self.dialect.has_ptx() && !self.kernel.fast_math;
        if hide {
            self.opaque(code, self.kernel.scalar(value))
        } else {
            code
        }
    }

    fn float(&self, value: Value) -> Option<f64> {
        match self.inlined(value) {
            Some(Expr::Const(constant)) => constant.to_float(),
            _ => None,
        }
    }

    fn opaque(&mut self, code: Code, scalar: Scalar) -> Code {
        if self.dialect.has_ptx() {
            // The assembler sees through this, but does not make the mistake.
            let copy = format!(
                r#"asm("mov.{scalar} %0, %0;" : "+{}"(x));"#,
                ptx_register(scalar)
            );
            return self.helper(
                "opaque",
                scalar,
                &function("$T $NAME($T x)", &[&copy, "return x;"]),
                [code],
            );
        }
        // PoCL compiles a launch's sizes into the kernel, but not its arguments. A kernel with no
        // buffer has no results.
        let Some(offset) = self.any_offset.clone() else {
            return code;
        };
        let bits = self
            .dialect
            .bit_cast(Code::atom("x"), scalar, scalar.unsigned());
        let same = self.dialect.bit_cast(
            bits.infix("^", Code::atom("($U)(offset >> 56)")),
            scalar.unsigned(),
            scalar,
        );
        let definition = function("$T $NAME($T x, i64 offset)", &[&format!("return {same};")]);
        self.helper("opaque", scalar, &definition, [code, Code::atom(offset)])
    }
}
