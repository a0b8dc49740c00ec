//! A file in Chrome's trace format.

use std::fmt::{self, Write as _};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Instant;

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

#[derive(Debug)]
struct Writer {
    file: BufWriter<File>,
    zero: Instant,
    /// A trace's processes: the host, then the devices.
    groups: Vec<Option<Arc<str>>>,
    lanes: FxHashMap<Track, Lane>,
}

#[derive(Debug)]
struct Lane {
    number: usize,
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
        let end = |mut writer: Writer| {
            writer
                .file
                .write_all(b"\n]\n")
                .and_then(|()| writer.file.flush())
        };
        let ended = lock(&self.writer)
            .take()
            .map_or(Ok(()), |writer| writer.and_then(end));
        ended.map_err(|error| Error::io("write", &self.path, error))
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
        if !crate::fork::happened() {
            self.finish()
                .unwrap_or_else(|error| tracing::error!(%error, "a trace is incomplete"));
        } else {
            std::mem::forget(crate::sync::get_mut(&mut self.writer).take());
        }
    }
}

impl Writer {
    fn create(path: &Path) -> io::Result<Self> {
        let mut file = BufWriter::new(File::create(path)?);
        file.write_all(br#"[{"ph":"M","name":"process_name","pid":1,"args":{"name":"threads"}}"#)?;
        Ok(Self {
            file,
            zero: Instant::now(),
            groups: vec![None],
            lanes: FxHashMap::default(),
        })
    }

    fn write(
        &mut self,
        Activity {
            kind,
            name,
            track,
            start,
            duration,
            bytes,
        }: &Activity,
    ) -> io::Result<()> {
        // Each event is one write, so that what has reached the file ends with a whole one.
        let mut event =
            |fields: fmt::Arguments<'_>| self.file.write_all(format!(",\n{{{fields}}}").as_bytes());
        let known = self.groups.iter().position(|group| *group == track.device);
        let pid = 1 + known.unwrap_or(self.groups.len());
        if known.is_none() {
            self.groups.push(track.device.clone());
            let device = Json(track.device().unwrap_or_default());
            event(format_args!(
                r#""ph":"M","name":"process_name","pid":{pid},"args":{{"name":{device}}}"#
            ))?;
        }
        // Viewers take a thread that has its process's number for the main one.
        let number = 1000 + self.lanes.len();
        let lane = self.lanes.entry(track.clone()).or_insert(Lane {
            number,
            name: None,
            end: 0,
        });
        let place = format!(r#""pid":{pid},"tid":{}"#, lane.number);
        if lane
            .name
            .replace(track.name.clone())
            .is_none_or(|old| old != track.name)
        {
            event(format_args!(
                r#""ph":"M","name":"thread_name",{place},"args":{{"name":{}}}"#,
                Json(&track.name)
            ))?;
        }

        // Viewers drop a slice that overlaps its neighbour, as a stream's can seem to when its
        // clock is set anew.
        let start = start
            .saturating_duration_since(self.zero)
            .as_nanos()
            .max(lane.end);
        if track.device.is_some() {
            lane.end = start + duration.as_nanos();
        }
        let micros = |nanos: u128| format!("{}.{:03}", nanos / 1000, nanos % 1000);
        let phase = match kind {
            ActivityKind::Mark { .. } => r#""ph":"i","s":"t""#.into(),
            _ => format!(r#""ph":"X","dur":{}"#, micros(duration.as_nanos())),
        };
        let args = match kind {
            ActivityKind::Launch { grid, group } => {
                format!(r#""grid":{grid:?},"group":{group:?},"bytes":{bytes}"#)
            }
            ActivityKind::Range { color } | ActivityKind::Mark { color } => color
                .map(|rgb| format!(r##""color":"#{rgb:06x}""##))
                .unwrap_or_default(),
            _ => format!(r#""bytes":{bytes}"#),
        };
        let name = Json(name);
        let start = micros(start);
        event(format_args!(
            r#"{phase},"name":{name},"cat":"{kind}","ts":{start},{place},"args":{{{args}}}"#
        ))
    }
}

/// Shows text as a JSON string.
struct Json<'a>(&'a str);

impl fmt::Display for Json<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        self.0.chars().try_for_each(|c| match c {
            '"' | '\\' => write!(f, "\\{c}"),
            ..' ' => write!(f, "\\u{:04x}", u32::from(c)),
            _ => f.write_char(c),
        })?;
        f.write_char('"')
    }
}
