//! Comments and printing.

use super::Printer;
use super::code::Code;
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
        let (mut format, mut args) = (escape(&pieces[0]), Vec::new());
        for (&value, piece) in values.iter().zip(&pieces[1..]) {
            let (scalar, code) = (self.kernel.scalar(value), self.value(value));
            let (conversion, arg) = match scalar {
                Scalar::Bool => ("%s", code.choose(Code::atom(r#""true""#), Code::atom(r#""false""#))),
                Scalar::F32 => ("%.9g", code),
                Scalar::F64 => ("%.17g", code),
                Scalar::I64 => (self.dialect.pick("%lld", "%ld"), code),
                Scalar::U64 => (self.dialect.pick("%llu", "%lu"), code),
                Scalar::U32 => ("%u", code),
                _ => ("%d", code.cast(Scalar::I32)),
            };
            format.extend([conversion, &escape(piece)]);
            args.push(arg);
        }
        if format.is_empty() {
            return;
        }
        self.line("printf(");
        self.indented(|printer| {
            printer.line(format!("\"{format}\"{}", if args.is_empty() { "" } else { "," }));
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
