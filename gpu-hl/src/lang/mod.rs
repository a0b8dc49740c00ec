//! Kernels in Rust.
//!
//! ```
//! use gpu_hl::prelude::*;
//!
//! #[kernel]
//! fn saxpy(alpha: f32, x: &[f32], y: &mut [f32]) {
//!     let i = global_id();
//!     if i < y.len() {
//!         y[i] += alpha * x[i];
//!     }
//! }
//!
//! let device = Device::best()?;
//! let stream = device.stream()?;
//! let (x, mut y) = (stream.upload(&[1.0, 2.0])?, stream.upload(&[10.0, 20.0])?);
//! saxpy::compile(&device)?.launch(&stream, LaunchConfig::linear(y.len()), (2.0, &x, &mut y))?;
//! assert_eq!(stream.download(&y)?, [12.0, 24.0]);
//! # Ok::<(), gpu_hl::Error>(())
//! ```
//!
//! [`kernel`] rewrites a function so that running it builds the kernel. Each `f32` in it becomes a
//! [`Val<f32>`], and each `&[f32]` a [`&Slice<f32>`](Slice): their methods are what a kernel can
//! call, and their names are what the compiler's errors show. The functions here panic if they are
//! called while no kernel is being built, or are given a value that was kept from another kernel.
//! The manual's page on kernels describes the language.

mod assemble;
mod atomic;
mod data;
pub(crate) mod dynamic;
#[doc(hidden)]
pub mod expansion;
pub(crate) mod fragment;
mod group;
mod image;
mod items;
mod launch;
mod math;
mod nd_slice;
mod number;
pub(crate) mod operator;
mod option;
mod order;
mod packed;
pub(crate) mod ports;
mod reference;
mod result;
mod sequence;
mod shared;
mod slice;
mod slice_lookup;
mod slice_methods;
pub(crate) mod staged;
mod subgroup;
pub(crate) mod summation;
pub(crate) mod tiles;
pub(crate) mod trace;
mod try_from;
mod val;
mod vector;

pub use assemble::{
    Parameter, build, fast_math, fix_group_size, groups_per_unit, parameter, refuse, target,
    unsupported,
};
pub(crate) use assemble::{parameter_of_shape, swap_builder, value_of, with_builder};
pub use atomic::{Atomic, fence, sleep};
pub(crate) use data::parts;
pub use data::{Data, Storable, packed_size};
/// Lets kernels hold an enum, or a struct that is no [`Element`](crate::Element): one with padding,
/// a `bool` or type parameters. A struct with a lifetime may hold slices.
///
/// ```
/// use gpu_hl::prelude::*;
///
/// #[derive(Clone, Copy, Data)]
/// enum Activation {
///     Leaky { slope: f32 },
///     Tanh,
/// }
///
/// #[derive(Data)]
/// struct Layer<'a> {
///     outputs: &'a mut [f32],
///     activation: Activation,
/// }
///
/// #[kernel]
/// fn activate(activation: Activation, outputs: &mut [f32]) {
///     let mut layer = Layer { outputs, activation };
///     let x = layer.outputs[global_id()];
///     layer.outputs[global_id()] = match layer.activation {
///         Activation::Leaky { slope } => x.max(slope * x),
///         Activation::Tanh => x.tanh(),
///     };
/// }
/// ```
pub use gpu_hl_macros::Data;
/// Runs statements of the kernel language within [`build`], or in any plain function that a kernel
/// calls.
pub use gpu_hl_macros::code;
/// Lets kernels call a function, the methods of an `impl` block, or those of a trait. Plain Rust
/// can still call them.
///
/// The body is written as a [`kernel`] is, and is put in place of each call. With
/// `#[inline(never)]` it is a subroutine instead, which takes and returns values only.
/// `#[device(only)]` is for a function that plain Rust cannot compile. The manual's page on
/// functions and methods has the rules.
///
/// ```
/// use gpu_hl::prelude::*;
///
/// #[derive(Clone, Copy, Data)]
/// struct Random(u32);
///
/// #[device]
/// impl Random {
///     fn next(&mut self) -> u32 {
///         self.0 = self.0.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
///         self.0
///     }
/// }
///
/// #[kernel]
/// fn draw(seed: u32, numbers: &mut [u32]) {
///     let mut random = Random(seed);
///     numbers.fill_with(|| random.next());
/// }
///
/// let stream = Device::best()?.stream()?;
/// let mut numbers = stream.zeros(2)?;
/// draw::launch(&stream, LaunchConfig::grid(1).group(1), (7, &mut numbers))?;
///
/// let mut random = Random(7);
/// assert_eq!(stream.download(&numbers)?, [random.next(), random.next()]);
/// # Ok::<(), gpu_hl::Error>(())
/// ```
pub use gpu_hl_macros::device;
/// Makes a function a kernel: a type of the same name, with `compile`, `launch`, `build` and
/// `source`.
///
/// Its options are `group = 256` or `group = [16, 16]`, `groups_per_unit = 2`, and `fast_math`. The
/// manual's page on kernels describes the language. A `macro_rules!` that it uses is defined within
/// it:
///
/// ```
/// use gpu_hl::prelude::*;
///
/// #[kernel(group = 64)]
/// fn sort_triples(triples: &mut [[u32; 3]]) {
///     macro_rules! order {
///         ($low:ident, $high:ident) => {
///             ($low, $high) = ($low.min($high), $low.max($high))
///         };
///     }
///     let [mut a, mut b, mut c] = triples[global_id()];
///     order!(a, b);
///     order!(b, c);
///     order!(a, b);
///     triples[global_id()] = [a, b, c];
/// }
/// ```
pub use gpu_hl_macros::kernel;
/// Makes an [`Op`] of a closure in the kernel language.
pub use gpu_hl_macros::op;
pub use group::*;
pub use image::{ImageHandle, ImageHandleMut, Texel, TextureHandle};
pub use items::Items;
pub use launch::{Argument, Arguments, Signature, TypedKernel};
pub(crate) use math::is_integer;
pub use nd_slice::NdSlice;
pub(crate) use number::Format;
pub(crate) use number::sealed::Sealed as NumberSealed;
pub use number::{Arithmetic, Bits, Float, Integer, Real};
pub use operator::{Capture, Op};
pub use packed::{Packable, Packed};
pub use ports::{Reader, Writer};
pub use reference::Reference;
pub use sequence::{AsValue, ChunksExact, IntoSequence, Iter, Keep, Ref, Sequence, SliceRef};
pub use shared::Shared;
pub use slice::{Slice, SliceIndex};
pub use subgroup::{Subgroup, subgroup};
pub use tiles::{
    Factor, MatrixItem, MatrixTile, MatrixView, SharedTile, TileSequence, matrix_tile,
};
pub use val::{Val, select};
pub use vector::{Vec2, Vec3, Vec4, vec2, vec3, vec4};

pub use crate::ir::{Architecture, CacheHint, Ordering, Scope, Target};
