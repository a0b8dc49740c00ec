//! Copies that have one end on another device.

use super::copy::as_room;
use super::end::sealed::{End, Side};
use crate::runtime::command::Command;
use crate::runtime::{Device, Mode, Span, Stream};
use crate::{Error, MemoryKind, Result};

/// The most of the host's memory that a copy of adjacent elements passes through at a time.
const PIECE_BYTES: usize = 64 << 20;

impl<'a, H> End<'a, H> {
    /// From its first byte to its last, unless it is ordinary host memory.
    fn span(&self) -> Option<Span<'a>> {
        match self.side {
            Side::Host(_) => None,
            Side::Device(span) => Some(span),
            Side::Image(pixels) => Some(pixels.span()),
        }
    }
}

impl Stream {
    /// One end is on this stream's device and the other on `other`. They have as many bytes.
    pub(super) fn copy_across(
        &self,
        from: End<'_, &[u8]>,
        to: End<'_, &mut [u8]>,
        other: &Device,
    ) -> Result<()> {
        self.direct_timeline("a copy between devices")?;
        let spans = from.adjacent().zip(to.adjacent());
        if let Some((from, to)) =
            spans.filter(|(from, to)| [from.kind(), to.kind()] == [MemoryKind::Device; 2])
            && let Some(link) = self.device().peer_link(other)?
        {
            if link.direct
                && let Err(error) = self.device().enable_peer_access(other)
            {
                tracing::debug!(%error, "the driver will pass a copy between devices through the host");
            }
            return self.copy_with_peer(from, to);
        }

        // With no link, the bytes are downloaded from one device and uploaded to the other.
        let other_stream = other.stream()?;
        let (reader, writer) = if from.device() == Some(other) {
            (&other_stream, self)
        } else {
            (self, &other_stream)
        };
        self.timeline.finish()?;
        // Taint does not stop the copy, as it does not stop a download. It goes along with the
        // bytes.
        let mut first_taint = None;
        let bounce_bytes = match spans {
            Some(_) => from.bytes().min(PIECE_BYTES),
            None => from.bytes(),
        };
        let mut bounce_buffer = vec![0; bounce_bytes];
        let mut copy_through_host = |from: End<'_, &[u8]>, to: End<'_, &mut [u8]>| {
            let bounce_buffer = &mut bounce_buffer[..from.bytes()];
            let taint = reader.read_end(from, as_room(bounce_buffer))?;
            let written = to.span();
            let on_host = End {
                side: Side::Host(&*bounce_buffer),
                shape: None,
            };
            writer.copy_ends(on_host, to)?;
            if let Some((span, cause)) = written.zip(taint) {
                first_taint.get_or_insert_with(|| cause.clone());
                writer
                    .timeline
                    .submit(&[(span, Mode::Write)], |submitter| {
                        submitter.journal().inherit(span, cause);
                        Ok(())
                    })?;
            }
            Ok::<_, Error>(())
        };
        match spans {
            Some((from, to)) => (0..from.bytes).step_by(PIECE_BYTES).try_for_each(|start| {
                let bytes = PIECE_BYTES.min(from.bytes - start);
                copy_through_host(from.part(start, bytes).into(), to.part(start, bytes).into())
            })?,
            None => copy_through_host(from, to)?,
        }
        other_stream.timeline.finish()?;
        self.report_read(first_taint)
    }

    /// The caller has borrowed `to` mutably. It is as long as `from`, and one of them is a peer's
    /// device memory.
    fn copy_with_peer(&self, from: Span<'_>, to: Span<'_>) -> Result<()> {
        // Only its own device can write the zeros that a new buffer stands for. Dropping the stream
        // waits for them.
        if from.device() != self.device()
            && from.bytes > 0
            && from.tracker().has_unwritten(&from.range())
        {
            from.device()
                .stream()?
                .timeline
                .submit(&[(from, Mode::Read)], |_| Ok(()))?;
        }
        let uses = [(from, Mode::Read), (to, Mode::Overwrite)];
        // SAFETY: the devices have a link, so the queue can follow the work of both, and copy
        // between their memory. What is read needs no clearing, and the uses are admitted before
        // the command is issued.
        unsafe {
            self.timeline
                .submit_with_peer(&uses, |submitter| Command::Copy.issue(submitter, &uses))
        }
    }
}
