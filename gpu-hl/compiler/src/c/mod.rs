//! The C front end: the text of a snippet to IR for one element.
//!
//! [`parse`] lexes, preprocesses and parses, and reports all that is wrong whatever the element
//! types are. [`ParsedSnippet::lower`] then types the tree for given elements and emits it. No
//! input makes either take more than linear time, or recurse deeper than the limits in `limits`
//! allow. `docs/snippet-language.md` describes the language.

mod ast;
mod builtins;
mod constant;
#[warn(missing_docs)]
mod diagnostic;
pub mod environment;
mod lexer;
mod limits;
mod literal;
mod lower;
mod namespaces;
mod parser;
mod preprocessor;
mod record;
mod source;
#[cfg(test)]
mod tests;
mod types;
mod typing;

pub use diagnostic::Diagnostic;

use self::ast::Tree;
use self::environment::{Environment, Operand};
use self::lexer::{Kind, Symbols, Token};
use self::limits::{Cost, MAX_SOURCE_BYTES};
use self::source::{SnippetText, Span};
use self::typing::Typing;
use crate::DType;
use crate::ir::{self, Builder};

/// A snippet that has been parsed, and is valid for some element types at least.
#[derive(Debug)]
pub struct ParsedSnippet {
    source: SnippetText,
    tree: Tree,
    operands: usize,
    cost: Cost,
}

/// Parses `source`, in which `operands` can be named. Errors call it `title`.
pub fn parse(source: &str, title: &str, operands: &[Operand]) -> Result<ParsedSnippet, Diagnostic> {
    parse_with(source, title, operands.len(), &|tokens, symbols| {
        parser::parse(tokens, symbols, operands)
    })
}

/// As [`parse`], for one expression. The program stores it, or its truth if it `is_condition`, to
/// one further operand.
pub fn parse_expression(
    source: &str,
    title: &str,
    operands: &[Operand],
    is_condition: bool,
) -> Result<ParsedSnippet, Diagnostic> {
    let grammar: &Grammar<'_> =
        &|tokens, symbols| parser::parse_expression(tokens, symbols, operands, is_condition);
    parse_with(source, title, operands.len() + 1, grammar)
}

type Grammar<'a> = dyn Fn(&[Token], &Symbols) -> diagnostic::Result<(Tree, Cost)> + Sync + 'a;

fn parse_with(
    source: &str,
    title: &str,
    operands: usize,
    grammar: &Grammar<'_>,
) -> Result<ParsedSnippet, Diagnostic> {
    let source = SnippetText::new(title, source);
    match ir::with_deep_stack(|| parse_text(&source.text, grammar)) {
        Ok((tree, cost)) => Ok(ParsedSnippet {
            source,
            tree,
            operands,
            cost,
        }),
        Err(problem) => Err(Diagnostic::new(&source, problem)),
    }
}

fn parse_text(text: &str, grammar: &Grammar<'_>) -> diagnostic::Result<(Tree, Cost)> {
    if text.len() > MAX_SOURCE_BYTES {
        return diagnostic::fail(Span::default(), "the snippet is over 1 MiB");
    }
    let mut symbols = Symbols::default();
    let tokens = lexer::tokenize(text, &mut symbols)?;
    let tokens = preprocessor::preprocess(&tokens, &mut symbols)?;
    let tokens = namespaces::join(&tokens, &mut symbols)?;
    grammar(&tokens, &symbols)
}

/// Checks that a snippet could refer to an operand by `name`, or says why not.
pub fn check_name(name: &str) -> Result<(), String> {
    let why = if lexer::first_token(name) != (Kind::Word, name.len()) {
        "is not a C identifier"
    } else if parser::is_keyword(name) {
        "is a keyword"
    } else if builtins::is_reserved(name) {
        "is a built-in name"
    } else {
        return Ok(());
    };
    Err(format!("`{}` {why}", name.escape_debug()))
}

impl ParsedSnippet {
    /// Gives the error that [`lower`](Self::lower) would for operands of these types, unless that
    /// is for its size.
    pub fn check(&self, dtypes: &[DType]) -> Result<(), Diagnostic> {
        let typing = Typing::of_tree(&self.tree, dtypes.iter().copied());
        typing
            .map(drop)
            .map_err(|problem| Diagnostic::new(&self.source, problem))
    }

    /// Fails if an output is never written.
    pub fn check_outputs(&self) -> Result<(), Diagnostic> {
        self.tree
            .unwritten_output
            .clone()
            .map_or(Ok(()), |problem| {
                Err(Diagnostic::new(&self.source, problem))
            })
    }

    /// Emits the code for one element. After an error the builder is of no more use.
    ///
    /// Call it inside [`ir::with_deep_stack`].
    pub fn lower(
        &self,
        builder: &mut Builder,
        environment: &mut dyn Environment,
    ) -> Result<(), Diagnostic> {
        lower::lower(self, builder, environment)
            .map_err(|problem| Diagnostic::new(&self.source, problem))
    }

    /// Whether `sSize` or a coordinate macro occurs.
    #[inline]
    pub fn uses_shape(&self) -> bool {
        self.tree.uses_shape
    }

    /// How many coordinates the texture `operand` is sampled with, if it is sampled.
    pub fn texture_axes(&self, operand: usize) -> Option<usize> {
        self.tree.texture_axes.get(&operand).copied()
    }

    /// At most how many bytes of private arrays each [`lower`](Self::lower) adds to the kernel.
    #[inline]
    pub fn private_bytes(&self) -> u64 {
        self.cost.private_bytes
    }

    /// About how many operations each [`lower`](Self::lower) emits.
    #[inline]
    pub fn operations(&self) -> usize {
        self.cost.operations
    }
}
