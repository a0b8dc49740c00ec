//! Errors in a snippet, shown with a caret under the user's own text.
//!
//! A diagnostic is a few short lines whatever the input: long lines and long names are trimmed.

use std::fmt;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use super::source::{SnippetText, Span};

/// The most characters shown of a word, and of the line on either side of the caret.
const SHOWN: usize = 60;

/// Only a message that quotes the user at length has more words.
const MAX_WORDS: usize = 40;

/// What is wrong and where. It becomes a [`Diagnostic`] when it leaves the front end.
#[derive(Clone, Debug)]
pub(super) struct Problem {
    span: Span,
    message: String,
}

pub(super) type Result<T> = std::result::Result<T, Problem>;

#[cold]
pub(super) fn fail<T>(span: Span, message: impl Into<String>) -> Result<T> {
    Err(Problem {
        span,
        message: message.into(),
    })
}

pub(super) fn wrong_count<T>(span: Span, name: &str, expected: usize, given: usize) -> Result<T> {
    let plural = if expected == 1 { "" } else { "s" };
    fail(
        span,
        format!("`{name}` takes {expected} argument{plural}, not {given}"),
    )
}

/// An error in the text of a snippet.
///
/// Its `Display` form shows the message, the position, and the line with a caret under the cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    message: String,
    rendered: String,
    line: usize,
    column: usize,
}

impl Diagnostic {
    pub(super) fn new(source: &SnippetText, problem: Problem) -> Self {
        let words: Vec<_> = problem
            .message
            .split(' ')
            .take(MAX_WORDS)
            .map(head)
            .collect();
        let message = words.join(" ");
        let line = source.line_of(problem.span) as usize;
        let [before, marked, after] = source.split_line(problem.span);
        let column = before.chars().count() + 1;

        let before = tail(before);
        let marked = head(marked);
        let excerpt = format!("{before}{marked}{}", head(after));
        let caret = AnnotationKind::Primary.span(before.len()..before.len() + marked.len());
        let snippet = Snippet::source(excerpt)
            .path(head(&source.title))
            .line_start(line)
            .annotation(caret);
        let report = Level::ERROR.primary_title(&message).element(snippet);
        let rendered = Renderer::plain().term_width(8 * SHOWN).render(&[report]);
        // The renderer counts columns in the excerpt, which may have lost its start.
        let [shown, actual] =
            [before.chars().count() + 1, column].map(|column| format!(":{line}:{column}\n"));
        let rendered = rendered.replacen(&shown, &actual, 1);
        Self {
            message,
            rendered,
            line,
            column,
        }
    }

    /// The line of the cause, from 1.
    pub fn line(&self) -> usize {
        self.line
    }

    /// The column of the cause, in characters, from 1.
    pub fn column(&self) -> usize {
        self.column
    }

    /// What is wrong, in one line and without the position.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.rendered)
    }
}

impl std::error::Error for Diagnostic {}

fn head(text: &str) -> String {
    match text.char_indices().nth(SHOWN) {
        Some((cut, _)) => format!("{}...", &text[..cut]),
        None => text.to_owned(),
    }
}

fn tail(text: &str) -> String {
    match text.char_indices().nth_back(SHOWN) {
        Some((cut, _)) if cut > 0 => format!("...{}", &text[cut..]),
        _ => text.to_owned(),
    }
}
