//! The bytes of an entry: a magic text, the format's version, a checksum, and the binary.
//!
//! Drivers crash on a binary that is cut off, so nothing leaves here unchecked. The checksum is
//! keyed, and so also catches a whole entry under another's name.

use std::io;

use super::Key;

const MAGIC: &[u8] = b"gpu-hl cache";

/// It is part of every key too, so that versions which share a folder do not overwrite each other's
/// entries.
pub(super) const VERSION: u32 = 1;

pub(super) fn encode(key: Key, binary: &[u8]) -> Vec<u8> {
    [MAGIC, &VERSION.to_le_bytes(), &key.with(binary).0, binary].concat()
}

/// The binary in `entry`.
pub(super) fn decode(key: Key, mut entry: Vec<u8>) -> io::Result<Vec<u8>> {
    let bad = |why: &str| io::Error::new(io::ErrorKind::InvalidData, why);
    let rest = entry
        .strip_prefix(MAGIC)
        .ok_or_else(|| bad("it is not an entry"))?;
    let rest = rest
        .strip_prefix(&VERSION.to_le_bytes())
        .ok_or_else(|| bad("it has another version of the format"))?;
    match rest.split_first_chunk() {
        Some((checksum, binary)) if key.with(binary).0 == *checksum => {
            entry.drain(..entry.len() - binary.len());
            Ok(entry)
        }
        _ => Err(bad("its checksum is wrong")),
    }
}
