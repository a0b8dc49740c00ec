//! A correction to the `f32` multiply-add of libclc, the maths library of Mesa's rusticl.

use crate::codegen::c::Printer;
use crate::codegen::c::code::Code;
use crate::codegen::c::prelude::function;
use crate::ir::{MathFn, Scalar, Value};

/// libclc gives a sum of zeros the wrong sign. A product with zero is exact, so it needs no fusing.
const FMA: &[&str] = &["return x == 0 || y == 0 ? x * y + z : fma(x, y, z);"];

impl Printer<'_> {
    /// A call of what stands in for `math`, if the compiler's own function will not do.
    pub(crate) fn correct_libclc(
        &mut self,
        math: MathFn,
        scalar: Scalar,
        args: &[Value],
    ) -> Option<Code> {
        let is_wrong = math == MathFn::MulAdd && scalar == Scalar::F32;
        if !self.dialect.opencl()?.has_libclc || !is_wrong || self.kernel.fast_math {
            return None;
        }
        let definition = function("$T $NAME($T x, $T y, $T z)", FMA);
        let args = Vec::from_iter(args.iter().map(|&arg| self.argument(arg)));
        Some(self.helper(math.c_name(), scalar, &definition, args))
    }
}
