//! DLPack, by which tensors share memory with NumPy, PyTorch, CuPy and JAX.
//!
//! It works on the host device and on CUDA. Start at [`Tensor::into_dlpack`] and
//! [`Tensor::from_dlpack`].
//!
//! ```
//! use gpu_hl::prelude::*;
//! use gpu_hl::tensor::dlpack::DLManagedTensorVersioned;
//!
//! let stream = Device::open("host")?.stream()?;
//! let x = Tensor::from_slice(&stream, &[1.0f32, 2.0]) * 2;
//! let managed = x.into_dlpack::<DLManagedTensorVersioned>()?;
//!
//! // SAFETY: the tensor is valid and ready, and nothing else has it.
//! let y: Tensor<f32> = unsafe { Tensor::from_dlpack(&stream, managed) }?;
//! assert_eq!(y.to_vec()?, [2.0, 4.0]);
//! # Ok::<(), gpu_hl::Error>(())
//! ```

mod abi;
mod export;
mod import;

use std::ptr::NonNull;

pub use self::abi::{
    DLDataType, DLDevice, DLManagedTensor, DLManagedTensorVersioned, DLPackVersion, DLTensor,
    Managed,
};
use self::export::Export;
use self::import::{Owner, import};
use super::{DataType, Site, Tensor};
use crate::raw::{AsRaw, Handle};
use crate::{Backend, Device, Result, Stream};

impl<T: DataType> Tensor<T> {
    /// Computes it, and hands its memory to another library, which may write it.
    ///
    /// If a clone, a view or pending work still needs that memory, the other library gets a copy.
    /// The elements lie row by row. The call waits for them, so they are ready on any stream.
    ///
    /// The memory lives until the deleter is called. On CUDA that waits for all work on the device,
    /// since the consumer's kernels may still be running.
    ///
    /// # Errors
    /// As [`to_vec`](Self::to_vec), and [`Error::Unsupported`](crate::Error::Unsupported) on OpenCL
    /// and CAL.
    #[doc(alias = "to_dlpack", alias = "__dlpack__")]
    pub fn into_dlpack<M: Managed>(self) -> Result<NonNull<M>> {
        Export::new(self.into_untyped()?).map(Export::hand_over)
    }

    /// A tensor on another library's memory, with any strides. Nothing is copied, and the memory is
    /// never written: an assignment goes to a copy.
    ///
    /// This takes `managed` over, also after an error. Its deleter is called once, when no tensor
    /// needs the memory and all kernels that read it have ended.
    ///
    /// # Safety
    /// - `managed` is a valid DLPack tensor that nothing else will delete. A `bool` in it is 0 or
    ///   1.
    /// - Its elements are ready for the next work on `stream`. On CUDA, that is what a producer
    ///   arranges when `__dlpack__` is given the stream's [handle](AsRaw).
    /// - Nothing writes them until the deleter is called. Tensors are computed late, so that can be
    ///   after this one is dropped.
    /// - The deleter can be called on any thread, and uses no tensor of `stream`.
    ///
    /// # Errors
    /// If it is on another device, does not hold `T`, is not aligned to the size of its elements,
    /// or has too many axes or an unknown major version.
    /// [`Error::Unsupported`](crate::Error::Unsupported) on OpenCL and CAL.
    #[track_caller]
    pub unsafe fn from_dlpack<M: Managed>(stream: &Stream, managed: NonNull<M>) -> Result<Self> {
        let site = Site::here("from_dlpack");
        // SAFETY: the caller hands it over.
        let owner = Box::new(unsafe { Owner::new(managed) });
        // SAFETY: it is valid.
        let described = unsafe { M::tensor(managed.as_ptr()) };
        // SAFETY: the caller vouches for the memory, which the owner keeps.
        let tensor = unsafe { import(stream, site, described, owner, T::IF_KNOWN) }?;
        Ok(Self::new(&tensor.graph().clone(), site, Ok(tensor)))
    }
}

impl DLDevice {
    /// DLPack's name for `device`.
    ///
    /// # Errors
    /// [`Error::Unsupported`](crate::Error::Unsupported) on OpenCL and CAL.
    pub fn of(device: &Device) -> Result<Self> {
        if device.info().backend == Backend::Host {
            return Ok(Self {
                device_type: Self::CPU,
                device_id: 0,
            });
        }
        match device.as_raw()? {
            Handle::CudaContext(_, device_id) => Ok(Self {
                device_type: Self::CUDA,
                device_id,
            }),
            _ => Err(device.unsupported("DLPack")),
        }
    }
}
