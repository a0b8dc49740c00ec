//! C expressions as text that knows how tightly it binds, so that parentheses appear only where
//! they are needed.

use std::fmt;

use super::Dialect;
use crate::ir::{Constant, Scalar};

/// C's levels of precedence, loosest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Conditional,
    Or,
    And,
    BitOr,
    BitXor,
    BitAnd,
    Comparison,
    Shift,
    Sum,
    Product,
    Prefix,
    Atom,
}

/// An expression. One for a value has that value's C type, except that `Bool` and integers of under
/// 32 bits may have been promoted to `int`.
#[derive(Clone, Debug)]
pub(crate) struct Code {
    text: String,
    level: Level,
}

impl Code {
    pub(crate) fn atom(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            level: Level::Atom,
        }
    }

    #[inline(never)]
    pub(crate) fn call(function: &str, args: impl IntoIterator<Item = Self>) -> Self {
        Self::atom(format!("{function}({})", Self::list(args)))
    }

    pub(crate) fn list(items: impl IntoIterator<Item = Self>) -> String {
        items
            .into_iter()
            .map(|item| item.text)
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// Applies a prefix operator or a cast.
    pub(crate) fn prefix(self, operator: &str) -> Self {
        // `--x` would be a decrement.
        let level = if operator == "-" && self.text.starts_with('-') {
            Level::Atom
        } else {
            Level::Prefix
        };
        Self {
            text: format!("{operator}{}", self.at_least(level)),
            level: Level::Prefix,
        }
    }

    pub(crate) fn cast(self, to: Scalar) -> Self {
        self.prefix(&format!("({})", type_name(to)))
    }

    /// Cuts a result that C computed in `int` down to `scalar`, if that is narrower.
    pub(crate) fn narrowed(self, scalar: Scalar) -> Self {
        if scalar.is_integer() && scalar.size() < 4 {
            self.cast(scalar)
        } else {
            self
        }
    }

    pub(crate) fn infix(self, operator: &str, right: Self) -> Self {
        // Beside bitwise operators, operands get the parentheses that readers expect even where C
        // needs none.
        let (level, operands) = match operator {
            "*" | "/" | "%" => (Level::Product, Level::Prefix),
            "+" | "-" => (Level::Sum, Level::Product),
            "<<" | ">>" => (Level::Shift, Level::Prefix),
            "&" => (Level::BitAnd, Level::Prefix),
            "^" => (Level::BitXor, Level::Prefix),
            "|" => (Level::BitOr, Level::Prefix),
            "&&" => (Level::And, Level::Comparison),
            "||" => (Level::Or, Level::Comparison),
            _ => (Level::Comparison, Level::Shift),
        };
        let chains = self.level == level && level != Level::Comparison;
        let left = if chains {
            self.text
        } else {
            self.at_least(operands)
        };
        Self {
            text: format!("{left} {operator} {}", right.at_least(operands)),
            level,
        }
    }

    pub(super) fn choose(self, then: Self, otherwise: Self) -> Self {
        let text = format!(
            "{} ? {} : {otherwise}",
            self.at_least(Level::Or),
            then.at_least(Level::Or)
        );
        Self {
            text,
            level: Level::Conditional,
        }
    }

    pub(crate) fn index(self, index: impl fmt::Display) -> Self {
        Self::atom(format!("{}[{index}]", self.at_least(Level::Atom)))
    }

    fn at_least(self, level: Level) -> String {
        if self.level >= level {
            self.text
        } else {
            format!("({})", self.text)
        }
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// The prelude defines those that C lacks.
pub(crate) fn type_name(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::Bool => "bool",
        Scalar::I8 => "i8",
        Scalar::U8 => "u8",
        Scalar::I16 => "i16",
        Scalar::U16 => "u16",
        Scalar::I32 => "int",
        Scalar::U32 => "u32",
        Scalar::I64 => "i64",
        Scalar::U64 => "u64",
        Scalar::F32 => "float",
        Scalar::F64 => "double",
    }
}

/// The type that holds a scalar in memory or in an argument, where OpenCL has no `bool`.
pub(crate) fn stored(scalar: Scalar) -> Scalar {
    if scalar == Scalar::Bool {
        Scalar::U8
    } else {
        scalar
    }
}

impl Dialect {
    pub(super) fn int(self, scalar: Scalar, value: i128) -> Code {
        self.literal(Constant::from_int(scalar, value))
    }

    /// An expression with exactly the constant's bits.
    pub(crate) fn literal(self, constant: Constant) -> Code {
        let scalar = constant.scalar();
        let bits = constant.bits();
        let signed = |text: String| match text.strip_prefix('-') {
            Some(magnitude) => Code::atom(magnitude).prefix("-"),
            None => Code::atom(text),
        };
        if let Some(value) = constant.to_float() {
            let single = value as f32;
            let text = format!("{:?}", value as f32);
            // A compiler may read a float by way of a double, and may flush a subnormal literal.
            let reads_back = text.parse::<f64>().is_ok_and(|read| read as f32 == single);
            return match scalar {
                Scalar::F32 if value == 0.0 || (single.is_normal() && reads_back) => {
                    signed(text + "f")
                }
                Scalar::F64 if value == 0.0 || value.is_normal() => signed(format!("{value:?}")),
                _ => self.bit_cast(
                    self.literal(Constant::from_bits(scalar.unsigned(), bits)),
                    scalar.unsigned(),
                    scalar,
                ),
            };
        }
        let suffix = match scalar {
            Scalar::Bool => return Code::atom((bits != 0).to_string()),
            Scalar::U32 => "u",
            Scalar::I64 => self.pick("LL", "L"),
            Scalar::U64 => self.pick("ULL", "UL"),
            _ => "",
        };
        match constant.to_int().unwrap_or_default() {
            // The magnitude of the least integer does not fit its type.
            value if value < 0 && value == scalar.bounds().0 && scalar.size() >= 4 => {
                signed(format!("{}{suffix}", value + 1)).infix("-", Code::atom("1"))
            }
            value if value >= 1 << 24 && !scalar.is_signed() => {
                Code::atom(format!("{value:#x}{suffix}"))
            }
            value => signed(format!("{value}{suffix}")),
        }
    }

    /// The bits of `x`, a `from`, as a `to` of the same size.
    pub(crate) fn bit_cast(self, x: Code, from: Scalar, to: Scalar) -> Code {
        let function = match (from, to) {
            _ if from == to => return x,
            (Scalar::F32, Scalar::I32) => self.pick("__float_as_int", "as_int"),
            (Scalar::F32, _) => self.pick("__float_as_uint", "as_uint"),
            (Scalar::F64, Scalar::I64) => self.pick("__double_as_longlong", "as_long"),
            (Scalar::F64, _) => return self.bit_cast(x, from, Scalar::I64).cast(to),
            (Scalar::I32, Scalar::F32) => self.pick("__int_as_float", "as_float"),
            (_, Scalar::F32) => self.pick("__uint_as_float", "as_float"),
            (_, Scalar::F64) => self.pick("__longlong_as_double", "as_double"),
            _ => return x.cast(to),
        };
        Code::call(function, [x])
    }
}

/// The letter that gives inline PTX a register for a scalar of 32 or 64 bits.
pub(crate) fn ptx_register(scalar: Scalar) -> char {
    match scalar {
        Scalar::F32 => 'f',
        Scalar::F64 => 'd',
        Scalar::I64 | Scalar::U64 => 'l',
        _ => 'r',
    }
}

/// What PTX calls a scalar.
pub(crate) fn ptx_type(scalar: Scalar) -> String {
    scalar.to_string().replace('i', "s")
}
