//! Matrix products as a command, on a device that has them.

use std::sync::Arc;

use super::command::Command;
use super::{AsView, Buffer, Device, Mode, Span, Stream};
use crate::Result;
use crate::backend::Product;

impl Device {
    /// Whether it has [`Stream::multiply`].
    pub(crate) fn multiplies_matrices(&self) -> bool {
        self.0.raw.multiplies_matrices()
    }
}

impl Stream {
    /// Starts `product`, and gives its output.
    ///
    /// # Safety
    /// It has one of the types that a [`Product`] may have, and no size of 0. Every element of each
    /// factor lies within that factor's span, which is aligned for the type.
    pub(crate) unsafe fn multiply(
        &self,
        product: Product,
        [left, right]: [Span<'_>; 2],
    ) -> Result<Buffer<u8>> {
        let sizes = [product.rows, product.columns, product.dtype.size()];
        let bytes = sizes
            .into_iter()
            .fold(product.matrices(), usize::saturating_mul);
        let output = self.zeros(bytes)?;
        let uses = [
            (left, Mode::Read),
            (right, Mode::Read),
            (output.view().span, Mode::Overwrite),
        ];
        // SAFETY: the caller vouches for the factors. The output is new, and of the right size.
        unsafe { self.run(&Command::Multiply(Arc::new(product)), &uses) }?;
        Ok(output)
    }
}
