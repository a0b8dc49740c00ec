//! The functions that are applied to each element.

use super::element::{Class, DataType, Floating, Integral, Numeric, Ordered, RealFloating};
use super::graph::Untyped;
use super::operand::{HostScalar, Input};
use super::{Operand, Site, Tensor, Typed};
use crate::generator::Function;
use crate::ir::{BinaryOp, MathFn, UnaryOp};
use crate::math::Special;
use crate::{Complex, DType, Result};

/// Methods of one tensor. Each line has what it gives, its function and the class that it takes.
macro_rules! unary {
    ($($(#[$doc:meta])* $name:ident -> $result:ty = $function:expr, $class:ident;)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name(&self) -> Tensor<$result> {
            self.unary(Site::here(stringify!($name)), $function, Class::$class)
        }
    )*};
}

/// The same, with a second operand.
macro_rules! binary {
    ($($(#[$doc:meta])* $name:ident($other:ident) -> $result:ty = $function:expr, $class:ident;)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name(&self, $other: impl Operand<T>) -> Tensor<$result> {
            self.binary(Site::here(stringify!($name)), $function, Class::$class, &$other)
        }
    )*};
}

/// Comparisons, and tests of each element.
///
/// ```
/// use gpu_hl::prelude::*;
///
/// let stream = Device::best()?.stream()?;
/// let x = Tensor::from_slice(&stream, &[-1.0f32, f32::NAN, 2.0]);
/// let is_usable = x.gt(0.0) & x.is_finite();
/// assert_eq!(is_usable.select(&x, 0.0).to_vec()?, [0.0, 0.0, 2.0]);
/// # Ok::<(), gpu_hl::Error>(())
/// ```
impl<T: DataType> Tensor<T> {
    /// Whether each element equals that of `other`.
    #[track_caller]
    #[doc(alias = "equal")]
    pub fn eq(&self, other: impl Operand<T>) -> Tensor<bool> {
        self.combine(Site::here("eq"), &other, |x, site, other| {
            compare(site, x, BinaryOp::Eq, other, false)
        })
    }

    /// Whether each element differs from that of `other`, as a NaN always does.
    #[track_caller]
    #[doc(alias = "not_equal")]
    pub fn ne(&self, other: impl Operand<T>) -> Tensor<bool> {
        self.combine(Site::here("ne"), &other, |x, site, other| {
            compare(site, x, BinaryOp::Ne, other, false)
        })
    }

    unary! {
        /// Whether each element, or a part of it, is a NaN.
        #[doc(alias = "isnan")]
        is_nan -> bool = Function::IsNan, Any;
        /// Whether each element, or a part of it, is infinite.
        #[doc(alias = "isinf")]
        is_infinite -> bool = Function::IsInfinite, Any;
        /// Whether each element is neither infinite nor a NaN.
        #[doc(alias = "isfinite")]
        is_finite -> bool = Function::IsFinite, Any;
        /// The magnitudes, which are real. The least signed integer stays as it is.
        abs -> T::Real = Function::Unary(UnaryOp::Abs), Any;
        /// The imaginary parts, which are zeros for real numbers.
        imag -> T::Real = Function::Imaginary, Any;
        /// The complex conjugates.
        conj -> T = Function::Conjugate, Any;
        /// The nearest whole numbers, with ties to even as in NumPy. A complex number is rounded
        /// part by part.
        #[doc(alias = "rint", alias = "round_ties_even")]
        round -> T = Function::Unary(UnaryOp::RoundTiesEven), Any;
    }

    /// The real parts.
    #[track_caller]
    pub fn real(&self) -> Tensor<T::Real> {
        self.derive(Site::here("real"), |x, site| x.cast(site, x.dtype().real()))
    }
}

impl Tensor<bool> {
    /// The element of `chosen` where this is true, and that of `otherwise` elsewhere. All three are
    /// broadcast.
    #[track_caller]
    #[doc(alias = "where")]
    pub fn select<C: Typed>(&self, chosen: C, otherwise: impl Operand<C::Item>) -> Tensor<C::Item> {
        self.combine(Site::here("select"), &chosen, |mask, site, chosen| {
            let otherwise = otherwise.as_input()?;
            let known = <C::Item as super::element::sealed::Sealed>::IF_KNOWN;
            let dtype = known.unwrap_or_else(|| Input::common_type(&[chosen, otherwise]));
            mask.select(site, chosen, otherwise, dtype)
        })
    }
}

