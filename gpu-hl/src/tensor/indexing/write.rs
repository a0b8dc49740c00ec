//! Assigning and adding to what an index selects.

use super::coordinates::{Coordinates, check_source};
use super::resolve::Resolved;
use super::selector::Selector;
use crate::generator::layout::{self, Extents};
use crate::generator::{Combine, Reducer};
use crate::ir::BinaryOp;
use crate::tensor::Site;
use crate::tensor::basic::broadcast_shapes;
use crate::tensor::element::{Class, widened};
use crate::tensor::graph::{Move, Operation, Source, Untyped};
use crate::tensor::operand::{HostScalar, Input};
use crate::{DType, Result};

/// `x` after `value` has replaced, or been added to, what `selectors` select.
pub(super) fn write(
    x: &Untyped,
    site: Site,
    selectors: &[Selector],
    value: Input<'_>,
    combine: Combine,
) -> Result<Untyped> {
    if combine == Combine::Add {
        Class::Numeric.admit(site, x.dtype())?;
    }
    let index = Resolved::new(x, site, selectors)?;
    let value = value.to_tensor(site, x.dtype(), x)?;
    x.check_stream(site, &value)?;

    if index.tensors.is_empty() {
        let mut value = fit(&value, site, &index.region.shape)?;
        if combine == Combine::Add {
            value = x
                .region(site, index.region.clone())?
                .binary(site, BinaryOp::Add, &value)?;
        }
        return x.assigned(site, index.region, &value);
    }
    if let [entry] = &index.tensors[..]
        && entry.is_mask()
    {
        // The value's axes are aligned with the selection's from the last.
        let trailing_axes = index.region.shape.len() - index.leading_axes;
        if value
            .shape()
            .iter()
            .nth_back(trailing_axes)
            .is_none_or(|&extent| extent == 1)
        {
            return write_where(x, site, &index, &value, combine);
        }
    }
    scatter(
        x,
        site,
        &Coordinates::new(x, site, &index)?,
        &value,
        combine,
    )
}

/// `value` broadcast to `shape`. As in NumPy, it may have extra first axes of one element.
fn fit(value: &Untyped, site: Site, shape: &[usize]) -> Result<Untyped> {
    let (extra, rest) = value
        .shape()
        .split_at(value.rank().saturating_sub(shape.len()));
    let broadcasts = layout::broadcast(rest, shape).is_some_and(|common| common[..] == *shape);
    if !broadcasts || layout::count(extra) != 1 {
        return Err(site.refuse(format_args!(
            "a value of the shape {:?} does not fit a selection of the shape {shape:?}",
            value.shape()
        )));
    }
    value.reshaped(site, rest)?.broadcast_to(site, shape)
}

/// For an index whose one tensor is a mask, and a value that is the same wherever that is true.
/// Each element then chooses for itself, and nothing waits for a count.
fn write_where(
    x: &Untyped,
    site: Site,
    index: &Resolved,
    value: &Untyped,
    combine: Combine,
) -> Result<Untyped> {
    let mask = &index.tensors[0];
    let mut region = index.region.clone();
    let masked_moves = mask
        .axes
        .clone()
        .map(|axis| Move::along(axis, 1, x.shape()[axis]));
    region
        .map
        .moves
        .insert_many(index.leading_axes, masked_moves);
    region.shape = index.shape_with(mask.tensor.shape());

    let ones = Extents::from_elem(1, mask.axes.len());
    let mut new =
        fit(value, site, &index.shape_with(&[1]))?.reshaped(site, &index.shape_with(&ones))?;
    let old = x.region(site, region.clone())?;
    if combine == Combine::Add {
        new = old.binary(site, BinaryOp::Add, &new)?;
    }
    let chosen = index
        .align(site, &mask.tensor)?
        .select(site, &new, &old, x.dtype())?;
    x.assigned(site, region, &chosen)
}

