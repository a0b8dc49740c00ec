//! The type variables.

use super::{Binding, Type, Types};
use crate::ir::{BinaryOp, Constant, Scalar, UnaryOp};
use crate::lang::expansion::Bits;
use crate::lang::number::{Format, Primitive, sealed};
use crate::lang::trace::{Node, Stamped, TypeShape};
use crate::lang::{Arithmetic, Data, Real, Val};

/// The items of an input.
pub(crate) type Item = Dyn<0>;
/// What rows are sorted or grouped by.
pub(crate) type Key = Dyn<1>;
/// What goes with a [`Key`], or any second type.
pub(crate) type Value = Dyn<2>;
/// A total that is carried from one tile to the next.
pub(crate) type Carry = Dyn<3>;

/// What a collective combines, while its caller's variables keep their meaning.
pub(crate) type Combined = Dyn<4>;

/// The type variable number `N`.
///
/// Kernels can hold and move it whatever it stands for. Where that is a number, they can also
/// compute with it and name these constants. Its `==` compares scalars, and knows nothing of a
/// user's `PartialEq`. Its `size_of` means nothing: use [`packed_size`](crate::lang::packed_size).
#[derive(Clone, Copy, Debug)]
pub(crate) enum Dyn<const N: u8> {
    Zero,
    One,
    Least,
    Greatest,
}

impl<const N: u8> Dyn<N> {
    /// Says that this variable stands for `ty`.
    pub(crate) fn is(ty: Type) -> Types {
        Types::one(N, ty)
    }

    /// Makes it stand for the type of that `shape`, which may be made of other variables. They keep
    /// their meaning.
    pub(crate) fn also_bind(shape: TypeShape) -> Binding {
        Self::is(Type::of_shape(shape.resolved()))
            .and(Types::current())
            .bind()
    }

    /// The type that it stands for now.
    pub(crate) fn bound() -> Type {
        Types::bound(N)
    }

    fn in_type<T: Real>(self) -> T {
        match self {
            Self::Zero => T::ZERO,
            Self::One => T::ONE,
            Self::Least => T::LEAST,
            Self::Greatest => T::GREATEST,
        }
    }

    fn to_constant(self, ty: Type) -> Constant {
        let (least, greatest) = ty.integer_range().unwrap_or_default();
        match Format::of_shape(ty.shape) {
            Format::F16 => self.in_type::<half::f16>().to_bits().into(),
            Format::BF16 => self.in_type::<half::bf16>().to_bits().into(),
            Format::Plain(Scalar::F32) => self.in_type::<f32>().into(),
            Format::Plain(Scalar::F64) => self.in_type::<f64>().into(),
            Format::Plain(scalar) => {
                let integer = match self {
                    Self::Zero => 0,
                    Self::One => 1,
                    Self::Least => least,
                    Self::Greatest => greatest,
                };
                Constant::from_int(scalar, integer)
            }
        }
    }
}

impl<const N: u8> Data for Dyn<N> {
    type Parts = Stamped<Node>;
    const SHAPE: TypeShape = TypeShape::Variable(N);

    fn split(node: Node) -> Stamped<Node> {
        Stamped::new(node)
    }

    fn join(node: Stamped<Node>) -> Node {
        node.get()
    }

    fn scalars(&self, each: &mut dyn FnMut(Constant)) {
        each(self.to_constant(Self::bound()));
    }

    fn sample(_: Bits<'_>) -> Option<Self> {
        None
    }
}

impl<const N: u8> sealed::Sealed for Dyn<N> {}

impl<const N: u8> Primitive for Dyn<N> {
    fn from_constant(_: Constant) -> Self {
        unreachable!("the host holds a value of a type variable as a `DynValue`")
    }
}

impl<const N: u8> Arithmetic for Dyn<N> {
    const ZERO: Self = Self::Zero;
    const ONE: Self = Self::One;
    type SumTerm = Self;

    fn apply(op: BinaryOp, x: Val<Self>, y: Val<Self>) -> Val<Self> {
        x.binary(op, y)
    }

    fn negate(x: Val<Self>) -> Val<Self> {
        x.unary(UnaryOp::Neg)
    }
}

impl<const N: u8> Real for Dyn<N> {
    const LEAST: Self = Self::Least;
    const GREATEST: Self = Self::Greatest;
    type RealSumTerm = Self;
}

impl<T: Data> Val<T> {
    /// The same value as a `U`, which is the same type once variables are resolved.
    pub(crate) fn retyped<U: Data>(self) -> Val<U> {
        Val::from_node(self.node())
    }
}
