//! Queues. Their commands run in order, and callers go on as they would with a GPU.

mod bytes;
mod line;
mod product;

use std::mem::MaybeUninit;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use self::bytes::Address;
use self::line::{Kind, Line};
use super::image;
use super::launch::OwnedLaunch;
use super::memory::{self, OwnedRegion};
use super::threads::Threads;
use crate::helpers::downcast;
use crate::helpers::queue_thread::{STAGED_BYTES, seconds_between};
use crate::{Closure, FaultRecord, ImageCopy, Launch, Pitched, Product, Queue, Region, Signal};
use crate::{Error, Result};

/// Dropping it does not wait; its commands still run.
#[derive(Debug)]
pub(super) struct HostQueue {
    line: Arc<Line>,
    threads: Arc<Threads>,
}

impl HostQueue {
    pub(super) fn new(threads: Arc<Threads>) -> Result<Self> {
        let line = Line::start()?;
        Ok(Self { line, threads })
    }

    /// Submits a copy, a fill or a product that takes about `cost` nanoseconds.
    fn submit(&self, cost: u64, work: impl FnOnce(&Threads) + Send + 'static) -> Result<()> {
        let threads = self.threads.clone();
        self.line.submit(Kind::Work(Some(cost)), move || {
            work(&threads);
            Ok(())
        });
        Ok(())
    }

    fn mark(&self, time: Option<Arc<OnceLock<Instant>>>) -> Arc<dyn Signal> {
        Arc::new(Mark {
            line: self.line.clone(),
            position: self.line.end(),
            time,
        })
    }
}

impl Drop for HostQueue {
    fn drop(&mut self) {
        self.line.close();
    }
}

impl Queue for HostQueue {
    unsafe fn upload(&self, from: &[u8], to: Region<'_>) -> Result<()> {
        assert_eq!(from.len(), to.bytes);
        let to = OwnedRegion::new(to);
        let write = move |threads: &Threads, from: &[u8]| {
            // SAFETY: the region is as long as `from`, and the caller keeps all else away from it.
            unsafe { bytes::copy(threads, from.as_ptr(), to.view().start(), from.len()) }
        };
        if from.len() <= STAGED_BYTES && !self.line.is_idle() {
            let staged = from.to_vec();
            let cost = bytes::cost(staged.len());
            return self.submit(cost, move |threads| write(threads, &staged));
        }
        self.finish()?;
        write(&self.threads, from);
        Ok(())
    }

    unsafe fn download(&self, from: Region<'_>, to: &mut [MaybeUninit<u8>]) -> Result<()> {
        assert_eq!(from.bytes, to.len());
        self.finish()?;
        let bytes = to.len();
        let from = OwnedRegion::new(from);
        let to = to.as_mut_ptr().cast();
        // It is most often a new vector, and taking its pages one by one costs more than the copy.
        memory::prefer_huge_pages(to, bytes);
        // SAFETY: the region is as long as `to`, earlier commands are done, and the caller keeps
        // writers away.
        unsafe { bytes::copy(&self.threads, from.view().start(), to, bytes) };
        Ok(())
    }

    unsafe fn copy(&self, from: Region<'_>, to: Region<'_>) -> Result<()> {
        assert_eq!(from.bytes, to.bytes);
        let bytes = to.bytes;
        let from = OwnedRegion::new(from);
        let to = OwnedRegion::new(to);
        self.submit(bytes::cost(bytes), move |threads| {
            // SAFETY: the regions have one size and are apart, and the caller keeps conflicting
            // accesses away from both.
            unsafe { bytes::copy(threads, from.view().start(), to.view().start(), bytes) }
        })
    }

