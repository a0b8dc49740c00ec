//! Comments.

use super::Printer;

impl Printer<'_> {
    /// Prints `text` as `//` lines of printable ASCII, none of which can continue on the next.
    pub(super) fn comment(&mut self, text: &str) {
        for line in text.lines() {
            let mut comment = String::from("// ");
            for c in line.trim_end().chars() {
                match c {
                    // `??/` is a backslash.
                    '?' if comment.ends_with('?') => comment += " ?",
                    ' '..='~' => comment.push(c),
                    '\t' => comment.push(' '),
                    _ => comment += &format!("<U+{:04X}>", u32::from(c)),
                }
            }
            if comment.ends_with('\\') {
                comment += " //";
            }
            self.line(comment.trim_end());
        }
    }
}
