//! Times gpu-hl against its peers, and prints one JSON object for each row. `docs/performance.md` has the method.

mod cuda;
mod data;
mod rival;
mod rows;
mod timing;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use gpu_hl::Device;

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
    /// Be one of the processes that `runtime-warm-start` times.
    #[arg(long, hide = true, value_name = "SELECTOR")]
    first_snippet: Option<String>,
}

fn main() -> ExitCode {
    let args = Args::parse();
    if let Some(selector) = &args.first_snippet {
        return std::process::Termination::report(rows::warm_start::first_snippet(selector));
    }
    // The rows leave the user's cache alone.
    let mut settings = gpu_hl::cache::settings();
    settings.enabled = false;
    gpu_hl::cache::configure(settings);
    let wanted = |row: &&Row| {
        args.filters.is_empty() || args.filters.iter().any(|filter| format!("{}$", row.name).contains(filter))
    };
    let rows: Vec<_> = rows::all().filter(wanted).collect();
    if rows.is_empty() {
        eprintln!("no row matches; there are {}", rows::all().map(|row| row.name).collect::<Vec<_>>().join(", "));
        return ExitCode::from(2);
    }
    let mut status = ExitCode::SUCCESS;
    for row in rows {
        match report(row, &args) {
            Ok(()) => {}
            Err(error) if error.is::<Skip>() => eprintln!("{}: skipped: {error}", row.name),
            Err(error) => {
                eprintln!("{}: FAILED: {error:#}", row.name);
                status = ExitCode::FAILURE;
            }
        }
    }
    status
}

fn report(row: &Row, args: &Args) -> Result<()> {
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
    let times = (row.run)(&Setup { stream: device.stream()?, small: args.small })?;
    let name = format!("{}{}", row.name, if args.small { "/small" } else { "" });
    let (ours, peer) = (times.ours_ms, times.peer_ms);
    println!("{}", serde_json::json!({ "row": name, "device": device.info().name, "ours_ms": ours, "peer_ms": peer }));
    eprintln!("{name}: ratio {:.3} ({ours:.4} ms against {peer:.4} ms) on {device}", peer / ours);
    Ok(())
}
