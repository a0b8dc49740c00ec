//! `convolve` and `correlate` against their definition.

use anyhow::{Context as _, Result, ensure};
use gpu_hl::HostOptions;
use gpu_hl::prelude::*;
use gpu_hl::tensor::filters::{Boundary, Convolution, Method, Mode};

use super::kit::{Kit, Trial, near};
use super::reference::{BOUNDARIES, Edges, convolve};
use crate::groups::tensors::loops::count_compiles;
use crate::harness::{Context, refused, same, with_memory};

const REFLECT: Edges = Edges::Boundary(Boundary::Reflect);
const FILLED: Edges = Edges::Boundary(Boundary::Constant(3.0));

/// The shapes of an input and of its weights.
type Shapes = (&'static [usize], &'static [usize]);

/// On a GPU, one for each of its two kernels.
const ONE_FOR_EACH_KERNEL: [Shapes; 2] = [(&[18, 7], &[4, 3]), (&[2, 45], &[1, 4])];

pub(super) fn every_mode_and_boundary(context: &Context) -> Result<()> {
    let mut kit = Kit::new(&context.device)?;
    for (shape, taps) in ONE_FOR_EACH_KERNEL {
        for (number, edges) in Edges::all().enumerate() {
            kit.check(Trial {
                is_correlation: number % 2 == 1,
                ..Trial::new(shape, taps, edges)
            })?;
        }
    }
    Ok(())
}

/// Windows that have more taps than a block, and than their axis has elements.
pub(super) fn long_windows(context: &Context) -> Result<()> {
    let mut kit = Kit::new(&context.device)?;
    let mirror = Edges::Boundary(Boundary::Mirror);
    kit.check(Trial::new(&[5, 3], &[19, 8], mirror))?;
    kit.check(Trial::new(&[1, 33], &[1, 35], mirror))?;
    kit.check(Trial::new(&[3, 2, 5, 2], &[2, 3, 19, 1], mirror))
}

pub(super) fn complex_numbers(context: &Context) -> Result<()> {
    Kit::new(&context.device)?.check(Trial {
        dtypes: [DType::ComplexF32; 2],
        is_correlation: true,
        ..Trial::new(&[9, 40], &[2, 3], FILLED)
    })
}

pub(super) fn by_fft(context: &Context) -> Result<()> {
    Kit::new(&context.device)?.check(Trial {
        method: Method::Fft,
        ..Trial::new(&[2, 13], &[1, 4], REFLECT)
    })
}

/// The host, and the host with a GPU's kernels.
fn both_kinds_of_kernel(context: &Context) -> Result<[Kit; 2]> {
    let like_a_gpu = Device::host(HostOptions::default().like_h100())?;
    Ok([Kit::new(&context.device)?, Kit::new(&like_a_gpu)?])
}

/// Sizes on either side of a vector, a block, a band, a segment and a strip.
fn check_sizes(kit: &mut Kit, is_thorough: bool) -> Result<()> {
    let mut all_edges = BOUNDARIES.map(Edges::Boundary).into_iter().cycle();
    let mut check = |shape: &[usize], taps: &[usize]| {
        let edges = all_edges.next().context("the cycle has no end")?;
        kit.check(Trial::new(shape, taps, edges))
    };
    for width in [
        1, 2, 15, 16, 17, 31, 32, 33, 65, 71, 72, 73, 287, 288, 289, 577,
    ] {
        check(&[3, width], &[1, 3])?;
    }
    for height in [1, 2, 15, 16, 17, 33] {
        check(&[height, 5], &[3, 3])?;
    }
    for columns in [2047, 2048, 2049] {
        check(&[2, columns], &[3, 1])?;
    }
    for channels in [2, 3, 16, 17, 40] {
        check(&[2, 9, channels], &[3, 3, 1])?;
        check(&[30, channels], &[3, 1])?;
    }
    let lengths = if is_thorough { 1..70 } else { 17..19 };
    for taps in lengths {
        check(&[2, 80], &[1, taps])?;
        check(&[20, 3], &[taps, 2])?;
    }
    Ok(())
}

pub(super) fn sizes_around_tiles(context: &Context) -> Result<()> {
    let mut kits = both_kinds_of_kernel(context)?;
    kits.iter_mut().try_for_each(|kit| check_sizes(kit, false))
}

