//! The text of a snippet, and places in it.
//!
//! Line ends are normalised and a byte-order mark is dropped here, once, so that no later stage
//! can tell how the file was saved.

use super::limits::MAX_SOURCE_BYTES;

/// A range of bytes in [`SnippetText::text`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// Offsets fit because a text over the size limit is refused before it is read.
    pub(super) fn new(start: usize, end: usize) -> Self {
        Self {
            start: start as u32,
            end: end as u32,
        }
    }
}

#[derive(Debug)]
pub(super) struct SnippetText {
    pub title: String,
    pub text: String,
    line_starts: Vec<u32>,
}

impl SnippetText {
    pub(super) fn new(title: &str, text: &str) -> Self {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        // Whatever is left of this much is still over the limit, and so the rest need not be
        // copied.
        let enough = (2 * MAX_SOURCE_BYTES + 2..text.len()).find(|&end| text.is_char_boundary(end));
        let text = text[..enough.unwrap_or(text.len())]
            .replace("\r\n", "\n")
            .replace('\r', "\n");
        let after_newlines = text.match_indices('\n').map(|(at, _)| at as u32 + 1);
        let line_starts = std::iter::once(0).chain(after_newlines).collect();
        Self {
            title: title.to_owned(),
            text,
            line_starts,
        }
    }

    /// The line on which `span` starts, from 1.
    pub(super) fn line_of(&self, span: Span) -> u32 {
        self.line_starts
            .partition_point(|&start| start <= span.start) as u32
    }

    /// The line on which `span` starts, cut into what is before the span, in it and after it.
    pub(super) fn split_line(&self, span: Span) -> [&str; 3] {
        let line_start = self.line_starts[self.line_of(span) as usize - 1] as usize;
        let line = self.text[line_start..]
            .split('\n')
            .next()
            .unwrap_or_default();
        let (before, rest) = line.split_at(span.start as usize - line_start);
        let (marked, after) = rest.split_at(rest.len().min((span.end - span.start) as usize));
        [before, marked, after]
    }
}
