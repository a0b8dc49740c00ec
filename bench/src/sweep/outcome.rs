//! What a case gives, and its check against NumPy's results.

use anyhow::{Context, Result, bail, ensure};
use bytemuck::pod_read_unaligned as read;
use gpu_hl::Number;
use gpu_hl::lazy::OnDevice;
use gpu_hl::prelude::*;
use gpu_hl::tensor::{DataType, Unique};

use super::numpy::Excerpt;

/// How far a float may be from NumPy's, relative to its magnitude plus that of a typical element.
/// In a scan or down a column, NumPy adds millions of `f32` one by one, and needs this much.
const TOLERANCE: f64 = 1e-3;

/// What the Rust side of a case returns.
pub(super) trait Outcome {
    /// Starts whatever has yet to be computed.
    fn force(&self) -> gpu_hl::Result<()> {
        Ok(())
    }

    /// Its arrays, in the order of NumPy's.
    fn download(self, stream: &Stream) -> Result<Vec<Elements>>;
}

impl Outcome for () {
    fn download(self, _: &Stream) -> Result<Vec<Elements>> {
        Ok(Vec::new())
    }
}

impl<T: DataType> Outcome for Tensor<T> {
    fn force(&self) -> gpu_hl::Result<()> {
        self.evaluate()
    }

    fn download(self, stream: &Stream) -> Result<Vec<Elements>> {
        let array = self.into_any_array()?;
        Ok(vec![Elements {
            dtype: array.dtype(),
            bytes: stream.download(&array.bytes())?,
            may_be_longer: false,
        }])
    }
}

impl<T: Number> Outcome for Array<T> {
    fn download(self, stream: &Stream) -> Result<Vec<Elements>> {
        Tensor::from_any_array(stream, self.into()).download(stream)
    }
}

impl<T: Number> Outcome for Buffer<T> {
    fn download(self, stream: &Stream) -> Result<Vec<Elements>> {
        let len = self.len();
        self.shaped(&[len])?.download(stream)
    }
}

impl<T: Element, R: Scalars> Outcome for OnDevice<T, R> {
    fn download(self, _: &Stream) -> Result<Vec<Elements>> {
        Ok(self.read()?.elements())
    }
}

impl<A: Outcome, B: Outcome> Outcome for (A, B) {
    fn force(&self) -> gpu_hl::Result<()> {
        self.0.force()?;
        self.1.force()
    }

    fn download(self, stream: &Stream) -> Result<Vec<Elements>> {
        let mut arrays = self.0.download(stream)?;
        arrays.extend(self.1.download(stream)?);
        Ok(arrays)
    }
}

impl<T: Outcome> Outcome for Vec<T> {
    fn force(&self) -> gpu_hl::Result<()> {
        self.iter().try_for_each(T::force)
    }

    fn download(self, stream: &Stream) -> Result<Vec<Elements>> {
        let mut arrays = Vec::new();
        for part in self {
            arrays.extend(part.download(stream)?);
        }
        Ok(arrays)
    }
}

/// The parts of `unique`, in NumPy's order.
pub(super) fn parts<T: DataType>(unique: Unique<T>) -> impl Outcome {
    let positions = vec![unique.indices, unique.inverse_indices, unique.counts];
    (unique.values, positions)
}

/// What a reduction reads as.
pub(super) trait Scalars {
    fn elements(self) -> Vec<Elements>;
}

macro_rules! scalars {
    ($($type:ty => $dtype:ident),*) => {$(
        impl Scalars for $type {
            fn elements(self) -> Vec<Elements> {
                let bytes = bytemuck::bytes_of(&self).to_vec();
                vec![Elements { dtype: DType::$dtype, bytes, may_be_longer: false }]
            }
        }
    )*};
}
scalars!(bool => Bool, i32 => I32, u32 => U32, i64 => I64, u64 => U64, f32 => F32, f64 => F64);

impl Scalars for usize {
    fn elements(self) -> Vec<Elements> {
        (self as u64).elements()
    }
}

impl<T: Scalars> Scalars for Option<T> {
    fn elements(self) -> Vec<Elements> {
        self.map_or_else(Vec::new, T::elements)
    }
}

/// Of a position and its item, NumPy gives the position.
impl<T> Scalars for (usize, T) {
    fn elements(self) -> Vec<Elements> {
        self.0.elements()
    }
}

/// One array of a result, row by row.
pub(super) struct Elements {
    dtype: DType,
    bytes: Vec<u8>,
    /// Whether it is a primitive's output, of which the result may fill only the start.
    pub may_be_longer: bool,
}

impl Elements {
    /// The bytes of an element, or of one part of a complex one.
    fn width(&self) -> usize {
        self.dtype.size() / if self.dtype.is_complex() { 2 } else { 1 }
    }

    fn get(&self, position: usize) -> Result<f64> {
        let mut elements = self.bytes.chunks(self.width());
        let bytes = elements.nth(position).context("an element is missing")?;
        Ok(match self.dtype {
            DType::Bool | DType::U8 => bytes[0].into(),
            DType::I32 => read::<i32>(bytes).into(),
            DType::U32 => read::<u32>(bytes).into(),
            DType::I64 => read::<i64>(bytes) as f64,
            DType::U64 => read::<u64>(bytes) as f64,
            DType::F16 => read::<f16>(bytes).into(),
            DType::F32 | DType::ComplexF32 => read::<f32>(bytes).into(),
            DType::F64 | DType::ComplexF64 => read(bytes),
            dtype => bail!("results of {dtype} cannot be checked"),
        })
    }

    pub(super) fn check_len(&self, expected: &Excerpt) -> Result<()> {
        let len = self.bytes.len() / self.width();
        ensure!(
            len == expected.len || len > expected.len && self.may_be_longer,
            "it has {len} elements, not {}",
            expected.len
        );
        Ok(())
    }

    /// Fails unless integers are NumPy's, and floats are near them.
    pub(super) fn check_values(&self, expected: &Excerpt) -> Result<()> {
        let is_exact = !self.dtype.is_floating() && !self.dtype.is_complex();
        let tolerance = if is_exact { 0.0 } else { TOLERANCE };
        let total: f64 = expected.values.iter().map(|value| value.abs()).sum();
        let typical = total / expected.values.len() as f64;
        for (&position, &value) in expected.positions.iter().zip(&expected.values) {
            let got = self.get(position)?;
            ensure!(
                (got - value).abs() <= tolerance * (value.abs() + typical),
                "element {position} is {got}, not {value}"
            );
        }
        Ok(())
    }
}
