//! The types that a lane can hold.

use half::{bf16, f16};
use num_complex::Complex;

use super::expansion::{Bits, all, array_items, compare, eq};
use super::number::Primitive;
use super::trace::{self, Node, Stamped, TypeShape};
use super::{Slice, Val};
use crate::Element;
use crate::ir::{BinaryOp, Constant, Scalar};

/// A type that a kernel can hold in a variable.
///
/// Numbers, `bool`, `usize`, vectors, and arrays, tuples, `Option`s and `Result`s of these have it.
/// A struct or an enum gets it by deriving [`Element`](macro@crate::Element) or
/// [`Data`](macro@super::Data).
#[diagnostic::on_unimplemented(
    message = "a kernel cannot hold a `{Self}`",
    label = "not a type of the kernel language",
    note = "kernels hold numbers, `bool`, vectors, arrays, tuples, `Option`, `Result`, and types with `#[derive(Data)]` or `#[derive(Element)]`",
    note = "a type parameter needs a bound such as `Storable`, `Real` or `Float`",
    note = "mark a parameter `#[host]` to use any Rust value while the kernel is built"
)]
pub trait Data: Copy + 'static {
    /// What a [`Val`] of it holds: for a struct, a `Val` of each field.
    #[doc(hidden)]
    type Parts: Copy + 'static;
    #[doc(hidden)]
    const SHAPE: TypeShape;
    /// Whether it is a user's struct or enum.
    #[doc(hidden)]
    const IS_DERIVED: bool = false;
    #[doc(hidden)]
    fn split(node: Node) -> Self::Parts;
    #[doc(hidden)]
    fn join(parts: Self::Parts) -> Node;
    /// Gives `each` its scalars, in order.
    #[doc(hidden)]
    fn scalars(&self, each: &mut dyn FnMut(Constant));

    /// What `==` is.
    #[doc(hidden)]
    #[track_caller]
    fn equal(left: Val<Self>, right: Val<Self>) -> Val<bool> {
        Val::from_node(compare(
            BinaryOp::Eq,
            BinaryOp::And,
            Self::SHAPE,
            [left.node(), right.node()],
        ))
    }

    /// The value whose scalars have these bits, which undoes `scalars`. The host has no value of a
    /// type with a reference.
    #[doc(hidden)]
    fn sample(bits: Bits<'_>) -> Option<Self>;
}

/// The bytes that a `T` takes in a kernel's memory, where it has no padding and a `bool` is a byte.
pub fn packed_size<T: Data>() -> usize {
    T::SHAPE.resolved().bytes() as usize
}

/// A type whose `Val` derefs to its parts. Scalars do not, so that a literal's type can be inferred
/// later than its use.
pub trait Composite: Data {}

impl<T: Data, const N: usize> Composite for [T; N] {}
impl<T: Data> Composite for Complex<T> {}

/// A type that both buffers and kernels hold: the bound for a kernel that is generic over elements.
#[diagnostic::on_unimplemented(
    message = "a buffer cannot hold a `{Self}`",
    note = "use a number of a fixed size, such as `u8` for `bool` and `u64` for `usize`, or derive `Element`"
)]
pub trait Storable: Data + Element {}

#[diagnostic::do_not_recommend]
impl<T: Data + Element> Storable for T {}

macro_rules! scalars {
    ($($rust:ty: $shape:ident $(($scalar:ident))?, $bits:expr;)*) => {$(
        impl Data for $rust {
            type Parts = Stamped<Node>;
            const SHAPE: TypeShape = TypeShape::$shape$((Scalar::$scalar))?;

            fn split(node: Node) -> Stamped<Node> {
                Stamped::new(node)
            }

            fn join(node: Stamped<Node>) -> Node {
                node.get()
            }

            #[inline]
            fn scalars(&self, each: &mut dyn FnMut(Constant)) {
                each(Constant::from($bits(*self)));
            }

            fn sample(bits: Bits<'_>) -> Option<Self> {
                Some(Self::from_constant(bits().into()))
            }
        }
    )*};
}
scalars! {
    bool: Scalar(Bool), bool::from; i8: Scalar(I8), i8::from; u8: Scalar(U8), u8::from; i16: Scalar(I16), i16::from; u16: Scalar(U16), u16::from;
    i32: Scalar(I32), i32::from; u32: Scalar(U32), u32::from; i64: Scalar(I64), i64::from; u64: Scalar(U64), u64::from;
    isize: Scalar(I64), |x| x as i64; usize: Scalar(U64), |x| x as u64;
    f16: F16, f16::to_bits; bf16: BF16, bf16::to_bits; f32: Scalar(F32), f32::from; f64: Scalar(F64), f64::from;
}

