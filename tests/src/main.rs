//! The test suite that runs on every device. It uses only gpu-hl's public API, and needs no
//! checkout.

mod groups;
mod harness;

fn main() -> anyhow::Result<std::process::ExitCode> {
    harness::main(groups::ALL)
}
