//! Comments and printing.

use std::mem::take;

use super::code::Code;
use super::{Dialect, Printer};
use crate::ir::{Scalar, Value};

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

    pub(super) fn print(&mut self, pieces: &[Box<str>], values: &[Value]) {
        /// NVIDIA's `printf` ignores any more.
        const MOST_ARGUMENTS: usize = 32;
        let mut format = escape(&pieces[0]);
        let mut args = Vec::new();
        for (&value, piece) in values.iter().zip(&pieces[1..]) {
            let scalar = self.kernel.scalar(value);
            let code = self.value(value);
            let choice = |(yes, no)| code.clone().choose(Code::atom(yes), Code::atom(no));
            let (conversion, more) = match scalar {
                // OpenCL's `%s` takes only a literal. `%.0x` prints nothing for zero.
                Scalar::Bool if self.dialect != Dialect::Cuda => (
                    "%.0x%c%c%ce",
                    [("0", "0xf"), ("'t'", "'a'"), ("'r'", "'l'"), ("'u'", "'s'")]
                        .map(choice)
                        .into(),
                ),
                Scalar::Bool => ("%s", vec![choice((r#""true""#, r#""false""#))]),
                Scalar::F32 => ("%.9g", vec![code]),
                Scalar::F64 => ("%.17g", vec![code]),
                Scalar::I64 => (self.dialect.pick("%lld", "%ld"), vec![code]),
                Scalar::U64 => (self.dialect.pick("%llu", "%lu"), vec![code]),
                Scalar::U32 => ("%u", vec![code]),
                _ => ("%d", vec![code.cast(Scalar::I32)]),
            };
            if args.len() + more.len() > MOST_ARGUMENTS {
                self.printf(take(&mut format), take(&mut args));
            }
            format.extend([conversion, &escape(piece)]);
            args.extend(more);
        }
        self.printf(format, args);
    }

    fn printf(&mut self, format: String, args: Vec<Code>) {
        if format.is_empty() {
            return;
        }
        self.line("printf(");
        self.indented(|printer| {
            printer.line(format!(
                "\"{format}\"{}",
                if args.is_empty() { "" } else { "," }
            ));
            if !args.is_empty() {
                printer.line(Code::list(args));
            }
        });
        self.line(");");
    }
}

/// `text` as part of a string literal that `printf` writes unchanged.
fn escape(text: &str) -> String {
    let escape = |byte| match byte {
        b'%' => "%%".into(),
        b'\n' => "\\n".into(),
        b'"' | b'\\' | b'?' => format!("\\{}", char::from(byte)),
        b' '..=b'~' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    text.bytes().map(escape).collect()
}
