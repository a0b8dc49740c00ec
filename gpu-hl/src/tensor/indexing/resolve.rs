//! What an index means for a tensor of a given shape, by NumPy's rules.

use std::ops::Range;

use super::selector::{Kind, Selector, Slice};
use crate::generator::layout::Extents;
use crate::tensor::Site;
use crate::tensor::graph::{IndexMap, Move, Untyped};
use crate::tensor::manipulation::Region;
use crate::{DType, Result};

/// An index that has been checked against a tensor.
pub(super) struct Resolved {
    /// What the positions, the ranges and the new axes select. It lacks the axes that tensors
    /// index.
    pub region: Region,
    /// In the order of their axes.
    pub tensors: Vec<IndexTensor>,
    /// How many axes of the region come before those that the tensors give the result.
    pub leading_axes: usize,
}

/// A tensor of integers, which indexes one axis, or a mask, which has the shape of its `axes`.
pub(super) struct IndexTensor {
    pub tensor: Untyped,
    pub axes: Range<usize>,
}

impl IndexTensor {
    pub(super) fn is_mask(&self) -> bool {
        self.tensor.dtype() == DType::Bool
    }
}

impl Resolved {
    pub(super) fn new(x: &Untyped, site: Site, selectors: &[Selector]) -> Result<Self> {
        let shape = x.shape();
        let spare_axes = spare_axes(site, selectors, shape)?;
        let region = Region {
            map: IndexMap::from_start([], shape.len()),
            shape: Extents::new(),
        };
        let mut resolved = Self {
            region,
            tensors: Vec::new(),
            leading_axes: 0,
        };

        // Beside a tensor, an integer counts as one too. Their axes go where they stand if they are
        // all adjacent, and otherwise first.
        let mut last_advanced = None;
        let mut axis = 0;
        for (place, Selector(kind)) in selectors.iter().enumerate() {
            if matches!(kind, Kind::Position(_) | Kind::Tensor(_)) {
                match last_advanced.replace(place) {
                    None => resolved.leading_axes = resolved.region.shape.len(),
                    Some(last) if last + 1 < place => resolved.leading_axes = 0,
                    Some(_) => {}
                }
            }
            let axes = axis..axis + axes_taken(kind)?.unwrap_or(spare_axes);
            axis = axes.end;
            resolved.add(x, site, kind, axes)?;
        }
        resolved.add(x, site, &Kind::Ellipsis, axis..shape.len())?;
        Ok(resolved)
    }

    fn add(&mut self, x: &Untyped, site: Site, kind: &Kind, axes: Range<usize>) -> Result<()> {
        let shape = x.shape();
        let axis = axes.start;
        match kind {
            &Kind::Position(position) => {
                let extent = shape[axis] as i64;
                if !(-extent..extent).contains(&position) {
                    return Err(site.refuse(format_args!(
                        "the index {position} is out of range for axis {axis} of the shape \
                         {shape:?}"
                    )));
                }
                self.region.map.starts[axis] = position.rem_euclid(extent);
            }
            Kind::Slice(Slice { step: 0, .. }) => {
                return Err(site.refuse(format_args!("the step along axis {axis} is zero")));
            }
            &Kind::Slice(slice) => self.add_slice(slice, axis, shape[axis]),
            Kind::Ellipsis => axes.for_each(|axis| self.add_slice(Slice::WHOLE, axis, shape[axis])),
            Kind::NewAxis => {
                self.region.map.moves.push(Move::NONE);
                self.region.shape.push(1);
            }
            Kind::Tensor(tensor) => {
                let tensor = tensor.untyped()?;
                x.check_stream(site, tensor)?;
                if tensor.dtype() != DType::Bool {
                    super::check_indices(site, tensor)?;
                } else if *tensor.shape() != shape[axes.clone()] {
                    return Err(site.refuse(format_args!(
                        "a mask of the shape {:?} does not fit the shape {shape:?} from axis \
                         {axis} on",
                        tensor.shape()
                    )));
                }
                self.tensors.push(IndexTensor {
                    tensor: tensor.clone(),
                    axes,
                });
            }
        }
        Ok(())
    }

    fn add_slice(&mut self, slice: Slice, axis: usize, extent: usize) {
        let (start, length) = slice.within(extent);
        self.region.map.starts[axis] = start;
        self.region
            .map
            .moves
            .push(Move::along(axis, slice.step, length));
        self.region.shape.push(length);
    }

    /// The result's shape, if the tensors give it the axes of `indexed`.
    pub(super) fn shape_with(&self, indexed: &[usize]) -> Extents {
        let mut shape = self.region.shape.clone();
        shape.insert_from_slice(self.leading_axes, indexed);
        shape
    }

    /// `tensor` with an axis of one element for each of the result's that follows the tensors'
    /// axes.
    pub(super) fn align(&self, site: Site, tensor: &Untyped) -> Result<Untyped> {
        let mut shape = Extents::from_slice(tensor.shape());
        shape.extend(self.region.shape[self.leading_axes..].iter().map(|_| 1));
        tensor.reshaped(site, &shape)
    }
}

/// How many of a tensor's axes a selector is for. Nothing for an ellipsis.
fn axes_taken(kind: &Kind) -> Result<Option<usize>> {
    Ok(match kind {
        Kind::Ellipsis => None,
        Kind::NewAxis => Some(0),
        Kind::Tensor(mask) if mask.untyped()?.dtype() == DType::Bool => Some(mask.rank()),
        _ => Some(1),
    })
}

/// How many axes of `shape` the selectors leave to an ellipsis.
fn spare_axes(site: Site, selectors: &[Selector], shape: &[usize]) -> Result<usize> {
    let mut taken = 0;
    let mut has_ellipsis = false;
    for Selector(kind) in selectors {
        match axes_taken(kind)? {
            Some(axes) => taken += axes,
            None if has_ellipsis => return Err(site.refuse("an index has at most one `...`")),
            None => has_ellipsis = true,
        }
    }
    let refusal = || {
        site.refuse(format_args!(
            "the index is for {taken} axes, too many for the shape {shape:?}"
        ))
    };
    shape.len().checked_sub(taken).ok_or_else(refusal)
}
