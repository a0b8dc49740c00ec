//! `tex1D`, `tex2D` and `tex3D`.

use super::Parser;
use super::scope::Meaning;
use crate::c::ast::Expr;
use crate::c::diagnostic::{Result, fail};
use crate::c::environment::Role;
use crate::c::source::Span;
use crate::c::types::Scalar;

impl Parser<'_> {
    /// What follows the name of the `function` at `span`: `(texture, x, y)`, perhaps with a channel
    /// last.
    pub(super) fn sample(&mut self, span: Span, function: &str, axes: usize) -> Result<Expr> {
        let usage = || {
            format!(
                "write `{function}(texture, {})`, perhaps with a channel last",
                ["x", "y", "z"][..axes].join(", ")
            )
        };
        if !self.eat("(") || !self.at_name() {
            return fail(span, usage());
        }
        let (name, name_span) = self.name()?;
        let operand = match self.scopes.find(name) {
            Some((Meaning::Operand(operand), _))
                if self.operands[operand].role == Role::Texture =>
            {
                operand
            }
            _ => return fail(name_span, format!("`{name}` is not a texture")),
        };
        let earlier = *self.tree.texture_axes.entry(operand).or_insert(axes);
        if earlier != axes {
            return fail(
                span,
                format!("`{name}` is also sampled with `tex{earlier}D`"),
            );
        }
        let mut position = Vec::new();
        while self.eat(",") {
            position.push(self.nested(Self::assignment)?);
        }
        self.expect(")")?;
        let channel = if position.len() == axes + 1 {
            position.pop()
        } else {
            None
        };
        if position.len() != axes {
            return fail(span, usage());
        }
        let position = position
            .into_iter()
            .map(|x| self.converted(x, Scalar::F32))
            .collect::<Result<_>>()?;
        Ok(Expr::Sample {
            operand,
            position,
            channel: channel.map(|channel| self.integer(channel)).transpose()?,
        })
    }
}
