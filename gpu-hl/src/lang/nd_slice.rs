//! Slices with several axes.

use super::expansion::{Lendable, Node, array_items, assert, eq, lt};
use super::launch::Passed;
use super::{Argument, Data, Integer, Parameter, Slice, Storable, Val, select, trace};
use crate::{AsView, AsViewMut, Error, Order};

/// A slice with `N` axes, which is indexed as `u[[i, j]]`. Each index is checked against its own
/// axis.
///
/// A kernel's parameter of this type takes an [`Array`](crate::Array), stored in either order.
/// [`Slice::with_shape`] makes one within a kernel.
///
/// ```
/// use gpu_hl::prelude::*;
///
/// #[kernel]
/// fn transpose(from: &NdSlice<f32, 2>, to: &mut NdSlice<f32, 2>) {
///     let [rows, columns] = from.shape();
///     for i in 0..rows {
///         for j in 0..columns {
///             to[[j, i]] = from[[i, j]];
///         }
///     }
/// }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct NdSlice<T, const N: usize> {
    pub(super) items: Slice<T>,
    extents: [Val<usize>; N],
    /// The extents, or zeros if they do not fit the items. Indices below these are in range of the
    /// items.
    pub(super) limits: [Val<usize>; N],
    pub(super) strides: [Val<usize>; N],
}

impl<T: Data> Slice<T> {
    /// The same items, with the last axis running fastest. Extents whose product is not the length
    /// are a fault.
    #[track_caller]
    pub fn with_shape<const N: usize>(&self, extents: Val<[usize; N]>) -> NdSlice<T, N> {
        NdSlice::new(self.at(..), extents, false.into())
    }
}

impl<T: Data, const N: usize> NdSlice<T, N> {
    #[track_caller]
    fn new(items: Slice<T>, extents: Val<[usize; N]>, first_is_fastest: Val<bool>) -> Self {
        let extents = array_items(extents.get());
        let mut count = Val::from(1);
        let mut overflowed = Val::from(false);
        for extent in extents {
            let (product, wrapped) = *count.overflowing_mul(extent);
            count = product;
            overflowed = overflowed | wrapped;
        }
        let fits = eq(count, items.len()) & !overflowed;
        assert(
            fits,
            "the product of the extents must be the slice's length",
        );

        let product = |extents: &[Val<usize>]| {
            extents
                .iter()
                .copied()
                .reduce(|x, y| x * y)
                .unwrap_or(1.into())
        };
        let stride = |axis: usize| {
            select(
                first_is_fastest,
                product(&extents[..axis]),
                product(&extents[axis + 1..]),
            )
        };
        // No extent of a shape with items exceeds their number. Saying so lets lowering compute in
        // 32 bits.
        let limits = extents.map(|extent| select(fits, extent.min(items.len()), 0.into()));
        Self {
            items,
            extents,
            limits,
            strides: std::array::from_fn(stride),
        }
    }

    /// The extent of each axis.
    pub fn shape(&self) -> Val<[usize; N]> {
        super::expansion::array(self.extents)
    }

    /// The number of items.
    pub fn len(&self) -> Val<usize> {
        self.items.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> Val<bool> {
        self.items.is_empty()
    }

    /// What `u[indices]` is: a place, not yet read.
    #[track_caller]
    pub fn at<I: Integer>(&self, indices: Val<[I; N]>) -> Val<T> {
        let indices = array_items(indices.get());
        let terms = indices
            .iter()
            .zip(self.strides)
            .map(|(index, stride)| index.cast::<usize>() * stride);
        let position = terms
            .reduce(|sum, term| sum + term)
            .unwrap_or(0.into())
            .node();
        let mut checks: Vec<_> = indices
            .iter()
            .zip(self.limits)
            .map(|(index, limit)| [lt(index.cast(), limit).node(), index.node()])
            .collect();
        if N == 0 {
            checks.push([(!self.is_empty()).node(), position]);
        }
        // SAFETY: where each index is below its limit, the extents fit the items, and so the
        // position is below their number.
        let item = trace::here(|trace| unsafe {
            trace.item_on_axes(self.items.node(), T::SHAPE.resolved(), position, &checks)
        });
        Val::from_node(item)
    }

    /// What `u[indices]` is where it is written.
    #[track_caller]
    pub fn at_mut<I: Integer>(&mut self, indices: Val<[I; N]>) -> Val<T> {
        self.at(indices)
    }
}

impl<T: Data, const N: usize> Lendable for NdSlice<T, N> {
    fn duplicate(&self) -> Self {
        *self
    }

    fn place(&self) -> Node {
        super::expansion::record(&[self.items.node(), self.shape().node()])
    }
}

/// Passes what follows the buffer: the extents of `array`, and its order.
fn pass_shape<const N: usize>(array: &impl AsView, passed: &mut Passed<'_>) {
    let len = [array.len()];
    let (extents, order) = array.axes().unwrap_or((&len, Order::RowMajor));
    match <[usize; N]>::try_from(extents) {
        Ok(extents) => passed.value(&(extents, order != Order::RowMajor)),
        Err(_) => {
            let reason = format!(
                "the kernel takes an array with {N} axes, and is given one of the shape {extents:?}"
            );
            passed.error.get_or_insert(Error::invalid(reason));
        }
    }
}

macro_rules! parameters {
    ($($parameter:ty, $slice:ty;)*) => {$(
        impl<T: Storable, const N: usize> Parameter for $parameter {
            type Handle = NdSlice<T, N>;

            fn declare(name: &str) -> NdSlice<T, N> {
                let items = <$slice>::declare(name);
                let extents = <[usize; N]>::declare(&format!("{name}_extent"));
                NdSlice::new(items, extents, bool::declare(&format!("{name}_by_columns")))
            }
        }
    )*};
}
parameters! {
    &NdSlice<T, N>, &[T];
    &mut NdSlice<T, N>, &mut [T];
}

// A view has no order, so a launch does not ask that of this array to be that of the others.

#[diagnostic::do_not_recommend]
impl<'a, T: Storable, V: AsView<Item = T>, const N: usize> Argument<'a, &'static NdSlice<T, N>>
    for &'a V
{
    fn pass(self, passed: &mut Passed<'a>) {
        passed.args.push(self.view().into());
        pass_shape::<N>(self, passed);
    }
}

#[diagnostic::do_not_recommend]
impl<'a, T: Storable, V: AsViewMut<Item = T>, const N: usize>
    Argument<'a, &'static mut NdSlice<T, N>> for &'a mut V
{
    fn pass(self, passed: &mut Passed<'a>) {
        let position = passed.args.len();
        pass_shape::<N>(self, passed);
        passed.args.insert(position, self.view_mut().into());
    }
}
