//! `gpu-hl tune`: searches for a device's best tuning and stores it, or joins such files.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use gpu_hl::tuning::TuningFile;
use indicatif::{ProgressBar, ProgressStyle};

use crate::interrupt;
use crate::tuner::{FAMILIES, Family, Search};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Tune only the families with one of these in their name. A `$` marks the end of a name.
    filters: Vec<String>,

    /// A selector from `gpu-hl devices` [default: $GPU_HL_DEVICE, or the best device]
    #[arg(long, value_name = "SELECTOR")]
    device: Option<String>,

    /// The file to add to [default: the one that programs read]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Begin no new candidates for a family after this long.
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    seconds: u32,

    /// Time inputs of up to 2^N items [default: 28 on a GPU with room for that]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(10..=29))]
    log2_items: Option<u32>,

    /// Print each candidate's time.
    #[arg(short, long)]
    verbose: bool,

    /// Search for nothing, and add these files instead. Later ones win.
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with_all = ["filters", "device", "seconds", "log2_items"])]
    merge: Vec<PathBuf>,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let path = args
        .output
        .clone()
        .or_else(TuningFile::path)
        .context("there is no tuning file; name one with --output")?;
    let mut file = stored(&path)?;
    interrupt::install()?;
    if !args.merge.is_empty() {
        for other in &args.merge {
            file.merge(&TuningFile::read(other)?);
        }
        interrupt::deferred(|| file.write(&path))?;
        return super::print(&format!("stored in {}", path.display()));
    }

    let is_wanted = |family: &&Family| {
        args.filters.is_empty()
            || args
                .filters
                .iter()
                .any(|filter| format!("{}$", family.name).contains(filter))
    };
    let families = Vec::from_iter(FAMILIES.iter().filter(is_wanted));
    let names = || Vec::from_iter(FAMILIES.iter().map(|family| family.name)).join(", ");
    ensure!(
        !families.is_empty(),
        "no family matches; there are {}",
        names()
    );
    let device = super::open_device(args.device.as_deref())?;
    if args.filters.is_empty() && device.target().is_processor() {
        return super::print(&format!(
            "there is nothing to tune: {device} is a processor, which ignores all knobs"
        ));
    }
    // A file that cannot be written shows before the search.
    interrupt::deferred(|| file.write(&path))?;

    let style = ProgressStyle::with_template("{prefix:18} {wide_bar} {elapsed:>4} {msg}")?;
    let bar = ProgressBar::new(families.len() as u64 * Search::STEPS).with_style(style);
    let search = Search::new(
        &device,
        args.log2_items,
        Duration::from_secs(args.seconds.into()),
        args.verbose,
        &bar,
    )?;
    for family in families {
        let found = search.run(family, file.get(device.info()))?;
        // Another process may have added to it meanwhile.
        file = stored(&path)?;
        file.add(device.info(), &found.tuning);
        interrupt::deferred(|| file.write(&path))?;
        bar.suspend(|| super::print(&format!("{:18} {found}", family.name)))?;
    }
    bar.finish_and_clear();
    super::print(&format!(
        "stored in {} for {}",
        path.display(),
        device.info().name
    ))
}

/// A file that is damaged or newer is never overwritten.
fn stored(path: &Path) -> Result<TuningFile> {
    match path.try_exists() {
        Ok(false) => Ok(TuningFile::default()),
        _ => TuningFile::read(path).context(
            "programs ignore this tuning file; move it away, or name another with --output",
        ),
    }
}
