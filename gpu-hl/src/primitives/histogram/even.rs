//! The arithmetic of bins of one width.

use half::{bf16, f16};

use self::sealed::{Sealed, Value};
use super::bins::OUTSIDE;
use crate::lang::{Float, Op, Real, op};
use crate::{Error, Result};

/// A number that can bound [even bins](super::Bins::even): any integer or float, and `i128` for a bound of 2^64.
#[diagnostic::on_unimplemented(message = "`{Self}` is neither an integer nor a float")]
pub trait Level: Sealed {}

mod sealed {
    #[derive(Clone, Copy, Debug)]
    pub enum Value {
        Integer(i128),
        Float(f64),
    }

    pub trait Sealed: Copy {
        fn value(self) -> Value;
    }
}

macro_rules! levels {
    ($($kind:ident |$x:ident| $value:expr, $($type:ty)*;)*) => {$($(
        impl Level for $type {}
        impl Sealed for $type {
            fn value(self) -> Value {
                let $x = self;
                Value::$kind($value)
            }
        }
    )*)*};
}
levels! {
    Integer |x| x as i128, i8 u8 i16 u16 i32 u32 i64 u64 isize usize i128;
    Float |x| x.into(), f16 bf16 f32;
    Float |x| x, f64;
}

type Bin<T> = Op<'static, (T, usize), u32>;

pub(super) fn bin<T: Real + Level>(count: u32, low: Value, high: Value) -> Result<Bin<T>> {
    let float = |value| match value {
        Value::Integer(integer) => integer as f64,
        Value::Float(float) => float,
    };
    match [low, high, T::LEAST.value(), T::GREATEST.value()] {
        [Value::Integer(low), Value::Integer(high), Value::Integer(least), Value::Integer(greatest)] => {
            Ok(of_integers(Exact::new(count, low, high, least, greatest)?))
        }
        [.., Value::Float(_)] if size_of::<T>() <= 4 => {
            let (low, high) = (float(low) as f32, float(high) as f32);
            require(low < high && ((high - low) * count as f32).is_finite(), low, high)?;
            Ok(of_floats(count, low, high))
        }
        _ => {
            let (low, high) = (float(low), float(high));
            require(low < high && ((high - low) * f64::from(count)).is_finite(), low, high)?;
            Ok(of_floats(count, low, high))
        }
    }
}

fn require<L: std::fmt::Debug>(is_valid: bool, low: L, high: L) -> Result<()> {
    let refuse = || Error::invalid(format!("even bins cannot divide {low:?}..{high:?}, which is empty or too wide"));
    is_valid.then_some(()).ok_or_else(refuse)
}

/// It divides last, so that a sample on an edge is in the upper bin whenever the product is exact.
fn of_floats<T: Real, F: Float>(count: u32, low: F, high: F) -> Bin<T> {
    op!(|x: T, _: usize| {
        let x = x as F;
        let bin = ((x - low) * count as F / (high - low)) as u32;
        if (low <= x) & (x < high) { bin.min(count - 1) } else { OUTSIDE }
    })
}

/// `count / width` as a fixed-point number, rounded up. The excess, times an offset below `width`, stays below
/// `1 / width` if the fraction has twice the bits of `width`, and so never reaches the next bin.
struct Exact {
    low: u64,
    /// The least sample that is in a bin, and how many more there are, unless there are none.
    inside: Option<(u64, u64)>,
    whole: u32,
    /// The upper and lower halves of 128 bits.
    fraction: (u64, u64),
    is_narrow: bool,
}

impl Exact {
    /// For samples from `least` to `greatest`.
    fn new(count: u32, low: i128, high: i128, least: i128, greatest: i128) -> Result<Self> {
        require(low < high && high.abs_diff(low) <= 1 << 64, low, high)?;
        let (count, width) = (u128::from(count), high.abs_diff(low));
        let (first, last, rest) = (low.max(least), (high - 1).min(greatest), (count % width) << 64);
        Ok(Self {
            low: low as u64,
            inside: (first <= last).then(|| (first as u64, (last - first) as u64)),
            whole: (count / width) as u32,
            fraction: ((rest / width) as u64, ((rest % width) << 64).div_ceil(width) as u64),
            is_narrow: width <= 1 << 32,
        })
    }
}

fn of_integers<T: Real>(Exact { low, inside, whole, fraction: (upper, lower), is_narrow }: Exact) -> Bin<T> {
    let Some((first, more)) = inside else { return op!(|_: T, _: usize| OUTSIDE) };
    if is_narrow && size_of::<T>() <= 4 {
        let (low, first, more, fraction) = (low as u32, first as u32, more as u32, upper + u64::from(lower > 0));
        return op!(|x: T, _: usize| {
            let offset = x as u32 - low;
            let part = (offset as u64 * (fraction >> 32) + offset.mul_high(fraction as u32) as u64) >> 32;
            if x as u32 - first <= more { offset * whole + part as u32 } else { OUTSIDE }
        });
    }
    op!(|x: T, _: usize| {
        let offset = x as u64 - low;
        let carry = offset * upper + offset.mul_high(lower) < offset * upper;
        let bin = offset as u32 * whole + offset.mul_high(upper) as u32 + carry as u32;
        if x as u64 - first <= more { bin } else { OUTSIDE }
    })
}
