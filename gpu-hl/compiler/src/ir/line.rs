//! Places in the user's source.

use std::fmt;
use std::sync::Arc;

/// A line of the user's source. It shows in errors and never in generated code.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Line {
    /// A snippet has none.
    pub file: Option<Arc<str>>,
    pub number: u32,
}

impl Line {
    /// The file and the number, as errors hold them.
    pub fn parts(line: Option<&Self>) -> (Option<String>, Option<u32>) {
        (
            line.and_then(|line| line.file.as_deref()).map(Into::into),
            line.map(|line| line.number),
        )
    }

    /// `reason`, after the line that it is about if that is known.
    pub(crate) fn before(line: Option<&Self>, reason: impl fmt::Display) -> String {
        line.map_or_else(|| reason.to_string(), |line| format!("{line}: {reason}"))
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.file {
            Some(file) => write!(f, "{file}:{}", self.number),
            None => write!(f, "line {}", self.number),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::codegen::Language;
    use crate::ir::{Builder, Builtin, Scalar, Scope};

    #[test]
    fn the_source_does_not_depend_on_lines() {
        let source = |file: &str, [first, second]: [u32; 2]| {
            let mut b = Builder::new("moved");
            let x = b.buffer_mut("x", Scalar::U32);
            let i = b.builtin(Builtin::LocalIndex);
            let body = b.begin_block();
            b.at(file, first);
            b.store(x, i, i);
            b.break_from(body);
            b.at(file, second);
            b.end();
            b.store(x, i, i);
            b.finish().unwrap().source(Language::Cuda)
        };
        assert_eq!(source("a.rs", [1, 1]), source("b.rs", [7, 9]));
    }

    #[test]
    fn a_refusal_names_its_file_and_line() {
        let mistakes: [fn(&mut Builder); 4] = [
            |b| b.barrier(Scope::Device),
            |b| b.begin_else(),
            |b| {
                let half = b.constant(0.5f32);
                b.match_any(half);
            },
            |b| {
                let lane = b.builtin(Builtin::Lane);
                let zero = b.constant(0u32);
                let first = b.eq(lane, zero);
                b.when(first, |b| _ = b.match_any(lane));
            },
        ];
        for mistake in mistakes {
            let mut b = Builder::new("wrong");
            b.at("src/main.rs", 12);
            mistake(&mut b);
            let error = b.finish().unwrap_err().to_string();
            assert!(error.contains("invalid: src/main.rs:12: "), "{error}");
        }
    }
}
