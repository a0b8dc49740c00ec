//! Times gpu-hl against its peers, and prints one JSON object for each row. `docs/performance.md`
//! has the method.

mod cuda;
mod data;
mod foreign;
mod items;
mod peer;
mod python;
mod rows;
mod survey;
mod sweep;
mod tensors;
mod timing;

use std::process::{ExitCode, Termination};
use std::time::Instant;

use anyhow::Result;
use clap::Parser;
use gpu_hl::{Backend, Device};
use serde_json::json;

use self::rows::{Row, Setup, Skip};

/// Times gpu-hl against its peers.
#[derive(Parser)]
struct Args {
    /// Run only the rows whose name contains one of these. A `$` marks the end of a name.
    filters: Vec<String>,
    /// Run every row on this device instead of its own.
    #[arg(long, value_name = "SELECTOR")]
    device: Option<String>,
    /// Use tiny inputs, to check that the rows work. Their names then end in `/small`.
    #[arg(long)]
    small: bool,
    /// Run no row. Time convolutions by each method, and other filters, against `cupyx.scipy`. The
    /// filters then choose among those cases.
    #[arg(long, conflicts_with_all = ["against_numpy", "peers_from"])]
    against_scipy: bool,
    #[command(flatten)]
    peers: tensors::Options,
    #[command(flatten)]
    sweep: sweep::Options,
    /// Run no row. Time Fourier transforms of 30 shapes that are drawn from SEED against cuFFT, and
    /// print a table. The filters then choose among its lines.
    #[arg(long, value_name = "SEED", conflicts_with = "against_numpy")]
    against_cufft: Option<u64>,
    /// The same for matrix products, against cuBLAS.
    #[arg(long, value_name = "SEED", conflicts_with_all = ["against_numpy", "against_cufft"])]
    against_cublas: Option<u64>,
    /// Run no row. Time these matrix products against cuBLAS, and print a table. Each is written
    /// TYPE-[BATCHx]MxNxK[-nt], where a `t` marks a transposed factor.
    #[arg(long, value_name = "PRODUCTS", value_delimiter = ',')]
    #[arg(conflicts_with_all = ["against_numpy", "against_cufft", "against_cublas"])]
    matmul: Vec<rows::products::Problem>,
    /// Be one of the processes that `runtime-warm-start` times.
    #[arg(long, hide = true, value_name = "SELECTOR")]
    first_snippet: Option<String>,
    /// Be the process that `start-sort` times.
    #[arg(long, hide = true, value_name = "SELECTOR")]
    first_sort: Option<String>,
    /// Be one of the processes that `array-first-call` times.
    #[arg(long, hide = true, value_name = "SELECTOR")]
    first_softmax: Option<String>,
    /// Be the process that a `start-fourier` row times.
    #[arg(long, hide = true, num_args = 2, value_names = ["SELECTOR", "NAME"])]
    first_transform: Vec<String>,
}

impl Args {
    fn wants(&self, row: &str) -> bool {
        let matches = |filter: &String| format!("{row}$").contains(filter);
        self.filters.is_empty() || self.filters.iter().any(matches)
    }

    /// A row's name in the output.
    fn full_name(&self, row: &str) -> String {
        format!("{row}{}", if self.small { "/small" } else { "" })
    }
}

fn main() -> ExitCode {
    let args = Args::parse();
    if let Some(selector) = &args.first_snippet {
        return rows::warm_start::first_snippet(selector).report();
    }
    if let Some(selector) = &args.first_sort {
        return rows::cold_start::first_sort(selector, args.small).report();
    }
    if let Some(selector) = &args.first_softmax {
        return tensors::first_call::first_softmax(selector, args.small).report();
    }
    if let [selector, name] = &args.first_transform[..] {
        return rows::fourier::first_call::first_transform(selector, name, args.small).report();
    }
    // The rows leave the user's cache alone.
    let mut settings = gpu_hl::cache::settings();
    settings.enabled = false;
    gpu_hl::cache::configure(settings);
    if args.against_scipy {
        return tensors::filters::run(&args).report();
    }
    if args.sweep.against_numpy {
        return sweep::run(&args).report();
    }
    if let Some(seed) = args.against_cufft {
        return rows::fourier::survey::run(&args, seed).report();
    }
    if let Some(seed) = args.against_cublas {
        return rows::products::survey::run(&args, seed).report();
    }
    if !args.matmul.is_empty() {
        return survey::run(&args, args.matmul.clone()).report();
    }
    let rows: Vec<_> = rows::all().filter(|row| args.wants(row.name)).collect();
    let programs: Vec<_> = tensors::all().filter(|row| args.wants(row.name)).collect();
    if rows.is_empty() && programs.is_empty() {
        let mut names: Vec<_> = rows::all().map(|row| row.name).collect();
        names.extend(tensors::all().map(|row| row.name));
        eprintln!("no row matches; there are {}", names.join(", "));
        return ExitCode::from(2);
    }
    let mut status = ExitCode::SUCCESS;
    let mut open = Vec::new();
    for row in rows {
        match report(row, &args, &mut open) {
            Ok(()) => {}
            Err(error) if error.is::<Skip>() => eprintln!("{}: skipped: {error}", row.name),
            Err(error) => {
                eprintln!("{}: FAILED: {error:#}", row.name);
                status = ExitCode::FAILURE;
            }
        }
    }
    open.iter().for_each(|device| device.pool().trim());
    match tensors::run(&programs, &args) {
        Ok(true) => status,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("the rows of tensors FAILED: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// The row's devices are added to `open`, so that later rows need not open them or compile their
/// kernels again.
fn report(row: &Row, args: &Args, open: &mut Vec<Device>) -> Result<()> {
    let start = Instant::now();
    let device = match &args.device {
        Some(selector) => Device::open(selector)?,
        None => match Device::open(row.device) {
            Ok(device) => device,
            Err(error) => {
                eprintln!("{}: skipped: {error}", row.name);
                return Ok(());
            }
        },
    };
    // No row inherits the memory of another.
    open.iter().for_each(|device| device.pool().trim());
    let setup = Setup {
        times_rust: !args.peers.no_peers,
        ..Setup::new(&device, args.small)?
    };
    let peers = (device.info().backend == Backend::OpenCl)
        .then(|| setup.card_through_cuda())
        .flatten();
    for device in peers.iter().chain([&device]) {
        if !open.contains(device) {
            open.push(device.clone());
        }
    }
    let times = (row.run)(&setup)?;
    let name = args.full_name(row.name);
    let ours = times.ours_ms;
    let mut line = json!({ "row": name, "device": device.info().name, "ours_ms": ours });
    let mut summary = format!("{ours:.4} ms");
    if let Some(peer) = times.peer_ms {
        line["peer_ms"] = peer.into();
        summary = format!("ratio {:.3} ({summary} against {peer:.4} ms)", peer / ours);
    }
    println!("{line}");
    let seconds = start.elapsed().as_secs_f64();
    eprintln!("{name}: {summary} on {device}, in {seconds:.2} s");
    Ok(())
}
