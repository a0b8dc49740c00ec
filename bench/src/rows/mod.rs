//! The rows, a module for each family.

mod axes;
mod cliffs;
pub(crate) mod cold_start;
pub(crate) mod fourier;
mod histograms;
mod host;
mod kernels;
pub(crate) mod products;
mod quantized;
mod reductions;
mod runtime;
mod scans;
mod segments;
mod sizes;
mod snippets;
mod sorts;
mod tracer;
pub(crate) mod warm_start;

use std::cell::RefCell;
use std::fmt::Debug;

use anyhow::Result;
use gpu_hl::{AsView, AsViewMut, Backend, Buffer, Device, Element, Stream, ViewMut};

use crate::data;
use crate::peer::Prepared;
use crate::timing::{self, Times, Work, compare};

/// The length of a primitive's input, and of a small one.
const ITEMS: usize = 1 << 28;
const SMALL_ITEMS: usize = 1 << 16;

pub(crate) struct Row {
    pub name: &'static str,
    /// The selector of the device that it is meant for.
    pub device: &'static str,
    pub run: fn(&Setup) -> Result<Times>,
}

/// Rows for CUDA or another device, each a name and what it does with the [`Setup`].
macro_rules! rows {
    (on $device:literal, $setup:ident: $($name:expr => $run:expr,)*) => {
        &[$(Row { name: $name, device: $device, run: |$setup| $run }),*]
    };
    ($setup:ident: $($rows:tt)*) => { rows!(on "cuda", $setup: $($rows)*) };
}
use rows;

pub(crate) fn all() -> impl Iterator<Item = &'static Row> {
    let basics = [
        snippets::ROWS,
        runtime::ROWS,
        warm_start::ROWS,
        kernels::ROWS,
        tracer::ROWS,
        quantized::ROWS,
    ];
    let primitives = [
        reductions::ROWS,
        scans::ROWS,
        histograms::ROWS,
        axes::ROWS,
        sorts::ROWS,
        segments::ROWS,
    ];
    basics
        .into_iter()
        .chain(primitives)
        .chain([fourier::ROWS, fourier::first_call::ROWS, products::ROWS])
        .chain([cliffs::ROWS, sizes::ROWS, cold_start::ROWS, host::ROWS])
        .chain([fourier::HOST_ROWS])
        .flatten()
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
    /// Whether a peer in plain Rust is timed, or only run for its results.
    pub times_rust: bool,
    /// The element of its buffer at which each input and output starts.
    pub first: usize,
}

impl Setup {
    pub(crate) fn new(device: &Device, small: bool) -> Result<Self> {
        Ok(Self {
            stream: device.stream()?,
            small,
            times_rust: true,
            first: 0,
        })
    }

    /// The same, for a row whose inputs and outputs start at element 1.
    fn offset(&self) -> Result<Self> {
        Ok(Self {
            first: 1,
            ..Self::new(self.stream.device(), self.small)?
        })
    }

    /// A buffer with `len` zeros from `first` on.
    fn zeros<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        Ok(self.stream.zeros(self.first + len)?)
    }

    /// A buffer with `items` from `first` on.
    fn upload<T: Element>(&self, items: &[T]) -> Result<Buffer<T>> {
        let mut buffer = self.zeros(items.len())?;
        self.stream
            .copy(items, &mut buffer.slice_mut(self.first..)?)?;
        Ok(buffer)
    }

    /// A download whose page faults all the cores share.
    fn download<T: Element>(&self, from: &impl AsView<Item = T>) -> Result<Vec<T>> {
        let mut items = data::blank(from.len());
        self.stream.copy(from, &mut items[..])?;
        Ok(items)
    }

    /// A row's length, or the extent of its slowest axis.
    fn size(&self, full: usize) -> usize {
        if self.small {
            (full >> 12).max(2)
        } else {
            full
        }
    }

    /// The row's device if that is CUDA's, or else the same card as CUDA has it.
    pub(crate) fn card_through_cuda(&self) -> Option<Device> {
        let own = self.stream.device();
        if own.info().backend == Backend::Cuda {
            return Some(own.clone());
        }
        Device::open("cuda")
            .ok()
            .filter(|cuda| cuda.info().name == own.info().name)
    }

    /// Times `ours`, which changes buffers that hold `inputs` before each call, and checks them
    /// against the peer's results.
    fn compare_in_place<T: Element + Debug, const N: usize>(
        &self,
        inputs: [&[T]; N],
        ours: impl Fn(&mut [ViewMut<'_, T>; N]) -> gpu_hl::Result<()>,
        theirs: &Prepared<'_>,
    ) -> Result<Times> {
        let stream = &self.stream;
        let mut originals = Vec::new();
        for input in inputs {
            originals.push(stream.upload(input)?);
        }
        let mut buffers = Vec::new();
        for input in inputs {
            buffers.push(self.zeros(input.len())?);
        }
        let mut views = Vec::new();
        for buffer in &mut buffers {
            views.push(buffer.slice_mut(self.first..)?);
        }
        // Both `restore` and the timed call write to the views.
        let views = RefCell::new(<[_; N]>::try_from(views).expect("there is one for each input"));
        let restore = || {
            for (original, view) in originals.iter().zip(&mut *views.borrow_mut()) {
                stream.copy(original, view)?;
            }
            Ok(())
        };
        let work = Work::on(stream, || ours(&mut views.borrow_mut())).after(restore);
        let times = compare(work, theirs.work())?;
        for (result, view) in views.borrow().iter().enumerate() {
            theirs.check(result, stream, view.view())?;
        }
        Ok(times)
    }

    fn compare_with_rust(&self, ours: Work<'_>, mut peer: Work<'_>) -> Result<Times> {
        if self.times_rust {
            return compare(ours, peer);
        }
        let ours_ms = timing::alone(ours)?;
        peer.sample(1)?;
        Ok(Times {
            ours_ms,
            peer_ms: None,
        })
    }

    /// Times `ours` against a copy that reads and writes `traffic` bytes in all. The copy is CUDA's
    /// if that has the same card, so that a slow copy in another driver does not flatter us.
    fn compare_with_copy(&self, ours: Work<'_>, traffic: usize) -> Result<Times> {
        let cuda = self.card_through_cuda();
        let stream = cuda.as_ref().unwrap_or(self.stream.device()).stream()?;
        // A copy reads and writes each byte, so it takes half as many.
        let words = traffic / 2 / size_of::<u64>();
        let from = stream.upload(&data::random(words, 0, |rng| rng.u64(..)))?;
        let mut to = stream.zeros(from.len())?;
        compare(ours, Work::on(&stream, || stream.copy(&from, &mut to)))
    }
}
