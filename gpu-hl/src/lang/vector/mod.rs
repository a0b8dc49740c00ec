//! Vectors of two to four numbers.

pub(super) mod geometry;
mod host;

use bytemuck::{Pod, Zeroable};

use super::data::{Composite, fields, record};
use super::expansion::{Operand, Pick, Swizzle, ops};
use super::number::sealed::Sealed;
use super::trace::{Node, TypeShape};
use super::{Arithmetic, Data, Real, Val};
use crate::Element;
use crate::ir::{BinaryOp, Constant, Layout};

/// A number in plain Rust or in a kernel, of which a vector for the same place is made.
pub trait Component: Sized {
    type Number: Data;
    type Vector<V: Data>;
    fn vector<V: Data + From<[Self::Number; N]>, const N: usize>(
        components: [Self; N],
    ) -> Self::Vector<V>;
}

impl<T: Data> Component for T {
    type Number = T;
    type Vector<V: Data> = V;

    fn vector<V: Data + From<[T; N]>, const N: usize>(components: [T; N]) -> V {
        components.into()
    }
}

impl<T: Data> Component for Val<T> {
    type Number = T;
    type Vector<V: Data> = Val<V>;

    fn vector<V: Data + From<[T; N]>, const N: usize>(components: [Self; N]) -> Val<V> {
        Val::from_node(record(&components.map(Val::node)))
    }
}

macro_rules! vector {
    ($(#[$doc:meta])* $name:ident $make:ident $len:literal: $($field:ident)*) => {
        $(#[$doc])*
        ///
        /// Operators work component by component, and a scalar on either side goes with each. They
        /// and the methods give the same bits in plain Rust and in a kernel. In a kernel, a swizzle
        /// such as `v.yx` can be read and assigned.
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
            /// The vector of these components.
            pub const fn new($($field: T),*) -> Self {
                Self { $($field),* }
            }

            /// The vector whose components are all `component`.
            pub const fn splat(component: T) -> Self
            where
                T: Copy,
            {
                Self { $($field: component),* }
            }

            /// Applies `function` to each component.
            pub fn map<U>(self, function: impl Fn(T) -> U) -> $name<U> {
                $name { $($field: function(self.$field)),* }
            }

            /// Applies `function` to each pair of components.
            pub fn zip_map<U, V>(self, other: $name<U>, function: impl Fn(T, U) -> V) -> $name<V> {
                $name { $($field: function(self.$field, other.$field)),* }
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
            const SHAPE: TypeShape = TypeShape::Struct(&[T::SHAPE; $len]);

            fn split(node: Node) -> Self::Parts {
                fields::<$len>(node).map(Val::from_node).into()
            }

            fn join(parts: Self::Parts) -> Node {
                record(&[$(parts.$field.node()),*])
            }

            fn scalars(&self, each: &mut dyn FnMut(Constant)) {
                $(self.$field.scalars(each);)*
            }

            fn sample(bits: super::expansion::Bits<'_>) -> Option<Self> {
                Some(Self { $($field: T::sample(bits)?),* })
            }
        }

        impl<T: Data> Composite for $name<T> {}
        impl<T: Real> Sealed for $name<T> {}

        impl<T: Real> Arithmetic for $name<T> {
            const ZERO: Self = Self { $($field: T::ZERO),* };
            const ONE: Self = Self { $($field: T::ONE),* };
            type SumTerm = $name<T::RealSumTerm>;

            fn apply(op: BinaryOp, left: Val<Self>, right: Val<Self>) -> Val<Self> {
                $make($(T::apply(op, left.$field, right.$field)),*)
            }

            fn negate(vector: Val<Self>) -> Val<Self> {
                vector.map(T::negate)
            }
        }

        /// The vector of these components, in a kernel or in plain Rust.
        pub fn $make<C: Component>($($field: C),*) -> C::Vector<$name<C::Number>> {
            C::vector::<$name<C::Number>, $len>([$($field),*])
        }

        /// What `new` and `splat` give in a kernel.
        impl<T: Data> Operand for $name<Val<T>> {
            type Read = Val<$name<T>>;

            fn read(self) -> Self::Read {
                Self::Read::from_parts(self).get()
            }
        }

        impl<T: Data> Val<$name<T>> {
            /// Applies `function` to each component.
            pub fn map<U: Data>(self, function: impl Fn(Val<T>) -> Val<U>) -> Val<$name<U>> {
                Val::from_parts((*self.get()).map(function))
            }

            /// Applies `function` to each pair of components.
            pub fn zip_map<U: Data, V: Data>(
                self,
                other: Val<$name<U>>,
                function: impl Fn(Val<T>, Val<U>) -> Val<V>,
            ) -> Val<$name<V>> {
                Val::from_parts((*self.get()).zip_map(*other.get(), function))
            }
        }

        vector!(@scalars $name $len: Add add, Sub sub, Mul mul, Div div);
        vector!(@swizzle $name $len: Vec2 2);
        vector!(@swizzle $name $len: Vec3 3);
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
                const {
                    assert!($len != 2 || CODE & 0b1010_1010 == 0, "a `Vec2` has only `x` and `y`");
                    assert!($len != 3 || CODE & CODE >> 1 & 0b0101_0101 == 0, "a `Vec3` has no `w`");
                }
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
    /// Three numbers, with no padding.
    ///
    /// ```
    /// use gpu_hl::prelude::*;
    ///
    /// let normal = vec3(2.0f32, 0.0, 0.0).cross(vec3(0.0, 3.0, 0.0)).normalize();
    /// assert_eq!(normal, vec3(0.0, 0.0, 1.0));
    /// ```
    Vec3 vec3 3: x y z
);
vector!(
    /// Four numbers.
    Vec4 vec4 4: x y z w
);
