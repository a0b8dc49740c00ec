//! Conversions between types.

use super::Printer;
use super::code::{Code, ptx_register, ptx_type, type_name};
use super::prelude::function;
use crate::ir::{Constant, Scalar, Value};

impl Printer<'_> {
    /// Rust's `as`.
    pub(crate) fn cast(&mut self, x: Value, to: Scalar) -> Code {
        let from = self.kernel.scalar(x);
        if from.is_float() && to.is_integer() {
            self.saturate(x, to)
        } else if from.is_signed() && to == from.unsigned() {
            self.unsigned(x)
        } else if to == Scalar::F64 {
            self.untraced(x).cast(to)
        } else {
            self.value(x).cast(to)
        }
    }

    /// C leaves a float that does not fit undefined.
    fn saturate(&mut self, x: Value, to: Scalar) -> Code {
        let from = self.kernel.scalar(x);
        let ty = type_name(to);
        let heading = format!("{ty} $NAME($T x)");
        let definition = if self.dialect.has_ptx() && to.size() >= 4 {
            let out = ptx_register(to);
            let source = ptx_register(from);
            let convert = format!(
                r#"asm("cvt.rzi.{}.{from} %0, %1;" : "={out}"(y) : "{source}"(x));"#,
                ptx_type(to)
            );
            // The instruction saturates, but turns a NaN into zero only between 32-bit types.
            let result = if from.size() == 4 && to.size() == 4 {
                "return y;"
            } else {
                "return x == x ? y : 0;"
            };
            function(&heading, &[&format!("{ty} y = 0;"), &convert, result])
        } else {
            let (least, greatest) = to.bounds();
            // Both are zero or a power of two, and so exact as floats.
            let [low, high] = [least, greatest + 1]
                .map(|bound| self.dialect.literal(Constant::from_int(from, bound)));
            let [least, greatest] = [least, greatest].map(|bound| self.dialect.int(to, bound));
            let result = format!(
                "return x >= {high} ? {greatest} : x > {low} ? ({ty})x : x == x ? {least} : 0;"
            );
            function(&heading, &[&result])
        };
        self.apply(&format!("{to}_from"), &definition, &[x])
    }

    pub(crate) fn half_to_float(&mut self, x: Code) -> Code {
        let statements: &[_] = if self.dialect.has_ptx() {
            &[
                "float y = 0;",
                r#"asm("cvt.f32.f16 %0, %1;" : "=f"(y) : "h"(x));"#,
                "return y;",
            ]
        } else {
            &["return vload_half(0, (const half*)&x);"]
        };
        self.helper(
            "float_from_half",
            Scalar::U16,
            &function("float $NAME(u16 x)", statements),
            [x],
        )
    }

    /// Lowering leaves this only for targets that have the instruction.
    pub(super) fn float_to_bfloat(&mut self, x: Value) -> Code {
        let convert = r#"asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(y) : "f"(x));"#;
        self.apply(
            "bfloat_from",
            &function("u16 $NAME(float x)", &["u16 y = 0;", convert, "return y;"]),
            &[x],
        )
    }

    pub(crate) fn float_to_half(&mut self, x: Code) -> Code {
        let convert = if self.dialect.has_ptx() {
            r#"asm("cvt.rn.f16.f32 %0, %1;" : "=h"(y) : "f"(x));"#
        } else {
            "vstore_half_rte(x, 0, (half*)&y);"
        };
        self.helper(
            "half_from",
            Scalar::F32,
            &function("u16 $NAME(float x)", &["u16 y = 0;", convert, "return y;"]),
            [x],
        )
    }
}
