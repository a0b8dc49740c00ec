//! Inputs that are views, that are empty, that hold a NaN, or that are wrong.

use anyhow::{Context as _, Result, ensure};
use gpu_hl::prelude::*;

use super::hosts;
use super::reference::{C64, Pair, check_bound, download, noise, upload};
use crate::groups::tensors::dice::Dice;
use crate::harness::{Context, refused, same, seed};

/// The transform of each line along `axis` of a matrix, by its definition.
fn of_lines(x: &AnyTensor, axis: usize) -> Result<Vec<C64>> {
    let items = download(x)?;
    let len = x.shape()[axis];
    let columns = x.shape()[1];
    let mut spectra = vec![C64::ZERO; items.len()];
    for line in 0..x.shape()[1 - axis] {
        let place = |j: usize| [j * columns + line, line * columns + j][axis];
        let pair = Pair::by_definition((0..len).map(|j| items[place(j)]).collect());
        for (k, item) in pair.spectrum.into_iter().enumerate() {
            spectra[place(k)] = item;
        }
    }
    Ok(spectra)
}

pub(super) fn views(_: &Context) -> Result<()> {
    type Rearranging = fn(&AnyTensor) -> AnyTensor;
    let views: [(&str, Rearranging); 7] = [
        ("transposed", |x| x.t()),
        ("reversed", |x| x.flip(..)),
        ("strided", |x| x.at(s![..;2, ..;-3])),
        ("a window", |x| x.at(s![1..-1, 3..-1])),
        ("from element 1", |x| {
            x.flatten().at(1..=360).reshape([-1, 20])
        }),
        ("one row, broadcast", |x| x.at(1).broadcast_to([6, 24])),
        ("one column, broadcast", |x| {
            x.at(s![.., 1..2]).broadcast_to([16, 6])
        }),
    ];
    let mut dice = Dice(seed()?);
    for device in hosts()? {
        let stream = device.stream()?;
        for (name, view) in views {
            let items = noise(&mut dice, 16 * 24);
            let axis = dice.below(2);
            let dtype = dice.pick(&[DType::F32, DType::ComplexF32]);
            let x = upload(&stream, &items, dtype).reshape([16, 24]);
            let shape = view(&x).shape().to_vec();
            let mut expected = of_lines(&view(&x), axis)?;
            let found = if dtype.is_complex() {
                view(&x).fft(axis)
            } else {
                let frequency = |i: usize| [i / shape[1], i % shape[1]][axis];
                let kept = (0..expected.len()).filter(|&i| frequency(i) <= shape[axis] / 2);
                expected = kept.map(|i| expected[i]).collect();
                view(&x).rfft(axis)
            };
            check_bound(&download(&found)?, &expected, shape[axis], dtype)
                .with_context(|| format!("{name}, of {dtype}, along axis {axis}"))?;
        }
    }
    Ok(())
}

/// A transform that packed two real lines into a complex one would spoil both.
pub(super) fn a_nan_stays_in_its_line(context: &Context) -> Result<()> {
    const LINES: usize = 3;

    let stream = context.device.stream()?;
    let mut dice = Dice(seed()?);
    // `each_path` has the same shapes, so the device may still have their kernels.
    for (len, dtype) in [(48, DType::F32), (37, DType::ComplexF32)] {
        let transform = |items: &[C64]| {
            let x = upload(&stream, items, dtype).reshape([LINES, len, 1]);
            download(&if dtype.is_complex() {
                x.fft(1)
            } else {
                x.rfft(1)
            })
        };
        let mut items = noise(&mut dice, LINES * len);
        let clean = transform(&items)?;
        items[len + dice.below(len)] = C64::new(f64::NAN, f64::NAN);
        let spoilt = transform(&items)?;

        let line = clean.len() / LINES;
        same(&spoilt[..line], &clean[..line])?;
        same(&spoilt[2 * line..], &clean[2 * line..])?;
        let is_lost = spoilt[line..2 * line].iter().all(|item| item.is_nan());
        ensure!(is_lost, "a line of {len} has lost its NaN");
    }
    Ok(())
}