pub(super) fn every_length_of_window(context: &Context) -> Result<()> {
    check_sizes(&mut Kit::new(&context.device)?, true)
}

pub(super) fn each_method_and_edge(context: &Context) -> Result<()> {
    const SHAPES: [Shapes; 4] = [
        (&[12], &[4]),
        (&[3], &[8]),
        (&[6, 8], &[3, 2]),
        (&[2, 1], &[7, 3]),
    ];

    let mut kit = Kit::new(&context.device)?;
    for method in [Method::Auto, Method::Direct, Method::Separable, Method::Fft] {
        // Each new shape of an FFT compiles several kernels.
        let count = if method == Method::Fft && !context.full {
            2
        } else {
            SHAPES.len()
        };
        for (shape, taps) in &SHAPES[..count] {
            for edges in Edges::all() {
                for is_correlation in [false, true] {
                    kit.check(Trial {
                        method,
                        is_correlation,
                        ..Trial::new(shape, taps, edges)
                    })?;
                }
            }
        }
    }
    Ok(())
}

pub(super) fn each_type(context: &Context) -> Result<()> {
    use DType::{ComplexF32, ComplexF64, F16, F32, F64, I16, I32, I64};
    const FLOATS: [[DType; 2]; 6] = [
        [F16, F16],
        [F64, F64],
        [ComplexF32, F32],
        [F32, ComplexF32],
        [ComplexF64, ComplexF64],
        [ComplexF64, F64],
    ];

    let mut kits = both_kinds_of_kernel(context)?;
    for kit in &mut kits {
        for dtypes in FLOATS.into_iter().chain([[I16; 2], [I32; 2], [I64; 2]]) {
            for (shape, taps) in ONE_FOR_EACH_KERNEL {
                kit.check(Trial {
                    dtypes,
                    ..Trial::new(shape, taps, FILLED)
                })?;
            }
        }
    }
    for method in [Method::Separable, Method::Fft] {
        for dtypes in &FLOATS[1..5] {
            kits[0].check(Trial {
                dtypes: *dtypes,
                method,
                is_correlation: true,
                ..Trial::new(&[6, 7], &[3, 2], FILLED)
            })?;
        }
    }
    Ok(())
}

pub(super) fn integers_are_exact(context: &Context) -> Result<()> {
    let mut kit = Kit::new(&context.device)?;
    let large = Tensor::from_slice(&kit.stream, &[(1i64 << 60) + 1, 1]);
    let weights = Tensor::from_slice(&kit.stream, &[1i64, 3]);
    let expected = [(1 << 60) + 1, (3 << 60) + 4, 3];
    same(&large.convolve(&weights, Mode::Full).to_vec()?, &expected)?;

    let bytes = Tensor::from_slice(&kit.stream, &[200u8, 100]);
    let ones = Tensor::from_slice(&kit.stream, &[1u8, 1]);
    same(
        &bytes.convolve(&ones, Boundary::Constant(255.0)).to_vec()?,
        &[44, 99],
    )?;

    // The operands change places if the weights are the larger.
    for edges in Edges::all() {
        for is_correlation in [false, true] {
            kit.check(Trial {
                dtypes: [DType::I32; 2],
                is_correlation,
                ..Trial::new(&[2, 3], &[4, 7], edges)
            })?;
        }
    }
    let long = Tensor::<i64>::ones(&kit.stream, [1 << 20]);
    ensure!(weights.convolve(&long, Mode::Full).sum(..).item()? == 4 << 20);
    Ok(())
}

pub(super) fn many_axes(context: &Context) -> Result<()> {
    const SHAPES: [Shapes; 6] = [
        (&[], &[]),
        (&[3, 4], &[1, 1]),
        (&[2, 3, 4, 3, 2], &[1, 2, 3, 2, 1]),
        (&[3, 2, 3, 2], &[2, 2, 2, 2]),
        (&[2, 3, 2, 3, 2, 3], &[1, 2, 1, 2, 1, 2]),
        (&[2, 3, 2, 2, 3, 2], &[1, 2, 2, 2, 3, 2]),
    ];

    for mut kit in both_kinds_of_kernel(context)? {
        for (shape, taps) in SHAPES {
            for edges in [REFLECT, FILLED, Edges::Mode(Mode::Valid)] {
                kit.check(Trial::new(shape, taps, edges))?;
            }
        }
    }
    Ok(())
}

