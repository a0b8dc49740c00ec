//! What each function should give, and how far from that it may be.

use anyhow::{Context as _, Result};
use gpu_hl::ir::{Constant, MathFn};
use gpu_hl::{Number, bf16, f16};

use crate::groups::ir::kit::scramble;

/// The manual, whose table of errors is the only statement of them.
const MANUAL: &str = include_str!("../../../../docs/numerics.md");

/// What `reference.py` writes, and the rows that it has for each function.
const TABLE: &[u8] = include_bytes!("reference.bin");
const ROWS: usize = 400;

/// The most ULP by which the manual lets `function` miss.
pub(super) fn bound(function: MathFn) -> Result<f64> {
    stated(function.c_name())
}

/// The number that begins the row of the manual that has `name`.
pub(super) fn stated(name: &str) -> Result<f64> {
    let name = format!("`{name}`");
    let mut rows = MANUAL
        .lines()
        .filter_map(|line| line.strip_prefix("| ")?.split_once(" | "));
    let row =
        rows.find_map(|(ulp, functions)| ulp.parse().ok().filter(|_| functions.contains(&name)));
    row.with_context(|| format!("the manual states no error for {name}"))
}

/// Arguments, of which a function takes the first few, and its result.
#[derive(Clone, Copy, Debug)]
pub(super) struct Row<T> {
    pub args: [T; 3],
    pub result: T,
}

pub(super) trait Format {
    const EPSILON: f64;
    const MIN_POSITIVE: f64;
    const MAX: f64;
}

macro_rules! formats {
    ($($type:ty: $widen:expr;)*) => {$(
        impl Format for $type {
            const EPSILON: f64 = $widen(Self::EPSILON);
            const MIN_POSITIVE: f64 = $widen(Self::MIN_POSITIVE);
            const MAX: f64 = $widen(Self::MAX);
        }
    )*};
}
formats! { f16: f16::to_f64_const; bf16: bf16::to_f64_const; f32: widen; f64: std::convert::identity; }

const fn widen(x: f32) -> f64 {
    x as f64
}

pub(super) trait Float: Format + Number + Into<f64> + Into<Constant> {
    /// As many for each function, with special arguments first. Some are added for `more`, where
    /// that is possible.
    fn rows(function: MathFn, more: u64) -> Vec<Row<Self>>;

    fn nearest(x: f64) -> Self;
}

impl Float for f64 {
    fn nearest(x: f64) -> Self {
        x
    }

    fn rows(function: MathFn, _: u64) -> Vec<Row<Self>> {
        let before = MathFn::ALL
            .iter()
            .take_while(|&&other| other != function)
            .map(|other| other.arity() + 1);
        let values = TABLE
            .as_chunks()
            .0
            .iter()
            .map(|&bytes| f64::from_le_bytes(bytes));
        let values: Vec<_> = values
            .skip(before.sum::<usize>() * ROWS)
            .take((function.arity() + 1) * ROWS)
            .collect();
        let row = |row: &[f64]| Row {
            args: [0, 1, 2].map(|n| row[n % row.len()]),
            result: row[function.arity()],
        };
        values.chunks(function.arity() + 1).map(row).collect()
    }
}

impl Float for f32 {
    fn nearest(x: f64) -> Self {
        x as f32
    }

    fn rows(function: MathFn, more: u64) -> Vec<Row<Self>> {
        let narrowed = f64::rows(function, 0)
            .into_iter()
            .map(|row| row.args.map(|x| x as f32));
        let any = |bits: u64| match bits % 4 {
            0 => f32::from_bits((bits >> 32) as u32),
            n => (bits >> 32) as i32 as f32 / i32::MAX as f32 * [1.0, 8.0, 128.0][n as usize - 1],
        };
        let random = (0..more).map(|row| [0, 1, 2].map(|n| any(scramble(3 * row + n))));
        narrowed
            .chain(random)
            .map(|args| Row {
                args,
                result: by_way_of_f64(function, args),
            })
            .collect()
    }
}