macro_rules! orderings {
    ($($(#[$doc:meta])* $name:ident $op:ident $is_reversed:literal;)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name(&self, other: impl Operand<T>) -> Tensor<bool> {
            self.combine(Site::here(stringify!($name)), &other, |x, site, other| {
                compare(site, x, BinaryOp::$op, other, $is_reversed)
            })
        }
    )*};
}

/// Functions of values that have an order.
///
/// ```
/// use gpu_hl::prelude::*;
///
/// let stream = Device::best()?.stream()?;
/// let x = Tensor::from_slice(&stream, &[-7, 3, 9]);
/// assert_eq!(x.clip(0, 5).to_vec()?, [0, 3, 5]);
/// assert_eq!((&x / 2).to_vec()?, [-3, 1, 4]);
/// assert_eq!(x.floor_divide(2).to_vec()?, [-4, 1, 4]);
/// # Ok::<(), gpu_hl::Error>(())
/// ```
impl<T: Ordered> Tensor<T> {
    orderings! {
        /// Whether each element is less than that of `other`.
        #[doc(alias = "less")]
        lt Lt false;
        /// Whether each element is at most that of `other`.
        #[doc(alias = "less_equal")]
        le Le false;
        /// Whether each element is greater than that of `other`.
        #[doc(alias = "greater")]
        gt Lt true;
        /// Whether each element is at least that of `other`.
        #[doc(alias = "greater_equal")]
        ge Le true;
    }

    binary! {
        /// The greater of each pair. A NaN is passed on.
        maximum(other) -> T = Function::Extreme { is_max: true, skips_nan: false }, Ordered;
        /// The lesser of each pair. A NaN is passed on.
        minimum(other) -> T = Function::Extreme { is_max: false, skips_nan: false }, Ordered;
        /// The greater of each pair, where a NaN loses to a number.
        fmax(other) -> T = Function::Extreme { is_max: true, skips_nan: true }, Ordered;
        /// The lesser of each pair, where a NaN loses to a number.
        fmin(other) -> T = Function::Extreme { is_max: false, skips_nan: true }, Ordered;
        /// NumPy's `//`: the quotients, rounded down. Dividing an integer by zero is a fault.
        floor_divide(divisor) -> T = Function::FloorDivide, RealNumeric;
        /// NumPy's `%`: what [`floor_divide`](Self::floor_divide) leaves, which has the divisor's
        /// sign.
        #[doc(alias = "mod")]
        remainder(divisor) -> T = Function::FloorRemainder, RealNumeric;
    }

    unary! {
        /// The elements, rounded down.
        floor -> T = Function::Unary(UnaryOp::Floor), Ordered;
        /// The elements, rounded up.
        ceil -> T = Function::Unary(UnaryOp::Ceil), Ordered;
        /// The elements, rounded toward zero.
        trunc -> T = Function::Unary(UnaryOp::Trunc), Ordered;
        /// Whether each element has its sign bit set, as a negative zero has.
        #[doc(alias = "signbit")]
        is_sign_negative -> bool = Function::SignBit, Ordered;
    }

    /// The elements, brought within `low..=high`. A NaN is passed on, and `high` wins if it is
    /// less.
    #[track_caller]
    #[doc(alias = "clamp")]
    pub fn clip(&self, low: impl Operand<T>, high: impl Operand<T>) -> Self {
        let site = Site::here("clip");
        let [above, below] = [true, false].map(|is_max| Function::Extreme {
            is_max,
            skips_nan: false,
        });
        self.binary::<T>(site, above, Class::Ordered, &low).binary(
            site,
            below,
            Class::Ordered,
            &high,
        )
    }
}