impl<T: Data, const N: usize> Data for [T; N] {
    type Parts = Slice<T>;
    const SHAPE: TypeShape = TypeShape::Array(&T::SHAPE, N as u32);

    fn split(node: Node) -> Slice<T> {
        Slice::from_node(node)
    }

    fn join(items: Slice<T>) -> Node {
        items.node()
    }

    fn scalars(&self, each: &mut dyn FnMut(Constant)) {
        self.iter().for_each(|item| item.scalars(each));
    }

    fn equal(left: Val<Self>, right: Val<Self>) -> Val<bool> {
        let mut results = Vec::new();
        for (left, right) in array_items(left.get())
            .into_iter()
            .zip(array_items(right.get()))
        {
            results.push(eq(left, right));
        }
        all(results)
    }

    fn sample(bits: Bits<'_>) -> Option<Self> {
        (0..N)
            .map(|_| T::sample(bits))
            .collect::<Option<Vec<_>>>()?
            .try_into()
            .ok()
    }
}

/// The fields of a struct's node.
#[inline(never)]
pub fn fields<const N: usize>(node: Node) -> [Node; N] {
    let parts = trace::with(|trace| trace.parts(node));
    parts.try_into().expect("a node has the shape of its type")
}

/// The fields or items of a node, however many.
pub(crate) fn parts(node: Node) -> Vec<Node> {
    trace::with(|trace| trace.parts(node))
}

/// The node of a struct.
#[inline(never)]
pub fn record(fields: &[Node]) -> Node {
    trace::with(|trace| trace.list(fields.to_vec()))
}

macro_rules! tuples {
    ($(($($type:ident $field:tt),*))*) => {$(
        impl<$($type: Data),*> Composite for ($($type,)*) {}

        impl<$($type: Data),*> Data for ($($type,)*) {
            type Parts = ($(Val<$type>,)*);
            const SHAPE: TypeShape = TypeShape::Struct(&[$($type::SHAPE),*]);

            fn split(node: Node) -> Self::Parts {
                let fields: [Node; [$($field),*].len()] = fields(node);
                ($(Val::from_node(fields[$field]),)*)
            }

            fn join(parts: Self::Parts) -> Node {
                record(&[$(parts.$field.node()),*])
            }

            fn scalars(&self, each: &mut dyn FnMut(Constant)) {
                $(self.$field.scalars(each);)*
            }

            fn equal(left: Val<Self>, right: Val<Self>) -> Val<bool> {
                let [left, right] = [left, right].map(Val::get);
                all([$(eq(left.$field, right.$field)),*])
            }

            fn sample(bits: Bits<'_>) -> Option<Self> {
                Some(($($type::sample(bits)?,)*))
            }
        }
    )*};
}
tuples! {
    (A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6) (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
}

impl<T: Data> Data for Complex<T> {
    type Parts = Complex<Val<T>>;
    const SHAPE: TypeShape = TypeShape::Struct(&[T::SHAPE, T::SHAPE]);

    fn split(node: Node) -> Self::Parts {
        let [re, im] = fields(node).map(Val::from_node);
        Complex { re, im }
    }

    fn join(parts: Self::Parts) -> Node {
        record(&[parts.re.node(), parts.im.node()])
    }

    fn scalars(&self, each: &mut dyn FnMut(Constant)) {
        [self.re, self.im].scalars(each);
    }

    fn sample(bits: Bits<'_>) -> Option<Self> {
        Some(Complex {
            re: T::sample(bits)?,
            im: T::sample(bits)?,
        })
    }
}
