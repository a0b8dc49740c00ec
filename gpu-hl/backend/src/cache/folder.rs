//! The files of a cache, which any number of processes share without a lock.
//!
//! An entry is written under a name of its own and then renamed, so a reader sees all of it or
//! none. Nothing is synced: what a power cut leaves fails its checksum. Only files with our own
//! forms of name are ever removed.
//!
//! Listing a full folder takes longer than a compile, so a write only adds its size to a tally.
//! When that reaches an eighth of the limit, the writer removes the entries used longest ago until
//! an eighth of the limit is free.

use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

use super::{Key, Settings, entry};

const ENTRY: &str = ".kernel";
const PARTIAL: &str = ".partial";

/// A file with a byte for each `TALLY_UNIT` bytes written since the last sweep. Appending needs no
/// lock.
const TALLY: &str = "gpu-hl.tally";
const TALLY_UNIT: u64 = 1024;

/// An entry's time of change stands for its last use. Renewing it only this often keeps writes out
/// of most hits.
const RENEW_AFTER: Duration = Duration::from_secs(3600);

/// A partial file of this age has lost its writer.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

/// How much a cache holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// The number of entries.
    pub entries: u64,
    /// Their size, in bytes.
    pub bytes: u64,
}

pub(super) struct Folder<'a> {
    pub path: &'a Path,
    pub limit: u64,
}

struct Listed {
    path: PathBuf,
    bytes: u64,
    age: Duration,
}

impl<'a> Folder<'a> {
    pub(super) fn of(settings: &'a Settings) -> Option<Self> {
        Some(Self {
            path: settings.folder.as_deref()?,
            limit: settings.limit,
        })
    }

    pub(super) fn path_of(&self, key: Key) -> PathBuf {
        self.path.join(format!("{key}{ENTRY}"))
    }

    /// The binary under `key`. It is an error if there is a file that will not do.
    pub(super) fn read(&self, key: Key) -> io::Result<Option<Vec<u8>>> {
        let Some(mut file) = unless_absent(options().read(true).open(self.path_of(key)))? else {
            return Ok(None);
        };
        let metadata = file.metadata()?;
        if !metadata.is_file() || metadata.len() > self.limit {
            return Err(io::Error::other(
                "it is not a plain file within the cache's limit",
            ));
        }
        if !is_trusted(&metadata) {
            return Err(io::Error::other("another user could have written it"));
        }
        let mut bytes = Vec::new();
        let length = metadata.len() as usize;
        bytes.try_reserve_exact(length)?;
        bytes.resize(length, 0);
        file.read_exact(&mut bytes)?;
        let binary = entry::decode(key, bytes)?;
        if age_at(SystemTime::now(), &metadata) > RENEW_AFTER {
            // Windows sets times only through a handle that can write. A folder that is read-only
            // still serves.
            _ = options()
                .write(true)
                .open(self.path_of(key))
                .and_then(|file| file.set_modified(SystemTime::now()));
        }
        Ok(Some(binary))
    }

    pub(super) fn write(&self, key: Key, binary: &[u8]) -> io::Result<()> {
        let bytes = entry::encode(key, binary);
        if bytes.len() as u64 > self.swept_size() {
            return Err(io::Error::other(format!(
                "{} bytes do not fit its limit of {}",
                bytes.len(),
                self.limit
            )));
        }
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(self.path)?;

        let partial = self.path.join(format!("{key}.{}{PARTIAL}", unique()));
        let written = options()
            .write(true)
            .create_new(true)
            .open(&partial)?
            .write_all(&bytes);
        written
            .and_then(|()| fs::rename(&partial, self.path_of(key)))
            .inspect_err(|_| _ = fs::remove_file(&partial))?;

        if self
            .tally(bytes.len() as u64)
            .is_ok_and(|unswept| unswept <= self.limit - self.swept_size())
        {
            return Ok(());
        }
        self.sweep()
    }

    pub(super) fn usage(&self) -> io::Result<Usage> {
        Ok(total(&self.list(ENTRY)?))
    }

    pub(super) fn clear(&self) -> io::Result<Usage> {
        remove(&self.path.join(TALLY))?;
        let entries = self.list(ENTRY)?;
        entries
            .iter()
            .chain(&self.list(PARTIAL)?)
            .try_for_each(|file| remove(&file.path))?;
        Ok(total(&entries))
    }

