//! The parser: tokens to a [`Tree`] whose names are resolved and whose limits are checked.
//!
//! It descends recursively, with Pratt's method for binary operators. Every recursion passes
//! through [`Parser::nested`], which bounds it. The first error ends the parse.

mod address;
mod calls;
mod declaration;
mod expression;
mod helper;
mod initialiser;
mod keywords;
mod lone;
mod outputs;
mod postfix;
mod scope;
mod statement;
mod texture;
mod types;

use std::collections::BTreeMap;

pub(super) use self::keywords::is_keyword;
pub(super) use self::lone::parse_expression;
use self::scope::{Meaning, Scopes};
use super::ast::{
    AXES, Expr, ExprId, HelperId, Local, LocalId, Node, RecordId, Statement, StatementId, Tree,
};
use super::builtins::{COUNT_NAME, INDEX_NAMES};
use super::constant;
use super::diagnostic::{Result, fail};
use super::lexer::{Kind, Symbols, Token};
use super::limits::{self, Cost, MAX_NESTING, MAX_OPERATIONS, Usage};
use super::source::Span;
use super::types::{Declared, Scalar, Type};
use super::typing::Typing;
use crate::c::environment::Operand;

pub(super) fn parse(
    tokens: &[Token],
    symbols: &Symbols,
    operands: &[Operand],
) -> Result<(Tree, Cost)> {
    let mut parser = Parser::for_element(tokens, symbols, operands);
    for name in INDEX_NAMES {
        parser.scopes.declare(name, Meaning::Local(LocalId::INDEX));
    }
    parser
        .scopes
        .declare(COUNT_NAME, Meaning::Local(LocalId::COUNT));
    for (position, operand) in operands.iter().enumerate() {
        parser
            .scopes
            .declare(&operand.name, Meaning::Operand(position));
    }

    parser.scopes.open();
    let mut statements = Vec::new();
    while parser.peek().is_some() {
        statements.push(parser.statement()?);
    }
    parser.tree.main = parser.body(statements);
    if let Some(span) = parser.tree.shape_in_memory {
        parser.reserve(span, AXES.into(), Scalar::I64)?;
    }
    let cost = limits::check_calls(&parser.tree, &parser.frame.usage, &parser.helper_usages)?;
    parser.tree.unwritten_output = parser.check_outputs(tokens).err();
    Ok((parser.tree, cost))
}

/// Evaluates the condition of the `#if` at `directive`.
pub(super) fn directive_condition(
    tokens: &[Token],
    symbols: &Symbols,
    directive: Span,
) -> Result<bool> {
    let mut parser = Parser::new(tokens, symbols, &[], directive);
    parser.in_directive = true;
    let value = parser.constant_expression("the condition of `#if`")?;
    match parser.peek() {
        Some(_) => parser.unexpected("the end of the line"),
        None => Ok(value != 0),
    }
}

struct Parser<'a> {
    /// The tokens not yet read.
    tokens: &'a [Token],
    /// The place of the token read last.
    previous: Span,
    previous_text: &'a str,
    /// Whether the `>>` that comes next has closed the inner of its two lists.
    is_half_closed: bool,
    symbols: &'a Symbols,
    operands: &'a [Operand],
    /// Whether this is the condition of an `#if`, where every integer has 64 bits.
    in_directive: bool,

    tree: Tree,
    typing: Typing,
    scopes: Scopes<'a>,
    /// The vector types met so far, by their members' type and number.
    vectors: BTreeMap<(Scalar, usize), RecordId>,
    frame: Frame,
    helper_usages: Vec<Usage>,
    depth: usize,
    /// The local whose initialiser is being read.
    initialising: Option<LocalId>,
}

/// What belongs to the body being read: a helper's, or the snippet's own.
#[derive(Default)]
struct Frame {
    helper: Option<HelperId>,
    usage: Usage,
    returns: usize,
    /// For each enclosing loop, whether it has a `continue`.
    loops: Vec<bool>,
    switches: usize,
}

impl<'a> Parser<'a> {
    fn new(
        tokens: &'a [Token],
        symbols: &'a Symbols,
        operands: &'a [Operand],
        start: Span,
    ) -> Self {
        Self {
            tokens,
            previous: start,
            previous_text: "",
            is_half_closed: false,
            symbols,
            operands,
            in_directive: false,
            tree: Tree::default(),
            typing: Typing::new(vec![Type::Generic; operands.len()]),
            scopes: Scopes::default(),
            vectors: BTreeMap::new(),
            frame: Frame::default(),
            helper_usages: Vec::new(),
            depth: 0,
            initialising: None,
        }
    }

