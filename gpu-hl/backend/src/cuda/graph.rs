//! Graphs, which are captured from a stream that nothing else uses.

use std::ptr::null_mut;
use std::sync::Arc;

use cuda_sys::driver::{CUgraphExec, CUstream, CUstreamCaptureMode};

use super::context::Context;
use super::fault::FaultRecord;
use super::library::call;
use super::queue::Queue;
use crate::Result;
use crate::helpers::{Raw, log_failure};
use crate::{Commands, Queue as _};

#[derive(Debug)]
pub(super) struct Graph {
    context: Arc<Context>,
    pub executable: Raw<CUgraphExec>,
    /// The record that its kernels have as an argument. Each replay points its first claim at a
    /// report of the real one.
    relay: FaultRecord,
}

impl Graph {
    pub(super) fn capture(context: &Arc<Context>, commands: Commands<'_>) -> Result<Self> {
        let relay = FaultRecord::new(context)?;
        let queue = Queue::new(context, 0)?;
        let cu = context.current()?;
        let stream = queue.stream.0;
        let mut graph = null_mut();
        let mut executable = null_mut();
        // SAFETY: the stream is live and the relay outlives the wait. The capture is ended whatever
        // `commands` returns, and the graph, which the executable does not need, is destroyed once.
        unsafe {
            // Clearing it now keeps that out of the graph.
            relay.prepare(cu, stream).map(drop).and(queue.finish())?;
            // The relaxed mode leaves other threads free to allocate meanwhile.
            call!(cu.cuStreamBeginCapture_v2(
                stream,
                CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED
            ))?;
            let made = commands(&queue, &relay)
                .and(call!(cu.cuStreamEndCapture(stream, &mut graph)))
                .and_then(|()| call!(cu.cuGraphInstantiateWithFlags(&mut executable, graph, 0)));
            if !graph.is_null() {
                log_failure(call!(cu.cuGraphDestroy(graph)));
            }
            made?;
        }
        Ok(Self {
            context: context.clone(),
            executable: Raw(executable),
            relay,
        })
    }

    /// # Safety
    /// `stream` is live, and the rest is as for [`crate::Queue::replay`].
    pub(super) unsafe fn launch(
        &self,
        stream: CUstream,
        report: Option<(&FaultRecord, u32)>,
    ) -> Result<()> {
        let cu = self.context.current()?;
        // SAFETY: the caller keeps the record and the graph alive, and other replays away from the
        // relay.
        unsafe {
            if let Some((record, report)) = report {
                let to = self.relay.prepare(cu, stream)?;
                let from = record.prepare(cu, stream)?
                    + u64::from(report) * FaultRecord::CLAIM_BYTES as u64;
                call!(cu.cuMemcpyDtoDAsync_v2(to, from, FaultRecord::CLAIM_BYTES, stream))?;
            }
            call!(cu.cuGraphLaunch(self.executable.0, stream))
        }
    }
}

impl crate::Graph for Graph {}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: the executable is this object's, and is not in flight.
        self.context
            .release(|cu| unsafe { call!(cu.cuGraphExecDestroy(self.executable.0)) });
    }
}
