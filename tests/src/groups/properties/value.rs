//! C's arithmetic, as the snippet language settles it. It is the reference, so it uses nothing of
//! gpu-hl.

use std::cmp::Ordering;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Type {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
}

impl Type {
    /// By rank: of two promoted types, an operation takes the later.
    pub(super) const ALL: &[Self] = &[
        Self::I8,
        Self::U8,
        Self::I16,
        Self::U16,
        Self::I32,
        Self::U32,
        Self::I64,
        Self::U64,
        Self::F32,
        Self::F64,
    ];
    pub(super) const INTEGERS: &[Self] = Self::ALL.split_at(8).0;

    pub(super) fn in_c(self) -> &'static str {
        [
            "char",
            "uint8_t",
            "short",
            "unsigned short",
            "int",
            "unsigned",
            "long",
            "size_t",
            "float",
            "double",
        ][self as usize]
    }

    /// Rust's name.
    pub(super) fn short(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub(super) fn bits(self) -> u32 {
        [8, 8, 16, 16, 32, 32, 64, 64, 32, 64][self as usize]
    }

    pub(super) fn is_float(self) -> bool {
        self >= Self::F32
    }

    pub(super) fn promoted(self) -> Self {
        self.max(Self::I32)
    }

    /// The usual arithmetic conversions.
    pub(super) fn common(self, other: Self) -> Self {
        self.max(other).promoted()
    }

    /// The least and the greatest value of an integer type.
    pub(super) fn range(self) -> (i128, i128) {
        let signed = matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64);
        let least = if signed { -(1 << (self.bits() - 1)) } else { 0 };
        (least, least + (1 << self.bits()) - 1)
    }
}

/// A number that its type can hold exactly.
#[derive(Clone, Copy, Debug)]
pub(super) enum Value {
    Integer(Type, i128),
    Float(Type, f64),
}

impl Value {
    /// `n` converted to `ty`.
    pub(super) fn integer(ty: Type, n: i128) -> Self {
        match ty {
            Type::F32 => Self::Float(ty, f64::from(n as f32)),
            Type::F64 => Self::Float(ty, n as f64),
            _ => Self::Integer(
                ty,
                n.wrapping_sub(ty.range().0).rem_euclid(1 << ty.bits()) + ty.range().0,
            ),
        }
    }

    /// `x` converted to `ty`.
    pub(super) fn float(ty: Type, x: f64) -> Self {
        match ty {
            Type::F32 => Self::Float(ty, f64::from(x as f32)),
            Type::F64 => Self::Float(ty, x),
            _ => Self::Integer(ty, (x as i128).clamp(ty.range().0, ty.range().1)),
        }
    }

    pub(super) fn truth(is_true: bool) -> Self {
        Self::Integer(Type::I32, is_true.into())
    }

    pub(super) fn from_bits(ty: Type, bits: u64) -> Self {
        match ty {
            Type::F32 => Self::Float(ty, f32::from_bits(bits as u32).into()),
            Type::F64 => Self::Float(ty, f64::from_bits(bits)),
            _ => Self::integer(ty, bits.into()),
        }
    }

    /// Only as many count as the type has.
    pub(super) fn to_bits(self) -> u64 {
        match self {
            Self::Integer(_, n) => n as u64,
            Self::Float(Type::F32, x) => (x as f32).to_bits().into(),
            Self::Float(_, x) => x.to_bits(),
        }
    }

    pub(super) fn ty(self) -> Type {
        let (Self::Integer(ty, _) | Self::Float(ty, _)) = self;
        ty
    }

    pub(super) fn to(self, ty: Type) -> Self {
        match self {
            Self::Integer(_, n) => Self::integer(ty, n),
            Self::Float(_, x) => Self::float(ty, x),
        }
    }

    pub(super) fn as_integer(self) -> i128 {
        let Self::Integer(_, n) = self else {
            panic!("{self:?} is no integer")
        };
        n
    }

    fn as_float(self) -> f64 {
        let Self::Float(_, x) = self else {
            panic!("{self:?} is no float")
        };
        x
    }

    pub(super) fn is_true(self) -> bool {
        match self {
            Self::Integer(_, n) => n != 0,
            Self::Float(_, x) => x != 0.0,
        }
    }

    /// Whether the bits are the same, a NaN's sign and payload aside.
    pub(super) fn is(self, other: Self) -> bool {
        matches!((self, other), (Self::Float(_, x), Self::Float(_, y)) if x.is_nan() && y.is_nan())
            || self.to_bits() == other.to_bits()
    }

    pub(super) fn unary(self, operator: &str) -> Self {
        match (operator, self.to(self.ty().promoted())) {
            ("+", promoted) => promoted,
            ("!", _) => Self::truth(!self.is_true()),
            ("~", Self::Integer(ty, n)) => Self::integer(ty, !n),
            ("-", Self::Integer(ty, n)) => Self::integer(ty, -n),
            ("-", Self::Float(ty, x)) => Self::Float(ty, -x),
            _ => panic!("{operator} does not take {self:?}"),
        }
    }

