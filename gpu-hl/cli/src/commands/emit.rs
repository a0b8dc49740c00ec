//! `gpu-hl emit`: a snippet's generated source, with no device.

use std::ffi::OsString;

use anyhow::Result;
use gpu_hl::{DType, Language};

use crate::snippet;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// C that writes `c` from `a`, and perhaps `b`.
    #[arg(required_unless_present = "file", conflicts_with = "file")]
    snippet: Option<OsString>,

    /// The language to print.
    #[arg(long, ignore_case = true)]
    target: Target,

    /// The type of every array.
    #[arg(long, value_name = "TYPE", default_value = "float32")]
    dtype: DType,

    /// The number of axes, for a snippet that uses `sSize`.
    #[arg(long, default_value_t = 2)]
    rank: usize,

    #[command(flatten)]
    options: snippet::Options,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Target {
    Cuda,
    Opencl,
    Il,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let text = args.options.text(args.snippet.as_deref())?;
    let language = match args.target {
        Target::Cuda => Language::Cuda,
        Target::Opencl => Language::OpenCl,
        Target::Il => Language::Il,
    };
    // The binary form knows every name that the unary one does, so its error is the one that holds
    // for both.
    let (snippet, inputs) = match args.options.build(&text, 1) {
        Ok(unary) => (unary, 1),
        Err(_) => (args.options.build(&text, 2)?, 2),
    };
    super::print(&snippet.source(language, &vec![args.dtype; inputs + 1], args.rank)?)
}
