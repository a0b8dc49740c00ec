//! The ways in which a command can use bytes.

/// What a command does to some bytes.
///
/// All but `Read` are ordered as writes. The modes differ in three more things:
///
/// - *Clears:* a new buffer's zeros are written first, because the command could read them.
/// - *Spreads:* taint in the old bytes passes to all that the command writes.
/// - *Cleans:* the bytes lose their taint, if the command neither fails nor reads any taint.
///
/// | Mode | Clears | Spreads | Cleans |
/// |---|---|---|---|
/// | `Read` | Yes | If read | No |
/// | `Write` | Yes | If read | No |
/// | `Rewrite` | Yes | If read | Yes |
/// | `Overwrite` | No | No | Yes |
/// | `Scratch` | No | If read | No |
///
/// A use counts as read unless the command marks it [`Unread`](super::Unread). A launch does that
/// for a buffer that its kernel never reads, and a transfer in a cluster for what it receives into.
///
/// A mode that cleans needs proof that every byte is written. A copy or a fill knows that from its
/// shape. A kernel's output starts as `Write`, and `launch/arguments.rs` promotes it if the
/// compiler has shown that the launch covers it (`cover`), or a primitive vouches for that
/// (`rewrite` and `overwrite`).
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
