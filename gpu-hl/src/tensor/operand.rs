//! What can stand beside a tensor in an operation: another tensor, or a scalar.

use super::element::{ComplexFloating, DataType, Floating, Known, Numeric, Unknown};
use super::graph::{Source, Untyped};
use super::{Site, Tensor};
use crate::generator::Literal;
use crate::ir::Constant;
use crate::{Complex, DType, Result, bf16, f16};

/// A tensor of `T`, a reference to one, or a scalar that can become a `T`.
///
/// A scalar takes the tensor's type, as Python's numbers do in NumPy: `x * 0.5` and `x * 2` leave
/// an `f32` tensor `f32`. An integer that the type cannot hold is an error. A real tensor can also
/// stand beside a complex one of its precision.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not go with a tensor of `{T}`",
    note = "tensors of different types do not mix: give one the other's type, as with `.cast::<{T}>()`",
    note = "a float goes only with a tensor of floats, so cast a tensor of integers first, as with `.cast::<f32>()`"
)]
pub trait Operand<T>: sealed::AsInput {}

/// An operand that has an element type of its own: a tensor, a reference to one, or a scalar.
pub trait Typed: sealed::AsInput {
    /// That type.
    type Item: DataType;
}

pub(super) mod sealed {
    use super::{Input, Result};

    pub trait AsInput {
        /// Fails with the error that a tensor carries.
        fn as_input(&self) -> Result<Input<'_>>;
    }
}

/// An operand whose type is a value.
#[derive(Clone, Copy, Debug)]
pub enum Input<'a> {
    Tensor(&'a Untyped),
    Scalar(HostScalar),
}

/// A scalar that has no size until it meets a tensor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HostScalar {
    Bool(bool),
    Integer(i128),
    Real(f64),
    Complex(f64, f64),
}

impl HostScalar {
    /// The type of a result from this and a tensor of `dtype` (NumPy's NEP 50).
    pub(super) fn promote(self, dtype: DType) -> DType {
        match self {
            Self::Integer(_) if dtype == DType::Bool => DType::I64,
            Self::Real(_) if !dtype.is_floating() => DType::F64,
            Self::Complex(..) if !dtype.is_floating() => DType::ComplexF64,
            Self::Complex(..) => dtype.promote(DType::ComplexF32),
            _ => dtype,
        }
    }

    /// It as an element of `dtype`, to which it is rounded. Fails if that type has no such value.
    pub(super) fn literal(self, site: Site, dtype: DType) -> Result<Literal> {
        let scalar = dtype.layout().scalar();
        let (re, im) = match self {
            Self::Bool(value) => return Self::Integer(value.into()).literal(site, dtype),
            Self::Integer(value) if !dtype.is_floating() => {
                let (least, greatest) = if dtype == DType::Bool {
                    (0, 1)
                } else {
                    scalar.bounds()
                };
                if !(least..=greatest).contains(&value) {
                    return Err(site.refuse(format_args!("{value} is out of range for {dtype}")));
                }
                return Ok(Literal {
                    dtype,
                    bits: [Constant::from_int(scalar, value).bits(), 0],
                });
            }
            Self::Integer(value) => (value as f64, 0.0),
            Self::Real(value) if dtype.is_floating() => (value, 0.0),
            Self::Complex(re, im) if dtype.is_complex() => (re, im),
            Self::Real(_) => {
                return Err(site.refuse(format_args!("a float cannot be stored as {dtype}")));
            }
            Self::Complex(..) => {
                return Err(
                    site.refuse(format_args!("a complex number cannot be stored as {dtype}"))
                );
            }
        };
        let bits = [re, im].map(|part| match dtype.real() {
            DType::F16 => f16::from_f64(part).to_bits().into(),
            DType::BF16 => bf16::from_f64(part).to_bits().into(),
            DType::F32 => (part as f32).to_bits().into(),
            _ => part.to_bits(),
        });
        Ok(Literal { dtype, bits })
    }
}

