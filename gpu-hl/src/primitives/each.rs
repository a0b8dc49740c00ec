//! Running a lazy input to its end.

use crate::lang::dynamic::{DynBuffer, Item, Type};
use crate::lang::{Data, Op, Storable};
use crate::lazy::{DynLimited, InPlace, Input, Lazy, Output, Sink, transfer};
use crate::{Buffer, Result, Stream};

impl Stream {
    /// A new buffer with the items of `input`. Beyond a length that is on the device, it holds
    /// zeros.
    ///
    /// # Errors
    /// If there is no memory, the input's parts do not fit, or it is column-major: a buffer has no
    /// order.
    pub fn collect<'a, T: Storable>(&self, input: impl Input<'a, Item = T>) -> Result<Buffer<T>> {
        let items = to_buffer(self, Type::of_element::<T>(), input.lazy().erased())?;
        Ok(items.typed())
    }

    /// Writes the items of `input` to the start of `output`. Between two arrays each item keeps its
    /// coordinates, so this also copies from one order to the other.
    ///
    /// # Errors
    /// If the output is shorter than the input's capacity, the two are arrays of different shapes,
    /// or one is column-major and the other has no shape.
    pub fn collect_into<'a, T: Data>(
        &self,
        input: impl Input<'a, Item = T>,
        output: impl Output<'a, Item = T>,
    ) -> Result<()> {
        collect(
            self,
            Type::of::<T>(),
            input.lazy().erased(),
            output.sink().erased(),
        )
    }

    /// Replaces each item with what `function` makes of it.
    ///
    /// # Errors
    /// If something is on another device.
    pub fn for_each<'a, T: Storable>(
        &self,
        items: impl InPlace<'a, Item = T>,
        function: Op<'a, T, T>,
    ) -> Result<()> {
        replace_each(self, items.limited().erased(), function.retyped())
    }
}

/// As [`Stream::collect_into`], for items of the type `item`.
pub(super) fn collect<'a>(
    stream: &Stream,
    item: Type,
    input: Lazy<'a, Item>,
    mut output: Sink<'a, Item>,
) -> Result<()> {
    let len = input.capacity()?;
    output.require(len, "collecting")?;
    if input.is_exact() {
        // SAFETY: the kernel writes every item of the input.
        output = unsafe { output.overwritten(len) };
    }
    transfer(stream, item, input, output)
}

/// As [`Stream::collect`], for items of the type `item`.
pub(super) fn to_buffer(stream: &Stream, item: Type, input: Lazy<'_, Item>) -> Result<DynBuffer> {
    let mut buffer = DynBuffer::zeros(stream, item, input.capacity()?)?;
    collect(stream, item, input, buffer.view_mut().output())?;
    Ok(buffer)
}

fn replace_each<'a>(
    stream: &Stream,
    items: DynLimited<'a>,
    function: Op<'a, Item, Item>,
) -> Result<()> {
    let item = items.view.item();
    let (input, output) = items.both_ways();
    transfer(stream, item, input.map(function), output)
}