/// Powers and signs.
///
/// ```
/// use gpu_hl::prelude::*;
///
/// let stream = Device::best()?.stream()?;
/// let x = Tensor::from_slice(&stream, &[-2, 3]);
/// assert_eq!((x.powi(3) * x.sign()).to_vec()?, [8, 27]);
/// # Ok::<(), gpu_hl::Error>(())
/// ```
impl<T: Numeric> Tensor<T> {
    unary! {
        /// -1, 0 or 1, or a NaN for a NaN. For a complex number it is that over its magnitude.
        sign -> T = Function::Sign, Numeric;
        /// Each element times itself.
        square -> T = Function::Power { halves: 4 }, Numeric;
    }

    /// Each element to the power of that of `exponent`. Integers wrap, and a negative exponent of
    /// one is a fault. A small scalar exponent that is a multiple of a half takes only products and
    /// a root.
    #[track_caller]
    #[doc(alias = "power")]
    pub fn pow(&self, exponent: impl Operand<T>) -> Self {
        self.combine(Site::here("pow"), &exponent, |x, site, exponent| {
            x.pow(site, exponent)
        })
    }

    /// [`pow`](Self::pow) with an integer.
    #[track_caller]
    pub fn powi(&self, exponent: i32) -> Self {
        self.derive(Site::here("powi"), |x, site| x.pow(site, exponent.into()))
    }
}

impl<T: Integral> Tensor<T> {
    /// NumPy's `<<`, which gives 0 for a count that is negative or as great as the type's width.
    /// The operator takes the count modulo the width.
    #[track_caller]
    #[doc(alias = "bitwise_left_shift")]
    pub fn unbounded_shl(&self, count: impl Operand<T>) -> Self {
        self.combine(Site::here("unbounded_shl"), &count, |x, site, count| {
            shift(site, x, BinaryOp::Shl, count)
        })
    }

    /// NumPy's `>>`, which leaves only the sign for such a count.
    #[track_caller]
    #[doc(alias = "bitwise_right_shift")]
    pub fn unbounded_shr(&self, count: impl Operand<T>) -> Self {
        self.combine(Site::here("unbounded_shr"), &count, |x, site, count| {
            shift(site, x, BinaryOp::Shr, count)
        })
    }
}

/// Functions of floats, real or complex. The manual's page on numerics gives their errors.
///
/// ```
/// use gpu_hl::prelude::*;
///
/// let stream = Device::best()?.stream()?;
/// let x = Tensor::from_slice(&stream, &[0.0f32, 100.0]);
/// let sigmoid = 1.0 / (1.0 + (-x).exp());
/// assert_eq!(sigmoid.to_vec()?, [0.5, 1.0]);
/// # Ok::<(), gpu_hl::Error>(())
/// ```
impl<T: Floating> Tensor<T> {
    unary! {
        /// The square roots.
        sqrt -> T = Function::Unary(UnaryOp::Sqrt), Floating;
        /// One over each element.
        #[doc(alias = "reciprocal")]
        recip -> T = Function::Power { halves: -2 }, Floating;
        /// e to the power of each element.
        exp -> T = Function::Math(MathFn::Exp), Floating;
        /// That less 1, which is accurate near zero.
        #[doc(alias = "expm1")]
        exp_m1 -> T = Function::Math(MathFn::ExpM1), Floating;
        /// The natural logarithms.
        #[doc(alias = "log")]
        ln -> T = Function::Math(MathFn::Ln), Floating;
        /// The natural logarithms of 1 plus each element, which are accurate near zero.
        #[doc(alias = "log1p")]
        ln_1p -> T = Function::Math(MathFn::Ln1p), Floating;
        /// The logarithms to base 2.
        log2 -> T = Function::Math(MathFn::Log2), Floating;
        /// The logarithms to base 10.
        log10 -> T = Function::Math(MathFn::Log10), Floating;
        /// The sines.
        sin -> T = Function::Math(MathFn::Sin), Floating;
        /// The cosines.
        cos -> T = Function::Math(MathFn::Cos), Floating;
        /// The tangents.
        tan -> T = Function::Math(MathFn::Tan), Floating;
        /// The inverse sines.
        asin -> T = Function::Math(MathFn::Asin), Floating;
        /// The inverse cosines.
        acos -> T = Function::Math(MathFn::Acos), Floating;
        /// The inverse tangents.
        atan -> T = Function::Math(MathFn::Atan), Floating;
        /// The hyperbolic sines.
        sinh -> T = Function::Math(MathFn::Sinh), Floating;
        /// The hyperbolic cosines.
        cosh -> T = Function::Math(MathFn::Cosh), Floating;
        /// The hyperbolic tangents.
        tanh -> T = Function::Math(MathFn::Tanh), Floating;
        /// The inverse hyperbolic sines.
        asinh -> T = Function::Math(MathFn::Asinh), Floating;
        /// The inverse hyperbolic cosines.
        acosh -> T = Function::Math(MathFn::Acosh), Floating;
        /// The inverse hyperbolic tangents.
        atanh -> T = Function::Math(MathFn::Atanh), Floating;
        /// The angles from the positive real axis, from -π to π.
        #[doc(alias = "phase", alias = "arg")]
        angle -> T::Real = Function::Phase, Floating;
    }

