//! The elements of every type, as complex numbers of `f64` on the host.

use anyhow::Result;
use bytemuck::pod_read_unaligned as read;
use gpu_hl::prelude::*;

use crate::groups::tensors::dice::Dice;
use crate::groups::tensors::elements::{from_bytes, to_bytes};

pub(super) type Number = Complex<f64>;

/// What a factor is filled with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fill {
    /// Small whole numbers. Their sums are exact in any order, so one lost term shows.
    Whole,
    /// Numbers that use all their type's bits, so that lost precision shows.
    Dense,
}

impl Fill {
    pub(super) fn draw(self, dtype: DType, dice: &mut Dice) -> Number {
        let mut part = || match self {
            Self::Whole => dice.within(-7..=7) as f64,
            Self::Dense if dtype.is_integer() => f64::from(dice.bits() as i32),
            Self::Dense => dice.bits() as i64 as f64 / i64::MAX as f64,
        };
        rounded(dtype, Number::new(part(), part()))
    }
}

/// The nearest float of `dtype`, or the integer that `number` wraps to.
pub(super) fn rounded(dtype: DType, number: Number) -> Number {
    let mut bytes = Vec::new();
    encode(dtype, number, &mut bytes);
    decode(dtype, &bytes)
}

/// A tensor of one axis, in memory.
pub(super) fn upload(stream: &Stream, dtype: DType, numbers: &[Number]) -> Result<AnyTensor> {
    let mut bytes = Vec::new();
    for &number in numbers {
        encode(dtype, number, &mut bytes);
    }
    from_bytes(stream, dtype, &bytes)
}

pub(super) fn download(tensor: &AnyTensor) -> Result<Vec<Number>> {
    let dtype = tensor.dtype();
    let bytes = to_bytes(tensor)?;
    let elements = bytes.chunks(dtype.size());
    Ok(elements.map(|bytes| decode(dtype, bytes)).collect())
}

fn encode(dtype: DType, number: Number, bytes: &mut Vec<u8>) {
    let parts = 1 + usize::from(dtype.is_complex());
    for &part in &[number.re, number.im][..parts] {
        match dtype.real() {
            DType::I8 => bytes.push(part as i64 as u8),
            DType::I32 => bytes.extend((part as i64 as i32).to_ne_bytes()),
            DType::F16 => bytes.extend(f16::from_f64(part).to_ne_bytes()),
            DType::BF16 => bytes.extend(bf16::from_f64(part).to_ne_bytes()),
            DType::F32 => bytes.extend((part as f32).to_ne_bytes()),
            _ => bytes.extend(part.to_ne_bytes()),
        }
    }
}

fn decode(dtype: DType, bytes: &[u8]) -> Number {
    let part = |bytes: &[u8]| match dtype.real() {
        DType::I8 => read::<i8>(bytes).into(),
        DType::I32 => read::<i32>(bytes).into(),
        DType::I64 => read::<i64>(bytes) as f64,
        DType::F16 => read::<f16>(bytes).into(),
        DType::BF16 => read::<bf16>(bytes).into(),
        DType::F32 => read::<f32>(bytes).into(),
        _ => read::<f64>(bytes),
    };
    match bytes.split_at(dtype.real().size()) {
        (re, []) => Number::new(part(re), 0.0),
        (re, im) => Number::new(part(re), part(im)),
    }
}
