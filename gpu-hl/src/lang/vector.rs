//! Vectors of two and four numbers.

use bytemuck::{Pod, Zeroable};

use super::data::{Composite, fields, record};
use super::expansion::{Pick, Swizzle, ops};
use super::number::sealed::Sealed;
use super::trace::{Node, Shape};
use super::{Arithmetic, Data, Real, Val};
use crate::Element;
use crate::ir::{BinaryOp, Constant, Layout};

macro_rules! vector {
    ($(#[$doc:meta])* $name:ident $make:ident $len:literal: $($field:ident)*) => {
        $(#[$doc])*
        ///
        /// In a kernel, operators work component by component, and a scalar on either side goes with each. A swizzle of
        /// two or four letters, such as `v.yx`, can be read and assigned. A buffer of vectors moves them whole.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[repr(C)]
        #[allow(missing_docs, reason = "they are the components")]
        pub struct $name<T> {
            $(pub $field: T,)*
        }

        // SAFETY: its fields have one type, so it has no padding, and it has no invariant.
        unsafe impl<T: Zeroable> Zeroable for $name<T> {}
        // SAFETY: as for `Zeroable`.
        unsafe impl<T: Pod> Pod for $name<T> {}

        impl<T: Element> Element for $name<T> {
            const LAYOUT: Layout = <[T; $len]>::LAYOUT;
        }

        impl<T> $name<T> {
            /// Makes one on the host. A kernel calls [`vec2`] or [`vec4`].
            pub const fn new($($field: T),*) -> Self {
                Self { $($field),* }
            }
        }

        impl<T> From<[T; $len]> for $name<T> {
            fn from([$($field),*]: [T; $len]) -> Self {
                Self { $($field),* }
            }
        }

        impl<T> From<$name<T>> for [T; $len] {
            fn from(vector: $name<T>) -> Self {
                [$(vector.$field),*]
            }
        }

        impl<T: Data> Data for $name<T> {
            type Parts = $name<Val<T>>;
            const SHAPE: Shape = Shape::Struct(&[T::SHAPE; $len]);

            fn split(node: Node) -> Self::Parts {
                fields::<$len>(node).map(Val::from_node).into()
            }

            fn join(parts: Self::Parts) -> Node {
                record(&[$(parts.$field.node()),*])
            }

            fn scalars(&self, each: &mut dyn FnMut(Constant)) {
                $(self.$field.scalars(each);)*
            }
        }

        impl<T: Data> Composite for $name<T> {}
        impl<T: Real> Sealed for $name<T> {}

        impl<T: Real> Arithmetic for $name<T> {
            const ZERO: Self = Self { $($field: T::ZERO),* };
            const ONE: Self = Self { $($field: T::ONE),* };
            type SumTerm = $name<T::RealSumTerm>;
            type SumTotal = [T::SumTotal; $len];

            fn apply(op: BinaryOp, left: Val<Self>, right: Val<Self>) -> Val<Self> {
                $make($(T::apply(op, left.$field, right.$field)),*)
            }

            fn negate(vector: Val<Self>) -> Val<Self> {
                vector.map(T::negate)
            }
        }

        /// A vector of these components, in a kernel.
        pub fn $make<T: Data>($($field: Val<T>),*) -> Val<$name<T>> {
            Val::from_parts($name { $($field),* })
        }

        impl<T: Data> Val<$name<T>> {
            /// Applies `function` to each component.
            pub fn map<U: Data>(self, function: impl Fn(Val<T>) -> Val<U>) -> Val<$name<U>> {
                let vector = self.get();
                $make($(function(vector.$field)),*)
            }

            /// Applies `function` to each pair of components.
            pub fn zip_map<U: Data, V: Data>(
                self,
                other: Val<$name<U>>,
                function: impl Fn(Val<T>, Val<U>) -> Val<V>,
            ) -> Val<$name<V>> {
                let (left, right) = (self.get(), other.get());
                $make($(function(left.$field, right.$field)),*)
            }
        }

        impl<T: Real> Val<$name<T>> {
            /// The sum of the components' products, added from the first to the last.
            pub fn dot(self, other: Self) -> Val<T> {
                let [first, rest @ ..] = <[Val<T>; $len]>::from(*(self.get() * other.get()));
                rest.into_iter().fold(first, |sum, product| sum + product)
            }
        }

        vector!(@scalars $name $len: Add add, Sub sub, Mul mul, Div div);
        vector!(@swizzle $name $len: Vec2 2);
        vector!(@swizzle $name $len: Vec4 4);
    };
    (@scalars $name:ident $len:literal: $($trait:ident $method:ident),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Real> ops::$trait<T> for $name<T> {
            type Output = Self;

            fn $method(vector: Val<Self>, scalar: Val<T>) -> Val<Self> {
                Self::apply(BinaryOp::$trait, vector, Val::from_parts([scalar; $len].into()))
            }
        }

        #[diagnostic::do_not_recommend]
        impl<T: Real> ops::$trait<$name<T>> for T {
            type Output = $name<T>;

            fn $method(scalar: Val<T>, vector: Val<$name<T>>) -> Val<$name<T>> {
                $name::apply(BinaryOp::$trait, Val::from_parts([scalar; $len].into()), vector)
            }
        }
    )*};
    (@swizzle $name:ident $len:literal: $result:ident $letters:literal) => {
        impl<T: Data, const CODE: usize> Swizzle<Pick<$letters, CODE>> for $name<Val<T>> {
            type Output = Val<$result<T>>;

            fn swizzle(&self, _: Pick<$letters, CODE>) -> Self::Output {
                const { assert!($len == 4 || CODE & 0b1010_1010 == 0, "a `Vec2` has only `x` and `y`") };
                let components = <[Val<T>; $len]>::from(*self);
                Val::from_parts(std::array::from_fn::<_, $letters, _>(|i| components[CODE >> (2 * i) & 3]).into())
            }
        }
    };
}
vector!(
    /// Two numbers.
    Vec2 vec2 2: x y
);
vector!(
    /// Four numbers.
    Vec4 vec4 4: x y z w
);