    unsafe fn copy_pitched(
        &self,
        (from, from_shape): (Region<'_>, Pitched),
        (to, to_shape): (Region<'_>, Pitched),
    ) -> Result<()> {
        assert!(
            from_shape.size == to_shape.size
                && from_shape.spanned_bytes() <= from.bytes
                && to_shape.spanned_bytes() <= to.bytes
        );
        let from = OwnedRegion::new(from);
        let to = OwnedRegion::new(to);
        self.submit(bytes::box_cost(to_shape), move |threads| {
            let from = (from.view().start().cast_const(), from_shape);
            let to = (to.view().start(), to_shape);
            // SAFETY: the rows lie within the regions and are apart, and the caller keeps
            // conflicting accesses away from both.
            unsafe { bytes::copy_box(threads, from, to) }
        })
    }

    unsafe fn copy_image(&self, copy: ImageCopy<'_>) -> Result<()> {
        // SAFETY: the contract is the same.
        unsafe { image::copy(self, copy) }
    }

    unsafe fn fill(&self, to: Region<'_>, pattern: &[u8]) -> Result<()> {
        let pattern = match *pattern {
            [a] => [a; 4],
            [a, b] => [a, b, a, b],
            [a, b, c, d] => [a, b, c, d],
            _ => {
                return Err(Error::invalid(format!(
                    "a fill pattern has 1, 2 or 4 bytes, not {}",
                    pattern.len()
                )));
            }
        };
        if pattern == [0; 4] && memory::is_untouched(to) {
            return Ok(());
        }
        let bytes = to.bytes;
        let to = OwnedRegion::new(to);
        self.submit(bytes::cost(bytes), move |threads| {
            // SAFETY: the region is initialised, and the caller keeps all else away from it.
            unsafe { bytes::fill(threads, to.view().start(), bytes, pattern) }
        })
    }

    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<()> {
        // SAFETY: the caller keeps conflicting accesses away from the buffers until a later signal,
        // which follows the launch's end.
        let launch = unsafe { OwnedLaunch::new(launch) };
        let threads = self.threads.clone();
        let cost = launch.cost();
        let work = move || threads.run(launch, cost);
        self.line.submit(Kind::Work(cost), work);
        Ok(())
    }

    unsafe fn multiply(&self, product: Arc<Product>, regions: [Region<'_>; 3]) -> Result<()> {
        let regions = regions.map(OwnedRegion::new);
        self.submit(product::cost(&product), move |threads| {
            let start = |region: &OwnedRegion| Address(region.view().start());
            // SAFETY: the caller vouches for the regions, and keeps conflicting accesses away.
            unsafe { product::multiply(threads, &product, regions.each_ref().map(start)) }
        })
    }

    fn call(&self, closure: Closure) -> Result<()> {
        self.line.submit(Kind::OwnThread, || {
            closure();
            Ok(())
        });
        Ok(())
    }

    fn timestamp(&self) -> Result<Arc<dyn Signal>> {
        let time = Arc::new(OnceLock::new());
        let noted = time.clone();
        self.line.submit(Kind::Timestamp, move || {
            noted.get_or_init(Instant::now);
            Ok(())
        });
        Ok(self.mark(Some(time)))
    }

    unsafe fn signal(&self, _: Option<&dyn FaultRecord>) -> Result<Arc<dyn Signal>> {
        Ok(self.mark(None))
    }

    fn wait_for(&self, signal: &Arc<dyn Signal>) -> Result<()> {
        if !matches!(signal.is_complete(), Ok(true)) {
            // A wait runs the other queue's commands. If any thread could run this one, such waits
            // would nest as deep as a chain of queues is long.
            let signal = signal.clone();
            self.line.submit(Kind::OwnThread, move || signal.wait());
        }
        Ok(())
    }

    fn finish(&self) -> Result<()> {
        self.line.wait(self.line.end())
    }
}

/// A position in a queue.
#[derive(Debug)]
struct Mark {
    line: Arc<Line>,
    position: u64,
    /// Only a timestamp has this. It is set when the queue gets there.
    time: Option<Arc<OnceLock<Instant>>>,
}

impl Mark {
    fn time(&self) -> Result<Instant> {
        self.wait()?;
        let time = self.time.as_deref().and_then(OnceLock::get).copied();
        time.ok_or_else(|| Error::invalid("only a timestamp has a time"))
    }
}

impl Signal for Mark {
    fn is_complete(&self) -> Result<bool> {
        self.line.poll(self.position)
    }

    fn wait(&self) -> Result<()> {
        self.line.wait(self.position)
    }

    fn seconds_since(&self, start: &dyn Signal) -> Result<f64> {
        let start = downcast::<Self>(start)?.time()?;
        Ok(seconds_between(start, self.time()?))
    }
}
