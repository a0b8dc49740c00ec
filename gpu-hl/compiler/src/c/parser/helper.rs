//! The prototypes and definitions of helper functions.

use super::scope::{Meaning, Qualified, TOP_LEVEL};
use super::{Frame, Parser};
use crate::c::ast::{
    Body, Helper, HelperId, Indirection, Local, LocalId, Statement, StatementId, short_name,
};
use crate::c::diagnostic::{Result, fail};
use crate::c::limits::Usage;
use crate::c::source::Span;
use crate::c::types::Declared;

struct Parameter<'a> {
    local: LocalId,
    name: Option<(&'a str, Span)>,
}

impl<'a> Parser<'a> {
    /// Reads a helper from the `(` after its name. Returns whether it had a body.
    pub(super) fn helper(
        &mut self,
        name: &'a str,
        span: Span,
        result: Option<Declared>,
    ) -> Result<bool> {
        if self.scopes.level() != TOP_LEVEL {
            return fail(
                span,
                "a function can be declared only at the top level of the snippet",
            );
        }
        let parameters = self.parameters()?;
        let locals = parameters.iter().map(|parameter| parameter.local).collect();
        let declared = Helper {
            name: short_name(name),
            result,
            parameters: locals,
            body: None,
        };
        let id = self.declare_helper(name, span, declared)?;
        if !self.eat("{") {
            return Ok(false);
        }
        if self.tree[id].body.is_some() {
            return fail(span, format!("`{name}` is already defined"));
        }

        self.scopes.open();
        for Parameter { local, name } in parameters {
            if let Some((name, span)) = name {
                self.declare(name, span, Meaning::Local(local))?;
            }
        }
        let main = std::mem::replace(
            &mut self.frame,
            Frame {
                helper: Some(id),
                ..Frame::default()
            },
        );
        let statements = self.nested(Self::statements_to_brace)?;
        self.tree[id].body = Some(self.body(statements));
        self.helper_usages[id.0] = std::mem::replace(&mut self.frame, main).usage;
        self.scopes.close();
        Ok(true)
    }

    /// Ends the current frame's body.
    pub(super) fn body(&self, statements: Vec<StatementId>) -> Body {
        let last = statements.last().map(|&last| &self.tree[last]);
        let final_returns = usize::from(matches!(last, Some(Statement::Return(_))));
        Body {
            statements,
            returns_early: self.frame.returns > final_returns,
        }
    }

    fn declare_helper(&mut self, name: &'a str, span: Span, helper: Helper) -> Result<HelperId> {
        let Some(Meaning::Helper(id)) = self.scopes.find_innermost(name) else {
            let id = HelperId(self.tree.helpers.len());
            self.tree.helpers.push(helper);
            self.helper_usages.push(Usage::default());
            return self.declare(name, span, Meaning::Helper(id)).map(|()| id);
        };
        let signature = |helper: &Helper| {
            let parameters = helper.parameters.iter().map(|&local| &self.tree[local]);
            let parameters = parameters.map(|local| {
                (
                    local.ty,
                    local.indirection,
                    local.is_const && local.indirection != Indirection::None,
                )
            });
            (helper.result, parameters.collect::<Vec<_>>())
        };
        if signature(&helper) != signature(&self.tree[id]) {
            return fail(
                span,
                format!(
                    "`{name}` was declared before with other types, and overloading is not supported"
                ),
            );
        }
        if self.tree[id].body.is_none() {
            self.tree[id] = helper;
        }
        Ok(id)
    }

    fn parameters(&mut self) -> Result<Vec<Parameter<'a>>> {
        self.advance();
        if self.text_after(1) == ")" {
            self.eat("void");
        }
        let mut parameters = Vec::new();
        let mut more = self.text() != ")";
        while more {
            parameters.push(self.parameter()?);
            more = self.eat(",");
        }
        self.expect(")")?;
        Ok(parameters)
    }

    fn parameter(&mut self) -> Result<Parameter<'a>> {
        let Qualified {
            ty: Some(ty),
            is_const,
        } = self.explicit_type()?
        else {
            return fail(
                self.previous,
                "a parameter cannot be `void`, or point to it",
            );
        };
        let mut indirection = self.indirection()?;
        let name = if self.at_name() {
            Some(self.name()?)
        } else {
            None
        };
        let bracket = self.span();
        // As in C, an array parameter is a pointer, and its size means nothing.
        match (self.dimensions()?.0.len(), indirection) {
            (0, _) => {}
            (1, Indirection::None) => indirection = Indirection::Pointer,
            _ => {
                return fail(
                    bracket,
                    "pointers to arrays and to pointers are not supported",
                );
            }
        }
        if self.text() == "=" {
            return fail(self.span(), "default arguments are not supported");
        }
        let local = Local::new(name.map_or("unused", |(name, _)| name), ty);
        Ok(Parameter {
            local: self.add_local(Local {
                is_const,
                indirection,
                ..local
            }),
            name,
        })
    }
}
