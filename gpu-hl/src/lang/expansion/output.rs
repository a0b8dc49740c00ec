//! Printing, asserting and commenting.

use super::super::trace::{self, Node, Trace, TypeShape};
use super::super::{Data, Val, number};
use crate::ir::Value;

#[track_caller]
pub fn assert(condition: Val<bool>, message: &str) {
    trace::here(|trace| {
        let ok = trace.value(condition.node());
        trace.builder.assert(ok, message);
    });
}

/// A fault which says that the matrix at `index` of a batch has a `defect`, unless `condition`
/// holds.
#[track_caller]
pub(crate) fn check_matrix(condition: Val<bool>, index: Val<usize>, defect: &str) {
    trace::here(|trace| {
        let ok = trace.value(condition.node());
        let index = trace.value(index.node());
        trace.builder.check_matrix(ok, index, defect);
    });
}

pub fn comment(text: &str) {
    trace::with(|trace| trace.builder.comment(text));
}

/// What one `print!` prints.
#[derive(Default)]
pub struct Print {
    before: Vec<String>,
    values: Vec<Value>,
    text: String,
}

impl Print {
    pub fn text(mut self, text: &str) -> Self {
        self.text += text;
        self
    }

    pub fn value<T: Data>(mut self, value: Val<T>) -> Self {
        let node = value.node();
        trace::with(|trace| {
            let node = number::widened(trace, node, T::SHAPE.resolved());
            self.add(trace, node, T::SHAPE.resolved());
        });
        self
    }

    fn add(&mut self, trace: &mut Trace, node: Node, shape: TypeShape) {
        let brackets = match shape {
            TypeShape::Struct(&[TypeShape::Selector(Some(&target)), ..]) => {
                return self.add(trace, node, target);
            }
            TypeShape::Array(..) => ['[', ']'],
            TypeShape::Struct(_) => ['(', ')'],
            _ => {
                self.before.push(std::mem::take(&mut self.text));
                return self.values.push(trace.value(node));
            }
        };
        self.text.push(brackets[0]);
        for (i, part) in trace.parts(node).into_iter().enumerate() {
            self.text += if i > 0 { ", " } else { "" };
            self.add(trace, part, shape.part(i));
        }
        self.text.push(brackets[1]);
    }

    #[track_caller]
    pub fn finish(self) {
        let pieces: Vec<_> = self
            .before
            .iter()
            .chain([&self.text])
            .map(String::as_str)
            .collect();
        trace::here(|trace| trace.builder.print(&pieces, &self.values));
    }
}
