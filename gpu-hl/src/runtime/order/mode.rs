//! The ways in which a command can use bytes.

/// What a command does to some bytes.
///
/// All but `Read` are ordered as writes. Those differ in two things:
///
/// - A new buffer's zeros are written only when a command could read them. Some modes spare that.
/// - Only a command that is sure to write every byte can rid them of their taint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(usize)]
pub(crate) enum Mode {
    /// It may read them, and writes none.
    Read,
    /// It may read them, and may write them.
    Write,
    /// It may read them, and writes every one.
    Rewrite,
    /// It writes every one, and reads none before that, so they need no clearing.
    Overwrite,
    /// It may read and write them, and reads only what it or an earlier command has written, so
    /// they need no clearing.
    Scratch,
}

impl Mode {
    /// Whether bytes that were never written must be cleared first.
    pub(in crate::runtime) fn needs_clearing(self) -> bool {
        !matches!(self, Self::Overwrite | Self::Scratch)
    }

    /// Whether nothing of the old bytes is left afterwards, unless the command read them.
    pub(super) fn writes_all(self) -> bool {
        matches!(self, Self::Rewrite | Self::Overwrite)
    }
}
