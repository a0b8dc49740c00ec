//! A kernel's signature as a Rust type, and the arguments that fit it.

use std::any::type_name;
use std::marker::PhantomData;

use smallvec::SmallVec;

use self::sealed::{Declare, Packed, Parameters, Pass, Slice};
use crate::ir::{ImageType, ImageUse, Layout};
use crate::runtime::command::{Operand, Operands};
use crate::runtime::{AsView, AsViewMut, Mode, Span, View, ViewMut};
use crate::{Element, Number};

/// A native kernel's parameters, written as a tuple.
///
/// | In the tuple | In the kernel | In a launch |
/// |---|---|---|
/// | `T`, an [`Element`] | A number, a vector or a struct, by value | A `T` |
/// | `&[T]` | A pointer to `const` or `__constant` | `&` of a buffer, or a [`View`] |
/// | `&mut [T]` | A pointer | `&mut` of a buffer, or a [`ViewMut`] |
/// | [`Counted<&[T], N>`](Counted) | The same, then its length | The same |
/// | [`Shared<T>`](Shared) | A `__local` pointer | A number of elements |
/// | [`Texture<P, N>`](crate::Texture) | A `cudaTextureObject_t`; in OpenCL an image, then a `sampler_t` | A texture |
/// | [`&Image<P, N>`](crate::Image), or `&mut` of one | A `cudaSurfaceObject_t`; in OpenCL an image | The same |
/// | A tuple of up to 16 | Its parts, in order | A tuple |
pub trait Signature: Declare {}

impl<S: Declare> Signature for S {}

/// The arguments of a launch of a kernel whose signature is `S`.
pub trait Arguments<'a, S>: Pass<'a, S> {}

impl<'a, S, A: Pass<'a, S>> Arguments<'a, S> for A {}

/// In a [`Signature`], two parameters: the buffer `B`, and its number of elements as the integer
/// `N`.
///
/// A launch passes the buffer alone, so the length cannot be wrong.
#[derive(Debug)]
pub struct Counted<B, N = u32>(PhantomData<(B, N)>);

/// In a [`Signature`], a `__local` pointer of OpenCL C. A launch passes the number of elements.
///
/// A kernel's only such pointer can be left out instead, and then has the launch's dynamic shared
/// memory.
#[derive(Debug)]
pub struct Shared<T>(PhantomData<T>);

/// One parameter of a signature.
#[derive(Clone, Copy, Debug)]
pub(super) struct Declared {
    pub role: Role,
    /// Of the value, or of each element.
    pub layout: Layout,
    pub type_name: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Value,
    /// The number of elements in the buffer before it.
    Length,
    Buffer(Mode),
    Shared,
    Image(ImageType, ImageUse),
    /// That of the texture before it.
    Sampler,
}

/// A launch with up to this many buffers allocates nothing.
const INLINE_USES: usize = 16;

/// The runtime trusts what implements these to declare and to pass the same things.
pub(super) mod sealed {
    use super::{Declared, INLINE_USES, Mode, Operands, SmallVec, Span};

    #[derive(Debug, Default)]
    pub struct Parameters(pub(in crate::runtime::native) Vec<Declared>);

    #[derive(Debug, Default)]
    pub struct Packed<'a> {
        pub(in crate::runtime::native) operands: Operands,
        pub(in crate::runtime::native) uses: SmallVec<[(Span<'a>, Mode); INLINE_USES]>,
        /// What the `Shared` arguments come to.
        pub(in crate::runtime::native) shared_bytes: u64,
        pub(in crate::runtime::native) orders: crate::runtime::memory::Orders,
    }

    #[diagnostic::on_unimplemented(message = "`{Self}` cannot be a parameter of a native kernel")]
    pub trait Declare {
        fn declare(parameters: &mut Parameters);
    }

    #[diagnostic::on_unimplemented(message = "`{Self}` cannot be passed for `{S}`")]
    pub trait Pass<'a, S> {
        fn pass(self, packed: &mut Packed<'a>);
    }

    pub trait Slice: Declare {
        const ELEMENT_BYTES: usize;
    }
}

impl Parameters {
    fn push<T: Element>(&mut self, role: Role) {
        const {
            assert!(
                size_of::<T>() == T::LAYOUT.size() && size_of::<T>() > 0,
                "LAYOUT must have the type's size"
            )
        };
        self.0.push(Declared {
            role,
            layout: T::LAYOUT,
            type_name: type_name::<T>(),
        });
    }
}

impl<'a> Packed<'a> {
    #[inline]
    fn buffer(&mut self, span: Span<'a>, mode: Mode) {
        self.operands.push(Operand::Buffer(self.uses.len()));
        self.uses.push((span, mode));
    }
}

impl<T: Element> Declare for T {
    fn declare(parameters: &mut Parameters) {
        parameters.push::<T>(Role::Value);
    }
}

impl<T: Element> Pass<'_, T> for T {
    #[inline]
    fn pass(self, packed: &mut Packed<'_>) {
        for bytes in bytemuck::bytes_of(&self).chunks(8) {
            let mut word = [0; 8];
            word[..bytes.len()].copy_from_slice(bytes);
            packed
                .operands
                .push(Operand::Scalar(u64::from_le_bytes(word)));
        }
    }
}

