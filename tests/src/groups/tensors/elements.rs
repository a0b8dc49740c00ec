//! Tensors whose type is a value, to and from the host.

use anyhow::{Result, bail};
use gpu_hl::prelude::*;
use gpu_hl::tensor::{AnyTensor, Known};
use gpu_hl::{Complex, bf16, f16};

/// Calls a generic function with the type of number that a `DType` stands for.
macro_rules! with_type {
    ($dtype:expr, $function:ident $arguments:tt) => {
        match $dtype {
            DType::I8 => $function::<i8> $arguments,
            DType::U8 => $function::<u8> $arguments,
            DType::I16 => $function::<i16> $arguments,
            DType::U16 => $function::<u16> $arguments,
            DType::I32 => $function::<i32> $arguments,
            DType::U32 => $function::<u32> $arguments,
            DType::I64 => $function::<i64> $arguments,
            DType::U64 => $function::<u64> $arguments,
            DType::F16 => $function::<f16> $arguments,
            DType::BF16 => $function::<bf16> $arguments,
            DType::F32 => $function::<f32> $arguments,
            DType::F64 => $function::<f64> $arguments,
            DType::ComplexF32 => $function::<Complex<f32>> $arguments,
            DType::ComplexF64 => $function::<Complex<f64>> $arguments,
            other => bail!("{other} is no type of number"),
        }
    };
}

/// The tensor of one axis whose elements have these bytes.
pub(crate) fn from_bytes(stream: &Stream, dtype: DType, bytes: &[u8]) -> Result<AnyTensor> {
    fn upload<T: Known + bytemuck::Pod>(stream: &Stream, bytes: &[u8]) -> AnyTensor {
        let elements = bytes
            .chunks(size_of::<T>())
            .map(bytemuck::pod_read_unaligned::<T>);
        Tensor::from_slice(stream, &elements.collect::<Vec<_>>()).into_any()
    }

    if dtype == DType::Bool {
        let elements: Vec<_> = bytes.iter().map(|&byte| byte != 0).collect();
        return Ok(Tensor::from_slice(stream, &elements).into_any());
    }
    Ok(with_type!(dtype, upload(stream, bytes)))
}

/// The bytes of the elements, row by row.
pub(crate) fn to_bytes(x: &AnyTensor) -> Result<Vec<u8>> {
    fn download<T: Known + bytemuck::Pod>(x: &AnyTensor) -> Result<Vec<u8>> {
        Ok(bytemuck::cast_slice(&x.typed::<T>()?.to_vec()?).to_vec())
    }

    if x.dtype() == DType::Bool {
        return Ok(x
            .typed::<bool>()?
            .to_vec()?
            .into_iter()
            .map(u8::from)
            .collect());
    }
    with_type!(x.dtype(), download(x))
}