fn scatter(
    x: &Untyped,
    site: Site,
    places: &Coordinates,
    value: &Untyped,
    combine: Combine,
) -> Result<Untyped> {
    let value = fit(value, site, &places.shape)?;
    check_source(site, x.shape(), &places.shape)?;
    if value.count() == 0 {
        return Ok(x.clone());
    }
    let is_ambiguous = combine == Combine::Replace && places.may_repeat;
    let (combine, condition) = match is_ambiguous {
        false => (combine, None),
        true if x.graph().stream.device().target().is_processor() => (Combine::KeepLast, None),
        true => (combine, Some(is_last_of_its_place(site, places)?)),
    };
    let dtype = if combine == Combine::Add {
        atomic_type(x.dtype())
    } else {
        x.dtype()
    };
    let base = places.source.cast(site, dtype)?;
    let scattered = base.scattered(
        site,
        &places.along,
        &value.cast(site, dtype)?,
        condition.as_ref(),
        combine,
    )?;
    scattered.cast(site, x.dtype())?.reshaped(site, x.shape())
}

/// The narrowest type that holds a `dtype`, and that devices add atomically.
fn atomic_type(dtype: DType) -> DType {
    match dtype {
        DType::I8 | DType::I16 => DType::I32,
        DType::U8 | DType::U16 => DType::U32,
        _ => widened(dtype),
    }
}

/// For each index, whether no later one names the same place. Only those are stored, so that the
/// last value wins, as in NumPy, and no two stores race.
fn is_last_of_its_place(site: Site, places: &Coordinates) -> Result<Untyped> {
    let graph = places.source.graph();
    let indices: Vec<_> = places
        .indexed_axes
        .iter()
        .map(|&axis| places.along[axis].clone())
        .collect();
    let extents: Extents = places
        .indexed_axes
        .iter()
        .map(|&axis| places.source.shape()[axis])
        .collect();
    let shape = broadcast_shapes(site, indices.iter().map(Untyped::shape))?;
    let count = layout::count(&shape);
    let dtype = if u32::try_from(count).is_ok() {
        DType::U32
    } else {
        DType::U64
    };
    let order = Untyped::positions(graph, site, count)?
        .cast(site, dtype)?
        .reshaped(site, &shape)?;

    // A few indices into a large tensor must not cost a table of its size.
    let last = if count.saturating_mul(count) <= layout::count(&extents) {
        last_by_pairs(site, &indices, &extents, &order)?
    } else {
        let table = Untyped::full(graph, site, HostScalar::Integer(0), dtype, &extents)?;
        let table = table.scattered(site, &indices, &order, None, Combine::Max)?;
        table.gathered(site, &indices, &shape)?
    };
    last.binary(site, BinaryOp::Eq, &order)
}

/// For each index, the greatest `order` of those that name its place, by comparing it with them
/// all.
fn last_by_pairs(
    site: Site,
    indices: &[Untyped],
    extents: &[usize],
    order: &Untyped,
) -> Result<Untyped> {
    let graph = order.graph();
    let count = order.count();
    let mut candidates = order.reshaped(site, &[count])?;
    for (along, &extent) in indices.iter().zip(extents) {
        // This counts negative indices from the end, and reports those that are out of range.
        let positions = Untyped::positions(graph, site, extent)?;
        let positions = positions.gathered(site, std::slice::from_ref(along), order.shape())?;
        let row = positions.reshaped(site, &[count])?;
        let is_same = row
            .with_new_axis(site, 1)?
            .binary(site, BinaryOp::Eq, &row)?;
        candidates = is_same.select(site, &candidates, 0, order.dtype())?;
    }
    let reducer = Reducer::Extreme {
        is_max: true,
        skips_nan: false,
    };
    let along_rows = Operation::Reduce {
        reducer,
        axes: 1 << 1,
    };
    let last = candidates.moved(site, along_rows, &[count])?;
    last.reshaped(site, order.shape())
}

impl Untyped {
    /// This tensor, with each element of `value` stored at its `coordinates`, unless a `condition`
    /// is false for it. The value has this type and at least one element, and the rest broadcast to
    /// it.
    pub(in crate::tensor) fn scattered(
        &self,
        site: Site,
        coordinates: &[Self],
        value: &Self,
        condition: Option<&Self>,
        combine: Combine,
    ) -> Result<Self> {
        let condition = match condition {
            Some(condition) => Source::Tensor(condition),
            None => Source::Literal(HostScalar::Bool(true).literal(site, DType::Bool)?),
        };
        let mut sources = vec![Source::Tensor(self), Source::Tensor(value), condition];
        sources.extend(coordinates.iter().map(Source::Tensor));
        self.graph().pending(
            site,
            Operation::Scatter(combine),
            &sources,
            self.dtype(),
            self.shape(),
        )
    }
}