    /// Gives nothing for an integer division by zero.
    pub(super) fn binary(self, operator: &str, right: Self) -> Option<Self> {
        if let "<<" | ">>" = operator {
            let (ty, n) = (self.ty().promoted(), self.as_integer());
            let count = right.as_integer().rem_euclid(ty.bits().into());
            return Some(Self::integer(
                ty,
                if operator == "<<" {
                    n << count
                } else {
                    n >> count
                },
            ));
        }
        let ty = self.ty().common(right.ty());
        let (left, right) = (self.to(ty), right.to(ty));
        let order = match left {
            Self::Integer(_, m) => Some(m.cmp(&right.as_integer())),
            Self::Float(_, x) => x.partial_cmp(&right.as_float()),
        };
        Some(match (operator, left) {
            ("<", _) => Self::truth(order.is_some_and(Ordering::is_lt)),
            ("<=", _) => Self::truth(order.is_some_and(Ordering::is_le)),
            (">", _) => Self::truth(order.is_some_and(Ordering::is_gt)),
            (">=", _) => Self::truth(order.is_some_and(Ordering::is_ge)),
            ("==", _) => Self::truth(order == Some(Ordering::Equal)),
            ("!=", _) => Self::truth(order != Some(Ordering::Equal)),
            (_, Self::Integer(_, m)) => {
                Self::integer(ty, on_integers(operator, m, right.as_integer())?)
            }
            (_, Self::Float(_, x)) => Self::float(ty, on_floats(operator, &[x, right.as_float()])),
        })
    }

    pub(super) fn call(function: &str, arguments: &[Self]) -> Self {
        let ty = working_type(function, arguments.iter().map(|argument| argument.ty()));
        let arguments = arguments.iter().map(|argument| argument.to(ty));
        if !ty.is_float() {
            let integers: Vec<_> = arguments.map(Self::as_integer).collect();
            let result = match (function, &integers[..]) {
                ("abs", &[n]) => n.abs(),
                ("min", &[m, n]) => m.min(n),
                ("max", &[m, n]) => m.max(n),
                _ => panic!("{function} does not take {integers:?}"),
            };
            return Self::integer(ty, result);
        }
        match (
            function,
            &arguments.map(Self::as_float).collect::<Vec<_>>()[..],
        ) {
            ("isnan", &[x]) => Self::truth(x.is_nan()),
            ("isinf", &[x]) => Self::truth(x.is_infinite()),
            ("fma", &[x, y, z]) if ty == Type::F32 => {
                Self::Float(ty, (x as f32).mul_add(y as f32, z as f32).into())
            }
            (_, floats) => Self::float(ty, on_floats(function, floats)),
        }
    }
}

/// The type to which a function converts its arguments.
pub(super) fn working_type(function: &str, arguments: impl Iterator<Item = Type>) -> Type {
    let keeps_integers = matches!(function, "abs" | "min" | "max");
    arguments
        .map(|ty| {
            if keeps_integers || ty.is_float() {
                ty
            } else {
                Type::F64
            }
        })
        .fold(Type::I32, Type::common)
}

fn on_integers(operator: &str, m: i128, n: i128) -> Option<i128> {
    Some(match operator {
        "+" => m + n,
        "-" => m - n,
        "*" => m.wrapping_mul(n),
        "/" => m.checked_div(n)?,
        "%" => m.checked_rem(n)?,
        "&" => m & n,
        "|" => m | n,
        "^" => m ^ n,
        _ => panic!("{operator} does not take integers"),
    })
}

/// It serves `f32` too. `f64` has over twice the digits, so rounding these results twice is the
/// same as rounding once.
fn on_floats(operation: &str, operands: &[f64]) -> f64 {
    match (operation, operands) {
        ("+", &[x, y]) => x + y,
        ("-", &[x, y]) => x - y,
        ("*", &[x, y]) => x * y,
        ("/", &[x, y]) => x / y,
        ("fmod", &[x, y]) => x % y,
        ("fmin" | "fmax", &[nan, other] | &[other, nan]) if nan.is_nan() => other,
        ("fmin", &[x, y]) => std::cmp::min_by(x, y, f64::total_cmp),
        ("fmax", &[x, y]) => std::cmp::max_by(x, y, f64::total_cmp),
        ("fma", &[x, y, z]) => x.mul_add(y, z),
        ("sqrt", &[x]) => x.sqrt(),
        ("fabs", &[x]) => x.abs(),
        ("floor", &[x]) => x.floor(),
        ("ceil", &[x]) => x.ceil(),
        ("trunc", &[x]) => x.trunc(),
        ("round", &[x]) => x.round(),
        ("rint", &[x]) => x.round_ties_even(),
        _ => panic!("{operation} does not take {operands:?}"),
    }
}
