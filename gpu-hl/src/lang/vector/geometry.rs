//! The methods of vectors. Each is written once, for the host and for kernels, so that the two give
//! the same bits.

use super::{Vec2, Vec3, Vec4, vec2, vec3, vec4};
use crate::lang::{Data, Float, Real, Val};

/// The methods, for a `$vector` of `$scalar`s. `$min` and `$max` are functions of two components.
macro_rules! methods {
    ($vector:ty, $scalar:ty, $min:path, $max:path, [$($real:tt)*], [$($float:tt)*]) => {
        impl<T: $($real)*> $vector {
            /// The sum of the components' products, added from the first to the last.
            pub fn dot(self, other: Self) -> $scalar {
                (self * other).element_sum()
            }

            /// The square of its length.
            pub fn length_squared(self) -> $scalar {
                let vector = self.now();
                vector.dot(vector)
            }

            /// The square of the distance between two points.
            pub fn distance_squared(self, other: Self) -> $scalar {
                (self - other).length_squared()
            }

            /// The sum of its components, added from the first to the last.
            pub fn element_sum(self) -> $scalar {
                self.reduce(|sum, component| sum + component)
            }

            /// Its least component.
            pub fn min_element(self) -> $scalar {
                self.reduce($min)
            }

            /// Its greatest component.
            pub fn max_element(self) -> $scalar {
                self.reduce($max)
            }

            fn reduce(self, combine: impl Fn($scalar, $scalar) -> $scalar) -> $scalar {
                let [first, rest @ ..] = self.components();
                rest.into_iter().fold(first, combine)
            }
        }

        impl<T: $($float)*> $vector {
            /// Its Euclidean length: the square root of [`length_squared`](Self::length_squared).
            #[doc(alias = "norm", alias = "magnitude")]
            pub fn length(self) -> $scalar {
                self.length_squared().sqrt()
            }

            /// The distance between two points.
            pub fn distance(self, other: Self) -> $scalar {
                (self - other).length()
            }

            /// It over its length. The zero vector gives NaNs.
            #[doc(alias = "unit")]
            #[must_use]
            pub fn normalize(self) -> Self {
                let vector = self.now();
                vector / vector.length()
            }

            /// The point that is `fraction` of the way from this one to `other`.
            #[doc(alias = "mix")]
            #[must_use]
            pub fn lerp(self, other: Self, fraction: $scalar) -> Self {
                let start = self.now();
                start + (other - start) * fraction
            }

            /// Its mirror image in a surface with this `normal`, whose length must be 1.
            #[must_use]
            pub fn reflect(self, normal: Self) -> Self {
                let vector = self.now();
                let along = vector.dot(normal);
                vector - normal * (along + along)
            }
        }
    };
}

/// The methods that only one size has.
macro_rules! products {
    ($two:ty, $three:ty, $four:ty, $scalar:ty, [$($real:tt)*]) => {
        impl<T: $($real)*> $two {
            /// The `z` of the cross product: the signed area that the two span.
            pub fn perp_dot(self, other: Self) -> $scalar {
                self.x * other.y - self.y * other.x
            }

            /// It with a third component.
            pub fn extend(self, z: $scalar) -> $three {
                let [x, y] = self.components();
                vec3(x, y, z)
            }
        }

        impl<T: $($real)*> $three {
            /// The cross product.
            #[must_use]
            pub fn cross(self, other: Self) -> Self {
                let [x, y, z] = self.components();
                vec3(y * other.z - z * other.y, z * other.x - x * other.z, x * other.y - y * other.x)
            }

            /// It with a fourth component.
            pub fn extend(self, w: $scalar) -> $four {
                let [x, y, z] = self.components();
                vec4(x, y, z, w)
            }

            /// It without `z`.
            pub fn truncate(self) -> $two {
                let [x, y, _] = self.components();
                vec2(x, y)
            }
        }

        impl<T: $($real)*> $four {
            /// The cross product of the first three components, with a `w` of zero.
            #[must_use]
            pub fn cross(self, other: Self) -> Self {
                self.truncate().cross(other.truncate()).extend(T::ZERO.into())
            }

            /// It without `w`.
            pub fn truncate(self) -> $three {
                let [x, y, z, _] = self.components();
                vec3(x, y, z)
            }
        }
    };
}

/// The methods that a kernel's vectors share with its numbers.
///
/// As second inherent methods of `Val`, they would make `x.min(y)` ambiguous wherever the type of
/// `x` is inferred later.
#[allow(missing_docs, reason = "only the macros can name it")]
pub trait ByComponent {
    fn min(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    fn abs(self) -> Self;
}

macro_rules! vectors {
    ($($name:ident $len:literal),*) => {$(
        methods!($name<T>, T, lesser, greater, [HostReal], [HostReal + num_traits::Float]);
        methods!(Val<$name<T>>, Val<T>, Val::<T>::min, Val::<T>::max, [Real], [Float]);

        impl<T: HostReal> $name<T> {
            /// The lesser of each pair of components. A NaN loses to a number, and -0 is less than
            /// +0.
            #[must_use]
            pub fn min(self, other: Self) -> Self {
                self.zip_map(other, lesser)
            }

            /// The greater of each pair of components. A NaN loses to a number, and +0 is greater
            /// than -0.
            #[must_use]
            pub fn max(self, other: Self) -> Self {
                self.zip_map(other, greater)
            }

            /// The magnitude of each component.
            #[must_use]
            pub fn abs(self) -> Self
            where
                T: num_traits::Float,
            {
                self.map(T::abs)
            }
        }

        impl<T: Real> ByComponent for Val<$name<T>> {
            fn min(self, other: Self) -> Self {
                self.zip_map(other, Val::min)
            }

            fn max(self, other: Self) -> Self {
                self.zip_map(other, Val::max)
            }

            fn abs(self) -> Self {
                self.map(Val::abs)
            }
        }

        impl<T: Data> $name<T> {
            /// A value of the host is no place, so there is nothing to read.
            fn now(self) -> Self {
                self
            }

            fn components(self) -> [T; $len] {
                self.into()
            }
        }

        impl<T: Data> Val<$name<T>> {
            fn now(self) -> Self {
                self.get()
            }

            fn components(self) -> [Val<T>; $len] {
                (*self.get()).into()
            }
        }
    )*};
}
vectors!(Vec2 2, Vec3 3, Vec4 4);
products!(Vec2<T>, Vec3<T>, Vec4<T>, T, [HostReal]);
products!(Val<Vec2<T>>, Val<Vec3<T>>, Val<Vec4<T>>, Val<T>, [Real]);

/// A [`Real`] with Rust's operators, which all of them have.
pub trait HostReal: Real + PartialOrd + num_traits::NumOps {}

impl<T: Real + PartialOrd + num_traits::NumOps> HostReal for T {}

/// What a kernel's `min` gives. Rust's own leaves the choice between the two zeros open.
fn lesser<T: HostReal>(x: T, y: T) -> T {
    if is_nan(x) || comes_before(y, x) {
        y
    } else {
        x
    }
}

fn greater<T: HostReal>(x: T, y: T) -> T {
    if is_nan(x) || comes_before(x, y) {
        y
    } else {
        x
    }
}

fn is_nan<T: HostReal>(x: T) -> bool {
    x.partial_cmp(&x).is_none()
}

/// `x < y`, where -0 is less than +0.
fn comes_before<T: HostReal>(x: T, y: T) -> bool {
    let bits = |number: T| {
        let mut bits = 0;
        number.scalars(&mut |constant| bits = constant.bits());
        bits
    };
    x < y || x == y && bits(x) > bits(y)
}
