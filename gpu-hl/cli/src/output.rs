//! Where a result goes. A file gets all of it or stays as it was.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use tempfile::NamedTempFile;

use crate::{files, interrupt};

/// The most symbolic links that are followed, as on Linux.
const MAX_LINKS: usize = 40;

pub(crate) enum Output {
    Stdout,
    /// A device, a pipe or an inherited descriptor. It must be written as it is, since others hold
    /// it open.
    Special(PathBuf),
    /// A regular file, or a name for one. It is written beside its place and then renamed.
    File(PathBuf),
}

impl Output {
    /// Checks that `path` can be written, and is no file of another format. It leaves no trace.
    pub(crate) fn prepare(path: &Path) -> Result<Self> {
        if files::is_standard(path) {
            return Ok(Self::Stdout);
        }
        let given = path;
        let path = follow_links(given)?;
        if let Some(format) = files::other_format(given).or_else(|| files::other_format(&path)) {
            bail!("its name says .{format}, and the only format that is written is .npy");
        }
        if is_descriptor(&path) && path.ends_with("1") {
            return Ok(Self::Stdout);
        }
        match existing(&path)? {
            Some(old) if old.is_dir() => bail!("it is a folder"),
            // It is not tried: opening a pipe waits for a reader, and closing it again would end
            // the data.
            Some(old) if !old.is_file() || is_descriptor(&path) => return Ok(Self::Special(path)),
            Some(old) => {
                // A rename would get past the file's own permissions.
                drop(File::options().write(true).open(&path)?);
                let is_for_arrays =
                    files::is_named_npy(given) || old.len() == 0 || files::starts_as_npy(&path)?;
                ensure!(
                    is_for_arrays,
                    "it holds something other than a .npy array; remove it, or name another output"
                );
            }
            None => ensure!(
                !path.to_string_lossy().ends_with(std::path::is_separator),
                "it names a folder"
            ),
        }
        interrupt::deferred(|| anyhow::Ok(temporary_beside(&path)?.close()?))?;
        Ok(Self::File(path))
    }

    /// The length of the file that the output will replace, if that is `other`, which may be `-`
    /// for standard input.
    pub(crate) fn replaces(&self, other: &Path) -> Option<u64> {
        match self {
            Self::File(path) if files::is_same(path, other) => {
                path.metadata().ok().map(|old| old.len())
            }
            _ => None,
        }
    }

    /// Makes what `fill` writes the output.
    pub(crate) fn write(self, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        match self {
            Self::Stdout => fill(&mut io::stdout().lock()).and_then(|()| Ok(io::stdout().flush()?)),
            Self::Special(path) => fill(&mut File::options().append(true).open(path)?),
            Self::File(path) => interrupt::deferred(|| replace(&path, fill)),
        }
    }
}

/// Has `fill` write a temporary file, and renames that to `path`. After an error the temporary file
/// is gone.
fn replace(path: &Path, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let mut new = temporary_beside(path)?;
    let old = existing(path)?;
    if let Some(old) = &old {
        inherit_access(new.as_file(), old)?;
    }
    fill(new.as_file_mut())?;
    if old.is_some() {
        // Otherwise a power cut could lose the old contents and the new.
        new.as_file().sync_data()?;
    }
    interrupt::check()?;
    new.persist(path)
        .map(drop)
        .map_err(|failure| failure.error.into())
}

fn existing(path: &Path) -> io::Result<Option<Metadata>> {
    match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        found => found.map(Some),
    }
}

/// Where the links at `path` lead, even if nothing is there yet.
fn follow_links(path: &Path) -> Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..=MAX_LINKS {
        if !path.is_symlink() || is_descriptor(&path) {
            return Ok(path);
        }
        path = folder(&path).join(path.read_link()?);
    }
    bail!("it leads through too many symbolic links")
}

/// Whether it stands for one of this process's open files, as `/dev/fd/3` does.
fn is_descriptor(path: &Path) -> bool {
    fs::canonicalize("/dev/fd").is_ok_and(|descriptors| {
        folder(path)
            .canonicalize()
            .is_ok_and(|own| own == descriptors)
    })
}

fn folder(path: &Path) -> &Path {
    path.parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

fn temporary_beside(path: &Path) -> Result<NamedTempFile> {
    // Made by `File`, it has the permissions of any new file, where `tempfile`'s own would be
    // private.
    let made = tempfile::Builder::new()
        .prefix(".gpu-hl-")
        .make_in(folder(path), |name| File::create_new(name));
    made.with_context(|| format!("cannot make a file in `{}`", folder(path).display()))
}

fn inherit_access(new: &File, old: &Metadata) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Each works only for some users, and a file of the user's own is better than none.
        _ = fchown(new, None, Some(old.gid()));
        _ = fchown(new, Some(old.uid()), None);
    }
    new.set_permissions(old.permissions())
}
