//! Finds an output that a snippet never writes, which would silently stay zeros.

use super::Parser;
use crate::c::diagnostic::{Result, fail};
use crate::c::lexer::Token;

impl Parser<'_> {
    /// Fails unless each output is assigned to, by the snippet or by a helper that it calls.
    /// `tokens` are the whole text's.
    pub(super) fn check_outputs(&self, tokens: &[Token]) -> Result<()> {
        let is_written = self.written_operands();
        let mut operands = self.operands.iter().zip(is_written);
        let Some((output, _)) =
            operands.find(|(operand, is_written)| operand.role.is_written() && !is_written)
        else {
            return Ok(());
        };

        let name = &output.name;
        let first_mention = tokens
            .iter()
            .find(|&&token| self.symbols.text(token) == name);
        let span = first_mention.map_or(self.previous, |token| token.span);
        let advice = match self.tree.locals.iter().any(|local| local.name == *name) {
            true => "a variable of that name hides it".into(),
            false => format!("assign to it, as in `{name}[idx] = ...;`"),
        };
        fail(
            span,
            format!("the output `{name}` is never written; {advice}"),
        )
    }

    /// For each operand, whether the snippet's own body or a helper that it reaches assigns to it.
    fn written_operands(&self) -> Vec<bool> {
        let mut is_written = vec![false; self.operands.len()];
        let mut is_reached = vec![false; self.helper_usages.len()];
        let mut pending = vec![&self.frame.usage];
        while let Some(usage) = pending.pop() {
            usage
                .written
                .iter()
                .for_each(|&operand| is_written[operand] = true);
            for call in &usage.calls {
                if !std::mem::replace(&mut is_reached[call.helper.0], true) {
                    pending.push(&self.helper_usages[call.helper.0]);
                }
            }
        }
        is_written
    }
}
