//! The approximations of NVIDIA's special function units.

use std::f32::consts::{LN_2, LOG2_E};

use crate::codegen::c::Printer;
use crate::codegen::c::code::Code;
use crate::codegen::c::prelude::function;
use crate::ir::{Approximation, Architecture, MathFn, Scalar, Value};

impl Printer<'_> {
    /// Nothing, if the device has no instruction for it.
    pub(crate) fn approximate(
        &mut self,
        approximation: Approximation,
        args: &[Value],
    ) -> Option<Code> {
        use MathFn::{Cos, Exp, Exp2, Ln, Log2, Pow, Rsqrt, Sin, Tan, Tanh};

        let Architecture::Nvidia { major, minor } = self.lowered.target.architecture else {
            return None;
        };
        // `x` is the first argument and the result, and `y` the second argument.
        let unit = |name: &str, register: &str| {
            format!(r#"asm("{name}.approx.ftz.f32 %0, %0;" : "+f"({register}));"#)
        };
        let divide = || r#"asm("div.approx.ftz.f32 %0, %0, %1;" : "+f"(x) : "f"(y));"#.to_owned();
        let times = |factor: f32| format!("x *= {};", self.dialect.literal(factor.into()));
        let (name, mut statements) = match approximation {
            _ if !self.dialect.has_ptx() => return None,
            Approximation::Sqrt => ("sqrt", vec![unit("sqrt", "x")]),
            Approximation::Div => ("div", vec![divide()]),
            Approximation::Math(function) => {
                let statements = match function {
                    Exp => vec![times(LOG2_E), unit("ex2", "x")],
                    Exp2 => vec![unit("ex2", "x")],
                    Ln => vec![unit("lg2", "x"), times(LN_2)],
                    Log2 => vec![unit("lg2", "x")],
                    Sin | Cos | Rsqrt => vec![unit(function.c_name(), "x")],
                    Tan => vec![
                        "float y = x;".into(),
                        unit("sin", "x"),
                        unit("cos", "y"),
                        divide(),
                    ],
                    Tanh if (major, minor) >= (7, 5) => {
                        vec![r#"asm("tanh.approx.f32 %0, %0;" : "+f"(x));"#.into()]
                    }
                    Pow => vec![unit("lg2", "x"), "x *= y;".into(), unit("ex2", "x")],
                    _ => return None,
                };
                (function.c_name(), statements)
            }
        };
        statements.push("return x;".into());
        let heading = if args.len() == 1 {
            "$T $NAME($T x)"
        } else {
            "$T $NAME($T x, $T y)"
        };
        let definition = function(
            heading,
            &statements.iter().map(String::as_str).collect::<Vec<_>>(),
        );
        let args: Vec<_> = args.iter().map(|&arg| self.value(arg)).collect();
        Some(self.helper(&format!("fast_{name}"), Scalar::F32, &definition, args))
    }
}
