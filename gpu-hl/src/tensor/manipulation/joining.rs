//! One tensor from several, and several from one.

use std::borrow::Borrow;
use std::sync::Arc;

use super::{Region, resolve_new_axis};
use crate::generator::layout::Extents;
use crate::tensor::arguments::resolve_axis;
use crate::tensor::graph::{Graph, Untyped};
use crate::tensor::operand::HostScalar;
use crate::tensor::{DataType, Site, Tensor, Whole};
use crate::{Device, HostOptions, Result};

/// The most tensors that `unstack` makes. An axis can be far longer than the host's memory, since a
/// tensor need not be stored.
const MAX_PARTS: usize = 1 << 20;

/// Joining and splitting.
///
/// ```
/// use gpu_hl::prelude::*;
///
/// let stream = Device::best()?.stream()?;
/// let a = Tensor::from_slice(&stream, &[1, 2]);
/// let b = Tensor::from_slice(&stream, &[3, 4]);
/// assert_eq!(Tensor::concat(&[&a, &b], 0).to_vec()?, [1, 2, 3, 4]);
/// let pairs = Tensor::stack(&[&a, &b], 1);
/// assert_eq!(pairs.to_vec()?, [1, 3, 2, 4]);
/// assert_eq!(pairs.unstack(0)?[1].to_vec()?, [2, 4]);
/// # Ok::<(), gpu_hl::Error>(())
/// ```
impl<T: DataType> Tensor<T> {
    /// `parts` one after another along `axis`. Their other extents are the same.
    ///
    /// An empty list is a mistake. It names no stream, so the result that carries the error has a
    /// new one on the host device.
    #[track_caller]
    #[doc(
        alias = "concatenate",
        alias = "cat",
        alias = "hstack",
        alias = "vstack"
    )]
    pub fn concat(parts: &[impl Borrow<Self>], axis: impl Whole) -> Self {
        Self::join(Site::here("concat"), parts, |parts, site| {
            concat(parts, site, axis.to_i64())
        })
    }

    /// As [`concat`](Self::concat), along a new axis. The parts have one shape.
    #[track_caller]
    pub fn stack(parts: &[impl Borrow<Self>], axis: impl Whole) -> Self {
        Self::join(Site::here("stack"), parts, |parts, site| {
            stack(parts, site, axis.to_i64())
        })
    }

    /// The part at each position along `axis`, without that axis.
    ///
    /// # Errors
    /// If it carries an error or has no such axis, or the axis has over 2^20 elements.
    #[track_caller]
    #[doc(alias = "unbind", alias = "split")]
    pub fn unstack(&self, axis: impl Whole) -> Result<Vec<Self>> {
        let site = Site::here("unstack");
        let parts = unstack(self.untyped()?, site, axis.to_i64())?;
        Ok(parts
            .into_iter()
            .map(|part| Self::new(self.graph(), site, Ok(part)))
            .collect())
    }

    /// What `join` makes of `parts`, if there are any and none carries an error.
    pub(in crate::tensor) fn join(
        site: Site,
        parts: &[impl Borrow<Self>],
        join: impl FnOnce(&[Untyped], Site) -> Result<Untyped>,
    ) -> Self {
        let Some(first) = parts.first() else {
            return Self::new(
                &host_graph(),
                site,
                Err(site.refuse("it needs at least one tensor")),
            );
        };
        let parts: Result<Vec<_>> = parts
            .iter()
            .map(|part| part.borrow().untyped().cloned())
            .collect();
        Self::new(
            first.borrow().graph(),
            site,
            parts.and_then(|parts| join(&parts, site)),
        )
    }
}

/// A graph for an error that belongs to no stream.
#[cold]
fn host_graph() -> Arc<Graph> {
    let stream = Device::host(HostOptions::default()).and_then(|host| host.stream());
    Graph::of(&stream.expect("the host device needs no driver"))
}

/// There is at least one part.
pub(in crate::tensor) fn concat(parts: &[Untyped], site: Site, axis: i64) -> Result<Untyped> {
    let first = parts[0].shape();
    let axis = resolve_axis(site, axis, first)?;
    let mut dtype = parts[0].dtype();
    let mut shape = Extents::from_slice(first);
    for part in &parts[1..] {
        let next = part.shape();
        let agrees = |other: usize| other == axis || next[other] == first[other];
        if next.len() != first.len() || !(0..first.len()).all(agrees) {
            return Err(site.refuse(format_args!(
                "the shapes {first:?} and {next:?} do not join along axis {axis}"
            )));
        }
        shape[axis] = shape[axis].saturating_add(next[axis]);
        dtype = dtype.promote(part.dtype());
    }

    let mut joined = Untyped::full(
        parts[0].graph(),
        site,
        HostScalar::Integer(0),
        dtype,
        &shape,
    )?;
    let mut start = 0;
    for part in parts {
        let length = part.shape()[axis];
        let region = Region::whole(&shape).narrowed(axis, start, length);
        joined = joined.assigned(site, region, &part.cast(site, dtype)?)?;
        start += length;
    }
    Ok(joined)
}

/// There is at least one part.
fn stack(parts: &[Untyped], site: Site, axis: i64) -> Result<Untyped> {
    let shape = parts[0].shape();
    if let Some(other) = parts.iter().find(|part| part.shape() != shape) {
        return Err(site.refuse(format_args!(
            "the shapes {shape:?} and {:?} differ",
            other.shape()
        )));
    }
    let axis = resolve_new_axis(site, axis, shape)?;
    let layers: Result<Vec<_>> = parts
        .iter()
        .map(|part| part.with_new_axis(site, axis))
        .collect();
    concat(&layers?, site, axis as i64)
}

fn unstack(x: &Untyped, site: Site, axis: i64) -> Result<Vec<Untyped>> {
    let shape = x.shape();
    let axis = resolve_axis(site, axis, shape)?;
    if shape[axis] > MAX_PARTS {
        return Err(site.refuse(format_args!(
            "axis {axis} of the shape {shape:?} has over {MAX_PARTS} elements"
        )));
    }
    let part = |position| {
        let mut region = Region::whole(shape).narrowed(axis, position, 1);
        region.map.moves.remove(axis);
        region.shape.remove(axis);
        x.region(site, region)
    };
    (0..shape[axis]).map(part).collect()
}
