//! Macro definitions and their expansion.
//!
//! A token from a macro's body takes the place of the macro's use, and a token from an argument
//! keeps its own, so an error always points into the statement that has it. Every token that is
//! copied is counted, so that a bomb is refused early even if it expands to nothing.

use std::cell::Cell;
use std::collections::HashMap;
use std::rc::Rc;

use crate::c::diagnostic::{Result, fail, wrong_count};
use crate::c::lexer::{Kind, Symbol, Symbols, Token, first_token};
use crate::c::limits::{MAX_EXPANSION_STEPS, MAX_NESTING, MAX_SOURCE_BYTES, too_deep};
use crate::c::source::Span;

struct Macro {
    /// The number of parameters, with `...` as one; `None` without parentheses.
    parameters: Option<usize>,
    variadic: bool,
    body: Vec<BodyToken>,
    /// Whether its expansion is being read, during which its name is not expanded.
    busy: Cell<bool>,
}

/// One token of a macro's replacement list.
struct BodyToken {
    token: Token,
    parameter: Option<usize>,
    /// Whether `##` joins it to the token before.
    pasted: bool,
}

/// What is yet to be read: the text, and in front of it the expansions under way.
struct Input<'t> {
    text: std::slice::Iter<'t, Token>,
    expansions: Vec<(Rc<Macro>, std::vec::IntoIter<Token>)>,
}

impl Input<'_> {
    fn peek(&mut self) -> Option<Token> {
        while let Some((definition, tokens)) = self.expansions.last() {
            if let Some(token) = tokens.as_slice().first() {
                return Some(*token);
            }
            definition.busy.set(false);
            self.expansions.pop();
        }
        self.text.as_slice().first().copied()
    }

    fn next(&mut self) -> Option<Token> {
        self.peek()?;
        match self.expansions.last_mut() {
            Some((_, tokens)) => tokens.next(),
            None => self.text.next().copied(),
        }
    }
}

pub(super) struct Macros<'a> {
    pub symbols: &'a mut Symbols,
    defined: HashMap<Symbol, Rc<Macro>>,
    steps: usize,
    output_bytes: usize,
}

impl<'a> Macros<'a> {
    pub(super) fn new(symbols: &'a mut Symbols) -> Self {
        Self {
            symbols,
            defined: HashMap::new(),
            steps: 0,
            output_bytes: 0,
        }
    }

    pub(super) fn contains(&self, name: Token) -> bool {
        self.defined.contains_key(&name.symbol)
    }

    pub(super) fn undefine(&mut self, name: Token) {
        self.defined.remove(&name.symbol);
    }

    /// Defines `name` by the rest of its `#define` line, in place of any earlier definition.
    pub(super) fn define(&mut self, name: Token, line: &[Token]) -> Result<()> {
        let mut line = line.iter().copied().peekable();
        let mut parameters = HashMap::new();
        let mut variadic = false;
        let open = line.next_if(|&token| self.symbols.text(token) == "(" && !token.spaced);
        let mut closed = open.is_none()
            || line
                .next_if(|&token| self.symbols.text(token) == ")")
                .is_some();
        while !closed {
            let (Some(parameter), Some(after)) = (line.next(), line.next()) else {
                return fail(name.span, "this macro's parameters have no closing `)`");
            };
            variadic = self.symbols.text(parameter) == "...";
            let symbol = if variadic {
                self.symbols.intern("__VA_ARGS__")
            } else {
                parameter.symbol
            };
            let repeated = parameters.insert(symbol, parameters.len()).is_some();
            if repeated || !(variadic || parameter.kind == Kind::Word) {
                return fail(parameter.span, "expected a new name for a parameter");
            }
            closed = match self.symbols.text(after) {
                ")" => true,
                "," if !variadic => false,
                _ => return fail(after.span, "expected `)` after the macro's parameters"),
            };
        }

        let mut body = Vec::new();
        let mut pasted = false;
        while let Some(token) = line.next() {
            match self.symbols.text(token) {
                "#" => {
                    return fail(
                        token.span,
                        "`#` makes a string, and strings are not supported",
                    );
                }
                "##" if body.is_empty() || line.peek().is_none() => {
                    return fail(token.span, "`##` needs a token on either side");
                }
                "##" => pasted = true,
                _ => {
                    let parameter = parameters.get(&token.symbol).copied();
                    body.push(BodyToken {
                        token,
                        parameter,
                        pasted,
                    });
                    pasted = false;
                }
            }
        }
        let parameters = open.map(|_| parameters.len());
        let definition = Macro {
            parameters,
            variadic,
            body,
            busy: Cell::new(false),
        };
        self.defined.insert(name.symbol, Rc::new(definition));
        Ok(())
    }

    pub(super) fn expand(&mut self, text: &[Token]) -> Result<Vec<Token>> {
        self.expand_at(text, 0)
    }

