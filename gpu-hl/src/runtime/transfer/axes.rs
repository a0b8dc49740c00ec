//! Holds copies and windows to the shape and order of the arrays in them.

use super::end::sealed::{End, Side};
use crate::runtime::Shape;
use crate::{Error, Order, Result};

/// What is known of the axes of one end of a copy. The default is for elements that have only a
/// length.
#[derive(Clone, Copy, Debug, Default)]
pub struct Axes<'a> {
    /// The extents of an array with two or more axes.
    extents: Option<&'a [usize]>,
    /// Whether it is an array with fewer axes, whose elements are in sequence.
    is_sequence: bool,
    /// The size of a window or an image, in elements, x first.
    size: Option<[usize; 3]>,
    /// The order of an array, of a window on one, or of an image, unless both orders would store it
    /// alike.
    order: Option<Order>,
}

impl<'a> Axes<'a> {
    pub(super) fn of_array(extents: &'a [usize], order: Order) -> Self {
        Self {
            extents: (extents.len() > 1).then_some(extents),
            is_sequence: extents.len() <= 1,
            size: None,
            order: Shape::order_matters(extents).then_some(order),
        }
    }

    /// For an image or a window, whose elements are `T`. `order` is that of the array that it is a
    /// window on.
    pub(in crate::runtime) fn of_box<T, H>(end: &End<'_, H>, order: Option<Order>) -> Self {
        let size = end
            .shape
            .map(|shape| [shape.size[0] / size_of::<T>(), shape.size[1], shape.size[2]]);
        let order = if matches!(end.side, Side::Image(_)) {
            Some(Order::RowMajor)
        } else {
            order
        };
        Self {
            extents: None,
            is_sequence: false,
            size,
            order: order.filter(|_| size.is_some_and(|size| Shape::order_matters(&size))),
        }
    }

    /// The order of a window that takes these elements to have the extents `whole`, x first. An
    /// array must have those.
    pub(super) fn order_of_window(self, whole: &[usize]) -> Result<Option<Order>> {
        let Some(extents) = self.extents else {
            return Ok(None);
        };
        let own = Shape::fastest_first(extents, self.order.unwrap_or_default());
        // A single row or column is the same line of elements whichever axis it is said to lie
        // along.
        let is_line = !Shape::order_matters(extents) && Shape::same_extents(extents, whole);
        if is_line || Shape::same_extents(&own, whole) {
            return Ok(self.order);
        }
        Err(Error::invalid(format!(
            "cannot take a window of {whole:?} on an array of {extents:?}, whose extents are {own:?} from the fastest \
             axis on; a window on its `view()` can have other extents"
        )))
    }

    /// Fails unless copying the elements to `to` as they are stored leaves each at the coordinates
    /// that it had.
    pub(super) fn require_fit(self, to: Axes<'_>) -> Result<()> {
        if let (Some(from), Some(to)) = (self.extents, to.extents)
            && !Shape::same_extents(from, to)
        {
            return Err(Error::invalid(format!(
                "cannot copy an array of {from:?} to one of {to:?}; copy its `view()` to give the elements another shape"
            )));
        }
        if self
            .order
            .zip(to.order)
            .is_some_and(|(from, to)| from != to)
        {
            return Err(Error::invalid(
                "cannot copy between row-major and column-major order; `collect_into` reorders the elements of an array",
            ));
        }
        let scrambles = |array: Axes<'_>, other: Axes<'_>| {
            array.order == Some(Order::ColumnMajor) && other.is_sequence
        };
        if scrambles(self, to) || scrambles(to, self) {
            return Err(Error::invalid(
                "cannot copy between a column-major array and an array of one axis; for the order of storage, copy the \
                 `view()` or `view_mut()` of either",
            ));
        }
        self.require_box(to.size)?;
        to.require_box(self.size)
    }

    /// Fails if this is an array that a box of `size` does not fit. An axis of the box may span
    /// several of the array's, as a row of an image's channels does.
    fn require_box(self, size: Option<[usize; 3]>) -> Result<()> {
        let (Some(extents), Some(size @ [width, height, _])) = (self.extents, size) else {
            return Ok(());
        };
        let own = Shape::fastest_first(extents, self.order.unwrap_or_default());
        if size.contains(&0)
            || Shape::is_block_length(&own, width) && Shape::is_block_length(&own, width * height)
        {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "cannot copy between a box of {size:?}, x first, and an array of {extents:?}, whose extents are {own:?} \
             from the fastest axis on"
        )))
    }
}
