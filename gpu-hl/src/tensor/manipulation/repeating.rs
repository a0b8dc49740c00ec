//! Copies of a whole tensor, or of each element.

use crate::generator::layout::Extents;
use crate::ir::BinaryOp;
use crate::lazy::counting;
use crate::tensor::arguments::{resolve_axis, to_extents};
use crate::tensor::element::Class;
use crate::tensor::graph::{Untyped, check_shape};
use crate::tensor::operand::{HostScalar, Input};
use crate::tensor::{DataType, MAX_RANK, Operand, Site, Tensor, Whole, Wholes};
use crate::{AsView, DType, Result, View};

/// Repetition.
///
/// ```
/// use gpu_hl::prelude::*;
///
/// let stream = Device::best()?.stream()?;
/// let x = Tensor::from_slice(&stream, &[7, 8]);
/// assert_eq!(x.tile(2).to_vec()?, [7, 8, 7, 8]);
/// assert_eq!(x.repeat(2, 0).to_vec()?, [7, 7, 8, 8]);
/// let counts = Tensor::from_slice(&stream, &[1i64, 3]);
/// assert_eq!(x.repeat(&counts, 0).to_vec()?, [7, 8, 8, 8]);
/// # Ok::<(), gpu_hl::Error>(())
/// ```
impl<T: DataType> Tensor<T> {
    /// The whole tensor, as many times along each axis as `counts` says. Those are aligned with the
    /// last axes, and any more of them add first axes.
    #[track_caller]
    #[doc(alias = "repmat")]
    pub fn tile(&self, counts: impl Wholes) -> Self {
        self.derive(Site::here("tile"), |x, site| {
            tile(x, site, &counts.numbers())
        })
    }

    /// Each element along `axis`, `counts` times in a row.
    ///
    /// `counts` is an integer, or a tensor with one for each position along the axis. With a tensor
    /// it waits, since the result's shape depends on the values.
    #[track_caller]
    #[doc(alias = "repeat_interleave")]
    pub fn repeat(&self, counts: impl Operand<i64>, axis: impl Whole) -> Self {
        self.combine(Site::here("repeat"), &counts, |x, site, counts| {
            repeat(x, site, counts, axis.to_i64())
        })
    }
}

fn tile(x: &Untyped, site: Site, counts: &[i64]) -> Result<Untyped> {
    let counts = to_extents(site, counts)?;
    if counts.len() > MAX_RANK {
        return Err(site.too_many_axes(counts.len()));
    }
    let mut tiled = x.clone();
    while tiled.rank() < counts.len() {
        tiled = tiled.with_new_axis(site, 0)?;
    }
    for (axis, count) in (tiled.rank() - counts.len()..).zip(counts) {
        tiled = multiply_axis(&tiled, site, axis, axis, count)?;
    }
    Ok(tiled)
}

/// Broadcasts to `count` along a new axis `copies`, which is just before or just after `axis`, and
/// merges the two.
fn multiply_axis(
    x: &Untyped,
    site: Site,
    axis: usize,
    copies: usize,
    count: usize,
) -> Result<Untyped> {
    let mut shape = Extents::from_slice(x.shape());
    shape.insert(copies, count);
    let broadcast = x.with_new_axis(site, copies)?.broadcast_to(site, &shape)?;
    shape.remove(copies);
    shape[axis] *= count;
    broadcast.reshaped(site, &shape)
}

fn repeat(x: &Untyped, site: Site, counts: Input<'_>, axis: i64) -> Result<Untyped> {
    let axis = resolve_axis(site, axis, x.shape())?;
    Class::Integral.admit(site, Input::common_type(&[counts]))?;
    if let Input::Scalar(HostScalar::Integer(count)) = counts {
        let refusal = |_| site.refuse(format_args!("{count} is no count"));
        return multiply_axis(x, site, axis, axis + 1, count.try_into().map_err(refusal)?);
    }
    let counts = counts.to_tensor(site, DType::I64, x)?;
    x.check_stream(site, &counts)?;
    let counts = counts.broadcast_to(site, &[x.shape()[axis]])?;
    x.taken(site, &repeated_positions(&counts, site)?, axis)
}

/// Each position of `counts`, as often as its count says.
fn repeated_positions(counts: &Untyped, site: Site) -> Result<Untyped> {
    let Some(last) = counts.count().checked_sub(1) else {
        return Ok(counts.clone());
    };
    let graph = counts.graph();
    let stream = &graph.stream;
    let stored_counts = View::<i64>::new(counts.storage()?.span());
    if counts.binary(site, BinaryOp::Lt, 0)?.count_true(site)? > 0 {
        return Err(site.refuse("a count is negative"));
    }

    // An element of the result belongs to the first run that ends after it.
    let mut ends = stream.zeros::<i64>(counts.count())?;
    stream.inclusive_sum(stored_counts, &mut ends)?;
    let total = stream.download(&ends.slice(last..)?)?[0];
    let shape = to_extents(site, &[total])?;
    check_shape(site, &shape)?;
    let mut positions = stream.zeros::<i64>(shape[0])?;
    if stream.device().target().is_processor() {
        // A core writes a whole run sooner than it searches for each of its elements.
        stream.run_length_decode(
            counting(0..ends.len() as i64),
            stored_counts,
            &mut positions,
        )?;
    } else {
        stream.upper_bounds(&ends, counting(0..total), &mut positions)?;
    }
    Untyped::from_bytes(graph, site, positions.reinterpret(), DType::I64, &shape)
}
