//! Development tasks, run as `cargo xtask COMMAND`. Each command is one module.

mod api;
mod bench;
mod build_times;
mod bundle;
mod cub;
mod draw;
mod headers;
mod packages;
mod setup;
mod soft_cal;
mod test_arm;
mod test_gpu;
mod workspace;

use anyhow::Result;
use clap::Parser;
use xshell::Shell;

/// Development tasks for gpu-hl.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Command {
    /// Install the optional parts: PoCL, Oclgrind, libclang, headers and NVRTC.
    Setup(setup::Args),
    /// Regenerate the -sys crates' snapshots from the vendors' headers.
    Headers(headers::Args),
    /// Rewrite the listings of the public API.
    Api(api::Args),
    /// Run all tests: the workspace's own, and the suite on every device.
    TestGpu(test_gpu::Args),
    /// Run the suite's cases for the host on 64-bit Arm, under qemu.
    TestArm(test_arm::Args),
    /// Try the last commit from crates outside the checkout: by git, packaged, and installed.
    Packages,
    /// Time gpu-hl against its peers, and print one JSON object for each row; or time builds.
    Bench(bench::Args),
    /// Build the software CAL driver into a folder, as libaticalrt and libaticalcl.
    SoftCal(soft_cal::Args),
}

fn main() -> Result<()> {
    let command = Command::parse();
    let shell = Shell::new()?;
    shell.change_dir(workspace::root());
    match command {
        Command::Setup(args) => setup::run(&shell, &args),
        Command::Headers(args) => headers::run(&shell, &args),
        Command::Api(args) => api::run(&shell, &args),
        Command::TestGpu(args) => test_gpu::run(&shell, &args),
        Command::TestArm(args) => test_arm::run(&shell, &args),
        Command::Packages => packages::run(&shell),
        Command::Bench(args) => bench::run(&shell, &args),
        Command::SoftCal(args) => soft_cal::run(&shell, &args),
    }
}
