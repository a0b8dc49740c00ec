//! A sweep over every primitive and every family of tensor functions, against NumPy on one thread.

mod inputs;
mod numpy;
mod outcome;
mod primitives;
mod tensors;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use gpu_hl::{Device, Stream};

use self::inputs::Inputs;
use self::numpy::NumPy;
use self::outcome::Elements;
use crate::Args;

/// Each side repeats a case this often, or until it has taken this long. Its least time counts.
const MOST_CALLS: usize = 100;
const TIME_FOR_CALLS: Duration = Duration::from_millis(100);

/// Smaller sizes mostly time the cost of a call, and are left out of the mean.
const LEAST_ITEMS_IN_MEAN: usize = 100_000;

#[derive(clap::Args)]
#[group(id = "numpy")]
pub(crate) struct Options {
    /// Run no row. Time each primitive and each family of tensor functions against NumPy, on the
    /// host, and print a table. The filters then choose among these cases.
    #[arg(long, conflicts_with_all = ["small", "no_peers", "peers_from"])]
    pub against_numpy: bool,
    /// The sizes for `--against-numpy`, as powers of ten.
    #[arg(long, value_name = "EXPONENTS", requires = "against_numpy")]
    #[arg(value_delimiter = ',', default_value = "3,5,7")]
    #[arg(value_parser = clap::value_parser!(u32).range(3..=7))]
    sizes: Vec<u32>,
    /// Take NumPy's times and results from FILE, and add to it those that it lacks.
    #[arg(long, value_name = "FILE", requires = "against_numpy")]
    numpy_times: Option<PathBuf>,
}

/// Our milliseconds and results.
type Timed = (f64, Vec<Elements>);

/// One piece of work, in Rust and in Python.
struct Case {
    name: &'static str,

    run: fn(&mut Inputs<'_>) -> Result<Timed>,
    /// An expression for `sweep.py`.
    python: &'static str,
}

impl Case {
    /// Random numbers differ from NumPy's, so only their count can be compared.
    fn is_random(&self) -> bool {
        self.python.contains("rng.")
    }
}

/// A table of cases, by family. A case is `"name" (inputs) => Rust, "Python";`.
///
/// The Rust gives a `Result` of an [`outcome::Outcome`], or does so once `$wrap` is applied. It can
/// use its inputs, the stream and the number of items. A primitive's outputs follow its inputs, as
/// in `(x; sums: f32)`. They have an element for each item, and are allocated outside the timing.
/// The Python gives what the Rust returns, and then the outputs.
macro_rules! cases {
    ($stream:ident, $items:ident, $wrap:path: $($family:literal {$(
        $name:literal ($($input:ident),* $(; $($output:ident: $type:ty),*)?)
            => $rust:expr, $python:literal;
    )*})*) => {
        &[$($(Case {
            name: concat!($family, "/", $name),
            python: $python,
            run: |inputs| {
                let $stream = inputs.stream;
                #[allow(unused_variables)]
                let $items = inputs.items;
                $(let $input = &inputs.$input()?;)*
                $($(let mut $output = $stream.zeros::<$type>($items)?;)*)?
                let mut last = None;
                let ms = super::least_ms($stream, &mut || {
                    // The last result is freed first, so that the next can have its memory.
                    last = None;
                    $($(let $output = &mut $output;)*)?
                    let outcome: gpu_hl::Result<_> = $wrap($rust);
                    Outcome::force(last.insert(outcome?))
                })?;
                #[allow(unused_mut)]
                let mut results = Outcome::download(last.expect("it has run"), $stream)?;
                $($(for mut elements in Outcome::download($output, $stream)? {
                    elements.may_be_longer = true;
                    results.push(elements);
                })*)?
                Ok((ms, results))
            },
        },)*)*]
    };
}
use cases;

/// The least milliseconds from the start of `call` until the stream is idle.
fn least_ms(stream: &Stream, call: &mut dyn FnMut() -> gpu_hl::Result<()>) -> Result<f64> {
    let mut time = || -> Result<Duration> {
        let start = Instant::now();
        call()?;
        stream.wait()?;
        Ok(start.elapsed())
    };
    // The first call compiles the kernels.
    let mut least = time()?;
    let start = Instant::now();
    for _ in 0..MOST_CALLS {
        least = least.min(time()?);
        if start.elapsed() >= TIME_FOR_CALLS {
            break;
        }
    }
    Ok(least.as_secs_f64() * 1e3)
}

/// A line of the table.
struct Line {
    name: &'static str,
    items: usize,
    ours_ms: f64,
    numpy_ms: f64,
}

impl Line {
    fn ratio(&self) -> f64 {
        self.numpy_ms / self.ours_ms
    }
}

impl std::fmt::Display for Line {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "| {:38} | 10^{}  | {:10.4} | {:10.4} | {:7.3} |",
            self.name,
            self.items.ilog10(),
            self.ours_ms,
            self.numpy_ms,
            self.ratio()
        )
    }
}