pub(super) fn no_elements(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let x = Tensor::<f32>::ones(&stream, [0, 6]);
    for (result, shape) in [
        (x.fft(1).into_any(), [0, 6]),
        (x.rfft(1).into_any(), [0, 4]),
        (x.rfft(1).irfft(1).into_any(), [0, 6]),
        (x.fftshift(..).into_any(), [0, 6]),
        // Nothing, padded, is zeros.
        (x.ifft(Fft::along(0).lengths(3)).into_any(), [3, 6]),
        (
            x.rfftn(Fft::along([1, 0]).lengths([2, 4])).into_any(),
            [3, 2],
        ),
    ] {
        same(&download(&result)?, &vec![C64::ZERO; shape[0] * shape[1]])?;
        same(result.shape(), &shape)?;
    }

    // Along no axes, a transform changes only the type.
    let scalar = Tensor::scalar(&stream, 2.0f32);
    same(&scalar.fftn(..).to_vec()?, &[Complex::new(2.0, 0.0)])
}

/// A kernel that transforms one loads nothing.
pub(super) fn constants(_: &Context) -> Result<()> {
    for device in hosts()? {
        let ones = Tensor::<Complex<f32>>::ones(&device.stream()?, [2, 4]);
        let spectrum = ones.fftn(..).real().to_vec()?;
        same(&spectrum, &[8.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0])?;
    }
    Ok(())
}

pub(super) fn halves(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let x = Tensor::from_slice(&stream, &[60_000.0f32, 1.0, 60_000.0, 1.0]);
    // Neither type holds these sums.
    let of_f16: Tensor<Complex<f32>> = x.cast::<f16>().rfft(0);
    same(&of_f16.real().to_vec()?, &[120_002.0, 0.0, 119_998.0])?;
    let of_bf16: Tensor<Complex<f32>> = x.cast::<bf16>().fft(0);
    same(&of_bf16.real().to_vec()?, &[119_810.0, 0.0, 119_806.0, 0.0])
}

/// Requires that reading a tensor fails with these words, and with the place of this call.
macro_rules! names {
    ($tensor:expr, $($word:literal),+) => {
        refused($tensor.evaluate(), &[&format!("{}:{}:", file!(), line!()), $($word),+])?
    };
}

pub(super) fn mistakes(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let x = Tensor::<f32>::ones(&stream, [2, 3]);
    let z = x.cast::<Complex<f32>>();
    let of_length = |len: i64| Fft::along(1).lengths(len);
    let three_lengths = Fft::along(..).lengths([2, 3, 4]);

    names!(x.fft(2), "`fft`", "[2, 3]", "axis 2");
    names!(x.ifft(..), "`ifft`", "one axis, not 2");
    names!(x.fftn([1, -1]), "`fftn`", "twice");
    names!(x.rfftn([0; 0]), "`rfftn`", "at least one axis");
    names!(x.ifftn(&three_lengths), "`ifftn`", "[2, 3, 4]", "[0, 1]");
    names!(x.rfft(of_length(0)), "`rfft`", "axis 1", "is 0");
    names!(z.hfft(of_length(-2)), "`hfft`", "is -2");
    names!(x.at(..0).fft(0), "`fft`", "[0, 3]", "is 0");
    names!(z.at(..1).irfft(0), "`irfft`", "[1, 3]", "`Fft::lengths`");
    names!(z.clone().into_any().ihfft(0), "`ihfft`", "real values");
    names!(x.fft(of_length(i64::MAX)), "`fft`", "too many");
    names!(z.irfft(of_length(i64::MAX)), "`irfft`", "too many");
    names!(x.fftshift(2), "`fftshift`", "axis 2");
    names!(Tensor::<f32>::fftfreq(&stream, 0, 1.0), "0 samples");
    names!(Tensor::<f32>::rfftfreq(&stream, 4, 0.0), "0 apart");
    refused(x.fft(2).abs().rfftn(..).irfftn(..).to_vec(), &["axis 2"])?;

    // Lengths that a shape can have and no memory can: a power of two, and a prime.
    for len in [1 << 44, (1 << 44) + 7] {
        let outcome = x.fft(of_length(len)).evaluate();
        let is_refused = matches!(outcome, Err(gpu_hl::Error::OutOfMemory { .. }));
        ensure!(is_refused, "a length of {len} gives {outcome:?}");
    }
    Ok(())
}
