//! Cuts the text into preprocessing tokens.
//!
//! Only an unclosed comment is an error here. Whatever else is not C becomes a token that the
//! parser refuses, because it is harmless in a branch that `#if` skips.

use std::collections::HashMap;
use std::rc::Rc;

use super::diagnostic::{Result, fail};
use super::source::Span;

/// Longer ones first, so that the first match is the longest.
const COMPOUND_PUNCTUATORS: [&str; 24] = [
    "<<=", ">>=", "...", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "+=",
    "-=", "*=", "/=", "%=", "&=", "|=", "^=", "##", "::",
];

/// The spelling of a token. Equal spellings have equal symbols.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Symbol(u32);

#[derive(Debug, Default)]
pub(super) struct Symbols {
    texts: Vec<Rc<str>>,
    known: HashMap<Rc<str>, Symbol>,
}

impl Symbols {
    pub(super) fn intern(&mut self, text: &str) -> Symbol {
        if let Some(&symbol) = self.known.get(text) {
            return symbol;
        }
        let symbol = Symbol(self.texts.len() as u32);
        let text: Rc<str> = text.into();
        self.texts.push(text.clone());
        self.known.insert(text, symbol);
        symbol
    }

    pub(super) fn text(&self, token: Token) -> &str {
        &self.texts[token.symbol.0 as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A name or a keyword.
    Word,
    Number,
    Character,
    String,
    Punctuator,
    /// A character that C has no use for.
    Stray,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token {
    pub kind: Kind,
    pub symbol: Symbol,
    pub span: Span,
    pub starts_line: bool,
    /// Whether white space precedes it, which tells `#define F(x)` from `#define F (x)`.
    pub spaced: bool,
    /// Set on a macro's name met inside that macro: it is never expanded, even later.
    pub inert: bool,
}

/// A text without its line continuations.
struct Spliced {
    text: String,
    /// For each continuation, its offset in `text` and the bytes removed up to and with it.
    cuts: Vec<(usize, usize)>,
}

impl Spliced {
    fn new(original: &str) -> Self {
        let mut text = String::with_capacity(original.len());
        let mut cuts = Vec::new();
        let mut removed = 0;
        for line in original.split_inclusive('\n') {
            // Like GCC, forgive blanks after the backslash: nobody can see them.
            let kept = line
                .strip_suffix('\n')
                .map(|line| line.trim_end_matches([' ', '\t']));
            match kept.and_then(|line| line.strip_suffix('\\')) {
                Some(kept) => {
                    text.push_str(kept);
                    removed += line.len() - kept.len();
                    cuts.push((text.len(), removed));
                }
                None => text.push_str(line),
            }
        }
        Self { text, cuts }
    }

    fn original_offset(&self, offset: usize) -> usize {
        let passed = self.cuts.partition_point(|&(at, _)| at <= offset);
        offset
            + self.cuts[..passed]
                .last()
                .map_or(0, |&(_, removed)| removed)
    }

    fn span(&self, start: usize, length: usize) -> Span {
        Span::new(
            self.original_offset(start),
            self.original_offset(start + length - 1) + 1,
        )
    }
}

pub(super) fn tokenize(text: &str, symbols: &mut Symbols) -> Result<Vec<Token>> {
    let spliced = Spliced::new(text);
    let mut tokens = Vec::new();
    let mut at = 0;
    let mut starts_line = true;
    let mut spaced = false;
    while at < spliced.text.len() {
        let rest = &spliced.text[at..];
        let blank = match rest.as_bytes() {
            [b'\n', ..] => {
                starts_line = true;
                1
            }
            [b' ' | b'\t' | 0x0b | 0x0c, ..] => 1,
            [b'/', b'/', ..] => rest.find('\n').unwrap_or(rest.len()),
            [b'/', b'*', ..] => match rest[2..].find("*/") {
                Some(length) => length + 4,
                None => return fail(spliced.span(at, 2), "this comment is never closed"),
            },
            _ => 0,
        };
        if blank > 0 {
            at += blank;
            spaced = true;
            continue;
        }
        let (kind, length) = first_token(rest);
        let symbol = symbols.intern(&rest[..length]);
        let span = spliced.span(at, length);
        tokens.push(Token {
            kind,
            symbol,
            span,
            starts_line,
            spaced,
            inert: false,
        });
        (at, starts_line, spaced) = (at + length, false, false);
    }
    Ok(tokens)
}

/// The kind and the length of the token with which `text` starts.
pub(super) fn first_token(text: &str) -> (Kind, usize) {
    let bytes = text.as_bytes();
    match bytes {
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
            let continues = |pair: &[u8]| match pair {
                [b'e' | b'E' | b'p' | b'P', b'+' | b'-'] | [_, b'.'] => true,
                _ => is_word_byte(pair[1]),
            };
            (
                Kind::Number,
                1 + bytes.windows(2).take_while(|pair| continues(pair)).count(),
            )
        }
        [first, ..] if is_word_byte(*first) => (
            Kind::Word,
            bytes.iter().take_while(|&&byte| is_word_byte(byte)).count(),
        ),
        [b'\'', ..] => (Kind::Character, quoted_length(bytes)),
        [b'"', ..] => (Kind::String, quoted_length(bytes)),
        [
            b'(' | b')' | b'[' | b']' | b'{' | b'}' | b',' | b';' | b'?' | b'~',
            ..,
        ] => (Kind::Punctuator, 1),
        [first, ..] if b"+-*/%&|^!<>=.#:".contains(first) => {
            let compound = COMPOUND_PUNCTUATORS.iter().find(|p| text.starts_with(**p));
            (Kind::Punctuator, compound.map_or(1, |p| p.len()))
        }
        _ => (Kind::Stray, text.chars().next().map_or(0, char::len_utf8)),
    }
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// Up to and with the closing quote or, without one, to the end of the line.
fn quoted_length(bytes: &[u8]) -> usize {
    let mut escaped = false;
    for (at, &byte) in bytes.iter().enumerate().skip(1) {
        if byte == b'\n' {
            return at;
        }
        if byte == bytes[0] && !escaped {
            return at + 1;
        }
        escaped = byte == b'\\' && !escaped;
    }
    bytes.len()
}
