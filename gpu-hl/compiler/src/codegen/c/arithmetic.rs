//! Unary and binary operations, with the IR's meaning wherever C's differs or is undefined.

use super::code::{Code, ptx_register};
use super::prelude::function;
use super::{Dialect, Printer};
use crate::ir::{BinaryOp, Expr, Scalar, UnaryOp, Value};

const UNARY: &str = "$T $NAME($T x)";
const BINARY: &str = "$T $NAME($T x, $T y)";

impl Printer<'_> {
    pub(super) fn unary(&mut self, result: Value, op: UnaryOp, x: Value) -> Code {
        let scalar = self.kernel.scalar(x);
        match op {
            UnaryOp::Neg if self.could_overflow(result) => {
                self.unsigned(x).prefix("-").cast(scalar)
            }
            UnaryOp::Neg => self.value(x).prefix("-").narrowed(scalar),
            UnaryOp::Not if scalar == Scalar::Bool => self.condition(x, false),
            UnaryOp::Not => self.value(x).prefix("~").narrowed(scalar),
            UnaryOp::Abs if scalar.is_float() => self.libm("fabs", scalar, &[x]),
            UnaryOp::Abs if scalar.is_signed() => self.apply(
                "abs",
                &function(UNARY, &["return x < 0 ? ($T)-($U)x : x;"]),
                &[x],
            ),
            UnaryOp::Abs => self.value(x),
            UnaryOp::CountOnes | UnaryOp::LeadingZeros | UnaryOp::TrailingZeros => {
                self.count_bits(op, x)
            }
            UnaryOp::ReverseBits => self.reverse_bits(x),
            UnaryOp::Sqrt => self.libm("sqrt", scalar, &[x]),
            UnaryOp::Floor => self.libm("floor", scalar, &[x]),
            UnaryOp::Ceil => self.libm("ceil", scalar, &[x]),
            UnaryOp::Trunc => self.libm("trunc", scalar, &[x]),
            UnaryOp::Round => self.libm("round", scalar, &[x]),
            UnaryOp::RoundTiesEven => self.libm("rint", scalar, &[x]),
            UnaryOp::HalfToFloat => {
                let bits = self.value(x);
                self.half_to_float(bits)
            }
            UnaryOp::FloatToHalf => {
                let float = self.value(x);
                self.float_to_half(float)
            }
            UnaryOp::FloatToBfloat => self.float_to_bfloat(x),
        }
    }

    pub(super) fn binary(&mut self, result: Value, op: BinaryOp, x: Value, y: Value) -> Code {
        let scalar = self.kernel.scalar(x);
        let logical = scalar == Scalar::Bool;
        let operator = match op {
            BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul if self.could_overflow(result) => {
                return self.wrapping(op, x, y).cast(scalar);
            }
            // Both sides would be promoted to `int`, which their product can overflow.
            BinaryOp::Mul if scalar == Scalar::U16 => {
                return self
                    .value(x)
                    .cast(Scalar::U32)
                    .infix("*", self.value(y))
                    .cast(scalar);
            }
            BinaryOp::Rem if scalar.is_float() => return self.libm("fmod", scalar, &[x, y]),
            BinaryOp::Div if self.could_overflow(result) && self.could_be_minus_one(y) => {
                return self.apply(
                    "div",
                    &function(BINARY, &["return y == -1 ? ($T)-($U)x : x / y;"]),
                    &[x, y],
                );
            }
            BinaryOp::Rem if scalar.is_signed() && self.could_be_minus_one(y) => {
                return self.apply(
                    "rem",
                    &function(BINARY, &["return y == -1 ? 0 : x % y;"]),
                    &[x, y],
                );
            }
            BinaryOp::RemEuclid => return self.rem_euclid(x, y),
            BinaryOp::MulHigh => return self.mul_high(x, y),
            BinaryOp::Shl if scalar.is_signed() => {
                return self
                    .unsigned(x)
                    .infix("<<", self.shift_count(y, scalar))
                    .cast(scalar);
            }
            BinaryOp::Shl => {
                return self
                    .value(x)
                    .infix("<<", self.shift_count(y, scalar))
                    .narrowed(scalar);
            }
            BinaryOp::Shr => return self.value(x).infix(">>", self.shift_count(y, scalar)),
            BinaryOp::Min => return self.extreme("min", x, y),
            BinaryOp::Max => return self.extreme("max", x, y),
            BinaryOp::CopySign => return self.libm("copysign", scalar, &[x, y]),
            BinaryOp::Ldexp => return self.libm("ldexp", scalar, &[x, y]),
            BinaryOp::Add => "+",
            BinaryOp::Sub => "-",
            BinaryOp::Mul => "*",
            BinaryOp::Div => "/",
            BinaryOp::Rem => "%",
            BinaryOp::And if logical => "&&",
            BinaryOp::Or if logical => "||",
            BinaryOp::Xor if logical => "!=",
            BinaryOp::And => "&",
            BinaryOp::Or => "|",
            BinaryOp::Xor => "^",
            BinaryOp::Eq => "==",
            BinaryOp::Ne => "!=",
            BinaryOp::Lt => return self.comparand(x).infix("<", self.comparand(y)),
            BinaryOp::Le => return self.comparand(x).infix("<=", self.comparand(y)),
        };
        self.value(x)
            .infix(operator, self.value(y))
            .narrowed(self.kernel.scalar(result))
    }

    /// Calls a helper function that is named after the type of its first argument.
    pub(super) fn apply(&mut self, stem: &str, definition: &str, args: &[Value]) -> Code {
        let codes: Vec<_> = args.iter().map(|&arg| self.value(arg)).collect();
        self.helper(stem, self.kernel.scalar(args[0]), definition, codes)
    }

    /// Whether computing `result` in its own type could be a signed overflow.
    fn could_overflow(&self, result: Value) -> bool {
        let info = &self.kernel.values[result];
        info.scalar.is_signed() && info.scalar.size() >= 4 && !info.exact
    }

    fn could_be_minus_one(&self, value: Value) -> bool {
        self.constant(value).is_none_or(|constant| constant == -1)
    }

    /// The bits of an integer, as an unsigned one.
    pub(crate) fn unsigned(&mut self, value: Value) -> Code {
        let scalar = self.kernel.scalar(value);
        if let Some(constant) = self.constant(value) {
            return self.dialect.int(scalar.unsigned(), constant);
        }
        match self.inlined(value) {
            Some(&Expr::Binary(op @ (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul), x, y))
                if self.could_overflow(value) =>
            {
                self.wrapping(op, x, y)
            }
            _ if scalar == scalar.unsigned() => self.value(value),
            _ => self.value(value).cast(scalar.unsigned()),
        }
    }

    fn wrapping(&mut self, op: BinaryOp, x: Value, y: Value) -> Code {
        let operator = match op {
            BinaryOp::Add => "+",
            BinaryOp::Sub => "-",
            _ => "*",
        };
        self.unsigned(x).infix(operator, self.unsigned(y))
    }

    fn shift_count(&mut self, count: Value, shifted: Scalar) -> Code {
        let mask = i128::from(shifted.bits() - 1);
        match self.constant(count) {
            Some(count) => self.dialect.int(Scalar::I32, count & mask),
            None => self
                .value(count)
                .infix("&", self.dialect.int(Scalar::I32, mask)),
        }
    }

    fn count_bits(&mut self, op: UnaryOp, x: Value) -> Code {
        let scalar = self.kernel.scalar(x).unsigned();
        let long = if scalar == Scalar::U64 { "ll" } else { "" };
        let ones = self
            .dialect
            .pick(format!("__popc{long}"), "popcount".into());
        let (stem, count) = match op {
            UnaryOp::CountOnes => ("count_ones", format!("{ones}(x)")),
            UnaryOp::TrailingZeros => ("trailing_zeros", format!("{ones}(($T)(~x & (x - 1)))")),
            _ if self.dialect != Dialect::Cuda => ("leading_zeros", "clz(x)".into()),
            _ if scalar.size() < 4 => (
                "leading_zeros",
                format!("__clz(x) - {}", 32 - scalar.bits()),
            ),
            _ => ("leading_zeros", format!("__clz{long}(x)")),
        };
        let x = self.unsigned(x);
        self.helper(
            stem,
            scalar,
            &function("u32 $NAME($T x)", &[&format!("return {count};")]),
            [x],
        )
    }

    fn reverse_bits(&mut self, x: Value) -> Code {
        let scalar = self.kernel.scalar(x);
        let word = if scalar.size() == 8 {
            Scalar::U64
        } else {
            Scalar::U32
        };
        let mut statements = vec![format!("{word} y = x;")];
        if self.dialect.has_ptx() {
            statements.push(format!(
                r#"asm("brev.b{} %0, %0;" : "+{}"(y));"#,
                word.bits(),
                ptx_register(word)
            ));
        } else {
            // Swaps neighbouring bits, then pairs, and so on.
            statements.extend((0..word.bits().ilog2()).map(|step| {
                let shift = 1 << step;
                let mask = self
                    .dialect
                    .int(word, i128::from(u64::MAX) / ((1 << shift) + 1));
                format!("y = (y & {mask}) << {shift} | (y >> {shift} & {mask});")
            }));
        }
        statements.push(match word.bits() - scalar.bits() {
            0 => "return ($T)y;".into(),
            spare => format!("return ($T)(y >> {spare});"),
        });
        self.apply(
            "reverse_bits",
            &function(
                UNARY,
                &statements.iter().map(String::as_str).collect::<Vec<_>>(),
            ),
            &[x],
        )
    }

    /// Most dividends are within one divisor of their remainder, and a division costs tens of
    /// instructions.
    fn rem_euclid(&mut self, x: Value, y: Value) -> Code {
        let statements: &[_] = if self.kernel.scalar(x).is_signed() {
            &[
                "$U bits = x, period = y < 0 ? -($U)y : ($U)y;",
                "$U near = x < 0 ? bits + period : bits < period ? bits : bits - period;",
                "if (near < period) return near;",
                "$U rest = ($U)(x < 0 ? ~bits : bits) % period;",
                "return x < 0 ? period - 1 - rest : rest;",
            ]
        } else {
            &[
                "$T near = x < y ? x : x - y;",
                "if (near < y) return near;",
                "return x % y;",
            ]
        };
        self.apply("rem_euclid", &function(BINARY, statements), &[x, y])
    }

    fn mul_high(&mut self, x: Value, y: Value) -> Code {
        let scalar = self.kernel.scalar(x);
        let x = self.value(x);
        let y = self.value(y);
        let cuda = match scalar {
            Scalar::I32 => "__mulhi",
            Scalar::U32 => "__umulhi",
            Scalar::I64 => "__mul64hi",
            Scalar::U64 => "__umul64hi",
            _ => {
                let product = x
                    .cast(if scalar.is_signed() {
                        Scalar::I32
                    } else {
                        Scalar::U32
                    })
                    .infix("*", y);
                return product
                    .infix(">>", Code::atom(scalar.bits().to_string()))
                    .cast(scalar);
            }
        };
        Code::call(self.dialect.pick(cuda, "mul_hi"), [x, y])
    }

    /// `which` is `min` or `max`. C's `fmin` and `fmax` may give either zero, so floats do not use
    /// them.
    fn extreme(&mut self, which: &str, x: Value, y: Value) -> Code {
        let scalar = self.kernel.scalar(x);
        if !scalar.is_float() {
            // OpenCL finds no overload for a short integer beside one that has been promoted.
            let promoted = |code: Code| {
                if scalar.size() < 4 {
                    code.cast(Scalar::I32)
                } else {
                    code
                }
            };
            return Code::call(which, [x, y].map(|value| promoted(self.value(value))));
        }
        let definition = if self.dialect.has_ptx() {
            let r = ptx_register(scalar);
            let instruction =
                format!(r#"asm("{which}.{scalar} %0, %0, %1;" : "+{r}"(x) : "{r}"(y));"#);
            function(BINARY, &[&instruction, "return x;"])
        } else {
            let (wins, merge) = if which == "min" {
                ("<", "|")
            } else {
                (">", "&")
            };
            let [x, y] = ["x", "y"].map(|name| {
                self.dialect
                    .bit_cast(Code::atom(name), scalar, scalar.unsigned())
            });
            let tie = self
                .dialect
                .bit_cast(x.infix(merge, y), scalar.unsigned(), scalar);
            function(
                BINARY,
                &[&format!(
                    "return x == y ? {tie} : x {wins} y || y != y ? x : y;"
                )],
            )
        };
        self.apply(which, &definition, &[x, y])
    }
}