/// libm's `f64` functions have 29 bits to spare.
fn by_way_of_f64(function: MathFn, args: [f32; 3]) -> f32 {
    match function {
        MathFn::MulAdd => args[0].mul_add(args[1], args[2]),
        MathFn::NextAfter => libm::nextafterf(args[0], args[1]),
        _ => by_libm(function, args.map(f64::from)) as f32,
    }
}

pub(super) fn by_libm(function: MathFn, [x, y, z]: [f64; 3]) -> f64 {
    let unary: fn(f64) -> f64 = match function {
        MathFn::MulAdd => return x.mul_add(y, z),
        MathFn::NextAfter => return libm::nextafter(x, y),
        MathFn::Pow => return libm::pow(x, y),
        MathFn::Atan2 => return libm::atan2(x, y),
        MathFn::Hypot => return libm::hypot(x, y),
        MathFn::Remainder => return libm::remainder(x, y),
        MathFn::Exp => libm::exp,
        MathFn::Exp2 => libm::exp2,
        MathFn::Exp10 => libm::exp10,
        MathFn::ExpM1 => libm::expm1,
        MathFn::Ln => libm::log,
        MathFn::Log2 => libm::log2,
        MathFn::Log10 => libm::log10,
        MathFn::Ln1p => libm::log1p,
        MathFn::Logb => |x| match x.is_finite() && x != 0.0 {
            true => libm::ilogb(x).into(),
            false => libm::log2(x.abs()),
        },
        MathFn::Cbrt => libm::cbrt,
        MathFn::Rsqrt => |x| x.sqrt().recip(),
        MathFn::Sin => libm::sin,
        MathFn::Cos => libm::cos,
        MathFn::Tan => libm::tan,
        MathFn::Asin => libm::asin,
        MathFn::Acos => libm::acos,
        MathFn::Atan => libm::atan,
        MathFn::Sinh => libm::sinh,
        MathFn::Cosh => libm::cosh,
        MathFn::Tanh => libm::tanh,
        MathFn::Asinh => libm::asinh,
        MathFn::Acosh => |x| if x < 1.0 { f64::NAN } else { libm::acosh(x) },
        MathFn::Atanh => libm::atanh,
        MathFn::Erf => libm::erf,
        MathFn::Erfc => libm::erfc,
        MathFn::Gamma => libm::tgamma,
        MathFn::LnGamma => libm::lgamma,
        _ => panic!("{function:?} has no reference"),
    };
    unary(x)
}

/// How far `found` is from `expected`, in units of the last place of the latter.
pub(super) fn error<T: Format>(function: MathFn, found: f64, expected: f64) -> f64 {
    if found.is_nan() || expected.is_nan() {
        return if found.is_nan() == expected.is_nan() {
            0.0
        } else {
            f64::INFINITY
        };
    }
    if function == MathFn::LnGamma && found == f64::INFINITY && expected > 0.999 * T::MAX {
        return 0.0;
    }
    if found == expected {
        let same_sign = found.is_sign_negative() == expected.is_sign_negative();
        return if same_sign || function == MathFn::Gamma {
            0.0
        } else {
            f64::INFINITY
        };
    }
    let least = match function {
        // Near its zeros, it is a difference of larger terms.
        MathFn::LnGamma => 1.0,
        MathFn::Gamma => 256.0 * T::MIN_POSITIVE,
        _ => T::MIN_POSITIVE,
    };
    let unit = libm::ldexp(T::EPSILON, libm::ilogb(expected.abs().clamp(least, T::MAX)));
    // An infinity is one step past the greatest number.
    let step = f64::from(found.is_infinite() || expected.is_infinite());
    (found.clamp(-T::MAX, T::MAX) - expected.clamp(-T::MAX, T::MAX)).abs() / unit + step
}