    /// `depth` is the number of macro arguments that `text` lies in.
    fn expand_at(&mut self, text: &[Token], depth: usize) -> Result<Vec<Token>> {
        let mut input = Input {
            text: text.iter(),
            expansions: Vec::new(),
        };
        let mut output = Vec::new();
        while let Some((token, definition)) = self.next(&mut input) {
            let invoked = definition.filter(|definition| {
                definition.parameters.is_none()
                    || input
                        .peek()
                        .is_some_and(|next| self.symbols.text(next) == "(")
            });
            let Some(definition) = invoked else {
                if depth == 0 {
                    self.output_bytes += self.symbols.text(token).len();
                }
                if self.output_bytes > MAX_SOURCE_BYTES {
                    return fail(
                        token.span,
                        "the snippet is over 1 MiB once its macros are expanded",
                    );
                }
                output.push(token);
                continue;
            };
            if depth + input.expansions.len() >= MAX_NESTING {
                return too_deep(token.span);
            }
            let arguments = self.arguments(token, &definition, &mut input)?;
            let tokens = self.substitute(token.span, &definition, &arguments, depth)?;
            definition.busy.set(true);
            input.expansions.push((definition, tokens.into_iter()));
        }
        Ok(output)
    }

    /// The next token, with the macro that it may be expanded by.
    fn next(&self, input: &mut Input<'_>) -> Option<(Token, Option<Rc<Macro>>)> {
        let mut token = input.next()?;
        if token.kind != Kind::Word {
            return Some((token, None));
        }
        let definition = self.defined.get(&token.symbol);
        token.inert |= definition.is_some_and(|definition| definition.busy.get());
        Some((token, definition.filter(|_| !token.inert).cloned()))
    }

    fn spend(&mut self, steps: usize, span: Span) -> Result<()> {
        self.steps += steps;
        if self.steps > MAX_EXPANSION_STEPS {
            let limit = format!("over 1 MiB of text or {MAX_EXPANSION_STEPS} steps");
            return fail(span, format!("the macros expand too far: {limit}"));
        }
        Ok(())
    }

    fn arguments(
        &mut self,
        name: Token,
        definition: &Macro,
        input: &mut Input<'_>,
    ) -> Result<Vec<Vec<Token>>> {
        let Some(expected) = definition.parameters else {
            return Ok(Vec::new());
        };
        let _opening_parenthesis = input.next();
        let mut arguments = Vec::new();
        let mut current = Vec::new();
        let mut open = 0;
        loop {
            self.spend(1, name.span)?;
            let Some((token, _)) = self.next(input) else {
                return fail(name.span, "this macro's arguments have no closing `)`");
            };
            let in_rest = definition.variadic && arguments.len() + 1 == expected;
            match self.symbols.text(token) {
                ")" if open == 0 => break,
                "," if open == 0 && !in_rest => {
                    arguments.push(std::mem::take(&mut current));
                    continue;
                }
                "(" if open == MAX_NESTING => return too_deep(token.span),
                "(" => open += 1,
                ")" => open -= 1,
                _ => {}
            }
            current.push(token);
        }
        if expected > 0 || !arguments.is_empty() || !current.is_empty() {
            arguments.push(current);
        }
        if definition.variadic && arguments.len() + 1 == expected {
            arguments.push(Vec::new());
        }
        if arguments.len() != expected {
            let name_text = self.symbols.text(name);
            return wrong_count(name.span, name_text, expected, arguments.len());
        }
        Ok(arguments)
    }

    fn substitute(
        &mut self,
        span: Span,
        definition: &Macro,
        arguments: &[Vec<Token>],
        depth: usize,
    ) -> Result<Vec<Token>> {
        let mut expanded: Vec<Option<Vec<Token>>> = vec![None; arguments.len()];
        let mut output = Vec::new();
        // Where the tokens start that the next `##` would join to; an empty argument has none.
        let mut joinable = 0;
        for (at, body_token) in definition.body.iter().enumerate() {
            let verbatim =
                body_token.pasted || definition.body.get(at + 1).is_some_and(|p| p.pasted);
            let own = [Token {
                span,
                ..body_token.token
            }];
            let mut tokens: &[Token] = match body_token.parameter {
                None => &own,
                Some(parameter) if verbatim => &arguments[parameter],
                Some(parameter) => match &mut expanded[parameter] {
                    Some(tokens) => tokens,
                    empty => empty.insert(self.expand_at(&arguments[parameter], depth + 1)?),
                },
            };
            self.spend(tokens.len().max(1), span)?;
            if !body_token.pasted {
                joinable = output.len();
            } else if let ([.., left], [right, rest @ ..]) = (&mut output[joinable..], tokens) {
                *left = self.paste(span, *left, *right)?;
                tokens = rest;
            }
            output.extend_from_slice(tokens);
        }
        Ok(output)
    }

    fn paste(&mut self, span: Span, left: Token, right: Token) -> Result<Token> {
        let text = [self.symbols.text(left), self.symbols.text(right)].concat();
        self.spend(text.len(), span)?;
        let (kind, length) = first_token(&text);
        if length != text.len() {
            return fail(span, format!("`##` gives `{text}`, which is not one token"));
        }
        Ok(Token {
            kind,
            symbol: self.symbols.intern(&text),
            span,
            inert: false,
            ..left
        })
    }
}