impl<T: Element> Declare for &[T] {
    fn declare(parameters: &mut Parameters) {
        parameters.push::<T>(Role::Buffer(Mode::Read));
    }
}

impl<T: Element> Slice for &[T] {
    const ELEMENT_BYTES: usize = size_of::<T>();
}

impl<'a, T: Element> Pass<'a, &[T]> for View<'a, T> {
    fn pass(self, packed: &mut Packed<'a>) {
        packed.buffer(self.span, Mode::Read);
    }
}

impl<'a, T: Element, V: AsView<Item = T>> Pass<'a, &[T]> for &'a V {
    fn pass(self, packed: &mut Packed<'a>) {
        packed.orders.add(self.significant_order());
        packed.buffer(self.view().span, Mode::Read);
    }
}

impl<T: Element> Declare for &mut [T] {
    fn declare(parameters: &mut Parameters) {
        parameters.push::<T>(Role::Buffer(Mode::Write));
    }
}

impl<T: Element> Slice for &mut [T] {
    const ELEMENT_BYTES: usize = size_of::<T>();
}

impl<'a, T: Element> Pass<'a, &mut [T]> for ViewMut<'a, T> {
    fn pass(self, packed: &mut Packed<'a>) {
        packed.buffer(self.0.span, Mode::Write);
    }
}

impl<'a, T: Element, V: AsViewMut<Item = T>> Pass<'a, &mut [T]> for &'a mut V {
    fn pass(self, packed: &mut Packed<'a>) {
        packed.orders.add(self.significant_order());
        packed.buffer(self.view_mut().0.span, Mode::Write);
    }
}

impl<B: Slice, N: Number> Declare for Counted<B, N> {
    fn declare(parameters: &mut Parameters) {
        const { assert!(N::DTYPE.is_integer(), "a length is an integer") };
        B::declare(parameters);
        parameters.push::<N>(Role::Length);
    }
}

impl<'a, B: Slice, N: Number, A: Pass<'a, B>> Pass<'a, Counted<B, N>> for A {
    fn pass(self, packed: &mut Packed<'a>) {
        <A as Pass<'a, B>>::pass(self, packed);
        let bytes = packed.uses.last().map_or(0, |(span, _)| span.bytes);
        packed
            .operands
            .push(Operand::Scalar((bytes / B::ELEMENT_BYTES) as u64));
    }
}

impl<T: Element> Declare for Shared<T> {
    fn declare(parameters: &mut Parameters) {
        parameters.push::<T>(Role::Shared);
    }
}

impl<T: Element> Pass<'_, Shared<T>> for usize {
    fn pass(self, packed: &mut Packed<'_>) {
        // Drivers refuse a size of 0, and align each array.
        let bytes = (self.max(1) as u64).saturating_mul(size_of::<T>() as u64);
        packed.shared_bytes = packed
            .shared_bytes
            .saturating_add(bytes.saturating_add(15) & !15);
        packed.operands.push(Operand::Scalar(bytes));
    }
}

macro_rules! tuples {
    () => {
        impl Declare for () {
            fn declare(_: &mut Parameters) {}
        }

        impl Pass<'_, ()> for () {
            fn pass(self, _: &mut Packed<'_>) {}
        }
    };
    ($($param:ident $argument:ident)+) => {
        impl<$($param: Declare),+> Declare for ($($param,)+) {
            fn declare(parameters: &mut Parameters) {
                $($param::declare(parameters);)+
            }
        }

        impl<'a, $($param, $argument: Pass<'a, $param>),+> Pass<'a, ($($param,)+)> for ($($argument,)+) {
            #[inline]
            #[allow(non_snake_case, reason = "the types' names serve as the values'")]
            fn pass(self, packed: &mut Packed<'a>) {
                let ($($argument,)+) = self;
                $(<$argument as Pass<'a, $param>>::pass($argument, packed);)+
            }
        }
        tuples!(@shorter $($param $argument)+);
    };
    (@shorter $param:ident $argument:ident $($rest:ident)*) => { tuples!($($rest)*); };
}
tuples!(P0 A0 P1 A1 P2 A2 P3 A3 P4 A4 P5 A5 P6 A6 P7 A7 P8 A8 P9 A9 P10 A10 P11 A11 P12 A12 P13 A13 P14 A14 P15 A15);
