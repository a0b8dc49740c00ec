//! Enums in buffers.

use std::fmt;

use bytemuck::{Pod, Zeroable};

use super::data::{Composite, fields, record};
use super::expansion::{Bits, Callee, all, assert, eq, lt, ops, some};
use super::trace::{self, Node, TypeShape};
use super::val::reinterpret;
use super::{Data, Storable, Val, select};
use crate::Element;
use crate::ir::{Constant, Layout};

const INVALID_TAG: &str = "`unpack` of an enum whose tag is that of no variant";

/// A type that can be [`Packed`]: an enum or a struct that derives `Data` and has no generic
/// parameters.
#[diagnostic::on_unimplemented(
    message = "a `{Self}` cannot be packed",
    note = "it must be an enum or a struct with `#[derive(Data)]`, and with no generic parameters"
)]
pub trait Packable: Data {
    /// An array of [`packed_words`] `u32`s.
    #[doc(hidden)]
    type Words: Storable;
}

/// The number of `u32`s that hold the scalars of a `T`.
pub const fn packed_words<T: Data>() -> usize {
    T::SHAPE.bytes().div_ceil(4) as usize
}

/// An enum, or a struct with padding or a `bool`, as an [`Element`].
///
/// A buffer may hold any bits and an enum may not, so unpacking checks the tag. Zeros are the first
/// variant. It takes four bytes for the tag and room for the fields of every variant, rounded up to
/// a multiple of four bytes.
///
/// ```
/// use gpu_hl::prelude::*;
///
/// #[derive(Clone, Copy, Debug, PartialEq, Data)]
/// enum Shape {
///     Disc(f32),
///     Square(f32),
/// }
///
/// #[kernel]
/// fn enclose(shapes: &mut [Packed<Shape>]) {
///     if let Shape::Disc(radius) = shapes[global_id()].unpack() {
///         shapes[global_id()] = Shape::Square(2.0 * radius).into();
///     }
/// }
///
/// let stream = Device::best()?.stream()?;
/// let mut shapes = stream.upload(&[Packed::new(Shape::Disc(1.5))])?;
/// enclose::launch(&stream, LaunchConfig::grid(1).group(1), (&mut shapes,))?;
/// assert_eq!(stream.get(&shapes, 0)?.unpack(), Shape::Square(3.0));
/// # Ok::<(), gpu_hl::Error>(())
/// ```
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Packed<T: Packable>(T::Words);

// SAFETY: it is a transparent wrapper of an element, and has no invariant, since unpacking checks
// the bits.
unsafe impl<T: Packable> Zeroable for Packed<T> {}
// SAFETY: as for `Zeroable`.
unsafe impl<T: Packable> Pod for Packed<T> {}

impl<T: Packable> Element for Packed<T> {
    const LAYOUT: Layout = T::Words::LAYOUT;
}

impl<T: Packable> Packed<T> {
    /// Packs `value`.
    pub fn new(value: T) -> Self {
        let mut packed = Self::zeroed();
        let bytes = bytemuck::bytes_of_mut(&mut packed);
        let mut start = 0;
        value.scalars(&mut |constant| {
            let size = constant.scalar().size();
            bytes[start..][..size].copy_from_slice(&constant.bits().to_le_bytes()[..size]);
            start += size;
        });
        packed
    }

    /// The value that it holds.
    ///
    /// # Panics
    /// If a tag in it is that of no variant. In a kernel that is a fault.
    #[track_caller]
    pub fn unpack(self) -> T {
        self.try_unpack().expect(INVALID_TAG)
    }

    /// The value that it holds, unless a tag in it is that of no variant.
    pub fn try_unpack(self) -> Option<T> {
        let mut bytes = bytemuck::bytes_of(&self);
        let mut scalars = Vec::new();
        for leaf in leaves(T::SHAPE) {
            let size = leaf.bytes() as usize;
            let mut word = [0; 8];
            word[..size].copy_from_slice(bytes.split_off(..size)?);
            let bits = u64::from_le_bytes(word);
            if matches!(leaf, TypeShape::Tag(variants) if bits >= variants.into()) {
                return None;
            }
            scalars.push(bits);
        }
        let mut scalars = scalars.into_iter();
        T::sample(&mut || scalars.next().unwrap_or(0))
    }

