//! The rows, a module for each family.

mod kernels;
mod runtime;
mod snippets;
pub(crate) mod warm_start;

use anyhow::Result;
use gpu_hl::{Device, Stream};

use crate::data;
use crate::timing::{Times, Work, race};

pub(crate) struct Row {
    pub name: &'static str,
    /// The selector of the device that it is meant for.
    pub device: &'static str,
    pub run: fn(&Setup) -> Result<Times>,
}

pub(crate) fn all() -> impl Iterator<Item = &'static Row> {
    snippets::ROWS.iter().chain(runtime::ROWS).chain(warm_start::ROWS).chain(kernels::ROWS)
}

/// The error with which a row says that it cannot run on this device.
#[derive(Debug)]
pub(crate) struct Skip(pub &'static str);

impl std::fmt::Display for Skip {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.0)
    }
}

pub(crate) struct Setup {
    pub stream: Stream,
    pub small: bool,
}

impl Setup {
    /// A row's length, or the extent of its slowest axis.
    fn size(&self, full: usize) -> usize {
        if self.small { (full >> 12).max(2) } else { full }
    }

    /// Times `ours` against a copy that reads and writes `traffic` bytes in all. The copy is CUDA's if that has the
    /// same card, so that a slow copy in another driver does not flatter us.
    fn race_copy(&self, ours: Work<'_>, traffic: usize) -> Result<Times> {
        let own = self.stream.device();
        let cuda = Device::open("cuda").ok().filter(|cuda| cuda.info().name == own.info().name);
        let stream = cuda.as_ref().unwrap_or(own).stream()?;
        let from = stream.upload(&data::random(traffic / 2 / size_of::<u64>(), 0, |rng| rng.u64(..)))?;
        let mut to = stream.zeros(gpu_hl::AsView::len(&from))?;
        race(ours, Work::on(&stream, || stream.copy(&from, &mut to)))
    }
}
