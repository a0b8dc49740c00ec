//! Statements, CudaMat's two coordinate macros among them.

use std::collections::HashSet;

use super::Parser;
use super::scope::Meaning;
use crate::c::ast::{
    AXES, Array, Expr, ExprId, Indirection, Local, Loop, Section, Statement, StatementId, Switch,
};
use crate::c::builtins::Builtin;
use crate::c::diagnostic::{Result, fail};
use crate::c::types::Scalar;

/// About how many operations a coordinate macro stands for.
const COORDINATE_OPERATIONS: usize = 8 * AXES as usize;

impl Parser<'_> {
    pub(super) fn statement(&mut self) -> Result<StatementId> {
        let text = self.text();
        let span = self.span();
        let rest: fn(&mut Self) -> Result<Statement> = match text {
            ";" => |_| Ok(Statement::Block(Vec::new())),
            "{" => |parser| {
                parser
                    .scoped(Self::statements_to_brace)
                    .map(Statement::Block)
            },
            "if" => |parser| parser.scoped(Self::if_chain),
            "for" => |parser| parser.scoped(Self::for_loop),
            "while" => |parser| parser.scoped(Self::while_loop),
            "do" => |parser| parser.scoped(Self::do_loop),
            "switch" => |parser| parser.nested(Self::switch),
            "return" => Self::return_statement,
            "break" => Self::break_statement,
            "continue" => Self::continue_statement,
            "case" | "default" => {
                return fail(
                    span,
                    format!("`{text}` must be directly in the braces of a `switch`"),
                );
            }
            _ if self.at_name() && self.text_after(1) == ":" => {
                return fail(span, "labels and `goto` are not supported");
            }
            _ if self.starts_type(text) => return self.declaration(),
            _ => match self.scopes.find(text) {
                Some((Meaning::Builtin(Builtin::Coordinates), _)) => Self::coordinates,
                Some((Meaning::Builtin(Builtin::LinearIndex), _)) => Self::linear_index,
                Some((Meaning::Builtin(Builtin::Using), _)) => Self::using,
                _ => return self.expression_statement(),
            },
        };
        self.advance();
        let statement = rest(self)?;
        self.add_statement(statement)
    }

    fn expression_statement(&mut self) -> Result<StatementId> {
        let effect = self.effect()?;
        self.end_statement()?;
        self.add_statement(Statement::Expr(effect))
    }

    /// Parses one level deeper, and in a scope of its own.
    fn scoped<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.scopes.open();
        let parsed = self.nested(parse);
        self.scopes.close();
        parsed
    }

    /// Reads statements up to and with the closing brace.
    pub(super) fn statements_to_brace(&mut self) -> Result<Vec<StatementId>> {
        let opening = self.previous;
        let mut statements = Vec::new();
        while !self.eat("}") {
            if self.peek().is_none() {
                return fail(opening, "this `{` is never closed");
            }
            statements.push(self.statement()?);
        }
        Ok(statements)
    }

    /// What an `if` or a loop controls. Its braces are no further level of nesting.
    fn controlled(&mut self) -> Result<StatementId> {
        self.scopes.open();
        let statement = if self.eat("{") {
            let statements = self.statements_to_brace()?;
            self.add_statement(Statement::Block(statements))?
        } else {
            self.statement()?
        };
        self.scopes.close();
        Ok(statement)
    }

    fn parenthesised_condition(&mut self) -> Result<ExprId> {
        self.expect("(")?;
        let condition = self.condition()?;
        self.expect(")").map(|()| condition)
    }

    fn if_chain(&mut self) -> Result<Statement> {
        let mut arms = Vec::new();
        loop {
            arms.push((self.parenthesised_condition()?, self.controlled()?));
            if !self.eat("else") {
                return Ok(Statement::If(arms, None));
            }
            if !self.eat("if") {
                return Ok(Statement::If(arms, Some(self.controlled()?)));
            }
        }
    }

    fn loop_body(&mut self, condition: Option<ExprId>, step: Option<ExprId>) -> Result<Loop> {
        self.frame.loops.push(false);
        let body = self.controlled()?;
        let has_continue = self.frame.loops.pop() == Some(true);
        Ok(Loop {
            condition,
            tests_first: true,
            body,
            step,
            has_continue,
        })
    }

    fn for_loop(&mut self) -> Result<Statement> {
        self.expect("(")?;
        let start = match self.text() {
            ";" => self.statement()?,
            text if self.starts_type(text) => self.declaration()?,
            _ => self.expression_statement()?,
        };
        let condition = if self.text() == ";" {
            None
        } else {
            Some(self.condition()?)
        };
        self.expect(";")?;
        let step = if self.text() == ")" {
            None
        } else {
            Some(self.effect()?)
        };
        self.expect(")")?;
        let repeated = self.loop_body(condition, step)?;
        Ok(Statement::Block(vec![
            start,
            self.add_statement(Statement::Loop(repeated))?,
        ]))
    }

    fn while_loop(&mut self) -> Result<Statement> {
        let condition = self.parenthesised_condition()?;
        self.loop_body(Some(condition), None).map(Statement::Loop)
    }

    fn do_loop(&mut self) -> Result<Statement> {
        let repeated = self.loop_body(None, None)?;
        self.expect("while")?;
        let condition = Some(self.parenthesised_condition()?);
        self.end_statement()?;
        Ok(Statement::Loop(Loop {
            condition,
            tests_first: false,
            ..repeated
        }))
    }

    fn switch(&mut self) -> Result<Statement> {
        self.expect("(")?;
        let value = self.expression()?;
        let value = self.integer(value)?;
        self.expect(")")?;
        self.expect("{")?;
        self.scopes.open();
        self.frame.switches += 1;
        let sections = self.sections()?;
        self.frame.switches -= 1;
        let locals = self.scopes.close();
        for &local in &locals {
            if self.tree[local].indirection != Indirection::None {
                let name = &self.tree[local].name;
                return fail(
                    self.previous,
                    format!(
                        "a `case` could skip the declaration of `{name}`; put braces around it"
                    ),
                );
            }
            self.tree[local].in_switch = true;
            self.tree[local].assigned = true;
        }
        Ok(Statement::Switch(Switch {
            value,
            sections,
            locals,
        }))
    }

    fn sections(&mut self) -> Result<Vec<Section>> {
        let opening = self.previous;
        // The first has no label, and so never runs; it may declare variables.
        let mut sections = Vec::new();
        let mut current = Section::default();
        let mut labels = HashSet::new();
        while !self.eat("}") {
            let span = self.span();
            let label = if self.eat("case") {
                Some(self.constant_expression("a `case` label")?)
            } else if self.eat("default") {
                None
            } else if self.peek().is_none() {
                return fail(opening, "this `{` is never closed");
            } else {
                current.statements.push(self.statement()?);
                continue;
            };
            self.expect(":")?;
            if !labels.insert(label) {
                return fail(span, "the `switch` has this label already");
            }
            if !current.statements.is_empty() {
                sections.push(std::mem::take(&mut current));
            }
            current.cases.extend(label);
            current.is_default |= label.is_none();
        }
        sections.push(current);
        Ok(sections)
    }

    fn break_statement(&mut self) -> Result<Statement> {
        if self.frame.loops.is_empty() && self.frame.switches == 0 {
            return fail(self.previous, "`break` must be in a loop or a `switch`");
        }
        self.end_statement().map(|()| Statement::Break)
    }

    fn continue_statement(&mut self) -> Result<Statement> {
        let Some(has_continue) = self.frame.loops.last_mut() else {
            return fail(
                self.previous,
                "`continue` must be in a loop; `return` ends the element",
            );
        };
        *has_continue = true;
        self.end_statement().map(|()| Statement::Continue)
    }

    fn return_statement(&mut self) -> Result<Statement> {
        let span = self.previous;
        self.frame.returns += 1;
        let helper = self.frame.helper.map(|helper| &self.tree[helper]);
        let value = match (
            helper.map(|helper| helper.result),
            self.text() == ";" || self.peek().is_none(),
        ) {
            (None | Some(None), true) => None,
            (None, false) => return fail(span, "a snippet returns no value; write to an output"),
            (Some(None), false) => return fail(span, "a `void` function returns no value"),
            (Some(Some(_)), true) => return fail(span, "this function must return a value"),
            (Some(Some(result)), false) if self.text() == "{" => Some(self.initialiser(result)?),
            (Some(Some(result)), false) => {
                let value = self.expression()?;
                Some(self.converted(value, result)?)
            }
        };
        self.end_statement().map(|()| Statement::Return(value))
    }

    fn shape_argument(&mut self) -> Result<()> {
        self.expect(",")?;
        let argument = self.assignment()?;
        match self.tree[argument].expr {
            Expr::Array(Array::Shape, _) => self.spend(COORDINATE_OPERATIONS),
            _ => fail(
                self.tree[argument].span,
                "the second argument must be `sSize`",
            ),
        }
    }

    /// The rest of `CoordsNDFromIdx(index, sSize)`, which may have a name as a third argument.
    fn coordinates(&mut self) -> Result<Statement> {
        let start = self.previous;
        self.expect("(")?;
        let index = self.assignment()?;
        let index = self.integer(index)?;
        self.shape_argument()?;
        let (name, span) = if self.eat(",") {
            self.name()?
        } else {
            ("pos", start)
        };
        self.expect(")")?;
        self.eat(";");
        let local = Local::new(name, Scalar::I64);
        let declared = self.add_local(Local {
            dimensions: vec![AXES],
            is_coordinates: true,
            ..local
        });
        self.declare(name, span, Meaning::Local(declared))?;
        Ok(Statement::Coordinates { index, declared })
    }

    /// The rest of `IdxNDFromCoords(pos, sSize, target)`.
    fn linear_index(&mut self) -> Result<Statement> {
        self.expect("(")?;
        let argument = self.assignment()?;
        let coordinates = match self.tree[argument].expr {
            Expr::Array(Array::Local(local), _) if self.tree[local].is_coordinates => local,
            _ => {
                let span = self.tree[argument].span;
                return fail(span, "expected coordinates that `CoordsNDFromIdx` declared");
            }
        };
        self.shape_argument()?;
        self.expect(",")?;
        let target = self.assignment()?;
        self.mark_written(target)?;
        // This refuses a struct.
        self.converted(target, Scalar::I64)?;
        self.expect(")")?;
        self.eat(";");
        Ok(Statement::LinearIndex {
            coordinates,
            target,
        })
    }
}
