//! Reading and writing parts of a tensor, as NumPy's brackets do.
//!
//! An index is first [resolved](resolve) against the tensor's shape. Without tensors in it, it is a
//! region, which is viewed or assigned. With them, it becomes [`coordinates`] for a gather or a
//! scatter.

mod coordinates;
mod masks;
mod resolve;
mod selector;
mod write;

use self::coordinates::Coordinates;
use self::resolve::Resolved;
pub use self::selector::{Interval, NewAxis, Selection, Selector};
use self::write::write;
use super::arguments::resolve_axis;
use super::graph::Untyped;
use super::{DataType, Integral, Numeric, Operand, Site, Tensor, Whole};
use crate::Result;
use crate::generator::Combine;
use crate::generator::layout::{self, Extents};

/// Indexing, by NumPy's rules. [`s!`](crate::s) lists what an index can hold.
///
/// An integer that is out of range is a mistake of the call. One in a tensor of indices is a
/// [fault](crate::Fault), which is found when a kernel uses it.
///
/// ```
/// use gpu_hl::prelude::*;
///
/// let stream = Device::best()?.stream()?;
/// let mut x = Tensor::from_slice(&stream, &[5, -1, 7, -3]);
/// assert_eq!(x.at(x.gt(0)).to_vec()?, [5, 7]);
/// x.set(x.lt(0), 0);
/// x.set(s![1..], x.at(s![..-1]));
/// assert_eq!(x.to_vec()?, [5, 5, 0, 7]);
///
/// let indices = Tensor::from_slice(&stream, &[2, 2, -1]);
/// x.add_at(&indices, 1);
/// assert_eq!(x.at(&indices).to_vec()?, [2, 2, 8]);
/// # Ok::<(), gpu_hl::Error>(())
/// ```
impl<T: DataType> Tensor<T> {
    /// The elements that `index` selects. With a mask in it, it waits for how many those are.
    #[track_caller]
    #[doc(alias = "slice", alias = "index", alias = "get", alias = "__getitem__")]
    pub fn at(&self, index: impl Selection) -> Self {
        self.derive(Site::here("at"), |x, site| {
            read(x, site, index.into_selectors().as_ref())
        })
    }

    /// Replaces the elements that `index` selects with `value`, which is broadcast, and cast to
    /// this tensor's type. Of an index that is repeated, the last value wins.
    ///
    /// No other tensor changes, so a value that is computed from this one reads the old elements. A
    /// mask makes it wait, unless that is the only tensor in the index and the value is the same
    /// wherever it is true. After a mistake, this tensor carries the error.
    #[track_caller]
    #[doc(
        alias = "assign",
        alias = "put",
        alias = "scatter",
        alias = "__setitem__"
    )]
    pub fn set(&mut self, index: impl Selection, value: impl Operand<T>) {
        *self = self.combine(Site::here("set"), &value, |x, site, value| {
            write(
                x,
                site,
                index.into_selectors().as_ref(),
                value,
                Combine::Replace,
            )
        });
    }

    /// As [`set`](Self::set), but adds `value`, once for each time that an index is repeated.
    /// Floats that meet in one element are added in no fixed order.
    #[track_caller]
    #[doc(alias = "scatter_add", alias = "index_add")]
    pub fn add_at(&mut self, index: impl Selection, value: impl Operand<T>)
    where
        T: Numeric,
    {
        *self = self.combine(Site::here("add_at"), &value, |x, site, value| {
            write(
                x,
                site,
                index.into_selectors().as_ref(),
                value,
                Combine::Add,
            )
        });
    }

    /// The parts at `indices` along `axis`. The axes of `indices` take that one's place.
    #[track_caller]
    #[doc(alias = "index_select")]
    pub fn take<I: Integral>(&self, indices: &Tensor<I>, axis: impl Whole) -> Self {
        self.derive(Site::here("take"), |x, site| {
            x.taken(
                site,
                indices.untyped()?,
                resolve_axis(site, axis.to_i64(), x.shape())?,
            )
        })
    }

    /// From each line along `axis`, the elements at the positions that the same line of `indices`
    /// has. The two tensors have as many axes, and the other ones broadcast.
    #[track_caller]
    #[doc(alias = "gather")]
    pub fn take_along_axis<I: Integral>(&self, indices: &Tensor<I>, axis: impl Whole) -> Self {
        self.derive(Site::here("take_along_axis"), |x, site| {
            x.taken_along(
                site,
                indices.untyped()?,
                resolve_axis(site, axis.to_i64(), x.shape())?,
            )
        })
    }
}

fn read(x: &Untyped, site: Site, selectors: &[Selector]) -> Result<Untyped> {
    let index = Resolved::new(x, site, selectors)?;
    if index.tensors.is_empty() {
        return x.region(site, index.region);
    }
    // A processor would take longer over the positions than over the elements.
    if let ([_], [mask]) = (selectors, &index.tensors[..])
        && mask.is_mask()
        && mask.tensor.rank() == x.rank()
        && x.stream().device().target().is_processor()
        && x.is_stored()?
    {
        return x.selected(site, &mask.tensor);
    }
    let places = Coordinates::new(x, site, &index)?;
    coordinates::check_source(site, x.shape(), &places.shape)?;
    places.source.gathered(site, &places.along, &places.shape)
}

fn check_indices(site: Site, indices: &Untyped) -> Result<()> {
    if !indices.dtype().is_integer() {
        return Err(site.refuse(format_args!(
            "indices are integers, not {}",
            indices.dtype()
        )));
    }
    Ok(())
}

impl Untyped {
    /// As [`Tensor::take`].
    pub(super) fn taken(&self, site: Site, indices: &Self, axis: usize) -> Result<Self> {
        check_indices(site, indices)?;
        let mut selectors = vec![Selector::from(..); axis];
        selectors.push(super::AnyTensor::new(indices.graph(), site, Ok(indices.clone())).into());
        read(self, site, &selectors)
    }

    /// As [`Tensor::take_along_axis`].
    pub(super) fn taken_along(&self, site: Site, indices: &Self, axis: usize) -> Result<Self> {
        check_indices(site, indices)?;
        let mut lines = Extents::from_slice(self.shape());
        lines[axis] = 1;
        let shape =
            layout::broadcast(&lines, indices.shape()).filter(|_| indices.rank() == self.rank());
        let Some(shape) = shape else {
            return Err(site.refuse(format_args!(
                "indices of the shape {:?} do not fit the shape {:?} along axis {axis}",
                indices.shape(),
                self.shape()
            )));
        };
        let mut coordinates = Vec::new();
        for other in 0..self.rank() {
            coordinates.push(if other == axis {
                indices.clone()
            } else {
                Self::positions_along(self.graph(), site, self.shape(), other)?
            });
        }
        self.gathered(site, &coordinates, &shape)
    }
}