    /// What a kernel calls for `new`.
    #[doc(hidden)]
    #[allow(
        clippy::type_complexity,
        reason = "`#[device]` gives every associated function such a picker"
    )]
    pub fn __pick_new(_: fn(T) -> Self) -> Callee<fn(Val<T>) -> Val<Self>, ()> {
        Callee::new(<Self as ops::From<T>>::from)
    }
}

/// The shapes of the scalars of `shape`, in order.
fn leaves(shape: TypeShape) -> Vec<TypeShape> {
    match shape {
        TypeShape::Array(item, len) => leaves(*item).repeat(len as usize),
        TypeShape::Struct(fields) => fields.iter().flat_map(|&field| leaves(field)).collect(),
        scalar => vec![scalar],
    }
}

impl<T: Packable> From<T> for Packed<T> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

#[diagnostic::do_not_recommend]
impl<T: Packable> ops::From<T> for Packed<T> {
    fn from(value: Val<T>) -> Val<Self> {
        super::val::refuse_references(T::SHAPE);
        Val::from_node(reinterpret(value.node(), Self::SHAPE))
    }
}

impl<T: Packable + PartialEq> PartialEq for Packed<T> {
    fn eq(&self, other: &Self) -> bool {
        self.try_unpack() == other.try_unpack()
    }
}

impl<T: Packable + fmt::Debug> fmt::Debug for Packed<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.try_unpack() {
            Some(value) => f.debug_tuple("Packed").field(&value).finish(),
            None => f.write_str("Packed(<invalid tag>)"),
        }
    }
}

/// What a kernel has of a [`Packed`].
#[derive(Clone, Copy, Debug)]
pub struct PackedOnDevice<T: Packable>(Val<T::Words>);

impl<T: Packable> Composite for Packed<T> {}

impl<T: Packable> Data for Packed<T> {
    type Parts = PackedOnDevice<T>;
    const SHAPE: TypeShape = TypeShape::Struct(&[T::Words::SHAPE]);

    fn split(node: Node) -> Self::Parts {
        let [words] = fields(node);
        PackedOnDevice(Val::from_node(words))
    }

    fn join(parts: Self::Parts) -> Node {
        record(&[parts.0.node()])
    }

    fn scalars(&self, each: &mut dyn FnMut(Constant)) {
        self.0.scalars(each);
    }

    fn equal(left: Val<Self>, right: Val<Self>) -> Val<bool> {
        eq(left.try_unpack(), right.try_unpack())
    }

    fn sample(bits: Bits<'_>) -> Option<Self> {
        T::Words::sample(bits).map(Self)
    }
}

impl<T: Packable> Val<Packed<T>> {
    /// The value that it holds. A tag that is that of no variant is a fault.
    #[track_caller]
    pub fn unpack(self) -> Val<T> {
        let (value, is_valid) = self.unchecked_value();
        assert(is_valid, INVALID_TAG);
        value
    }

    /// The value that it holds, unless a tag in it is that of no variant.
    pub fn try_unpack(self) -> Val<Option<T>> {
        let (value, is_valid) = self.unchecked_value();
        select(is_valid, some(value), Val::zeroed())
    }

    /// Its bits as a `T`, and whether each tag among them is that of a variant.
    fn unchecked_value(self) -> (Val<T>, Val<bool>) {
        super::val::refuse_references(T::SHAPE);
        let value = reinterpret(self.node(), T::SHAPE);
        let scalars = trace::with(|trace| trace.leaves(value));
        let checks = leaves(T::SHAPE)
            .into_iter()
            .zip(scalars)
            .filter_map(|(shape, scalar)| match shape {
                TypeShape::Tag(variants) => Some(lt(Val::from_node(scalar), variants.into())),
                _ => None,
            });
        (Val::from_node(value), all(checks))
    }
}
