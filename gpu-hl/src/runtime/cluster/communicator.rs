//! Joining the other ranks, and putting a transfer on a stream.

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::watchdog::Watchdog;
use super::{Placement, rendezvous};
use crate::backend::{Network, RankLink, Transfer};
use crate::runtime::command::Uses;
use crate::runtime::order::{Origin, Submitter};
use crate::runtime::profile::ActivityKind;
use crate::runtime::{Device, Mode, Span, Stream, closure};
use crate::{Error, Result, fork};

/// Tells ranks where to meet. One process makes it, and passes its bytes to all others by any
/// means.
///
/// It serves for one communicator, and is NCCL's `ncclUniqueId`, so the other ranks need not use
/// gpu-hl.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct CommunicatorId([u8; 128]);

impl CommunicatorId {
    /// Starts to listen for ranks, so this process must live until they have joined.
    ///
    /// # Errors
    /// [`Error::Unsupported`] unless `device` is CUDA's, and [`Error::Unavailable`] without NCCL
    /// 2.24 or later.
    pub fn new(device: &Device) -> Result<Self> {
        network(device)?.rendezvous_id().map(Self)
    }

    /// What to pass on.
    pub fn to_bytes(self) -> [u8; 128] {
        self.0
    }

    /// What was passed on.
    pub fn from_bytes(bytes: [u8; 128]) -> Self {
        Self(bytes)
    }
}

/// Leaves out the bytes, with which anyone could join.
impl fmt::Debug for CommunicatorId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("CommunicatorId(..)")
    }
}

fn network(device: &Device) -> Result<Box<dyn Network>> {
    closure::may_wait()?;
    device
        .0
        .raw
        .network()?
        .ok_or_else(|| device.unsupported("communicators, which need CUDA and NCCL"))
}

/// One rank's connection to the others, each of which has a GPU of its own.
///
/// All ranks make the same calls in the same order, with the same types and lengths. Each call is
/// work on a stream, ordered with all other work on its buffers, and does not wait for the other
/// ranks once NCCL has made its connections. It does wait for the stream's earlier work if that
/// could fault, since tainted data must not leave the rank.
///
/// # Errors
/// A call is refused, with nothing done, if its lengths or ranks do not fit, if its memory is
/// pinned or of another device, if it is given a column-major array, or if a graph is being
/// recorded. One that would send tainted data returns that [`Error::Fault`] and ends the
/// communicator, so that the call fails on the other ranks too.
///
/// When another rank dies or a call outlasts the time-out, the unfinished calls end and taint what
/// they wrote. The waits that follow them return [`Error::Communication`], and so does each later
/// call. The device stays usable. A call that was cut short can reach a rank that has not yet given
/// up, so take an error on any rank for the failure of all.
///
/// Dropping it waits for its calls.
pub struct Communicator {
    pub(super) device: Device,
    watchdog: Arc<Watchdog>,
}

impl Communicator {
    /// Waits until all ranks have called this with the same `id`.
    ///
    /// `timeout` bounds that wait, and each later call: from when it was made and the one before it
    /// had ended, to its own end on the device. So it must cover the longest work that any rank
    /// does between two calls.
    ///
    /// # Errors
    /// As [`CommunicatorId::new`], and [`Error::Communication`] if a rank does not come, or two
    /// share a GPU.
    pub fn new(
        device: &Device,
        id: &CommunicatorId,
        placement: Placement,
        timeout: Duration,
    ) -> Result<Self> {
        let link = network(device)?.join(&id.0, placement.rank, placement.size);
        Self::around(
            device,
            link.map_err(|error| placement.failure(error.to_string()))?,
            placement,
            timeout,
        )
    }