    /// One whose tree has the locals `idx` and `N`.
    fn for_element(tokens: &'a [Token], symbols: &'a Symbols, operands: &'a [Operand]) -> Self {
        let mut parser = Self::new(tokens, symbols, operands, Span::default());
        for name in [INDEX_NAMES[0], COUNT_NAME] {
            parser.tree.locals.push(Local::new(name, Scalar::I64));
        }
        parser
    }

    fn peek(&self) -> Option<Token> {
        self.tokens.first().copied()
    }

    /// The text of the token after the next `skipped`; empty past the end.
    fn text_after(&self, skipped: usize) -> &'a str {
        self.tokens
            .get(skipped)
            .map_or("", |&token| self.symbols.text(token))
    }

    fn text(&self) -> &'a str {
        self.text_after(0)
    }

    fn span(&self) -> Span {
        self.peek().map_or(self.previous, |token| token.span)
    }

    fn advance(&mut self) -> Span {
        self.previous = self.span();
        self.previous_text = self.text();
        self.tokens = self.tokens.get(1..).unwrap_or_default();
        self.previous
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.text() == text;
        if found {
            self.advance();
        }
        found
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) {
            Ok(())
        } else {
            self.unexpected(&format!("`{text}`"))
        }
    }

    /// CuPy and PyCUDA add the last semicolon themselves, so a text may end without one.
    fn end_statement(&mut self) -> Result<()> {
        if self.peek().is_none() {
            Ok(())
        } else {
            self.expect(";")
        }
    }

    fn unexpected<T>(&self, expected: &str) -> Result<T> {
        self.refuse_next(expected).map(|never| match never {})
    }

    #[cold]
    fn refuse_next(&self, expected: &str) -> Result<std::convert::Infallible> {
        let Some(token) = self.peek() else {
            return fail(self.previous, format!("expected {expected} after this"));
        };
        let text = self.text();
        match (token.kind, keywords::unsupported(text)) {
            (_, Some(why)) => fail(token.span, why),
            (Kind::String, _) => fail(token.span, "strings are not supported"),
            (Kind::Stray, _) => {
                let code = text.chars().next().map_or(0, u32::from);
                fail(
                    token.span,
                    format!("the character U+{code:04X} is not part of C"),
                )
            }
            // What is missing at the end of a line is reported there, not on the next.
            _ if expected == "`;`" && token.starts_line => {
                fail(self.previous, "expected `;` after this")
            }
            _ => fail(token.span, format!("expected {expected}, found `{text}`")),
        }
    }

    fn at_name(&self) -> bool {
        self.is_name_after(0)
    }

    fn is_name_after(&self, skipped: usize) -> bool {
        self.tokens
            .get(skipped)
            .is_some_and(|token| token.kind == Kind::Word)
            && !is_keyword(self.text_after(skipped))
    }

    fn name(&mut self) -> Result<(&'a str, Span)> {
        if self.at_name() {
            Ok((self.text(), self.advance()))
        } else {
            self.unexpected("a name")
        }
    }

    /// Parses one level deeper. The token that opens the level has just been read.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_NESTING {
            return limits::too_deep(self.previous);
        }
        self.depth += 1;
        self.frame.usage.own.depth = self.frame.usage.own.depth.max(self.depth);
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn spend(&mut self, operations: usize) -> Result<()> {
        self.frame.usage.own.operations += operations;
        if self.frame.usage.own.operations > MAX_OPERATIONS {
            return limits::too_many_operations(self.previous);
        }
        Ok(())
    }

    /// Adds an expression to the tree, once it is found to be well typed.
    fn node(&mut self, span: Span, expr: Expr) -> Result<ExprId> {
        self.spend(1)?;
        let id = ExprId(self.tree.nodes.len());
        let node = Node {
            expr,
            span,
            constant: None,
        };
        self.typing.push(&self.tree, &node)?;
        self.spend(self.tree.extra_operations(self.typing.of(id)))?;
        self.tree.nodes.push(node);
        self.tree[id].constant = constant::evaluate(&self.tree, &self.typing, id);
        Ok(id)
    }

    /// Wraps `operand` in a node that C implies there.
    fn implied(&mut self, operand: ExprId, wrap: impl FnOnce(ExprId) -> Expr) -> Result<ExprId> {
        self.node(self.tree[operand].span, wrap(operand))
    }

    fn converted(&mut self, operand: ExprId, to: impl Into<Declared>) -> Result<ExprId> {
        self.implied(operand, |operand| Expr::Convert(to.into(), operand))
    }

    fn add_statement(&mut self, statement: Statement) -> Result<StatementId> {
        self.spend(1)?;
        self.tree.statements.push(statement);
        Ok(StatementId(self.tree.statements.len() - 1))
    }
}