    /// The most that a sweep leaves.
    fn swept_size(&self) -> u64 {
        self.limit - self.limit / 8
    }

    /// Counts a new entry, and gives at least the bytes that all processes have written since the
    /// last sweep.
    fn tally(&self, bytes: u64) -> io::Result<u64> {
        let mut tally = options()
            .append(true)
            .create(true)
            .open(self.path.join(TALLY))?;
        tally.write_all(&vec![b'.'; bytes.div_ceil(TALLY_UNIT) as usize])?;
        Ok(tally.metadata()?.len().saturating_mul(TALLY_UNIT))
    }

    /// What cannot be removed, as on Windows while another process reads it, is left for the next
    /// sweep.
    fn sweep(&self) -> io::Result<()> {
        // The tally goes first, so that each entry is in this listing or in the next tally.
        _ = remove(&self.path.join(TALLY));
        let mut entries = self.list(ENTRY)?;
        let mut bytes = total(&entries).bytes;
        entries.sort_unstable_by_key(|file| file.age);
        while let Some(oldest) = entries.pop().filter(|_| bytes > self.swept_size()) {
            bytes -= remove(&oldest.path).map_or(0, |()| oldest.bytes);
        }
        self.list(PARTIAL)?
            .iter()
            .filter(|file| file.age > ABANDONED_AFTER)
            .for_each(|file| _ = remove(&file.path));
        Ok(())
    }

    /// The files whose names begin with a key and end in `suffix`.
    fn list(&self, suffix: &str) -> io::Result<Vec<Listed>> {
        let is_ours = |name: &str| {
            name.ends_with(suffix) && name.find(|c: char| !c.is_ascii_hexdigit()) == Some(64)
        };
        let mut files = Vec::new();
        let now = SystemTime::now();
        for file in unless_absent(fs::read_dir(self.path))?
            .into_iter()
            .flatten()
        {
            let file = file?;
            if file.file_name().to_str().is_some_and(is_ours)
                && let Some(metadata) =
                    unless_absent(file.metadata())?.filter(|metadata| !metadata.is_dir())
            {
                files.push(Listed {
                    path: file.path(),
                    bytes: metadata.len(),
                    age: age_at(now, &metadata),
                });
            }
        }
        Ok(files)
    }
}

fn total(files: &[Listed]) -> Usage {
    Usage {
        entries: files.len() as u64,
        bytes: files.iter().map(|file| file.bytes).sum(),
    }
}

fn age_at(now: SystemTime, metadata: &Metadata) -> Duration {
    metadata
        .modified()
        .ok()
        .and_then(|time| now.duration_since(time).ok())
        .unwrap_or_default()
}

/// Another process may remove any file at any time.
fn unless_absent<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        result => result.map(Some),
    }
}

fn remove(path: &Path) -> io::Result<()> {
    unless_absent(fs::remove_file(path)).map(drop)
}

/// Containers that share a folder can have the same process number, hence the time.
fn unique() -> String {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let time = SystemTime::UNIX_EPOCH
        .elapsed()
        .unwrap_or_default()
        .as_nanos();
    format!(
        "{}-{}-{time:x}",
        std::process::id(),
        COUNT.fetch_add(1, Relaxed)
    )
}

/// Makes files that only their owner can write, follows no link, and does not wait on a named pipe.
#[cfg(unix)]
fn options() -> fs::OpenOptions {
    use std::os::unix::fs::OpenOptionsExt;
    File::options()
        .mode(0o644)
        .custom_flags(libc::O_NONBLOCK | libc::O_NOFOLLOW)
        .clone()
}

#[cfg(not(unix))]
fn options() -> fs::OpenOptions {
    File::options()
}

/// An entry is code that will run, and a checksum only guards against accidents.
#[cfg(unix)]
fn is_trusted(metadata: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    // SAFETY: the call has no precondition.
    [0, unsafe { libc::geteuid() }].contains(&metadata.uid()) && metadata.mode() & 0o022 == 0
}

#[cfg(not(unix))]
fn is_trusted(_: &Metadata) -> bool {
    true
}
