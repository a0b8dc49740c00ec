//! What the cases on snippets share.

use anyhow::Result;
use gpu_hl::Number;
use gpu_hl::prelude::*;

use crate::harness::{Context, same, skip};

/// An element type, with a way to write its values.
pub(super) trait Sample: Number {
    /// Exact in every type up to 127.
    fn of(n: u8) -> Self;
}

macro_rules! samples {
    ($($($rust:ty),* => $of:expr;)*) => {$($(
        impl Sample for $rust {
            fn of(n: u8) -> Self {
                $of(n)
            }
        }
    )*)*};
}
samples! {
    i8, u8, i16, u16, i32, u32, i64, u64, f32, f64 => |n| n as Self;
    f16, bf16 => Self::from;
    Complex<f32>, Complex<f64> => |n| Self::new(Sample::of(n), 0.0);
}

/// Calls a generic function that returns `Result<()>` with each element type that the device has.
macro_rules! for_each_type {
    ($device:expr, $function:ident $arguments:tt) => {
        for_each_type!(@ $device, $function $arguments,
            i8 u8 i16 u16 i32 u32 i64 u64 f16 bf16 f32 f64 Complex<f32> Complex<f64>)
    };
    (@ $device:expr, $function:ident $arguments:tt, $($rust:ty)*) => {$(
        let dtype = <$rust as gpu_hl::Number>::DTYPE;
        if $device.supports(gpu_hl::Feature::F64) || dtype.real() != DType::F64 {
            anyhow::Context::context($function::<$rust> $arguments, dtype)?;
        }
    )*};
}
pub(super) use for_each_type;

/// A stream, for a case that computes with `double`.
pub(super) fn stream_with_f64(context: &Context) -> Result<Stream> {
    if context.device.supports(Feature::F64) {
        Ok(context.device.stream()?)
    } else {
        Err(skip("the device has no f64"))
    }
}

/// 1, 2, 3 and so on, stored in `order`.
pub(super) fn counting(stream: &Stream, shape: &[usize], order: Order) -> Result<Array<i32>> {
    let values: Vec<_> = (1..).take(shape.iter().product()).collect();
    Ok(Array::new(stream.upload(&values)?, shape, order)?)
}

#[track_caller]
pub(super) fn holds<T: Number>(
    stream: &Stream,
    array: &impl AsView<Item = T>,
    expected: &[T],
) -> Result<()> {
    same(&stream.download(array)?, expected)
}

/// What a unary snippet makes of `a`.
pub(super) fn map<A: Number, C: Number>(stream: &Stream, text: &str, a: &[A]) -> Result<Vec<C>> {
    Ok(stream.download(&Snippet::unary(text)?.run_as(stream, &stream.upload(a)?)?)?)
}
