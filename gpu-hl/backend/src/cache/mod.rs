//! The disk cache of compiled kernels, which `gpu_hl::cache` shows to users.
//!
//! It knows no back end, and maps a [`Key`] to bytes. A back end tries `Key::load`, and after
//! compiling calls `Key::store`. No state of the folder is ever an error: the worst that happens is
//! a compile.

mod entry;
mod folder;
mod key;
mod settings;
#[cfg(test)]
mod tests;

use std::io;
use std::sync::Mutex;

use self::folder::Folder;
pub use self::folder::Usage;
pub use self::key::Key;
pub use self::settings::{Settings, configure, settings};
use crate::Result;
use crate::sync::lock;

/// What the cache has done in this process. Nothing is counted while it is off.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Kernels that were loaded from the cache.
    pub hits: u64,
    /// Kernels that had to be compiled.
    pub misses: u64,
    /// The misses that found an entry which was damaged, could not be trusted, or was refused by
    /// the driver.
    pub rejected: u64,
    /// The misses whose binary could not be kept, as in a folder that is read-only.
    pub unsaved: u64,
}

static STATS: Mutex<Stats> = Mutex::new(Stats {
    hits: 0,
    misses: 0,
    rejected: 0,
    unsaved: 0,
});

/// What the cache has done in this process.
pub fn stats() -> Stats {
    *lock(&STATS)
}

/// What the folder holds, even if the cache is off.
///
/// # Errors
/// If the folder exists and cannot be listed.
pub fn usage() -> io::Result<Usage> {
    Folder::of(&settings()).map_or(Ok(Usage::default()), |folder| folder.usage())
}

/// Removes every entry, even if the cache is off, and tells what they came to. Other files in the
/// folder stay.
///
/// # Errors
/// If the folder cannot be listed, or an entry cannot be removed.
pub fn clear() -> io::Result<Usage> {
    Folder::of(&settings()).map_or(Ok(Usage::default()), |folder| folder.clear())
}

impl Key {
    /// What `accept` makes of the bytes that were stored under this key. It only ever sees exactly
    /// those bytes.
    pub(crate) fn load<T>(self, accept: impl FnOnce(&[u8]) -> Result<T>) -> Option<T> {
        let settings = settings();
        let folder = Folder::of(&settings).filter(|_| settings.enabled)?;
        let found = folder.read(self).and_then(|binary| {
            binary
                .map(|binary| accept(&binary).map_err(io::Error::other))
                .transpose()
        });
        if let Err(error) = &found {
            tracing::info!(key = %self, %error, "passing over an entry of the kernel cache");
        }
        let mut stats = lock(&STATS);
        stats.rejected += u64::from(found.is_err());
        let found = found.ok().flatten();
        *if found.is_some() {
            &mut stats.hits
        } else {
            &mut stats.misses
        } += 1;
        found
    }

    /// Keeps what `binary` gives, if it can. While the cache is off, `binary` is not called.
    pub(crate) fn store<B: AsRef<[u8]>>(self, binary: impl FnOnce() -> Result<B>) {
        let settings = settings();
        let Some(folder) = Folder::of(&settings).filter(|_| settings.enabled) else {
            return;
        };
        if let Err(error) = binary()
            .map_err(io::Error::other)
            .and_then(|binary| folder.write(self, binary.as_ref()))
        {
            tracing::info!(key = %self, %error, "could not add to the kernel cache");
            lock(&STATS).unsaved += 1;
        }
    }
}
