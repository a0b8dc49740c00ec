//! The command line.

use std::num::NonZero;
use std::time::Duration;
use std::{fmt, thread};

use clap::{Parser, ValueEnum};

/// Runs gpu-hl's tests on every device.
#[derive(Parser)]
#[command(name = "gpu-hl-suite")]
pub(super) struct Options {
    /// Run only the cases with this in their name, which is `group::case`.
    #[arg(default_value = "", hide_default_value = true)]
    pub filter: String,

    /// Run only on this device: a selector such as `cuda:0` or `opencl:oclgrind`, or `like-h100` or
    /// `nvrtc`. Repeatable.
    #[arg(long)]
    pub device: Vec<String>,

    /// Add the slow and the huge cases.
    #[arg(long)]
    pub full: bool,

    /// Fail if one of these is absent.
    #[arg(long, value_delimiter = ',')]
    pub require: Vec<Part>,

    /// Run the cases in this process, for a debugger or compute-sanitizer. Oclgrind's reports then
    /// fail nothing.
    #[arg(long)]
    pub in_process: bool,

    /// Print the cases' names, and run nothing.
    #[arg(long)]
    pub list: bool,

    /// Print which of the things that --require knows are present, and run nothing.
    #[arg(long)]
    pub present: bool,

    /// How many devices to test at once [default: one a core; 1 with --full].
    #[arg(long, conflicts_with = "in_process")]
    jobs: Option<NonZero<usize>>,

    /// How long a case may take [default: 300; 1800 with --full].
    #[arg(long, value_name = "SECONDS", conflicts_with = "in_process")]
    timeout: Option<u32>,

    /// A device's selector, and the cases to run on it for a supervisor.
    #[arg(long, hide = true, num_args = 1..)]
    pub worker: Vec<String>,

    /// A device's selector, and the child to run.
    #[arg(long, hide = true, num_args = 2)]
    pub child: Vec<String>,
}

/// Something that a machine may lack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(super) enum Part {
    /// An NVIDIA GPU with its driver.
    Cuda,
    /// An OpenCL device other than a simulator.
    Opencl,
    /// The OpenCL simulator that finds races and bad accesses.
    Oclgrind,
    /// Intel's OpenCL runtime for processors.
    Intel,
    /// A CAL device: a card, or the software driver.
    Cal,
    /// NVIDIA's compiler library.
    Nvrtc,
    /// A C compiler.
    Cc,
    /// Python with NumPy 2.3 or later.
    Numpy,
}

impl Options {
    pub(super) fn jobs(&self) -> usize {
        // The huge cases count on having the memory to themselves.
        let usual = if self.in_process || self.full {
            None
        } else {
            thread::available_parallelism().ok()
        };
        self.jobs.or(usual).map_or(1, NonZero::get)
    }

    pub(super) fn timeout(&self) -> Duration {
        Duration::from_secs(
            self.timeout
                .unwrap_or(if self.full { 1800 } else { 300 })
                .into(),
        )
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}
