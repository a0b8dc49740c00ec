//! The few Python literals that a header holds. The caller says what comes next, so no input makes
//! this recurse.

use std::io::{Error, Result};

use super::damaged;

/// The text that is still to be read. It never starts with white space.
pub(super) struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self(text.trim_start())
    }

    /// Passes over `token` if it comes next.
    pub(super) fn eat(&mut self, token: &str) -> bool {
        self.0
            .strip_prefix(token)
            .map(|rest| *self = Self::new(rest))
            .is_some()
    }

    pub(super) fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) {
            Ok(())
        } else {
            Err(self.lacks(&format!("`{token}`")))
        }
    }

    pub(super) fn end(self) -> Result<()> {
        if self.0.is_empty() {
            Ok(())
        } else {
            Err(self.lacks("the end"))
        }
    }

    /// Items between brackets, with commas between them and perhaps after them.
    pub(super) fn list<T>(
        &mut self,
        open: &str,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        self.expect(open)?;
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.0.starts_with(close) {
                self.expect(",")?;
            }
        }
        Ok(items)
    }

    pub(super) fn string(&mut self) -> Result<&'a str> {
        // Python 2 marked its Unicode strings.
        let text = self.0.strip_prefix('u').unwrap_or(self.0);
        let quoted = ['\'', '"']
            .into_iter()
            .find_map(|quote| text.strip_prefix(quote)?.split_once(quote));
        let (string, rest) = quoted.ok_or_else(|| self.lacks("a string"))?;
        *self = Self::new(rest);
        Ok(string)
    }

    pub(super) fn boolean(&mut self) -> Result<bool> {
        let value = self.eat("True");
        if value || self.eat("False") {
            Ok(value)
        } else {
            Err(self.lacks("`True` or `False`"))
        }
    }

    pub(super) fn size(&mut self) -> Result<usize> {
        let rest = self.0.trim_start_matches(|c: char| c.is_ascii_digit());
        let digits = &self.0[..self.0.len() - rest.len()];
        let size = digits
            .parse()
            .map_err(|_| self.lacks(&format!("an extent from 0 to {}", usize::MAX)))?;
        // Python 2 marked its long integers.
        *self = Self::new(rest.strip_prefix('L').unwrap_or(rest));
        Ok(size)
    }

    fn lacks(&self, wanted: &str) -> Error {
        let found: String = self.0.chars().take(24).collect();
        let found = found.trim_end();
        damaged(format!(
            "its header is malformed: expected {wanted} at {found:?}"
        ))
    }
}