impl<'a> Input<'a> {
    pub(super) fn shape(&self) -> &'a [usize] {
        match self {
            Self::Tensor(tensor) => tensor.shape(),
            Self::Scalar(_) => &[],
        }
    }

    /// The type that NumPy gives a result from all of `inputs`.
    pub(super) fn common_type(inputs: &[Self]) -> DType {
        let mut dtype = DType::Bool;
        for input in inputs {
            if let Self::Tensor(tensor) = input
                && tensor.dtype() != dtype
            {
                dtype = dtype.promote(tensor.dtype());
            }
        }
        for input in inputs {
            if let Self::Scalar(scalar) = input {
                dtype = scalar.promote(dtype);
            }
        }
        dtype
    }

    /// It with the type `dtype`.
    #[inline(always)]
    pub(super) fn converted(self, site: Site, dtype: DType) -> Result<Converted<'a>> {
        Ok(match self {
            Self::Tensor(tensor) if tensor.dtype() == dtype => {
                Converted::Same(Source::Tensor(tensor))
            }
            Self::Tensor(tensor) => Converted::Cast(tensor.cast(site, dtype)?),
            Self::Scalar(scalar) => Converted::Same(Source::Literal(scalar.literal(site, dtype)?)),
        })
    }

    /// It as a tensor of `dtype`, on the stream of `beside`.
    pub(super) fn to_tensor(self, site: Site, dtype: DType, beside: &Untyped) -> Result<Untyped> {
        match self {
            Self::Tensor(tensor) => tensor.cast(site, dtype),
            Self::Scalar(scalar) => Untyped::full(beside.graph(), site, scalar, dtype, &[]),
        }
    }
}

/// An operand that has been given a type.
pub(super) enum Converted<'a> {
    Same(Source<'a>),
    Cast(Untyped),
}

impl Converted<'_> {
    pub(super) fn source(&self) -> Source<'_> {
        match self {
            Self::Same(source) => *source,
            Self::Cast(tensor) => Source::Tensor(tensor),
        }
    }
}

impl<'a> From<&'a Untyped> for Input<'a> {
    fn from(tensor: &'a Untyped) -> Self {
        Self::Tensor(tensor)
    }
}

macro_rules! tensors {
    ($([$($reference:tt)?])*) => {$(
        impl<T: DataType> sealed::AsInput for $($reference)? Tensor<T> {
            fn as_input(&self) -> Result<Input<'_>> {
                self.untyped().map(Input::Tensor)
            }
        }

        impl<T: DataType> Typed for $($reference)? Tensor<T> {
            type Item = T;
        }

        impl<T: DataType> Operand<T> for $($reference)? Tensor<T> {}
        #[diagnostic::do_not_recommend]
        impl<T: Known> Operand<Unknown> for $($reference)? Tensor<T> {}
        impl Operand<Complex<f32>> for $($reference)? Tensor<f32> {}
        impl Operand<Complex<f64>> for $($reference)? Tensor<f64> {}
    )*};
}
tensors!([] [&]);

impl<T: Known> Typed for T {
    type Item = T;
}

macro_rules! scalars {
    ($($($type:ty),* $(: $class:ident)? => |$value:ident| $scalar:expr;)*) => {$(
        scalars!(@each [$($class)?] |$value| $scalar; $($type),*);
    )*};
    (@each $class:tt |$value:ident| $scalar:expr; $($type:ty),*) => {$(
        impl From<$type> for Input<'_> {
            #[inline]
            #[allow(clippy::useless_conversion, reason = "the same line serves the narrower floats")]
            fn from($value: $type) -> Self {
                Self::Scalar($scalar)
            }
        }

        impl sealed::AsInput for $type {
            #[inline]
            fn as_input(&self) -> Result<Input<'_>> {
                Ok((*self).into())
            }
        }

        scalars!(@operand $class $type);
    )*};
    (@operand [] $type:ty) => {};
    (@operand [$class:ident] $type:ty) => {
        #[diagnostic::do_not_recommend]
        impl<T: $class> Operand<T> for $type {}
    };
}
scalars! {
    bool => |value| HostScalar::Bool(value);
    i8, u8, i16, u16, i32, u32, i64, u64, isize, usize: Numeric => |value| HostScalar::Integer(value as i128);
    f16, bf16, f32, f64: Floating => |value| HostScalar::Real(value.into());
    Complex<f32>, Complex<f64>: ComplexFloating => |value| HostScalar::Complex(value.re.into(), value.im.into());
}

impl Operand<bool> for bool {}
impl Operand<Unknown> for bool {}
