//! The numbers that the kernels compute with.
//!
//! Each kernel is written once, for an [`Entry`], which stands for `f32`, `f64` or a complex number
//! of either. For a real matrix the imaginary parts are left out while the kernel is built.

use crate::ir::{BinaryOp, Constant};
use crate::lang::dynamic::{Item, Types, Value};
use crate::lang::expansion::{Bits, lt};
use crate::lang::trace::{Node, TypeShape};
use crate::lang::{Arithmetic, Data, NumberSealed, Val, packed_size, select};
use crate::tensor::rows::item_type;
use crate::{Complex, DType};

/// A real number of the matrix's precision.
pub(super) type Part = Value;

/// An element of a matrix. A buffer holds it as an [`Item`].
#[derive(Clone, Copy)]
pub(super) struct Entry(Part);

/// What the type variables stand for in a kernel for matrices of `dtype`.
pub(super) fn types(dtype: DType) -> Types {
    Item::is(item_type(dtype)).and(Part::is(item_type(dtype.real())))
}

fn is_complex() -> bool {
    packed_size::<Entry>() > packed_size::<Part>()
}

/// Evaluates `$body` with `$x` as the `f32` or the `f64` that it is, and that type as `F`.
macro_rules! as_float {
    ($x:ident => $body:expr) => {
        if packed_size::<Part>() == size_of::<f64>() {
            type F = f64;
            let $x = $x.get().retyped::<F>();
            $body.retyped()
        } else {
            type F = f32;
            let $x = $x.get().retyped::<F>();
            $body.retyped()
        }
    };
}

/// A constant.
pub(super) fn part(value: Val<f64>) -> Val<Part> {
    value.cast()
}

/// The distance from 1 to the next number.
pub(super) fn epsilon() -> Val<Part> {
    let one = Val::from(Part::ONE);
    as_float!(one => one * Val::from(F::EPSILON))
}

pub(super) fn sqrt(x: Val<Part>) -> Val<Part> {
    as_float!(x => x.sqrt())
}

pub(super) fn ln(x: Val<Part>) -> Val<Part> {
    as_float!(x => x.ln())
}

pub(super) fn copysign(x: Val<Part>, sign: Val<Part>) -> Val<Part> {
    as_float!(x => x.copysign(sign.retyped()))
}

/// The greatest power of two up to the magnitude of `x`, within the range where both it and its
/// reciprocal are normal. Scaling by it rounds nothing.
pub(super) fn power_of_two(x: Val<Part>) -> Val<Part> {
    as_float!(x => {
        let exponent_bits = x.to_bits() & F::INFINITY.to_bits().into();
        let power = Val::<F>::from_bits(exponent_bits);
        power.max(F::MIN_POSITIVE.into()).min(F::MIN_POSITIVE.recip().into())
    })
}

/// The entry that has no imaginary part.
pub(super) fn from_real(re: Val<Part>) -> Val<Entry> {
    from_parts(re, Part::ZERO.into())
}

fn from_parts(re: Val<Part>, im: Val<Part>) -> Val<Entry> {
    match is_complex() {
        true => Val::<Complex<Part>>::from_parts(Complex { re, im }).retyped(),
        false => re.retyped(),
    }
}

impl Val<Entry> {
    /// Its real part, and its imaginary part if it is complex.
    fn split(self) -> (Val<Part>, Option<Val<Part>>) {
        let entry = self.get();
        if !is_complex() {
            return (entry.retyped(), None);
        }
        let complex = entry.retyped::<Complex<Part>>();
        (complex.re, Some(complex.im))
    }

    fn map_parts(self, map: &dyn Fn(Val<Part>) -> Val<Part>) -> Self {
        let (re, im) = self.split();
        from_parts(map(re), im.map_or(Part::ZERO.into(), map))
    }

    pub(super) fn real_part(self) -> Val<Part> {
        self.split().0
    }

    pub(super) fn imaginary_part(self) -> Val<Part> {
        self.split().1.unwrap_or(Part::ZERO.into())
    }

    pub(super) fn conjugate(self) -> Self {
        from_parts(self.real_part(), -self.imaginary_part())
    }

    pub(super) fn scaled(self, factor: Val<Part>) -> Self {
        self.map_parts(&|part| part * factor)
    }

    pub(super) fn over(self, divisor: Val<Part>) -> Self {
        self.map_parts(&|part| part / divisor)
    }

    /// The square of the magnitude.
    pub(super) fn square(self) -> Val<Part> {
        let (re, im) = self.split();
        im.map_or(re * re, |im| re * re + im * im)
    }

    /// The greater magnitude of its parts, which cannot overflow. That of a NaN is infinite.
    pub(super) fn size(self) -> Val<Part> {
        let infinity = Val::from(Part::Greatest);
        let of_part = |part: Val<Part>| select(lt(part.abs(), infinity), part.abs(), infinity);
        let (re, im) = self.split();
        im.map_or(of_part(re), |im| of_part(re).max(of_part(im)))
    }

    /// The power of two that brings its [`size`](Self::size) into the range from 1/2 to 1.
    pub(super) fn exponent(self) -> Val<i32> {
        let size = self.size();
        as_float!(size => size.frexp().1)
    }

    /// It times 2 to the power of `exponent`.
    pub(super) fn shifted(self, exponent: Val<i32>) -> Self {
        self.map_parts(&|part| as_float!(part => part.ldexp(exponent)))
    }
}

impl NumberSealed for Entry {}

impl Arithmetic for Entry {
    const ZERO: Self = Self(Part::ZERO);
    const ONE: Self = Self(Part::ONE);
    type SumTerm = Self;

    fn apply(op: BinaryOp, x: Val<Self>, y: Val<Self>) -> Val<Self> {
        if !is_complex() {
            return Part::apply(op, x.retyped(), y.retyped()).retyped();
        }
        if op == BinaryOp::Div {
            // The square of a divisor that is not scaled may overflow or vanish.
            let factor = Val::from(Part::ONE) / power_of_two(y.size());
            let divisor = y.scaled(factor);
            return (x.scaled(factor) * divisor.conjugate()).over(divisor.square());
        }
        let [x, y] = [x, y].map(|entry| entry.get().retyped::<Complex<Part>>());
        match op {
            BinaryOp::Mul => from_parts(x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re),
            _ => from_parts(Part::apply(op, x.re, y.re), Part::apply(op, x.im, y.im)),
        }
    }

    fn negate(x: Val<Self>) -> Val<Self> {
        x.map_parts(&|part| -part)
    }
}

impl Data for Entry {
    type Parts = <Item as Data>::Parts;
    const SHAPE: TypeShape = Item::SHAPE;

    fn split(node: Node) -> Self::Parts {
        Item::split(node)
    }

    fn join(node: Self::Parts) -> Node {
        Item::join(node)
    }

    fn scalars(&self, each: &mut dyn FnMut(Constant)) {
        self.0.scalars(each);
        if is_complex() {
            Part::ZERO.scalars(each);
        }
    }

    fn sample(_: Bits<'_>) -> Option<Self> {
        None
    }
}
