//! Putting a kernel together at run time: its parameters, its options, and the target that it is
//! for.

use super::dynamic::Type;
use super::trace::{self, Node, TypeShape};
use super::{Data, Slice, Storable, Target, Val};
use crate::ir::{Array, Builder, Kernel, Layout, Scalar, Value};
use crate::{Element, Error, Result};

/// Builds the kernel that `body` describes for `target`, which is what [`kernel`](super::kernel)
/// does.
///
/// `body` is plain Rust that declares parameters and calls device functions or
/// [`code!`](super::code). It may be run more than once. A launch passes an argument for each
/// buffer and image, and one for each scalar of a value, with a `u8` for a `bool` and a `u64` for a
/// `usize`.
///
/// ```
/// use gpu_hl::lang::{self, Val};
/// use gpu_hl::prelude::*;
///
/// let coefficients = vec![2.0f32, 0.0, 1.0];
/// let device = Device::best()?;
/// let polynomial = lang::build("polynomial", device.target(), || {
///     let mut x = lang::parameter::<&mut [f32]>("x");
///     let here = x.at(global_id()).get();
///     let sum = coefficients.iter().fold(Val::from(0.0), |sum, &c| sum * here + Val::from(c));
///     lang::code! { x[global_id()] = sum };
/// })?;
///
/// let stream = device.stream()?;
/// let mut x = stream.upload(&[1.0f32, 2.0])?;
/// device.compile(&polynomial)?.launch(&stream, LaunchConfig::grid(1).group(2), (&mut x,))?;
/// assert_eq!(stream.download(&x)?, [3.0, 9.0]);
/// # Ok::<(), gpu_hl::Error>(())
/// ```
///
/// # Errors
/// [`Error::InvalidKernel`], with the file and line, if only some lanes might reach a barrier, or
/// something that must be known when building is not. [`Error::InvalidArgument`] if no device could
/// have the target's subgroups.
///
/// # Panics
/// If `body` uses a value that was kept from another kernel, or from an earlier run of itself.
#[track_caller]
pub fn build(name: &str, target: &Target, body: impl Fn()) -> Result<Kernel> {
    let width = target.subgroup_width;
    if !Target::is_subgroup_width(width) {
        return Err(Error::invalid(format!(
            "a target's `subgroup_width` is a power of two up to 64, and not {width}"
        )));
    }
    trace::build(name, target, &body)
}

/// Exchanges `builder` with that of the kernel that is being built.
pub(crate) fn swap_builder(builder: &mut Builder) {
    trace::with(|trace| std::mem::swap(&mut trace.builder, builder));
}

/// Runs code of the kernel language on a `builder` that [`swap_builder`] has taken out.
pub(crate) fn with_builder<R>(builder: &mut Builder, code: impl FnOnce() -> R) -> R {
    swap_builder(builder);
    let result = code();
    swap_builder(builder);
    result
}

/// The IR's value of a scalar.
pub(crate) fn value_of(node: Node) -> Value {
    trace::with(|trace| trace.value(node))
}

/// The facts of the device that the kernel is being built for.
pub fn target() -> Target {
    trace::with(|trace| trace.target.clone())
}

/// Refuses the kernel: building it gives [`Error::InvalidKernel`], with the caller's line.
#[track_caller]
pub fn refuse(reason: impl std::fmt::Display) {
    trace::here(|trace| trace.refuse(reason));
}

/// Refuses the kernel for its [`target`]: building it gives [`Error::Unsupported`], of `what`.
pub fn unsupported(what: impl std::fmt::Display) {
    trace::with(|trace| _ = trace.lacks.get_or_insert(what.to_string()));
}

/// Fixes the size of the kernel's groups along one to three axes. Call it before anything asks for
/// that.
///
/// A kernel that fixes two different sizes is refused.
#[track_caller]
pub fn fix_group_size(size: impl Into<crate::Dims>) {
    let size = size
        .into()
        .0
        .map(|extent| extent.try_into().unwrap_or(u32::MAX));
    trace::here(|trace| match trace.builder.fixed_group_size() {
        // Code that was built for the first size may leave out checks that only that size makes
        // needless.
        Some(first) if first != size => trace.refuse(format_args!(
            "its groups are fixed to both {first:?} and {size:?}"
        )),
        _ => trace.builder.group_size(size),
    });
}

/// Asks for so few registers that `groups` groups of a fixed size fit on a compute unit at once. It
/// changes speed only.
pub fn groups_per_unit(groups: usize) {
    trace::with(|trace| {
        trace
            .builder
            .groups_per_unit(groups.try_into().unwrap_or(u32::MAX))
    });
}

/// Lets the kernel's float operations be fused and approximated, so that devices may differ in the
/// last bits.
pub fn fast_math() {
    trace::with(|trace| trace.builder.fast_math(true));
}

/// Adds a parameter to the kernel. Call it outside any branch or loop.
pub fn parameter<P: Parameter>(name: &str) -> P::Handle {
    P::declare(name)
}

/// The type of a kernel's parameter.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take a `{Self}`",
    note = "it takes values, `&[T]` and `&mut [T]` of elements, `&Image`, `&mut Image`, `Texture` and `impl Fn`",
    note = "mark a parameter `#[host]` to use any Rust value while the kernel is built"
)]
pub trait Parameter {
    /// What it is within the kernel.
    type Handle: 'static;
    #[doc(hidden)]
    fn declare(name: &str) -> Self::Handle;
}

#[diagnostic::do_not_recommend]
impl<T: Data> Parameter for T {
    type Handle = Val<T>;

    fn declare(name: &str) -> Val<T> {
        Val::from_node(parameter_of_shape(name, T::SHAPE.resolved()))
    }
}

pub(crate) fn parameter_of_shape(name: &str, shape: TypeShape) -> Node {
    trace::with(|trace| {
        trace.make(shape, &mut |trace, scalar| {
            let passed = trace.builder.param(
                name,
                if scalar == Scalar::Bool {
                    Scalar::U8
                } else {
                    scalar
                },
            );
            trace.cast(passed.into(), scalar)
        })
    })
}

/// Adds a buffer of `item`s to the kernel's parameters with `declare`, and gives a slice of all of
/// it.
pub(super) fn buffer_parameter(
    name: &str,
    item: Type,
    declare: fn(&mut Builder, &str, Layout) -> Array,
) -> Node {
    trace::with(|trace| {
        let array = declare(&mut trace.builder, name, item.layout);
        trace.whole(array, item.layout, item.shape)
    })
}

macro_rules! buffers {
    ($([$($generics:tt)*] $slice:ty, $item:ty, $stored:ty, $declare:ident;)*) => {$(
        impl<$($generics)*> Parameter for $slice {
            type Handle = Slice<$item>;

            fn declare(name: &str) -> Slice<$item> {
                let item = Type {
                    shape: <$item>::SHAPE,
                    layout: <$stored>::LAYOUT,
                };
                Slice::from_node(buffer_parameter(name, item, Builder::$declare))
            }
        }
    )*};
}
buffers! {
    [T: Storable] &[T], T, T, buffer;
    [T: Storable] &mut [T], T, T, buffer_mut;
    [] &[bool], bool, u8, buffer;
    [] &mut [bool], bool, u8, buffer_mut;
}
