//! What names an entry.

use std::fmt;

/// A hash of a list of parts, which together are all that affects a binary.
///
/// Each part is hashed under the key so far, so lists that differ only in where their parts end
/// have different keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key(pub(super) [u8; 32]);

impl Key {
    /// `kind` names the compiler and the layout of the bytes that will be stored: a new layout
    /// takes a new name.
    pub(crate) fn new(kind: &str) -> Self {
        Self([0; 32])
            .with(super::entry::VERSION.to_le_bytes())
            .with(kind)
    }

    #[must_use]
    pub(crate) fn with(self, part: impl AsRef<[u8]>) -> Self {
        Self(blake3::keyed_hash(&self.0, part.as_ref()).into())
    }

    /// Adds a list of any length as one part.
    #[must_use]
    pub(crate) fn with_all(self, parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        self.with(parts.into_iter().fold(Self([0; 32]), Self::with).0)
    }
}

/// Shows 64 hexadecimal digits.
impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        blake3::Hash::from(self.0).fmt(f)
    }
}