    /// [`pow`](Self::pow) with a float.
    #[track_caller]
    pub fn powf(&self, exponent: impl Into<f64>) -> Self {
        let exponent: f64 = exponent.into();
        self.derive(Site::here("powf"), |x, site| x.pow(site, exponent.into()))
    }
}

/// Functions of real floats.
///
/// ```
/// use gpu_hl::prelude::*;
///
/// let stream = Device::best()?.stream()?;
/// let x = Tensor::from_slice(&stream, &[0.0f32, 3.0]);
/// assert_eq!(x.hypot(4.0).round().to_vec()?, [4.0, 5.0]);
/// assert_eq!(x.sinc().abs().to_vec()?, [1.0, 0.0]);
/// # Ok::<(), gpu_hl::Error>(())
/// ```
impl<T: RealFloating> Tensor<T> {
    unary! {
        /// One over the square roots.
        rsqrt -> T = Function::Math(MathFn::Rsqrt), RealFloating;
        /// The cube roots.
        cbrt -> T = Function::Math(MathFn::Cbrt), RealFloating;
        /// 2 to the power of each element.
        exp2 -> T = Function::Math(MathFn::Exp2), RealFloating;
        /// sin(πx) / (πx), which is 1 at 0.
        sinc -> T = Function::Sinc, RealFloating;
        /// The error function.
        erf -> T = Function::Math(MathFn::Erf), RealFloating;
        /// 1 less the error function, which is accurate where that is near 1.
        erfc -> T = Function::Math(MathFn::Erfc), RealFloating;
        /// The inverse of the error function.
        erfinv -> T = Function::Special(Special::ErfInv), RealFloating;
        /// The gamma function.
        gamma -> T = Function::Math(MathFn::Gamma), RealFloating;
        /// The natural logarithm of the gamma function's magnitude.
        #[doc(alias = "lgamma", alias = "gammaln")]
        ln_gamma -> T = Function::Math(MathFn::LnGamma), RealFloating;
        /// The Bessel function of the first kind and order 0.
        #[doc(alias = "besselj")]
        j0 -> T = Function::Special(Special::J0), RealFloating;
        /// The Bessel function of the first kind and order 1.
        j1 -> T = Function::Special(Special::J1), RealFloating;
        /// The Bessel function of the second kind and order 0.
        #[doc(alias = "bessely")]
        y0 -> T = Function::Special(Special::Y0), RealFloating;
        /// The Bessel function of the second kind and order 1.
        y1 -> T = Function::Special(Special::Y1), RealFloating;
        /// The modified Bessel function of the first kind and order 0.
        #[doc(alias = "besseli")]
        i0 -> T = Function::Special(Special::I0), RealFloating;
        /// The modified Bessel function of the first kind and order 1.
        i1 -> T = Function::Special(Special::I1), RealFloating;
    }

