//! Splits a line into its name, its options and its operands.

use std::str::FromStr;

use super::{Result, ensure};

/// `div_zeroop(zero)_sat r0, r1, r2` has the name `div_sat`, one option and three operands.
pub(super) struct Statement<'a> {
    pub(super) name: String,
    options: Vec<(&'a str, &'a str)>,
    pub(super) rest: &'a str,
}

impl<'a> Statement<'a> {
    /// Gives nothing for a line that is blank or only a comment.
    pub(super) fn new(line: &'a str) -> Result<Option<Self>> {
        let mut rest = line.split(';').next().unwrap_or_default().trim();
        if rest.is_empty() {
            return Ok(None);
        }
        let mut words = Vec::new();
        let mut options = Vec::new();
        loop {
            let (word, after) = rest.split_at(
                rest.find(|c: char| !c.is_ascii_alphanumeric())
                    .unwrap_or(rest.len()),
            );
            ensure!(!word.is_empty(), "expected a name at `{rest}`");
            rest = after.trim_start();
            let inside = rest.strip_prefix('(');
            if let Some(inside) = inside {
                let (value, after) = inside.split_once(')').ok_or("a `(` is not closed")?;
                options.push((word, value.trim()));
                rest = after.trim_start();
            }
            if inside.is_none() || words.is_empty() {
                words.push(word);
            }
            match rest.strip_prefix('_') {
                Some(after) => rest = after,
                None => {
                    return Ok(Some(Self {
                        name: words.join("_"),
                        options,
                        rest,
                    }));
                }
            }
        }
    }

    /// Takes an option, so that `finish` does not find it.
    pub(super) fn option(&mut self, name: &str) -> Option<&'a str> {
        let index = self.options.iter().position(|(known, _)| *known == name)?;
        Some(self.options.remove(index).1)
    }

    pub(super) fn required(&mut self, name: &str) -> Result<&'a str> {
        self.option(name)
            .ok_or_else(|| format!("`{}` needs `_{name}(...)`", self.name))
    }

    pub(super) fn number(&mut self, name: &str) -> Result<u32> {
        number(self.required(name)?)
    }

    /// Takes `suffix` off the end of the name, and tells whether it was there.
    pub(super) fn flag(&mut self, suffix: &str) -> bool {
        let length = self.name.strip_suffix(suffix).map(str::len);
        length
            .inspect(|length| self.name.truncate(*length))
            .is_some()
    }

    /// Refuses the options that nothing took.
    pub(super) fn finish(&self) -> Result {
        self.options.first().map_or(Ok(()), |(name, value)| {
            Err(format!("`{}` takes no `_{name}({value})`", self.name))
        })
    }

    pub(super) fn list(&self, count: usize) -> Result<Vec<String>> {
        let operands = split(self.rest)?;
        ensure!(
            operands.len() == count,
            "`{}` takes {count} operands, not {}",
            self.name,
            operands.len()
        );
        Ok(operands)
    }

    pub(super) fn operands<const N: usize>(&self) -> Result<[String; N]> {
        let mut operands = self.list(N)?.into_iter();
        Ok(std::array::from_fn(|_| operands.next().unwrap_or_default()))
    }
}

/// Splits at the commas outside parentheses, and drops the spaces.
pub(super) fn split(text: &str) -> Result<Vec<String>> {
    let mut pieces = Vec::new();
    let mut piece = String::new();
    let mut depth = 0isize;
    let mut spaced = false;
    for c in text.chars() {
        depth += isize::from(c == '(') - isize::from(c == ')');
        if c == ',' && depth == 0 {
            pieces.push(std::mem::take(&mut piece));
        } else if !c.is_whitespace() {
            let joins = spaced && c.is_alphanumeric() && piece.ends_with(char::is_alphanumeric);
            ensure!(!joins, "a comma is missing after `{piece}`");
            piece.push(c);
        }
        spaced = c.is_whitespace();
    }
    if !pieces.is_empty() || !piece.is_empty() {
        pieces.push(piece);
    }
    Ok(pieces)
}

pub(super) fn number<T: FromStr>(text: &str) -> Result<T> {
    text.trim()
        .parse()
        .map_err(|_| format!("`{text}` is not a number that can stand here"))
}

/// The bits of a literal: hexadecimal, a decimal integer of either sign, or a float.
pub(super) fn word(text: &str) -> Result<u32> {
    let bits = match text.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16).ok(),
        None if text.contains(['.', 'e']) => {
            text.trim_end_matches('f').parse().map(f32::to_bits).ok()
        }
        None => text
            .parse()
            .ok()
            .or_else(|| text.parse().map(i32::cast_unsigned).ok()),
    };
    bits.ok_or_else(|| format!("`{text}` is not a 32-bit literal"))
}
