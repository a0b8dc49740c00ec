//! The preprocessor: directives here, macro expansion in [`macros`].

mod macros;

use self::macros::Macros;
use super::builtins::{self, Builtin};
use super::diagnostic::{Result, fail};
use super::lexer::{Kind, Symbols, Token};
use super::limits::{MAX_NESTING, too_deep};
use super::literal::Literal;
use super::parser;

/// An `#if` whose `#endif` is yet to come.
struct Conditional {
    directive: Token,
    /// Whether the current branch is kept.
    active: bool,
    /// Whether no later branch may be kept.
    decided: bool,
    seen_else: bool,
}

struct Preprocessor<'a> {
    macros: Macros<'a>,
    conditionals: Vec<Conditional>,
}

/// Obeys the directives in `tokens` and expands the macros in the rest.
pub(super) fn preprocess(mut tokens: &[Token], symbols: &mut Symbols) -> Result<Vec<Token>> {
    let hash = symbols.intern("#");
    let opens_directive = |token: &Token| token.starts_line && token.symbol == hash;
    let mut preprocessor = Preprocessor {
        macros: Macros::new(symbols),
        conditionals: Vec::new(),
    };
    let mut output = Vec::new();
    while let [first, rest @ ..] = tokens {
        if opens_directive(first) {
            let line;
            (line, tokens) = rest.split_at(rest.iter().take_while(|t| !t.starts_line).count());
            if let [name, operands @ ..] = line {
                preprocessor.directive(*name, operands)?;
            }
        } else {
            let text;
            (text, tokens) =
                tokens.split_at(tokens.iter().take_while(|t| !opens_directive(t)).count());
            if preprocessor.active() {
                output.extend(preprocessor.macros.expand(text)?);
            }
        }
    }
    match preprocessor.conditionals.last() {
        Some(open) => fail(open.directive.span, "this conditional has no `#endif`"),
        None => Ok(output),
    }
}

impl Preprocessor<'_> {
    fn active(&self) -> bool {
        self.conditionals
            .last()
            .is_none_or(|conditional| conditional.active)
    }

    fn text(&self, token: Token) -> &str {
        self.macros.symbols.text(token)
    }

    fn directive(&mut self, directive: Token, operands: &[Token]) -> Result<()> {
        let span = directive.span;
        match self.text(directive) {
            "if" | "ifdef" | "ifndef" => {
                if self.conditionals.len() == MAX_NESTING {
                    return too_deep(span);
                }
                let skipped = !self.active();
                let active = !skipped && self.holds(directive, operands)?;
                let decided = skipped || active;
                self.conditionals.push(Conditional {
                    directive,
                    active,
                    decided,
                    seen_else: false,
                });
            }
            "elif" | "else" | "endif" => self.next_branch(directive, operands)?,
            _ if !self.active() => {}
            "define" => {
                let name = macro_name(directive, operands)?;
                self.macros.define(name, &operands[1..])?;
            }
            "undef" => self.macros.undefine(macro_name(directive, operands)?),
            "pragma" => {}
            "error" => {
                let words: Vec<_> = operands.iter().map(|&word| self.text(word)).collect();
                return fail(span, format!("#error {}", words.join(" ")));
            }
            "include" => {
                return fail(
                    span,
                    "`#include` is not supported; the names of <math.h> and <stdint.h> are built in",
                );
            }
            other => return fail(span, format!("the directive `#{other}` is not supported")),
        }
        Ok(())
    }

    fn next_branch(&mut self, directive: Token, operands: &[Token]) -> Result<()> {
        let name = self.text(directive);
        let Some(open) = self.conditionals.last() else {
            return fail(directive.span, format!("`#{name}` without `#if`"));
        };
        let ends = name == "endif";
        let seen_else = name == "else";
        if open.seen_else && !ends {
            return fail(directive.span, format!("`#{name}` after `#else`"));
        }
        let opening = open.directive;
        let decided = open.decided;
        self.conditionals.pop();
        if !ends {
            let active = !decided && (seen_else || self.holds(directive, operands)?);
            let decided = decided || active;
            self.conditionals.push(Conditional {
                directive: opening,
                active,
                decided,
                seen_else,
            });
        }
        Ok(())
    }

    fn is_defined(&self, name: Token) -> bool {
        self.macros.contains(name)
            || matches!(builtins::find(self.text(name)), Some(Builtin::Constant(_)))
    }

    /// Whether the condition of an `#if`, `#elif`, `#ifdef` or `#ifndef` holds.
    fn holds(&mut self, directive: Token, mut operands: &[Token]) -> Result<bool> {
        match self.text(directive) {
            "ifdef" => return Ok(self.is_defined(macro_name(directive, operands)?)),
            "ifndef" => return Ok(!self.is_defined(macro_name(directive, operands)?)),
            _ => {}
        }
        let mut tokens = Vec::new();
        while let [token, rest @ ..] = operands {
            operands = rest;
            if self.text(*token) != "defined" {
                tokens.push(*token);
                continue;
            }
            let name;
            (name, operands) = match rest {
                [open, name, close, rest @ ..]
                    if self.text(*open) == "(" && self.text(*close) == ")" =>
                {
                    (macro_name(*token, &[*name])?, rest)
                }
                _ => (macro_name(*token, rest)?, &rest[1..]),
            };
            tokens.push(self.truth(*token, self.is_defined(name)));
        }

        let mut tokens = self.macros.expand(&tokens)?;
        for token in tokens.iter_mut().filter(|token| token.kind == Kind::Word) {
            let builtin = builtins::find(self.text(*token));
            if !matches!(builtin, Some(Builtin::Constant(Literal::Integer(..)))) {
                *token = self.truth(*token, false);
            }
        }
        parser::directive_condition(&tokens, self.macros.symbols, directive.span)
    }

    /// The number 1 or 0, in the place of `token`.
    fn truth(&mut self, token: Token, value: bool) -> Token {
        let symbol = self.macros.symbols.intern(if value { "1" } else { "0" });
        Token {
            kind: Kind::Number,
            symbol,
            ..token
        }
    }
}

fn macro_name(directive: Token, operands: &[Token]) -> Result<Token> {
    match operands.first() {
        Some(name) if name.kind == Kind::Word => Ok(*name),
        other => fail(
            other.unwrap_or(&directive).span,
            "expected the name of a macro",
        ),
    }
}
