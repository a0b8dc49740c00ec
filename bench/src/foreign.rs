//! Tensors that are lent to NVIDIA's libraries.

use anyhow::{Result, bail};
use gpu_hl::prelude::*;
use gpu_hl::raw::Handle;
use gpu_hl::tensor::Known;

/// A library uses the memory on the peer's stream, so that our runtime is not in its times.
pub(crate) struct Foreign {
    pub tensor: AnyTensor,
    pub address: u64,
}

impl Foreign {
    /// Copies `tensor` to memory that no other has, and waits for that.
    pub(crate) fn new(tensor: &AnyTensor) -> Result<Self> {
        match tensor.dtype() {
            DType::F16 => Self::of::<f16>(tensor),
            DType::BF16 => Self::of::<bf16>(tensor),
            DType::F32 => Self::of::<f32>(tensor),
            DType::F64 => Self::of::<f64>(tensor),
            DType::ComplexF32 => Self::of::<Complex<f32>>(tensor),
            _ => Self::of::<Complex<f64>>(tensor),
        }
    }

    fn of<T: Known>(tensor: &AnyTensor) -> Result<Self> {
        let stream = tensor.stream();
        let mut own = tensor.typed::<T>()?;
        let memory = stream.with_raw([(&mut own.view_mut()?).into()], |_, [memory]| memory)?;
        let Handle::CudaMemory(address) = memory else {
            bail!("a CUDA device has CUDA's handles");
        };
        stream.wait()?;
        Ok(Self {
            tensor: own.into_any(),
            address,
        })
    }
}