/// Runs the cases that `args` asks for, and prints their table. It fails if any case did.
pub(crate) fn run(args: &Args) -> Result<()> {
    let all = || primitives::CASES.iter().chain(tensors::CASES);
    let cases: Vec<_> = all().filter(|case| args.wants(case.name)).collect();
    ensure!(
        !cases.is_empty(),
        "no case matches; there are {}",
        Vec::from_iter(all().map(|case| case.name)).join(", ")
    );
    let device = Device::open(args.device.as_deref().unwrap_or("host"))?;
    let stream = device.stream()?;
    let mut numpy = NumPy::start(args.sweep.numpy_times.as_deref())?;

    let mut lines = Vec::new();
    let mut failures = 0;
    for &exponent in &args.sweep.sizes {
        let mut inputs = Inputs::new(&stream, 10usize.pow(exponent), &mut numpy)?;
        for case in &cases {
            match measure(case, &mut inputs) {
                Ok(line) => {
                    eprintln!("{line}");
                    lines.push(line);
                }
                Err(error) => {
                    eprintln!("{} at 10^{exponent}: FAILED: {error:#}", case.name);
                    failures += 1;
                }
            }
            // No case inherits the memory of another.
            device.pool().trim();
        }
    }
    print_table(lines);
    ensure!(failures == 0, "{failures} failed, and are not in the table");
    Ok(())
}

fn measure(case: &Case, inputs: &mut Inputs<'_>) -> Result<Line> {
    let numpy = inputs.numpy.measure(case.python)?;
    let (ours_ms, results) = (case.run)(inputs)?;
    ensure!(
        results.len() == numpy.results.len(),
        "there are {} results, and NumPy has {}",
        results.len(),
        numpy.results.len()
    );
    for (number, (ours, expected)) in results.iter().zip(&numpy.results).enumerate() {
        let context = || format!("result {number} differs from NumPy's");
        ours.check_len(expected).with_context(context)?;
        if !case.is_random() {
            ours.check_values(expected).with_context(context)?;
        }
    }
    Ok(Line {
        name: case.name,
        items: inputs.items,
        ours_ms,
        numpy_ms: numpy.ms,
    })
}

/// Prints Markdown, with the worst first and the small sizes apart.
fn print_table(mut lines: Vec<Line>) {
    lines.sort_by(|a, b| a.ratio().total_cmp(&b.ratio()));
    let (large, small): (Vec<_>, Vec<_>) = lines
        .into_iter()
        .partition(|line| line.items >= LEAST_ITEMS_IN_MEAN);
    for (lines, sizes) in [(large, "from 10^5 up"), (small, "below 10^5")] {
        if lines.is_empty() {
            continue;
        }
        println!(
            "\n| {:38} | Items |   Ours, ms |  NumPy, ms |   Ratio |",
            "Case"
        );
        println!("|---|---|---|---|---|");
        lines.iter().for_each(|line| println!("{line}"));
        let logarithms: f64 = lines.iter().map(|line| line.ratio().ln()).sum();
        let count = lines.len();
        let mean = (logarithms / count as f64).exp();
        println!("\nThe geometric mean of the {count} ratios {sizes} is {mean:.3}.");
    }
}
