//! The `gpu-hl` command. It uses only the library's public API, and each subcommand is one module
//! of `commands`.

mod commands;
mod files;
mod interrupt;
mod output;
mod profile;
mod snippet;
mod tuner;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

use crate::commands::{Misuse, cache, completions, devices, emit, run, tune};

/// Runs a few lines of C over NumPy files, on CUDA, OpenCL or the CPU.
#[derive(Parser)]
#[command(name = "gpu-hl", version)]
enum Command {
    /// List every device, and say why any back end is absent.
    Devices(devices::Args),
    /// Run a snippet on one or two .npy files.
    Run(run::Args),
    /// Print the source that a device would compile for a snippet.
    Emit(emit::Args),
    /// Show or clear the disk cache of compiled kernels.
    Cache(cache::Args),
    /// Search for the numbers that make the primitives fastest on a device, and store them.
    Tune(tune::Args),
    /// Print a script with which a shell completes this command.
    Completions(completions::Args),
}

fn main() -> ExitCode {
    let mut parser = Command::command();
    let matches = parser.get_matches_mut();
    let outcome = match Command::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()) {
        Command::Devices(args) => devices::run(&args),
        Command::Run(args) => run::run(&args),
        Command::Emit(args) => emit::run(&args),
        Command::Cache(args) => cache::run(&args),
        Command::Tune(args) => tune::run(&args),
        Command::Completions(args) => completions::run(&args, Command::command()),
    };
    let Err(error) = outcome else {
        return ExitCode::SUCCESS;
    };
    if let Some(Misuse(why)) = error.downcast_ref()
        && let Some(subcommand) = matches
            .subcommand_name()
            .and_then(|name| parser.find_subcommand_mut(name))
    {
        subcommand
            .error(clap::error::ErrorKind::WrongNumberOfValues, why)
            .exit();
    }
    let message = format!("{error:#}");
    // A snippet's diagnostic brings the label along. If stderr is closed, the status is all that
    // can be said.
    _ = writeln!(
        io::stderr(),
        "error: {}",
        message.strip_prefix("error: ").unwrap_or(&message)
    );
    ExitCode::FAILURE
}
