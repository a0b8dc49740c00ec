//! `gpu-hl completions`: prints a script for a shell's tab key.

use anyhow::Result;
use clap_complete::Shell;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The shell that will read the script.
    shell: Shell,
}

pub(crate) fn run(args: &Args, mut parser: clap::Command) -> Result<()> {
    let name = parser.get_name().to_owned();
    let mut script = Vec::new();
    // It panics if it cannot write, as when a reader has left.
    clap_complete::generate(args.shell, &mut parser, name, &mut script);
    // For bash, clap_complete 4.6 spells a name with a hyphen in two ways, and then completes
    // nothing after a subcommand.
    super::print(&String::from_utf8(script)?.replace("gpu__subcmd__hl", "gpu__hl"))
}
