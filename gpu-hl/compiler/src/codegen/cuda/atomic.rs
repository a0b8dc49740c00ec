//! What NVIDIA's atomics have that others lack: loads and stores with an ordering, and a sum of
//! `f32` that flushes subnormal numbers to zero.

use crate::codegen::c::code::{Code, ptx_register};
use crate::codegen::c::{Dialect, Printer};
use crate::ir::{AtomicOp, Ordering, Scalar};

/// The bits of 2^-101. A subnormal `f32` is less than half a step of any number from there up, and
/// no sum with such a number is subnormal. So adding one gives the same whether or not subnormal
/// numbers are flushed to zero.
const LEAST_UNAFFECTED_BY_FLUSHING: u32 = (127 - 101) << 23;

impl Printer<'_> {
    /// Whether the hardware's atomic sum of `f32` in a buffer flushes subnormal numbers, and the
    /// kernel must keep them.
    pub(crate) fn must_avoid_flushing(&self) -> bool {
        let flushes_everywhere = self.dialect == Dialect::Cuda && self.kernel.fast_math;
        self.dialect.has_ptx() && !flushes_everywhere
    }

    /// Statements that add the `f32` `x` at `p` and return, if `x` is so small that flushing could
    /// change the sum.
    ///
    /// Most such sums, as those with zero, change nothing. They end after one exchange, however
    /// many lanes contend.
    pub(crate) fn add_tiny(&self, qualifiers: &str) -> Vec<String> {
        let bits = |float| self.dialect.bit_cast(float, Scalar::F32, Scalar::U32);
        let float = |name| {
            self.dialect
                .bit_cast(Code::atom(name), Scalar::U32, Scalar::F32)
        };
        let sum = |name| bits(float(name).infix("+", Code::atom("x")));
        let exchange = self.dialect.pick("atomicCAS", "atomic_cmpxchg");
        vec![
            format!(
                "if (({} & 0x7fffffffu) < {LEAST_UNAFFECTED_BY_FLUSHING:#x}u) {{",
                bits(Code::atom("x"))
            ),
            "    for (u32 seen = 0;;) {".into(),
            format!(
                "        u32 found = {exchange}(({qualifiers}u32*)p, seen, {});",
                sum("seen")
            ),
            format!(
                "        if (found == seen || found == {}) return {};",
                sum("found"),
                float("found")
            ),
            "        seen = found;".into(),
            "    }".into(),
            "}".into(),
        ]
    }
}

/// The statements of a function that loads from `p`, or stores `x` there, with one PTX instruction.
pub(crate) fn ordered_access(op: AtomicOp, scalar: Scalar, ordering: Ordering) -> Vec<String> {
    let r = ptx_register(scalar);
    let bits = scalar.bits();
    let kind = format!("{ordering:?}.gpu.global.b{bits}").to_lowercase();
    if op == AtomicOp::Load {
        let load =
            format!(r#"asm volatile("ld.{kind} %0, [%1];" : "={r}"(x) : "l"(p) : "memory");"#);
        vec!["$T x = 0;".into(), load, "return x;".into()]
    } else {
        vec![
            format!(r#"asm volatile("st.{kind} [%0], %1;" :: "l"(p), "{r}"(x) : "memory");"#),
            "return 0;".into(),
        ]
    }
}