    binary! {
        /// The angle of each point whose y is here and whose x is in `x`.
        atan2(x) -> T = Function::Math(MathFn::Atan2), RealFloating;
        /// The square roots of the sums of squares, without overflow.
        hypot(other) -> T = Function::Math(MathFn::Hypot), RealFloating;
        /// The magnitudes here, with the signs of `sign`.
        copysign(sign) -> T = Function::Binary(BinaryOp::CopySign), RealFloating;
        /// The logarithms of the sums of exponentials, without overflow.
        logaddexp(other) -> T = Function::LogAddExp, RealFloating;
        /// The next float after each element, toward that of `toward`.
        nextafter(toward) -> T = Function::Math(MathFn::NextAfter), RealFloating;
    }

    /// The complex numbers whose real parts are here. They are `f32` or `f64`.
    #[track_caller]
    #[doc(alias = "complex")]
    pub fn with_imag(&self, imag: impl Operand<T>) -> Tensor<Complex<T>>
    where
        Complex<T>: DataType,
    {
        self.binary(
            Site::here("with_imag"),
            Function::FromParts,
            Class::RealFloating,
            &imag,
        )
    }
}

/// `x op other`, or `other op x` if it `is_reversed`.
fn compare(
    site: Site,
    x: &Untyped,
    op: BinaryOp,
    other: Input<'_>,
    is_reversed: bool,
) -> Result<Untyped> {
    // An integer that the type cannot hold still compares with every element, and in one way.
    if let Input::Scalar(HostScalar::Integer(value)) = other
        && x.dtype().is_integer()
        && HostScalar::Integer(value).literal(site, x.dtype()).is_err()
    {
        let holds = match op {
            BinaryOp::Eq | BinaryOp::Ne => op == BinaryOp::Ne,
            _ => (value > 0) != is_reversed,
        };
        return Untyped::full(
            x.graph(),
            site,
            HostScalar::Bool(holds),
            DType::Bool,
            x.shape(),
        );
    }
    let class = if matches!(op, BinaryOp::Eq | BinaryOp::Ne) {
        Class::Any
    } else {
        Class::Ordered
    };
    let operands = if is_reversed {
        [other, x.into()]
    } else {
        [x.into(), other]
    };
    Untyped::apply_to(x.graph(), site, Function::Binary(op), class, &operands)
}

fn shift(site: Site, x: &Untyped, op: BinaryOp, count: Input<'_>) -> Result<Untyped> {
    let masked = x.apply(site, Function::Binary(op), Class::Integral, &[count])?;
    let dtype = masked.dtype();
    let width = 8 * dtype.size();
    let count = count.to_tensor(site, dtype, x)?;
    let is_within = count
        .cast(site, DType::U64)?
        .binary(site, BinaryOp::Lt, width)?;
    // Two shifts move every bit out, and leave the sign of one to the right.
    let nearly_all = x.cast(site, dtype)?.binary(site, op, width - 1)?;
    is_within.select(site, &masked, &nearly_all.binary(site, op, 1)?, dtype)
}

impl Untyped {
    pub(super) fn pow(&self, site: Site, exponent: Input<'_>) -> Result<Self> {
        /// Beyond these, products would round more than the general function does.
        const MAX_WHOLE: f64 = 16.0;
        const MAX_WITH_A_HALF: f64 = 2.5;

        let dtype = Class::Numeric.admit(site, Input::common_type(&[self.into(), exponent]))?;
        let value = match exponent {
            Input::Scalar(HostScalar::Integer(value)) => value as f64,
            Input::Scalar(HostScalar::Real(value)) => value,
            _ => f64::NAN,
        };
        if dtype.is_integer() && value < 0.0 {
            return Err(
                site.refuse("an integer has no negative power; cast the tensor to a float first")
            );
        }
        let is_small_whole = value.fract() == 0.0 && value.abs() <= MAX_WHOLE;
        let is_small_half =
            value.abs().fract() == 0.5 && value.abs() <= MAX_WITH_A_HALF && !dtype.is_complex();
        let base = self.cast(site, dtype)?;
        if value == 0.5 {
            base.apply(site, Function::Unary(UnaryOp::Sqrt), Class::Floating, &[])
        } else if is_small_whole || is_small_half {
            base.apply(
                site,
                Function::Power {
                    halves: (2.0 * value) as i8,
                },
                Class::Any,
                &[],
            )
        } else {
            base.apply(site, Function::Math(MathFn::Pow), Class::Any, &[exponent])
        }
    }
}
