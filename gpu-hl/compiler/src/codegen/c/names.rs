//! Turns any text into an identifier that means nothing else to any compiler.
//!
//! No list of reserved words could be complete, since each OpenCL driver defines macros of its own.
//! So a user's name is either one letter, or starts with a letter and ends in one underscore, which
//! is a form that neither the languages nor the printer's own names take.

use rustc_hash::{FxHashMap, FxHashSet};

/// Some drivers make a file name of the kernel's.
const MAX_LENGTH: usize = 40;

/// The identifiers of one kernel. No two are the same, so nothing is ever shadowed.
#[derive(Default)]
pub(crate) struct Names {
    taken: FxHashSet<String>,
    /// How often each stem has been tried, so that many uses of one name take linear time.
    tries: FxHashMap<String, u32>,
    temporaries: u32,
}

impl Names {
    /// A new identifier that looks like `text`.
    pub(super) fn user(&mut self, text: &str) -> String {
        let mut stem = stem(text);
        // Include guards are the one kind of macro that ends in an underscore.
        if stem.contains('_') && !stem.contains(|c: char| c.is_ascii_lowercase()) {
            stem.make_ascii_lowercase();
        }
        let tries = self.tries.entry(stem.clone()).or_default();
        loop {
            *tries += 1;
            let name = match *tries {
                1 if stem.len() == 1 => stem.clone(),
                1 => format!("{stem}_"),
                n => format!("{stem}{n}_"),
            };
            if self.taken.insert(name.clone()) {
                return name;
            }
        }
    }

    /// A new identifier for a function. It ends in an underscore, so that `result` can be appended.
    pub(crate) fn function(&mut self, text: &str) -> String {
        let stem = stem(text);
        self.user(&if stem.len() == 1 { stem + "1" } else { stem })
    }

    /// A new identifier for something that the user did not name.
    pub(crate) fn temporary(&mut self, prefix: &str) -> String {
        self.temporaries += 1;
        format!("{prefix}{}", self.temporaries)
    }
}

/// The name of a kernel's function.
pub(super) fn entry(kernel: &str) -> String {
    match stem(kernel).as_str() {
        // OpenCL C has an `enqueue_kernel` of its own.
        "enqueue" => "enqueue1_kernel".into(),
        stem => format!("{stem}_kernel"),
    }
}

/// Letters and digits joined by single underscores, with a letter first.
fn stem(text: &str) -> String {
    let words = text
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty());
    let mut stem: String = words
        .flat_map(|word| word.chars().chain(['_']))
        .take(MAX_LENGTH)
        .collect();
    stem.truncate(stem.trim_end_matches('_').len());
    if !stem.starts_with(|c: char| c.is_ascii_alphabetic()) {
        stem.insert(0, 'v');
    }
    stem
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_becomes_a_distinct_identifier() {
        let mut names = Names::default();
        let texts = [
            "x",
            "x",
            "x2",
            "int",
            "__global__",
            "M_PI",
            "t1",
            "",
            "größe",
            "9 */ lives\n",
            "x",
        ];
        let expected = [
            "x",
            "x2_",
            "x22_",
            "int_",
            "global_",
            "m_pi_",
            "t1_",
            "v",
            "gr_e_",
            "v9_lives_",
            "x3_",
        ];
        assert_eq!(texts.map(|text| names.user(text)), expected);
        assert_eq!(
            entry(&"long name ".repeat(100)),
            "long_name_long_name_long_name_long_name_kernel"
        );
    }
}
