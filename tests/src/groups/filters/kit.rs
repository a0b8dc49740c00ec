//! Operands for filters, and the comparison of their results.

use anyhow::{Context as _, Result, ensure};
use gpu_hl::prelude::*;
use gpu_hl::tensor::filters::Method;
use ndarray::{ArrayD, IxDyn};

use super::reference::{self, Edges, Values};
use crate::groups::tensors::dice::Dice;
use crate::groups::tensors::elements;

pub(super) struct Kit {
    pub stream: Stream,
    dice: Dice,
}

/// One convolution, or one correlation.
#[derive(Clone, Copy, Debug)]
pub(super) struct Trial<'a> {
    pub shape: &'a [usize],
    /// The shape of the weights, which has as many axes.
    pub taps: &'a [usize],
    pub edges: Edges,
    pub is_correlation: bool,
    /// Those of the input and of the weights.
    pub dtypes: [DType; 2],
    pub method: Method,
}

impl<'a> Trial<'a> {
    /// A direct convolution of `f32`.
    pub(super) fn new(shape: &'a [usize], taps: &'a [usize], edges: Edges) -> Self {
        Self {
            shape,
            taps,
            edges,
            is_correlation: false,
            dtypes: [DType::F32; 2],
            method: Method::Direct,
        }
    }
}

impl Kit {
    pub(super) fn new(device: &Device) -> Result<Self> {
        Ok(Self {
            stream: device.stream()?,
            dice: Dice(21),
        })
    }

    /// Small whole numbers. Sums of their products are exact in any order.
    pub(super) fn values(&mut self, shape: &[usize], dtype: DType) -> Values {
        ArrayD::from_shape_simple_fn(IxDyn(shape), || {
            let [re, im] = [(); 2].map(|()| self.dice.within(-4..=4) as f64);
            Complex::new(re, if dtype.is_complex() { im } else { 0.0 })
        })
    }

    /// An outer product of such numbers.
    pub(super) fn separable(&mut self, shape: &[usize], dtype: DType) -> Values {
        let mut product = ArrayD::ones(IxDyn(shape));
        for axis in 0..shape.len() {
            let mut line = vec![1; shape.len()];
            line[axis] = shape[axis];
            // None is zero, which could make all the weights so.
            product *= &self.values(&line, dtype).mapv(|value| 2.0 * value + 1.0);
        }
        product
    }

    /// A tensor of `values`, which is made with no kernel.
    pub(super) fn tensor(&self, values: &Values, dtype: DType) -> Result<AnyTensor> {
        let mut bytes = Vec::new();
        for value in values {
            for part in [value.re, value.im]
                .into_iter()
                .take(1 + usize::from(dtype.is_complex()))
            {
                match dtype.real() {
                    DType::F16 => bytes.extend(f16::from_f64(part).to_ne_bytes()),
                    DType::F32 => bytes.extend((part as f32).to_ne_bytes()),
                    DType::F64 => bytes.extend(part.to_ne_bytes()),
                    integer => bytes.extend(&(part as i64).to_le_bytes()[..integer.size()]),
                }
            }
        }
        Ok(elements::from_bytes(&self.stream, dtype, &bytes)?.reshape(values.shape()))
    }

    /// Holds a trial to the reference. The direct method must give exactly that.
    pub(super) fn check(&mut self, trial: Trial<'_>) -> Result<()> {
        let x = self.values(trial.shape, trial.dtypes[0]);
        let weights = match trial.method {
            Method::Separable => self.separable(trial.taps, trial.dtypes[1]),
            _ => self.values(trial.taps, trial.dtypes[1]),
        };
        let options = trial.edges.options().method(trial.method);
        let input = self.tensor(&x, trial.dtypes[0])?;
        let found = match trial.is_correlation {
            true => input.correlate(self.tensor(&weights, trial.dtypes[1])?, options),
            false => input.convolve(self.tensor(&weights, trial.dtypes[1])?, options),
        };
        let expected = reference::convolve(&x, &weights, trial.edges, trial.is_correlation);
        let size: f64 = weights.iter().map(|weight| weight.norm()).sum();
        let bound = match trial.method {
            Method::Direct => 0.0,
            _ => 32.0 * epsilon(found.dtype()) * size,
        };
        near(&found, &expected, bound).with_context(|| format!("{trial:?}"))
    }
}

pub(super) fn epsilon(dtype: DType) -> f64 {
    match dtype.real() {
        DType::F16 => f16::EPSILON.into(),
        DType::F32 => f32::EPSILON.into(),
        DType::F64 => f64::EPSILON,
        _ => 0.0,
    }
}

/// Fails unless each element is within `bound` of the expected one, or both are NaN.
pub(super) fn near(found: &AnyTensor, expected: &Values, bound: f64) -> Result<()> {
    found.evaluate()?;
    let dtype = found.dtype();
    let bytes = elements::to_bytes(found)?;
    ensure!(
        found.shape() == expected.shape(),
        "the shape is {:?}, not {:?}",
        found.shape(),
        expected.shape()
    );
    let mut parts = bytes
        .chunks(dtype.real().size())
        .map(|part| match dtype.real() {
            DType::F16 => bytemuck::pod_read_unaligned::<f16>(part).into(),
            DType::F32 => bytemuck::pod_read_unaligned::<f32>(part).into(),
            DType::F64 => bytemuck::pod_read_unaligned(part),
            DType::I16 => bytemuck::pod_read_unaligned::<i16>(part).into(),
            DType::I32 => bytemuck::pod_read_unaligned::<i32>(part).into(),
            _ => bytemuck::pod_read_unaligned::<i64>(part) as f64,
        });
    for (index, expected) in expected.indexed_iter() {
        let mut part = || parts.next().context("an element is missing");
        let re = part()?;
        let found = Complex::new(re, if dtype.is_complex() { part()? } else { 0.0 });
        ensure!(
            (found - expected).norm() <= bound || found.is_nan() && expected.is_nan(),
            "the element {index:?} is {found}, not {expected}"
        );
    }
    Ok(())
}
