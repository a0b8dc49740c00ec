//! A file in Chrome's trace format.
//!
//! That is a JSON array of events. Viewers show each in the row of its thread (`tid`), and group
//! the rows by process (`pid`). Here a process is the host or a device, and a row is a [`Track`].

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use json_writer::JSONObjectWriter;
use rustc_hash::FxHashMap;

use super::{Activity, ActivityKind, Hook, Track};
use crate::sync::lock;
use crate::{Error, Result};

/// A hook that writes a file for Perfetto or `chrome://tracing`, with a track for each stream and
/// thread.
///
/// It writes as it hears, so its memory stays flat, and the file of a program that crashed still
/// opens.
#[derive(Debug)]
pub struct Trace {
    path: PathBuf,
    /// Absent once it is finished, and an error once writing has failed.
    writer: Mutex<Option<io::Result<Writer>>>,
}

/// Viewers take a thread that has its process's number for the main one, so rows start far above.
const FIRST_TID: usize = 1000;

#[derive(Debug)]
struct Writer {
    file: BufWriter<File>,
    /// The moment from which the trace counts time.
    zero: Instant,
    /// The host, which has no name, and then the devices. A `pid` is one more than a position here.
    processes: Vec<Option<Arc<str>>>,
    rows: FxHashMap<Track, Row>,
}

#[derive(Debug)]
struct Row {
    tid: usize,
    /// The last name that the file gave it.
    name: Option<Arc<str>>,
    /// When a stream's last activity ended, in nanoseconds.
    end: u128,
}

impl Trace {
    /// Creates the file, or empties it.
    ///
    /// # Errors
    /// [`Error::Io`].
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref().to_owned();
        let writer = Writer::create(&path).map_err(|error| Error::io("write", &path, error))?;
        Ok(Self {
            path,
            writer: Mutex::new(Some(Ok(writer))),
        })
    }

    /// Ends the file, as dropping this does. [Flush](super::Installed::flush) first: later
    /// activities are left out.
    ///
    /// # Errors
    /// [`Error::Io`], if any write has failed.
    pub fn finish(&self) -> Result<()> {
        let finished = match lock(&self.writer).take() {
            Some(writer) => writer.and_then(Writer::finish),
            None => Ok(()),
        };
        finished.map_err(|error| Error::io("write", &self.path, error))
    }
}

impl Hook for Trace {
    fn record(&self, activity: &Activity) {
        let mut state = lock(&self.writer);
        if let Some(Ok(writer)) = &mut *state
            && let Err(error) = writer.write(activity)
        {
            *state = Some(Err(error));
        }
    }
}

impl Drop for Trace {
    fn drop(&mut self) {
        if crate::fork::happened() {
            // The buffered events are the parent's to write.
            std::mem::forget(crate::sync::get_mut(&mut self.writer).take());
        } else if let Err(error) = self.finish() {
            tracing::error!(%error, "a trace is incomplete");
        }
    }
}

impl Writer {
    fn create(path: &Path) -> io::Result<Self> {
        let mut file = BufWriter::new(File::create(path)?);
        write_event(&mut file, "[", &process_name(1, "threads"))?;
        Ok(Self {
            file,
            zero: Instant::now(),
            processes: vec![None],
            rows: FxHashMap::default(),
        })
    }

    fn finish(mut self) -> io::Result<()> {
        self.file.write_all(b"\n]\n")?;
        self.file.flush()
    }

    fn write(&mut self, activity: &Activity) -> io::Result<()> {
        let track = &activity.track;
        let pid = self.process_of(track)?;

        let new_row = Row {
            tid: FIRST_TID + self.rows.len(),
            name: None,
            end: 0,
        };
        let row = self.rows.entry(track.clone()).or_insert(new_row);
        if row.name.as_ref() != Some(&track.name) {
            row.name = Some(track.name.clone());
            let event = thread_name(pid, row.tid, &track.name);
            write_event(&mut self.file, SEPARATOR, &event)?;
        }

        // Viewers drop a slice that overlaps its neighbour, as a stream's can seem to when its
        // clock is set anew.
        let since_zero = activity.start.saturating_duration_since(self.zero);
        let start = since_zero.as_nanos().max(row.end);
        if track.device.is_some() {
            row.end = start + activity.duration.as_nanos();
        }

        let event = activity_event(activity, pid, row.tid, start);
        write_event(&mut self.file, SEPARATOR, &event)
    }

    /// The `pid` of the track's device. The first time, that is named in the file.
    fn process_of(&mut self, track: &Track) -> io::Result<usize> {
        let mut known = self.processes.iter();
        if let Some(position) = known.position(|device| *device == track.device) {
            return Ok(position + 1);
        }
        self.processes.push(track.device.clone());
        let pid = self.processes.len();
        let event = process_name(pid, track.device().unwrap_or_default());
        write_event(&mut self.file, SEPARATOR, &event)?;
        Ok(pid)
    }
}

/// What comes before each event but the first.
const SEPARATOR: &str = ",\n";

fn write_event(file: &mut BufWriter<File>, prefix: &str, event: &str) -> io::Result<()> {
    // It is one write, so that what has reached the file always ends with a whole event.
    file.write_all([prefix, event].concat().as_bytes())
}

/// The text of a JSON object, whose members `fill` writes.
fn object(fill: impl FnOnce(&mut JSONObjectWriter<'_>)) -> String {
    let mut text = String::new();
    fill(&mut JSONObjectWriter::new(&mut text));
    text
}

fn process_name(pid: usize, name: &str) -> String {
    object(|event| {
        event.value("ph", "M");
        event.value("name", "process_name");
        event.value("pid", pid as u64);
        event.object("args").value("name", name);
    })
}

fn thread_name(pid: usize, tid: usize, name: &str) -> String {
    object(|event| {
        event.value("ph", "M");
        event.value("name", "thread_name");
        event.value("pid", pid as u64);
        event.value("tid", tid as u64);
        event.object("args").value("name", name);
    })
}

/// `start` is in nanoseconds.
fn activity_event(activity: &Activity, pid: usize, tid: usize, start: u128) -> String {
    let microseconds = |nanoseconds: u128| nanoseconds as f64 / 1000.0;
    object(|event| {
        if let ActivityKind::Mark { .. } = activity.kind {
            // An instant, whose scope is its thread.
            event.value("ph", "i");
            event.value("s", "t");
        } else {
            // A complete event, which has a duration.
            event.value("ph", "X");
            event.value("dur", microseconds(activity.duration.as_nanos()));
        }
        event.value("name", &activity.name);
        event.value("cat", &activity.kind.to_string());
        event.value("ts", microseconds(start));
        event.value("pid", pid as u64);
        event.value("tid", tid as u64);

        let mut args = event.object("args");
        match activity.kind {
            ActivityKind::Launch { grid, group } => {
                args.value("grid", &grid[..]);
                args.value("group", &group[..]);
                args.value("bytes", activity.bytes);
            }
            ActivityKind::Range { color } | ActivityKind::Mark { color } => {
                if let Some(rgb) = color {
                    args.value("color", &format!("#{rgb:06x}"));
                }
            }
            _ => args.value("bytes", activity.bytes),
        }
    })
}