pub(super) fn batches_and_views(context: &Context) -> Result<()> {
    let mut kit = Kit::new(&context.device)?;
    let values = kit.values(&[5, 4, 6], DType::F32);
    let weights = kit.separable(&[2, 3], DType::F32);
    let x = kit.tensor(&values, DType::F32)?;
    let w = kit.tensor(&weights, DType::F32)?;

    let last_two = weights.clone().insert_axis(ndarray::Axis(0));
    let last_and_first = weights.t().insert_axis(ndarray::Axis(1)).to_owned();
    for method in [Method::Direct, Method::Separable, Method::Fft] {
        let options = Convolution::new(Boundary::Reflect).method(method);
        let expected = convolve(&values, &last_two, REFLECT, false);
        near(&x.convolve(&w, &options), &expected, 1e-3)?;
        let expected = convolve(&values, &last_and_first, REFLECT, false);
        near(&x.convolve(&w, options.axes([-1, 0])), &expected, 1e-3)?;
    }

    let strided = values.slice(ndarray::s![1.., ..;-2, ..]).reversed_axes();
    let expected = convolve(&strided.into_dyn().to_owned(), &last_two, REFLECT, false);
    near(
        &x.at(s![1.., ..;-2]).t().convolve(&w, Boundary::Reflect),
        &expected,
        0.0,
    )?;

    // This view shares the memory of `x`, from an odd element on.
    let tail = x.flatten().at(1..);
    let expected = ndarray::Array::from_iter(values.iter().skip(1).map(|value| 2.0 * value));
    near(&tail.convolve(2, Mode::Same), &expected.into_dyn(), 0.0)
}

pub(super) fn no_elements(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let x = Tensor::<f32>::zeros(&stream, [0, 5]);
    let weights = Tensor::<f32>::ones(&stream, [2, 2]);
    for method in [Method::Auto, Method::Direct, Method::Separable, Method::Fft] {
        let full = x.convolve(&weights, Convolution::new(Mode::Full).method(method));
        ensure!(full.to_vec()?.is_empty() && full.shape() == [0, 6]);
        let valid = x.correlate(weights.at(0), Convolution::new(Mode::Valid).method(method));
        ensure!(valid.to_vec()?.is_empty() && valid.shape() == [0, 4]);
    }
    let others = [
        x.convolve(&weights, Boundary::Mirror),
        x.gaussian_filter(1.0),
        x.uniform_filter(1000, Boundary::Mirror),
        x.shift([0.5], Boundary::Mirror),
        x.shift_by_fft([0.5]),
    ];
    for result in others {
        ensure!(result.to_vec()?.is_empty() && result.shape() == [0, 5]);
    }
    Ok(())
}

/// Unrolled blocks of taps are longer than these windows.
pub(super) fn a_nan_stays_in_its_windows(context: &Context) -> Result<()> {
    let mut kit = Kit::new(&context.device)?;
    for (shape, taps) in ONE_FOR_EACH_KERNEL {
        let mut values = kit.values(shape, DType::F32);
        values[[shape[0] / 2, shape[1] / 2]].re = f64::NAN;
        let weights = kit.values(taps, DType::F32);
        let options = Convolution::new(Boundary::Reflect).method(Method::Direct);
        let x = kit.tensor(&values, DType::F32)?;
        let found = x.convolve(kit.tensor(&weights, DType::F32)?, options);
        near(&found, &convolve(&values, &weights, REFLECT, false), 0.0)?;
    }
    Ok(())
}

pub(super) fn only_products_are_separable(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let mut point = Tensor::<f32>::zeros(&stream, [600, 600]);
    point.set(s![100, 100], 1.0);
    let ramp = Tensor::<f32>::arange(&stream, -8..9);
    let bell = (-(ramp.square() + ramp.square().reshape([17, 1])) / 8.1).exp();
    let separably = Convolution::new(Boundary::Wrap).method(Method::Separable);

    // A point gives the weights back, and here even the least of them must be right.
    let error = |weights: &Tensor<f32>, options: Convolution| {
        let response = point.convolve(weights, options).at(s![92..109, 92..109]);
        (response / weights - 1).abs().max(..).item()
    };
    ensure!(error(&bell, separably.clone())? < 1e-5);
    let error_of_auto = error(&bell, Boundary::Wrap.into())?;
    ensure!(
        error_of_auto < 1e-5,
        "`Auto` took an FFT for separable weights"
    );

    let mut nearly = bell.clone();
    nearly.set(s![0, 0], bell.at(s![0, 0]) * 1.0001);
    refused(error(&nearly, separably.clone()), &["outer product"])?;
    nearly.set(s![0, 0], f32::INFINITY);
    refused(error(&nearly, separably.clone()), &["outer product"])?;
    ensure!(
        point
            .convolve(bell.zeros_like(), separably)
            .abs()
            .max(..)
            .item()?
            == 0.0
    );
    Ok(())
}

