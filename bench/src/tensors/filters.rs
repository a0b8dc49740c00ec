//! Convolutions by each method, and other filters, against `cupyx.scipy`.

use anyhow::{Context, Result, ensure};
use gpu_hl::Backend;
use gpu_hl::prelude::*;
use gpu_hl::tensor::Random;
use gpu_hl::tensor::filters::{Boundary, Convolution, Method};
use serde_json::{Value, json};

use super::peers::SCRIPT;
use super::trial::stored;
use crate::Args;
use crate::python::{NUMPY, Peer};
use crate::timing::{self, Work};

/// With more products than this, the direct method is not timed.
const MOST_PRODUCTS: usize = 1 << 36;

/// The same for the peer's.
const MOST_PRODUCTS_OF_PEER: usize = 1 << 33;

const PEER_SAMPLES: usize = 5;

#[derive(Clone, Copy, Debug)]
enum Filter {
    /// With weights of this shape.
    Convolve(&'static [usize]),
    /// With this standard deviation.
    Gaussian(usize),
    /// With a box of this side.
    Uniform(usize),
    /// By a quarter of an element along each axis.
    Shift,
}

/// The shape of each input, which is of `f32`.
const CASES: [(&[usize], Filter); 13] = [
    (&[4096, 4096], Filter::Convolve(&[3, 3])),
    (&[4096, 4096], Filter::Convolve(&[7, 7])),
    (&[4096, 4096], Filter::Convolve(&[31, 31])),
    (&[2048, 2048, 3], Filter::Convolve(&[5, 5, 1])),
    (&[1 << 24], Filter::Convolve(&[129])),
    (&[128, 256, 256], Filter::Convolve(&[15, 15, 15])),
    (&[4096, 4096], Filter::Gaussian(2)),
    (&[4096, 4096], Filter::Gaussian(8)),
    (&[512, 512], Filter::Gaussian(2)),
    (&[128, 512, 512], Filter::Gaussian(2)),
    (&[4096, 4096], Filter::Uniform(15)),
    (&[4096, 4096], Filter::Uniform(301)),
    (&[4096, 4096], Filter::Shift),
];

/// A way to compute a case.
struct Call {
    name: &'static str,
    run: Box<dyn Fn() -> Tensor<f32>>,
}

/// Prints a line for each case.
pub(crate) fn run(args: &Args) -> Result<()> {
    let device = Device::open(args.device.as_deref().unwrap_or("cuda"))?;
    let stream = device.stream()?;
    let cases = CASES.into_iter().map(|(shape, filter)| {
        let extents = shape
            .iter()
            .map(|&extent| if args.small { extent.min(20) } else { extent });
        (
            format!("{filter:?} of {shape:?}"),
            Vec::from_iter(extents),
            filter,
        )
    });
    let cases = Vec::from_iter(cases.filter(|(name, ..)| args.wants(name)));

    // The peer compiles its kernels while ours are compiled and checked.
    let library = if device.info().backend == Backend::Cuda {
        "cupy"
    } else {
        NUMPY
    };
    let mut peer = (!args.peers.no_peers)
        .then(|| Peer::start(SCRIPT, library))
        .transpose()?;
    for (_, shape, filter) in &cases {
        for request in requests(shape, *filter, 0) {
            peer.iter_mut().for_each(|peer| peer.ask(&request));
        }
    }
    let prepared = cases.iter().map(|(name, shape, filter)| {
        checked_calls(&stream, shape, *filter).with_context(|| name.clone())
    });
    let prepared: Vec<_> = prepared.collect::<Result<_>>()?;
    peer.iter_mut().for_each(Peer::finish);

    println!("Milliseconds on {device}. The peer's are those of {library}.");
    for ((name, shape, filter), calls) in cases.iter().zip(prepared) {
        print!("{name}:");
        for Call { name, run } in calls {
            let ms = timing::alone(Work::on(&stream, || run().evaluate()).briefly())?;
            print!(" {name} {ms:.3};");
        }
        for request in requests(shape, *filter, PEER_SAMPLES) {
            let program = request["program"].as_str().unwrap_or_default();
            match peer.as_mut().map(|peer| peer.time(&request)) {
                Some(Ok(ms)) => print!(" peer's {program} {ms:.3};"),
                Some(Err(error)) => eprintln!("{program} is left out: {error:#}"),
                None => {}
            }
        }
        println!();
    }
    Ok(())
}

fn products(shape: &[usize], taps: &[usize]) -> usize {
    shape.iter().chain(taps).product()
}

/// What `peers.py` is asked for a case.
fn requests(shape: &[usize], filter: Filter, samples: usize) -> Vec<Value> {
    let request = |program: &str, parameters: &[usize]| {
        let sizes = [shape, parameters].concat();
        json!({"program": program, "dtype": "float32", "sizes": sizes, "samples": samples})
    };
    match filter {
        Filter::Convolve(taps) if products(shape, taps) > MOST_PRODUCTS_OF_PEER => {
            vec![request("signal.fftconvolve", taps)]
        }
        Filter::Convolve(taps) => vec![
            request("ndimage.convolve", taps),
            request("signal.fftconvolve", taps),
        ],
        Filter::Gaussian(sigma) => vec![request("ndimage.gaussian_filter", &[sigma])],
        Filter::Uniform(side) => vec![request("ndimage.uniform_filter", &[side])],
        Filter::Shift => vec![request("ndimage.shift", &[])],
    }
}

fn checked_calls(stream: &Stream, shape: &[usize], filter: Filter) -> Result<Vec<Call>> {
    let mut random = Random::new(stream, 1);
    let x = stored(random.normal::<f32>(shape))?;
    let input = x.clone();
    let run: Box<dyn Fn() -> Tensor<f32>> = match filter {
        Filter::Convolve(taps) => return convolutions(&x, taps),
        Filter::Gaussian(sigma) => Box::new(move || input.gaussian_filter(sigma as f64)),
        Filter::Uniform(side) => Box::new(move || input.uniform_filter(side, Boundary::Reflect)),
        Filter::Shift => Box::new(move || input.shift([0.25], Boundary::Wrap)),
    };
    // Each of these only moves parts of an element to its neighbours.
    let lost = (run().flatten() - x.flatten()).sum(..).item()?;
    ensure!(
        lost.abs() < 1e-4 * (x.len() as f32).sqrt(),
        "the sum has changed by {lost}"
    );
    Ok(vec![Call { name: "ours", run }])
}

/// By each method, with weights that are an outer product, and by `Auto` with others too.
fn convolutions(x: &Tensor<f32>, taps: &[usize]) -> Result<Vec<Call>> {
    let mut fastrand = fastrand::Rng::with_seed(1);
    let mut product = vec![1.0f32];
    for &len in taps {
        let factors = Vec::from_iter((0..len).map(|_| 0.5 + fastrand.f32()));
        let row = |&earlier: &f32| factors.iter().map(move |factor| earlier * factor);
        product = product.iter().flat_map(row).collect();
    }
    let separable = Tensor::from_slice(x.stream(), &product).reshape(taps);
    // This is too little to show in the check.
    product[0] *= 1.0001;
    let dense = Tensor::from_slice(x.stream(), &product).reshape(taps);

    let mut ways = vec![
        ("auto", Method::Auto, &dense),
        ("fft", Method::Fft, &dense),
        ("auto if separable", Method::Auto, &separable),
        ("separable", Method::Separable, &separable),
    ];
    if products(x.shape(), taps) <= MOST_PRODUCTS {
        ways.insert(1, ("direct", Method::Direct, &dense));
    }
    let calls = Vec::from_iter(ways.into_iter().map(|(name, method, weights)| {
        let [x, weights] = [x, weights].map(Tensor::clone);
        let options = Convolution::new(Boundary::Reflect).method(method);
        let run = Box::new(move || x.convolve(&weights, &options));
        Call { name, run }
    }));

    let first = stored((calls[0].run)())?.flatten();
    for Call { name, run } in &calls[1..] {
        let found = stored(run())?.flatten();
        let error = ((found - &first).abs().max(..) / first.abs().max(..)).item()?;
        ensure!(
            error < 1e-4,
            "`{name}` differs from `auto` by {error} of the greatest"
        );
    }
    Ok(calls)
}
