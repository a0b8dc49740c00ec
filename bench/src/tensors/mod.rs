//! The rows of tensors: programs as a NumPy user writes them, against the same in Python.

mod arrays;
mod fields;
pub(crate) mod filters;
pub(crate) mod first_call;
mod fourier;
mod linalg;
mod peers;
mod products;
mod trial;

use std::time::Instant;

use anyhow::Result;
use gpu_hl::Device;
use serde_json::json;

pub(crate) use self::peers::Options;
use self::peers::Peers;
use self::trial::Trial;
use crate::Args;
use crate::python::NUMPY;
use crate::timing::SAMPLES;

/// Checks our result, and gives the milliseconds of a call.
type Run = fn(&mut Trial) -> Result<f64>;

pub(crate) struct Program {
    pub name: &'static str,
    /// The selector of the device that it is meant for.
    device: &'static str,
    run: Run,
    /// The name of the same program in `peers.py`.
    python: &'static str,
    dtype: &'static str,
    full_sizes: &'static [usize],
    /// The sizes with `--small`.
    tiny_sizes: &'static [usize],
    peers: &'static [&'static str],
    times_first_call: bool,
    /// A time is the median of so many.
    samples: usize,
}

impl Program {
    fn sizes(&self, small: bool) -> &'static [usize] {
        if small {
            self.tiny_sizes
        } else {
            self.full_sizes
        }
    }
}

/// A row of `f32` against all peers, for a function of `arrays`.
macro_rules! array {
    ($name:literal, $function:ident, $full:expr, $tiny:expr) => {
        Program {
            name: $name,
            device: "cuda",
            run: arrays::$function,
            python: stringify!($function),
            dtype: "float32",
            full_sizes: &$full,
            tiny_sizes: &$tiny,
            peers: &["cupy", "torch", "compile", "jax"],
            times_first_call: false,
            samples: SAMPLES,
        }
    };
}

/// The four rows against CuPy for a function of `fields`.
macro_rules! field {
    ($function:ident, large: $large:expr, odd: $odd:expr, small: $small:expr, tiny: $tiny:expr) => {
        &[
            field!($function, "", f32, "float32", $large, $tiny),
            field!($function, "-f64", f64, "float64", $large, $tiny),
            field!($function, "-odd", f32, "float32", $odd, $tiny),
            field!($function, "-small", f32, "float32", $small, $tiny),
        ]
    };
    ($function:ident, $suffix:literal, $type:ty, $dtype:literal, $full:expr, $tiny:expr) => {
        Program {
            name: concat!("program-", stringify!($function), $suffix),
            device: "cuda",
            run: fields::$function::<$type>,
            python: stringify!($function),
            dtype: $dtype,
            full_sizes: &$full,
            tiny_sizes: &$tiny,
            peers: &["cupy"],
            times_first_call: false,
            samples: SAMPLES,
        }
    };
}

/// A row against CuPy for a function of `linalg`, on `[count, rows, columns]`.
macro_rules! linalg {
    ($function:ident, $suffix:literal, $shape:expr) => {
        Program {
            name: concat!("linalg-", stringify!($function), $suffix),
            device: "cuda",
            run: linalg::$function,
            python: stringify!($function),
            dtype: "float32",
            full_sizes: &$shape,
            tiny_sizes: &[1, 5, 5],
            peers: &["cupy"],
            times_first_call: false,
            // One call may take a tenth of a second.
            samples: 3,
        }
    };
}

const SOFTMAX: Program = array!("array-softmax", softmax, [32768, 4096], [9, 300]);

const ARRAYS: &[Program] = &[
    array!("array-black-scholes", black_scholes, [1 << 26], [1001]),
    SOFTMAX,
    array!("array-standardize", standardize, [1 << 20, 200], [300, 10]),
    array!("array-transpose", transpose, [10_000], [50]),
    array!("array-heat", heat, [8192, 100], [24, 10]),
    Program {
        // JAX has not been seen to finish this.
        peers: &["cupy", "torch", "compile"],
        ..array!("array-kmeans", kmeans, [1 << 20, 64, 32], [100, 6, 8])
    },
    array!("array-nbody", nbody, [16384], [50]),
    array!("array-monte-carlo", monte_carlo, [1 << 28], [1 << 12]),
    array!("array-mandelbrot", mandelbrot, [2048, 300], [16, 20]),
    array!("array-cg", cg, [512, 50], [16, 10]),
    array!("array-small", black_scholes, [1000], [10]),
    Program {
        name: "array-first-call",
        run: first_call::of_ours,
        peers: &["jax"],
        times_first_call: true,
        ..SOFTMAX
    },
    array!("random-normal", normal, [1 << 28], [1 << 12]),
];

const FOURIER: &[Program] = &[
    Program {
        name: "fft-convolve-1d",
        run: fourier::convolve,
        python: "convolve",
        full_sizes: &[16384, 4096],
        tiny_sizes: &[5, 64],
        ..SOFTMAX
    },
    Program {
        name: "fft-deconvolve-256",
        run: fourier::deconvolve,
        python: "deconvolve",
        full_sizes: &[256, 10],
        tiny_sizes: &[8, 10],
        ..SOFTMAX
    },
];

const PRODUCTS: &[Program] = &[
    Program {
        name: "matmul-gated",
        run: products::gated,
        python: "gated",
        dtype: "bfloat16",
        full_sizes: &[16384, 4096, 1024],
        tiny_sizes: &[9, 24, 17],
        peers: &["torch", "compile"],
        ..SOFTMAX
    },
    Program {
        name: "attention",
        run: products::attention,
        python: "attention",
        dtype: "bfloat16",
        full_sizes: &[4, 16, 4096, 128],
        tiny_sizes: &[1, 2, 70, 32],
        peers: &["torch"],
        ..SOFTMAX
    },
];

