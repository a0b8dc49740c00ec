//! Passes an id from rank 0 to the others, through files that all of them see.
//!
//! A file left by a run that crashed must not be believed, so each other rank asks: it writes a
//! random word to `PATH.RANK`. Rank 0 writes the id to `PATH`, with the words that it has seen. A
//! rank that finds its own there takes the id and removes its question, and once all have, rank 0
//! removes the answer.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};
use std::{fs, thread};

use super::Placement;
use crate::backend::RendezvousId;
use crate::{Error, Result};

const MAGIC: &[u8] = b"gpu-hl rendezvous 1\n";
const PAUSE: Duration = Duration::from_millis(10);
/// How many missing ranks an error names.
const MAX_NAMED: usize = 8;

type Word = [u8; 8];

/// Only rank 0 calls `make`.
pub(super) fn meet(
    path: &Path,
    placement: Placement,
    timeout: Duration,
    make: impl FnOnce() -> Result<RendezvousId>,
) -> Result<RendezvousId> {
    let path = &std::path::absolute(path).map_err(|error| Error::io("meet at", path, error))?;
    let start = Instant::now();
    let has_time = || {
        thread::sleep(PAUSE);
        // Opening a folder makes NFS forget which names were absent from it.
        _ = path.parent().map(fs::read_dir);
        start.elapsed() < timeout
    };
    let own = if placement.rank == 0 {
        path.clone()
    } else {
        question(path, placement.rank)
    };
    // What is not ours is neither replaced nor removed.
    read(&own)?;
    let outcome = match placement.rank {
        0 => make().and_then(|point| answer(path, placement, point, has_time)),
        _ => ask(path, placement, has_time),
    };
    _ = fs::remove_file(own);
    outcome?.map_err(|who| {
        placement.failure(format!(
            "{who} did not come to `{}` within {timeout:?}",
            path.display()
        ))
    })
}

/// The id, or who is missing.
type Met = Result<RendezvousId, String>;

fn answer(
    path: &Path,
    placement: Placement,
    point: RendezvousId,
    has_time: impl Fn() -> bool,
) -> Result<Met> {
    let mut words = vec![None::<Word>; placement.size];
    let mut missing = Vec::from_iter(1..placement.size);
    while !missing.is_empty() {
        let before = words.clone();
        let mut still = Vec::new();
        for rank in missing {
            let asked = read(&question(path, rank))?.and_then(|word| word.try_into().ok());
            if asked.is_some() || words[rank].is_none() {
                words[rank] = asked;
                still.push(rank);
            }
        }
        missing = still;
        if words != before {
            let words = words.iter().flat_map(|word| word.unwrap_or_default());
            write(path, &Vec::from_iter(point.into_iter().chain(words)))?;
        }
        if !missing.is_empty() && !has_time() {
            let named =
                Vec::from_iter(missing.iter().take(MAX_NAMED).map(usize::to_string)).join(", ");
            return Ok(Err(match missing.len() {
                1 => format!("rank {named}"),
                ..=MAX_NAMED => format!("ranks {named}"),
                count => format!("ranks {named} and {} more", count - MAX_NAMED),
            }));
        }
    }
    Ok(Ok(point))
}

fn ask(path: &Path, placement: Placement, has_time: impl Fn() -> bool) -> Result<Met> {
    let word: Word =
        (RandomState::new().hash_one((SystemTime::now(), std::process::id())) | 1).to_le_bytes();
    write(&question(path, placement.rank), &word)?;
    loop {
        if let Some((point, words)) = read(path)?.as_deref().and_then(<[u8]>::split_first_chunk)
            && words.chunks(word.len()).nth(placement.rank) == Some(&word)
        {
            return match words.len() / word.len() {
                size if size == placement.size => Ok(Ok(*point)),
                size => Err(placement.failure(format!("rank 0 counts {size} ranks"))),
            };
        }
        if !has_time() {
            return Ok(Err("rank 0".into()));
        }
    }
}

fn question(path: &Path, rank: usize) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(format!(".{rank}"));
    name.into()
}

/// Nothing if there is no such file.
fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    let refuse = |why: &str| {
        Err(Error::invalid(format!(
            "`{}` {why}; meet at a new name",
            path.display()
        )))
    };
    // Opening a pipe would wait for ever, and a device can pass for an empty file and be replaced.
    if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
        return refuse("is not an ordinary file");
    }
    match read_if_ours(path) {
        Ok(bytes) if bytes.starts_with(MAGIC) => Ok(Some(bytes[MAGIC.len()..].to_vec())),
        // A launch script may have reserved the name.
        Ok(bytes) if bytes.is_empty() => Ok(None),
        Ok(_) => refuse("holds something else"),
        Err(error)
            if matches!(
                error.kind(),
                ErrorKind::NotFound | ErrorKind::StaleNetworkFileHandle
            ) =>
        {
            Ok(None)
        }
        Err(error) => Err(Error::io("read", path, error)),
    }
}

/// Only the start of another's file, which may be of any size.
fn read_if_ours(path: &Path) -> io::Result<Vec<u8>> {
    let mut file = fs::File::open(path)?;
    let mut bytes = Vec::new();
    (&file).take(MAGIC.len() as u64).read_to_end(&mut bytes)?;
    if bytes == MAGIC {
        file.read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

/// Nobody sees half of it, and only this user can read it.
fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let written =
        tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path)).and_then(|mut file| {
            file.write_all(&[MAGIC, bytes].concat())?;
            Ok(file.into_temp_path().persist(path)?)
        });
    written.map_err(|error| Error::io("write", path, error))
}
