//! Work that is recorded once and replayed.

mod recording;

use std::fmt;
use std::sync::Arc;

use rustc_hash::FxHashMap;

pub(super) use self::recording::Recording;
use self::recording::{Step, borrow};
use super::launch::Compiled;
use super::memory::OwnedSpan;
use super::order::{Journal, Submitter};
use super::{AsView, Device, Mode, Stream};
use crate::codegen::Tag;
use crate::sync::{get_mut, lock};
use crate::{Error, Result, backend};

/// Work that was recorded, and that [`Stream::replay`] starts in one call.
///
/// It keeps alive all that the work uses. A replay reads what the buffers hold by then; scalars,
/// sizes and uploaded data are as they were when recorded. A buffer that was made during the
/// recording starts each replay as zeros, and reading what the work puts in it is an error until
/// the first replay.
///
/// ```
/// use gpu_hl::prelude::*;
///
/// let device = Device::best()?;
/// let stream = device.stream()?;
/// let (double, mut input) = (Snippet::unary("c[idx] = 2 * a[idx];")?, stream.zeros::<i32>(3)?);
/// let (graph, output) = device.record(|stream| double.run(stream, &double.run(stream, &input)?))?;
///
/// stream.copy(&[1, 2, 3], &mut input)?;
/// stream.replay(&graph)?;
/// assert_eq!(stream.download(&output)?, [4, 8, 12]);
/// # Ok::<(), gpu_hl::Error>(())
/// ```
pub struct Graph {
    /// The driver's own form of the steps, if it has one.
    pub(super) captured: Option<Arc<dyn backend::Graph>>,
    /// Each of the steps' kernels, once.
    kernels: Vec<Arc<Compiled>>,
    steps: Vec<Step>,
    /// The kernel of each step that has checks.
    checked: Arc<[Arc<Compiled>]>,
    /// How data flows through the steps, for spreading taint.
    journal: Arc<Journal>,
    /// The uses of all the steps, which a replay makes as one command.
    footprint: Vec<(OwnedSpan, Mode)>,
    pub(super) device: Device,
}

impl Device {
    /// Records what `work` puts on the stream that it is given, and runs none of it. Also returns
    /// what `work` returned.
    ///
    /// # Errors
    /// What `work` returns. On its stream, waits, downloads, events and closures are errors.
    pub fn record<R>(&self, work: impl FnOnce(&Stream) -> Result<R>) -> Result<(Graph, R)> {
        self.record_as(true, work)
    }

    /// Only with `may_capture` does the driver get to make its own form of the graph, which takes
    /// time.
    fn record_as<R>(
        &self,
        may_capture: bool,
        work: impl FnOnce(&Stream) -> Result<R>,
    ) -> Result<(Graph, R)> {
        let mut stream = self.stream()?;
        stream.recording = Some(Box::default());
        let result = work(&stream)?;
        let graph = self.finish_recording(stream, may_capture)?;
        Ok((graph, result))
    }

    /// Makes a graph of what `stream` has recorded. It is not generic, so that users' crates do not
    /// compile it.
    fn finish_recording(&self, mut stream: Stream, may_capture: bool) -> Result<Graph> {
        let steps = match stream.recording.take() {
            Some(mut recording) => std::mem::take(get_mut(&mut recording)).finish(),
            None => Vec::new(),
        };

        let kernels = steps.iter().filter_map(|step| step.command.kernel());
        let kernels: FxHashMap<_, _> = kernels
            .map(|kernel| (Arc::as_ptr(kernel), kernel.clone()))
            .collect();
        let checked: Arc<[_]> = steps
            .iter()
            .filter_map(|step| step.command.checked_kernel())
            .cloned()
            .collect();
        if checked.len() >= Tag::STEPS as usize {
            return Err(Error::invalid(format!(
                "a graph holds fewer than {} launches",
                Tag::STEPS
            )));
        }
        let mut captured = None;
        let mut footprint = recording::footprint(&steps);
        if may_capture && steps.iter().all(|step| step.command.can_be_captured()) {
            captured = self.0.raw.capture(&|queue, record| {
                recording::numbered(&steps).try_for_each(|(number, Step { command, uses })| {
                    // SAFETY: each step was checked as it was recorded, and nothing runs until a
                    // replay, which orders the uses.
                    unsafe {
                        command.enqueue(queue, &borrow(uses), Some(record), Tag::new(0, number))
                    }
                })
            })?;
        }
        if captured.is_some() {
            // Each replay claims to write this byte, so that no two run at once.
            footprint.push((stream.zeros::<u8>(1)?.view().span.keep(), Mode::Overwrite));
        }
        Ok(Graph {
            captured,
            kernels: kernels.into_values().collect(),
            journal: recording::journal(&steps).into(),
            steps,
            checked,
            footprint,
            device: self.clone(),
        })
    }
}