const ON_THE_HOST: &[Program] = &[
    Program {
        device: "host",
        peers: &[NUMPY],
        ..array!("host-softmax", softmax, [4096, 4096], [9, 300])
    },
    Program {
        device: "host",
        peers: &[NUMPY],
        ..array!("host-heat", heat, [2048, 100], [24, 10])
    },
    Program {
        name: "host-matmul",
        device: "host",
        run: products::square,
        python: "matmul",
        full_sizes: &[2048],
        tiny_sizes: &[70],
        peers: &[NUMPY],
        ..SOFTMAX
    },
];

const FIELDS: [&[Program]; 5] = [
    field!(lattice,
        large: [2048, 2048, 10], odd: [1001, 1999, 10],
        small: [32, 64, 10], tiny: [7, 9, 2]),
    field!(edges,
        large: [8192, 8192], odd: [4999, 7001],
        small: [64, 64], tiny: [19, 33]),
    field!(pagerank,
        large: [1 << 21, 1 << 25, 10], odd: [999_983, 9_999_991, 10],
        small: [500, 4000, 10], tiny: [51, 401, 3]),
    field!(binomial,
        large: [1 << 16, 128], odd: [50_001, 101],
        small: [10, 32], tiny: [11, 7]),
    field!(network,
        large: [1 << 16, 784, 128, 10], odd: [50_001, 333, 77, 7],
        small: [16, 64, 32, 10], tiny: [9, 21, 11, 3]),
];

const LINALG: &[Program] = &[
    linalg!(solve, "-large", [1, 4096, 4096]),
    linalg!(solve, "-3", [1 << 16, 3, 3]),
    linalg!(solve, "-32", [1 << 16, 32, 32]),
    linalg!(inv, "-large", [1, 2048, 2048]),
    linalg!(inv, "-3", [1 << 16, 3, 3]),
    linalg!(inv, "-32", [1 << 16, 32, 32]),
    linalg!(slogdet, "-large", [1, 2048, 2048]),
    linalg!(slogdet, "-32", [1 << 16, 32, 32]),
    linalg!(cholesky, "-large", [1, 4096, 4096]),
    linalg!(cholesky, "-3", [1 << 16, 3, 3]),
    linalg!(cholesky, "-32", [1 << 16, 32, 32]),
    linalg!(qr, "-large", [1, 2048, 2048]),
    // CuPy factors such a batch one matrix at a time.
    linalg!(qr, "-32", [1 << 9, 32, 32]),
    linalg!(lstsq, "-large", [1, 1 << 16, 64]),
    linalg!(eigh, "-large", [1, 1000, 1000]),
    linalg!(eigh, "-3", [1 << 16, 3, 3]),
    linalg!(eigh, "-32", [1 << 14, 32, 32]),
    linalg!(svd, "-large", [1, 1000, 1000]),
    linalg!(svd, "-3", [1 << 16, 3, 3]),
    linalg!(svd, "-32", [1 << 14, 32, 32]),
];

pub(crate) fn all() -> impl Iterator<Item = &'static Program> {
    [ARRAYS]
        .into_iter()
        .chain([FOURIER, PRODUCTS])
        .chain(FIELDS)
        .chain([LINALG, ON_THE_HOST])
        .flatten()
}

/// Runs `programs`, and says whether none failed.
pub(crate) fn run(programs: &[&Program], args: &Args) -> Result<bool> {
    let mut all_passed = true;
    for programs in programs.chunk_by(|a, b| a.device == b.device) {
        all_passed &= run_on_one_device(programs, args)?;
    }
    Ok(all_passed)
}

fn run_on_one_device(programs: &[&Program], args: &Args) -> Result<bool> {
    let device = match (
        Device::open(args.device.as_deref().unwrap_or(programs[0].device)),
        &args.device,
    ) {
        (Err(error), None) => {
            for program in programs {
                eprintln!("{}: skipped: {error}", program.name);
            }
            return Ok(true);
        }
        (outcome, _) => outcome?,
    };
    device.pool().trim();
    let mut peers = Peers::new(&args.peers, programs, &device, args.small)?;
    let mut all_passed = true;
    for program in programs {
        if let Err(error) = report(program, &device, &mut peers, args) {
            eprintln!("{}: FAILED: {error:#}", program.name);
            all_passed = false;
        }
    }
    Ok(all_passed)
}

fn report(program: &Program, device: &Device, peers: &mut Peers, args: &Args) -> Result<()> {
    let start = Instant::now();
    let outcome = (program.run)(&mut Trial::new(device, program, args.small)?);
    // The peers get the memory that we used.
    device.pool().trim();
    let name = args.full_name(program.name);
    // They are timed even if ours failed, so that a later run can be given their times.
    let times = peers.time(&name, program)?;
    let mut line = json!({ "row": name, "device": device.info().name, "peers": times });
    let ours = outcome.inspect_err(|_| eprintln!("{line}"))?;
    line["ours_ms"] = ours.into();

    let seconds = start.elapsed().as_secs_f64();
    match times.iter().min_by(|a, b| a.1.total_cmp(b.1)) {
        Some((peer, &peer_ms)) => {
            line["peer_ms"] = peer_ms.into();
            println!("{line}");
            let ratio = peer_ms / ours;
            eprintln!(
                "{name}: ratio {ratio:.3} ({ours:.4} ms against {peer_ms:.4} ms of {peer}) on \
                 {device}, in {seconds:.2} s"
            );
        }
        None if args.peers.no_peers => {
            println!("{line}");
            eprintln!("{name}: {ours:.4} ms on {device}, in {seconds:.2} s");
        }
        None => eprintln!("{name}: skipped: it has no peer; ours is right, and took {ours:.4} ms"),
    }
    Ok(())
}
