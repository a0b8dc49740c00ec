//! Prints inline PTX.

use super::Printer;
use super::code::type_name;
use crate::ir::{Assembly, Scalar};

/// The kind of register that holds `scalar`.
fn constraint(scalar: Scalar) -> char {
    match (scalar, scalar.size()) {
        (Scalar::F32, _) => 'f',
        (Scalar::F64, _) => 'd',
        (_, 8) => 'l',
        (_, 2) => 'h',
        _ => 'r',
    }
}

impl Printer<'_> {
    pub(super) fn assembly(&mut self, assembly: &Assembly) {
        let mut outputs = Vec::new();
        for (position, &result) in assembly.results.iter().enumerate() {
            let is_tied = position < assembly.tied;
            let start = match is_tied {
                true => self.value(assembly.operands[position]).to_string(),
                false => "0".into(),
            };
            self.define(result, start);
            let access = if is_tied { '+' } else { '=' };
            let register = constraint(self.kernel.scalar(result));
            outputs.push(format!(r#""{access}{register}"({})"#, self.values[result]));
        }

        let mut inputs = Vec::new();
        for &operand in &assembly.operands[assembly.tied..] {
            let scalar = self.kernel.scalar(operand);
            let (register, ty) = (constraint(scalar), type_name(scalar));
            inputs.push(format!(r#""{register}"(({ty})({}))"#, self.value(operand)));
        }
        inputs.extend((assembly.array).map(|array| format!(r#""l"({})"#, self.arrays[array])));

        let lines = assembly.text.lines().map(|line| format!(r#""{line}\n""#));
        let (volatile, clobbers) = match assembly.is_pure {
            true => ("", ""),
            false => (" volatile", r#" : "memory""#),
        };
        self.line(format!("asm{volatile}("));
        lines.for_each(|line| self.line(format!("    {line}")));
        self.line(format!(
            "    : {} : {}{clobbers});",
            outputs.join(", "),
            inputs.join(", ")
        ));
    }
}