    /// As [`new`](Self::new), with an id that rank 0 passes on through a file at `path`, in a
    /// folder that all ranks share.
    ///
    /// Each other rank also writes `path` with a dot and its number. All are removed again, and
    /// those left by a crash do no harm. Runs that overlap in time need different paths.
    ///
    /// # Errors
    /// As [`new`](Self::new), and if the files cannot be written or hold something else.
    pub fn through_file(
        device: &Device,
        path: impl AsRef<Path>,
        placement: Placement,
        timeout: Duration,
    ) -> Result<Self> {
        let network = network(device)?;
        let point = rendezvous::meet(path.as_ref(), placement, timeout, || {
            network.rendezvous_id()
        })?;
        Self::new(device, &CommunicatorId(point), placement, timeout)
    }

    pub(super) fn around(
        device: &Device,
        link: Box<dyn RankLink>,
        placement: Placement,
        timeout: Duration,
    ) -> Result<Self> {
        Ok(Self {
            device: device.clone(),
            watchdog: Watchdog::join(link, placement, timeout)?,
        })
    }

    /// This rank's number, from 0.
    pub fn rank(&self) -> usize {
        self.watchdog.placement.rank
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.watchdog.placement.size
    }

    /// Changes the time-out, for unfinished calls too.
    pub fn set_timeout(&mut self, timeout: Duration) {
        self.watchdog.set_timeout(timeout);
    }

    /// Refuses the call `name` if it cannot be made on `stream` with this memory.
    pub(super) fn check<'a>(
        &self,
        stream: &Stream,
        name: &'static str,
        spans: impl IntoIterator<Item = Span<'a>>,
    ) -> Result<()> {
        stream.direct_timeline(name)?;
        stream.device().must_own("the communicator", &self.device)?;
        for span in spans {
            stream.device().must_own("a buffer", span.device())?;
            if !span.kind().suits_kernels() {
                return Err(Error::invalid(format!(
                    "{name} cannot use {} memory; copy it to the device",
                    span.kind()
                )));
            }
        }
        self.watchdog.check()
    }

    /// # Safety
    /// `transfers` are as their variants say, and touch only `uses`, as their modes say. One that
    /// is written overlaps no other, and is not `Overwrite`: a transfer that is cut short leaves
    /// bytes as they were. One that is only received into is `Rewrite`.
    pub(super) unsafe fn run(
        &mut self,
        stream: &Stream,
        name: &'static str,
        uses: Uses<'_, '_>,
        transfers: &[Transfer<'_>],
    ) -> Result<()> {
        self.check(stream, name, uses.iter().map(|&(span, _)| span))?;
        let timeline = &stream.timeline;
        let origin = Origin::Communicator(Arc::as_ptr(&self.watchdog).addr());
        // Other ranks would take tainted bytes for good ones. Ending the link makes their calls
        // fail instead.
        for &(sent, _) in uses.iter().filter(|(_, mode)| *mode != Mode::Rewrite) {
            if let Some(cause) = timeline.find_taint(sent, origin)? {
                self.watchdog.fail(format!(
                    "{name} was given data that came from a fault: {}",
                    cause.report()
                ));
                return timeline.submitter().report_read(Some(cause));
            }
        }
        let issue = |submitter: &mut Submitter<'_>| {
            // SAFETY: the submitter has the queue to itself and has admitted the uses, and `self`
            // is borrowed mutably.
            let number = unsafe { self.watchdog.run(name, submitter.queue(), transfers) }?;
            let watchdog = self.watchdog.clone();
            submitter.add_outcome(origin, uses, move || watchdog.outcome(number));
            Ok(())
        };
        let label = name.split_once(' ').map_or(name, |(_article, label)| label);
        let describe = || {
            (
                ActivityKind::Copy,
                label,
                uses.iter().map(|(span, _)| span.bytes).sum(),
            )
        };
        timeline.submit(uses, |submitter| submitter.timed(describe, issue))
    }
}

impl Drop for Communicator {
    fn drop(&mut self) {
        if !fork::happened() {
            self.watchdog.close(!closure::must_not_wait());
        }
    }
}

impl fmt::Debug for Communicator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Communicator(rank {} of {} on {})",
            self.rank(),
            self.size(),
            self.device
        )
    }
}
