//! Printing, in the form that C's `printf` gives on other devices.

use std::io::Write;

use crate::ir::Constant;
use crate::stdout::format_value;

/// What one lane prints: the `pieces`, with a value between each and the next.
pub(super) fn format(pieces: &[Box<str>], values: impl Iterator<Item = Constant>) -> String {
    let mut text = pieces[0].to_string();
    for (value, piece) in values.zip(&pieces[1..]) {
        text += &format_value(value);
        text += piece;
    }
    text
}

pub(super) fn write(text: &str) {
    // As with a driver's `printf`, a closed output is no failure of the kernel.
    let mut out = std::io::stdout().lock();
    _ = out.write_all(text.as_bytes()).and_then(|()| out.flush());
}