/// The direct method starts at once, and transforms are left pending.
pub(super) fn the_choice_follows_the_sizes(context: &Context) -> Result<()> {
    let mut kit = Kit::new(&context.device)?;
    let x = Tensor::<f32>::ones(&kit.stream, [100, 100]);
    for (side, is_fft) in [(3, false), (61, true)] {
        let weights = kit.values(&[side, side], DType::F32);
        let weights = kit.tensor(&weights, DType::F32)?.typed::<f32>()?;
        let pending = x.convolve(&weights, Mode::Same).plan()?.kernels().len();
        ensure!(
            (pending > 0) == is_fft,
            "a side of {side} left {pending} kernels"
        );
    }
    Ok(())
}

pub(super) fn new_sizes_compile_few_kernels(_: &Context) -> Result<()> {
    let stream = Device::host(HostOptions::default().like_h100())?.stream()?;
    let compiles = count_compiles(|| {
        for step in 0..40 {
            let x = Tensor::from_vec(&stream, vec![1.0f32; 32 + step]);
            x.gaussian_filter(0.3 + 0.1 * step as f64).to_vec()?;
        }
        Ok(())
    })?;
    ensure!((1..=12).contains(&compiles), "it took {compiles} kernels");
    Ok(())
}

/// Positions then have 64 bits.
pub(super) fn half_a_billion_elements(context: &Context) -> Result<()> {
    const ROWS: usize = (1 << 15) + 1;
    const COLUMNS: usize = 1 << 14;

    with_memory(context, &[(4 * ROWS * COLUMNS) as u64; 2], || {
        let stream = context.device.stream()?;
        let x = Tensor::<i32>::arange(&stream, 0..ROWS * COLUMNS).reshape([ROWS, COLUMNS]);
        let difference = Tensor::from_slice(&stream, &[1, -1]);
        for (axis, step) in [(0, COLUMNS), (1, 1)] {
            let found = x.convolve(&difference, Convolution::new(Mode::Valid).axes(axis));
            ensure!(found.eq(step).all(..).item()?, "axis {axis} is wrong");
        }
        Ok(())
    })
}

pub(super) fn mistakes(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let ones = |shape: &[usize]| Tensor::<f32>::ones(&stream, shape);
    let x = ones(&[4, 5]);
    let same = || Convolution::new(Mode::Same);
    let elsewhere = Tensor::<f32>::ones(&context.device.stream()?, [2]);
    let floats = [
        (x.convolve(ones(&[2, 2, 2]), same()), "cannot lie along"),
        (
            x.convolve(ones(&[2, 2]), same().axes(0)),
            "cannot lie along",
        ),
        (x.convolve(ones(&[2, 2]), same().axes([0, -2])), "twice"),
        (x.convolve(ones(&[2]), same().axes(2)), "no axis 2"),
        (x.convolve(ones(&[0]), same()), "are empty"),
        (x.correlate(ones(&[5, 4]), Mode::Valid), "fit within"),
        (x.convolve(&elsewhere, same()), "different streams"),
    ];
    for (result, words) in floats {
        refused(result.to_vec(), &[words, file!()])?;
    }

    let bytes = x.cast::<u8>();
    let integers = [
        (same().method(Method::Fft), "takes floats"),
        (same().method(Method::Separable), "takes floats"),
        (Boundary::Constant(0.5).into(), "is no uint8"),
        (Boundary::Constant(f64::NAN).into(), "is no uint8"),
        (Boundary::Constant(256.0).into(), "out of range"),
    ];
    for (options, words) in integers {
        refused(bytes.convolve(&bytes, options).to_vec(), &[words, file!()])?;
    }
    let mask = x.gt(0).into_any();
    refused(mask.convolve(&mask, same()).evaluate(), &["takes numbers"])?;
    Ok(())
}
