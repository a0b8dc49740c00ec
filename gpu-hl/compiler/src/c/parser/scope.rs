//! What each name means at the current point of the text.

use std::collections::HashMap;

use crate::c::ast::{HelperId, LocalId, RecordId};
use crate::c::builtins::{self, Builtin};
use crate::c::types::Declared;

/// The level of the operands and `idx`. The snippet's own declarations may hide them.
const OUTERMOST: usize = 0;
/// The level of what the snippet declares outside any braces.
pub(super) const TOP_LEVEL: usize = OUTERMOST + 1;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Meaning {
    Local(LocalId),
    Operand(usize),
    Helper(HelperId),
    Typedef(Qualified),
    /// The name after `struct`. As in C++, it also names the type by itself.
    Tag(RecordId),
    Builtin(Builtin),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Qualified {
    /// `None` for `void`.
    pub ty: Option<Declared>,
    pub is_const: bool,
}

#[derive(Default)]
pub(super) struct Scopes<'a> {
    /// For each name its meanings and their levels, the innermost last.
    meanings: HashMap<&'a str, Vec<(Meaning, usize)>>,
    /// The names declared in open scopes, in order.
    declared: Vec<&'a str>,
    /// Where in `declared` each inner scope starts.
    starts: Vec<usize>,
}

impl<'a> Scopes<'a> {
    pub(super) fn level(&self) -> usize {
        self.starts.len()
    }

    pub(super) fn open(&mut self) {
        self.starts.push(self.declared.len());
    }

    /// Ends the innermost scope, and returns the locals that it had.
    pub(super) fn close(&mut self) -> Vec<LocalId> {
        let start = self.starts.pop().unwrap_or_default();
        let forget = |name| match self.meanings.get_mut(name)?.pop()? {
            (Meaning::Local(local), _) => Some(local),
            _ => None,
        };
        self.declared.drain(start..).filter_map(forget).collect()
    }

    pub(super) fn declare(&mut self, name: &'a str, meaning: Meaning) {
        let level = self.level();
        self.meanings
            .entry(name)
            .or_default()
            .push((meaning, level));
        self.declared.push(name);
    }

    /// The meaning of `name`, and the level at which it was declared.
    pub(super) fn find(&self, name: &str) -> Option<(Meaning, usize)> {
        let declared = self
            .meanings
            .get(name)
            .and_then(|meanings| meanings.last().copied());
        declared.or_else(|| Some((Meaning::Builtin(builtins::find(name)?), OUTERMOST)))
    }

    pub(super) fn meaning(&self, name: &str) -> Option<Meaning> {
        self.find(name).map(|(meaning, _)| meaning)
    }

    /// The struct that has the tag `name`, even if something else hides that.
    pub(super) fn find_tag(&self, name: &str) -> Option<RecordId> {
        self.meanings
            .get(name)?
            .iter()
            .rev()
            .find_map(|&(meaning, _)| match meaning {
                Meaning::Tag(record) => Some(record),
                _ => None,
            })
    }

    pub(super) fn find_innermost(&self, name: &str) -> Option<Meaning> {
        let &(meaning, level) = self.meanings.get(name)?.last()?;
        (level == self.level()).then_some(meaning)
    }

    /// A known name that `name` may be a slip for.
    pub(super) fn nearest(&self, name: &str) -> Option<String> {
        const LONGEST: usize = 40;
        if name.len() > LONGEST {
            return None;
        }
        let tolerance = (name.len() + 1) / 4 + usize::from(name.len() == 2);
        let declared = self.declared.iter().rev().copied();
        declared
            .chain(builtins::names())
            .chain(super::keywords::SUPPORTED.iter().copied())
            .filter(|known| known.len().abs_diff(name.len()) <= tolerance)
            .map(|known| (edit_distance(name.as_bytes(), known.as_bytes()), known))
            .filter(|&(distance, _)| distance <= tolerance)
            .min_by_key(|&(distance, known)| (distance, known.len().abs_diff(name.len())))
            .map(|(_, known)| known.to_owned())
    }
}

/// Insertions, deletions, replacements and swaps of neighbours; case costs nothing.
fn edit_distance(a: &[u8], b: &[u8]) -> usize {
    let mut older = vec![0; b.len() + 1];
    let mut above: Vec<usize> = (0..=b.len()).collect();
    for i in 0..a.len() {
        let mut row = vec![i + 1];
        for j in 0..b.len() {
            let replaced = above[j] + usize::from(!a[i].eq_ignore_ascii_case(&b[j]));
            let mut best = replaced.min(above[j + 1] + 1).min(row[j] + 1);
            if i > 0 && j > 0 && a[i] == b[j - 1] && a[i - 1] == b[j] {
                best = best.min(older[j - 1] + 1);
            }
            row.push(best);
        }
        older = std::mem::replace(&mut above, row);
    }
    above[b.len()]
}
