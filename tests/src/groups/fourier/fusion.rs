//! What fusion promises of transforms: few kernels, and the same results.

use anyhow::{Context as _, Result, ensure};
use gpu_hl::prelude::*;
use gpu_hl::profile::ActivityKind;
use gpu_hl::tensor;

use super::hosts;
use super::reference::{download, noise, relative_error, upload};
use crate::groups::profiles::hooks::heard;
use crate::groups::tensors::dice::Dice;
use crate::harness::{Context, same};

/// A computation, and the number of kernels that it takes.
struct Formula {
    name: &'static str,
    kernels: usize,
    build: fn(&Stream) -> AnyTensor,
}

const FORMULAS: [Formula; 8] = [
    Formula {
        name: "a padded and cropped convolution",
        kernels: 1,
        build: |stream| {
            let spectrum = real(stream, &[5, 27]).rfft(Fft::along(-1).lengths(40));
            let full = (spectrum * complex(stream, &[21])).irfft(-1);
            full.at(s![.., 4..31])
        },
    },
    Formula {
        name: "a convolution of rows",
        kernels: 1,
        build: |stream| (complex(stream, &[9, 512]).fft(-1) * complex(stream, &[512])).ifft(-1),
    },
    Formula {
        name: "a convolution of a volume",
        kernels: 5,
        build: |stream| {
            let spectrum = real(stream, &VOLUME).rfftn(..);
            (spectrum * complex(stream, &HALF_VOLUME)).irfftn(..)
        },
    },
    Formula {
        name: "the same, with the axes in another order",
        kernels: 5,
        build: |stream| {
            let spectrum = real(stream, &VOLUME).rfftn([1, 0, 2]);
            (spectrum * complex(stream, &HALF_VOLUME)).irfftn([0, 1, 2])
        },
    },
    Formula {
        // The last inverse pass of a step is the first forward pass of the next.
        name: "three steps of Richardson-Lucy",
        kernels: 3 * 8 + 1,
        build: |stream| {
            let (image, otf) = specimen(stream);
            (0..3).fold(image.clone(), |guess, _| deconvolved(&guess, &image, &otf))
        },
    },
    Formula {
        name: "a centred spectrum of magnitudes",
        kernels: 2,
        build: |stream| real(stream, &[30, 45]).fftn(..).abs().fftshift(..),
    },
    Formula {
        name: "a derivative",
        kernels: 1,
        build: |stream| {
            let frequencies = Tensor::<f32>::rfftfreq(stream, 64, 1.0).into_any();
            let spectrum = real(stream, &[4, 64]).rfft(-1);
            (spectrum * frequencies * Complex::<f32>::I).irfft(-1)
        },
    },
    Formula {
        name: "a prime length",
        kernels: 1,
        build: |stream| (complex(stream, &[4, 101]) * 2).fft(-1).abs(),
    },
];

const VOLUME: [usize; 3] = [12, 10, 16];
const HALF_VOLUME: [usize; 3] = [12, 10, 9];

fn random(stream: &Stream, shape: &[usize], dtype: DType) -> AnyTensor {
    let count = shape.iter().product();
    upload(stream, &noise(&mut Dice(count as u64), count), dtype).reshape(shape)
}

fn real(stream: &Stream, shape: &[usize]) -> AnyTensor {
    random(stream, shape, DType::F32)
}

fn complex(stream: &Stream, shape: &[usize]) -> AnyTensor {
    random(stream, shape, DType::ComplexF32)
}

/// A positive image and the spectrum of a blur, both in memory.
fn specimen(stream: &Stream) -> (AnyTensor, AnyTensor) {
    let image = real(stream, &VOLUME) + 2;
    let psf = real(stream, &VOLUME).powi(64);
    let otf = (&psf / psf.sum(..)).rfftn(..);
    // An error stays in the tensors, for whoever reads them.
    _ = tensor::evaluate(&[&image, &otf]);
    (image, otf)
}

fn deconvolved(guess: &AnyTensor, image: &AnyTensor, otf: &AnyTensor) -> AnyTensor {
    let blurred = (guess.rfftn(..) * otf).irfftn(..);
    guess * ((image / blurred).rfftn(..) * otf.conj()).irfftn(..)
}

impl Formula {
    fn compare_with_unfused(&self, device: &Device) -> Result<()> {
        let unfused = device.stream()?;
        unfused.set_fusion(false)?;
        let expected = download(&(self.build)(&unfused))?;
        let found = download(&(self.build)(&device.stream()?))?;
        let error = relative_error(&found, &expected)?;
        ensure!(error < 2e-6, "fusion changes the result by {error:e}");
        Ok(())
    }
}

pub(super) fn few_kernels(_: &Context) -> Result<()> {
    for device in hosts()? {
        let stream = device.stream()?;
        for formula in FORMULAS {
            let name = formula.name;
            // The first transform of a prime length also makes its table.
            (formula.build)(&stream).evaluate()?;
            let plan = (formula.build)(&stream).plan()?;
            let launches: usize = plan.kernels().iter().map(|kernel| kernel.launches).sum();
            ensure!(launches == formula.kernels, "{name} has {plan}");
            formula.compare_with_unfused(&device).context(name)?;
        }
    }
    Ok(())
}

/// One formula that has work before, between and after two transforms, or with `--full` all.
pub(super) fn keeps_results(context: &Context) -> Result<()> {
    let count = if context.full { FORMULAS.len() } else { 1 };
    for formula in &FORMULAS[..count] {
        let outcome = formula.compare_with_unfused(&context.device);
        outcome.context(formula.name)?;
    }
    Ok(())
}

/// A transform's kernel has no operands for the elements that a crop drops, so it must not divide
/// there.
pub(super) fn dropped_elements_do_not_fault(_: &Context) -> Result<()> {
    for device in hosts()? {
        let stream = device.stream()?;
        let signal = Tensor::from_slice(&stream, &[1.0f32, 0.0, 0.0, 0.0]);
        let divisors = Tensor::from_slice(&stream, &[1i32, 2, 3, 6]);
        let sums = signal.fft(0).real() + (6 / &divisors).cast::<f32>();
        let kept = sums.at(s![1..3]);
        drop(sums);
        same(&kept.to_vec()?, &[4.0, 3.0])?;
    }
    Ok(())
}

pub(super) fn a_loop_stops_compiling(context: &Context) -> Result<()> {
    const FEW: usize = 16;

    let stream = Device::host(gpu_hl::HostOptions::default().like_h100())?.stream()?;
    let (image, otf) = specimen(&stream);
    let mut guess = image.clone();
    let mut compiles_in = |steps: usize| {
        let activities = heard(|| {
            for _ in 0..steps {
                guess = deconvolved(&guess, &image, &otf);
            }
            Ok(guess.evaluate()?)
        })?;
        let kinds = activities.iter().map(|activity| activity.kind);
        anyhow::Ok(kinds.filter(|&kind| kind == ActivityKind::Compile).count())
    };
    let at_first = compiles_in(60)?;
    ensure!(
        (1..=FEW).contains(&at_first),
        "it compiled {at_first} kernels"
    );
    let later = compiles_in(if context.full { 1000 } else { 100 })?;
    ensure!(later == 0, "it compiled {later} more kernels");

    // The method keeps the total of the light.
    let total = |x: &AnyTensor| x.sum(..).cast::<f32>().item();
    let ratio = total(&guess)? / total(&image)?;
    ensure!(
        (ratio - 1.0).abs() < 1e-3,
        "the light has changed by {ratio}"
    );
    Ok(())
}