impl Stream {
    /// Starts the graph's work after the earlier work. It is ordered with other streams as any work
    /// is.
    ///
    /// # Errors
    /// If the graph is of another device, or a host view of its memory is in the way. Nothing has
    /// then been started.
    pub fn replay(&self, graph: &Graph) -> Result<()> {
        self.device().must_own("the graph", &graph.device)?;
        if self.recording.is_some() {
            // SAFETY: each step was checked as it was recorded.
            return graph
                .steps
                .iter()
                .try_for_each(|step| unsafe { self.run(&step.command, &borrow(&step.uses)) });
        }
        // SAFETY: `submit` admits the footprint.
        self.timeline
            .submit(&borrow(&graph.footprint), |submitter| unsafe {
                graph.issue(submitter)
            })
    }

    /// Does `work`, whose launches rely on memory that nothing else changes between them.
    ///
    /// A borrow sees to that unless the memory `is_in_a_graph`, which another thread could replay.
    /// Then the launches are submitted as one command.
    pub(crate) fn undisturbed<R>(
        &self,
        is_in_a_graph: bool,
        work: impl FnOnce(&Self) -> Result<R>,
    ) -> Result<R> {
        if !is_in_a_graph || self.recording.is_some() {
            return work(self);
        }
        let (graph, result) = self.device().record_as(false, |stream| {
            *lock(&stream.tuning) = Some(self.tuning());
            work(stream)
        })?;
        self.replay(&graph).map(|()| result)
    }
}

impl Graph {
    /// # Safety
    /// The footprint has been admitted to the submitter's epoch.
    unsafe fn issue(&self, submitter: &mut Submitter<'_>) -> Result<()> {
        let slot = submitter.next_slot_of_graph(&self.checked)?;
        // SAFETY: the caller vouches for the footprint.
        let started = unsafe { self.start_steps(submitter, slot) };
        submitter
            .journal()
            .replay(self.journal.clone(), slot, started.is_ok());
        started
    }

    /// # Safety
    /// As for [`issue`](Self::issue). `slot` is the replay's, in the epoch's fault record.
    unsafe fn start_steps(&self, submitter: &mut Submitter<'_>, slot: Option<u32>) -> Result<()> {
        // A hook hears of each step, which a driver's graph would hide.
        if let Some(captured) = self.captured.as_ref().filter(|_| !super::profile::is_on()) {
            submitter.keep_graph(captured, &self.kernels);
            // SAFETY: the footprint covers every step's uses and keeps other replays away; the
            // epoch keeps the rest.
            return unsafe {
                submitter
                    .queue()
                    .replay(&**captured, submitter.fault_record().zip(slot))
            };
        }
        recording::numbered(&self.steps).try_for_each(|(number, Step { command, uses })| {
            // SAFETY: each step was checked as it was recorded, and the footprint covers its uses.
            unsafe {
                command.issue_step(
                    submitter,
                    &borrow(uses),
                    Tag::new(slot.unwrap_or(0), number),
                )
            }
        })
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Graph({} commands on {})", self.steps.len(), self.device)
    }
}
