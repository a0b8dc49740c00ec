//! The subcommands, and what they share.

pub(crate) mod cache;
pub(crate) mod completions;
pub(crate) mod devices;
pub(crate) mod emit;
pub(crate) mod run;
pub(crate) mod tune;

use std::fmt;
use std::io::{self, ErrorKind, Write};

use anyhow::{Context, Result};

/// A wrong command line that the parser alone cannot tell from a right one.
#[derive(Debug)]
pub(crate) struct Misuse(pub &'static str);

impl fmt::Display for Misuse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

impl std::error::Error for Misuse {}

/// Prints `text` as whole lines. A reader that leaves early, as `head` does, has had all that it
/// wanted.
fn print(text: &str) -> Result<()> {
    match writeln!(io::stdout(), "{}", text.trim_end()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

fn size(bytes: u64) -> String {
    match bytes {
        ..0x400 => format!("{bytes} B"),
        0x400..0x10_0000 => format!("{} KiB", bytes >> 10),
        0x10_0000..0x4000_0000 => format!("{} MiB", bytes >> 20),
        _ => format!("{:.1} GiB", (bytes >> 20) as f64 / 1024.0),
    }
}

/// The device that `--device` names, or else the best one.
fn open_device(selector: Option<&str>) -> gpu_hl::Result<gpu_hl::Device> {
    match selector {
        Some(selector) => gpu_hl::Device::open(selector),
        None => gpu_hl::Device::best(),
    }
}
