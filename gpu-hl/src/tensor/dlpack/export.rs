//! Gives a tensor's memory away.

use std::ptr::{NonNull, null_mut};
use std::sync::Arc;

use super::abi::{DLDataType, DLDevice, DLTensor, Managed};
use crate::generator::layout::row_major_strides;
use crate::tensor::graph::Untyped;
use crate::{AsView, Buffer, Result};

/// A description of some memory, and all that it points to.
pub(super) struct Export {
    described: DLTensor,
    is_copy: bool,
    /// The extents, and then the strides.
    layout: Vec<i64>,
    buffer: Arc<Buffer<u8>>,
}

/// What the consumer's pointer points to the start of.
#[repr(C)]
struct Package<M> {
    managed: M,
    export: Export,
}

impl Export {
    pub(super) fn new(mut tensor: Untyped) -> Result<Self> {
        let graph = tensor.graph().clone();
        let stream = &graph.stream;
        let device = DLDevice::of(stream.device())?;
        let is_copy = !tensor.is_sole_owner()?;
        let storage = tensor.storage()?;
        let storage = if is_copy {
            storage.copy(stream)?
        } else {
            storage.clone()
        };
        let data = if storage.bytes == 0 {
            null_mut()
        } else {
            stream.export_address(storage.span())?
        };

        let extents = tensor.shape().iter().map(|&extent| extent as i64);
        let layout = extents.chain(row_major_strides(tensor.shape())).collect();
        let described = DLTensor {
            data: data.cast(),
            device,
            ndim: tensor.rank() as i32,
            dtype: DLDataType::of(tensor.dtype()),
            shape: null_mut(),
            strides: null_mut(),
            // Some consumers take no offset, so it is a part of the address.
            byte_offset: 0,
        };
        Ok(Self {
            described,
            is_copy,
            layout,
            buffer: storage.buffer,
        })
    }

    pub(super) fn hand_over<M: Managed>(mut self) -> NonNull<M> {
        let shape = self.layout.as_mut_ptr();
        let strides = shape.wrapping_add(self.layout.len() / 2);
        let managed = M::new(
            DLTensor {
                shape,
                strides,
                ..self.described
            },
            self.is_copy,
            delete::<M>,
        );
        NonNull::from(Box::leak(Box::new(Package {
            managed,
            export: self,
        })))
        .cast()
    }
}

/// # Safety
/// `managed` came from [`Export::hand_over`], and is not used again.
unsafe extern "C" fn delete<M>(managed: *mut M) {
    // SAFETY: it is the first field of a package that was leaked from a box.
    let package = unsafe { Box::from_raw(managed.cast::<Package<M>>()) };
    let buffer = package.export.buffer;
    buffer.device().clone().drop_exported(buffer);
}
