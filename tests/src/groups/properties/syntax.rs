//! Generated programs, and their text.

use std::fmt::{self, Display, Formatter};

use super::value::{Type, Value, working_type};

/// The length of the local array, `cells`.
pub(super) const CELLS: usize = 4;

/// Statements, and then values to store. There is an input `a_T` and a variable `v_T` of each type.
#[derive(Clone, Debug)]
pub(super) struct Program {
    pub body: Vec<Statement>,
    pub results: Vec<Expression>,
}

#[derive(Clone, Debug)]
pub(super) enum Statement {
    Evaluate(Expression),
    If(Expression, Vec<Self>, Vec<Self>),
    /// Counts its own `i` from 0, while that is below an integer.
    Loop(Loop, Expression, Vec<Self>),
    /// The arms are `case 0`, `case 1` and so on, and the last is `default`.
    Switch(Expression, Vec<Vec<Self>>),
    Break,
    Continue,
    Return,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Loop {
    For,
    While,
    Do,
}

#[derive(Clone, Debug)]
pub(super) enum Expression {
    /// Not negative, and of a promoted type.
    Literal(Value),
    Idx,
    Count,
    /// The innermost loop's `i`.
    Counter,
    Input(Type, Box<Self>),
    Read(Place),
    /// With the operator of a compound assignment.
    Assign(Place, Option<&'static str>, Box<Self>),
    PostIncrement(Place),
    Cast(Type, Box<Self>),
    Unary(&'static str, Box<Self>),
    Binary(&'static str, Box<[Self; 2]>),
    Choose(Box<[Self; 3]>),
    Call(&'static str, Vec<Self>),
}

#[derive(Clone, Debug)]
pub(super) enum Place {
    Variable(Type),
    /// The `int` named `t`: the only one that is changed in the middle of an expression.
    Temporary,
    Cell(Box<Expression>),
}

impl Place {
    pub(super) fn ty(&self) -> Type {
        if let Self::Variable(ty) = self {
            *ty
        } else {
            Type::I32
        }
    }
}

/// From the loosest.
const LEVELS: [&[&str]; 13] = [
    &[","],
    &["="],
    &["?"],
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", "<=", ">", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];
const PREFIX: usize = LEVELS.len();

fn level(operator: &str) -> usize {
    LEVELS
        .iter()
        .position(|level| level.contains(&operator))
        .expect("every operator has a level")
}

impl Expression {
    pub(super) fn int(n: i128) -> Self {
        Self::Literal(Value::integer(Type::I32, n))
    }

    pub(super) fn with(self, operator: &'static str, right: Self) -> Self {
        Self::Binary(operator, Box::new([self, right]))
    }

    pub(super) fn cast(self, ty: Type) -> Self {
        Self::Cast(ty, Box::new(self))
    }

    pub(super) fn ty(&self) -> Type {
        match self {
            Self::Literal(value) => value.ty(),
            Self::Idx | Self::Count => Type::I64,
            Self::Counter | Self::Unary("!", _) | Self::Call("isnan" | "isinf", _) => Type::I32,
            Self::Binary("<" | "<=" | ">" | ">=" | "==" | "!=" | "&&" | "||", _) => Type::I32,
            Self::Input(ty, _) | Self::Cast(ty, _) => *ty,
            Self::Read(place) | Self::Assign(place, ..) | Self::PostIncrement(place) => place.ty(),
            Self::Unary(_, operand) => operand.ty().promoted(),
            Self::Binary(",", operands) => operands[1].ty(),
            Self::Binary("<<" | ">>", operands) => operands[0].ty().promoted(),
            Self::Binary(_, operands) => operands[0].ty().common(operands[1].ty()),
            Self::Choose(operands) => operands[1].ty().common(operands[2].ty()),
            Self::Call(function, arguments) => {
                working_type(function, arguments.iter().map(Self::ty))
            }
        }
    }

    /// Its text, in brackets only if it binds less tightly than `least`, so that precedence is
    /// tested too.
    fn at(&self, least: usize) -> String {
        let own = match self {
            Self::Assign(..) => level("="),
            Self::Choose(_) => level("?"),
            Self::Binary(operator, _) => level(operator),
            _ => PREFIX,
        };
        if own < least {
            format!("({self})")
        } else {
            self.to_string()
        }
    }
}

impl Display for Expression {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Literal(Value::Integer(ty, n)) => {
                write!(
                    f,
                    "{n}{}",
                    ["", "u", "L", "UL"][*ty as usize - Type::I32 as usize]
                )
            }
            Self::Literal(Value::Float(ty, x)) if x.is_nan() => write!(f, "({})NAN", ty.in_c()),
            Self::Literal(Value::Float(ty, x)) if x.is_infinite() => {
                write!(f, "({})INFINITY", ty.in_c())
            }
            Self::Literal(Value::Float(Type::F32, x)) => write!(f, "{:?}f", *x as f32),
            Self::Literal(Value::Float(_, x)) => write!(f, "{x:?}"),
            Self::Idx => f.write_str("idx"),
            Self::Count => f.write_str("N"),
            Self::Counter => f.write_str("i"),
            Self::Input(ty, index) => write!(f, "a_{}[{}]", ty.short(), index.at(level("="))),
            Self::Read(place) => place.fmt(f),
            Self::Assign(place, operator, value) => {
                write!(
                    f,
                    "{place} {}= {}",
                    operator.unwrap_or_default(),
                    value.at(level("="))
                )
            }
            Self::PostIncrement(place) => write!(f, "{place}++"),
            Self::Cast(ty, operand) => write!(f, "({}){}", ty.in_c(), operand.at(PREFIX)),
            Self::Unary(operator, operand) => write!(f, "{operator} {}", operand.at(PREFIX)),
            Self::Binary(operator, operands) => {
                write!(
                    f,
                    "{} {operator} {}",
                    operands[0].at(level(operator)),
                    operands[1].at(level(operator) + 1)
                )
            }
            Self::Choose(operands) => {
                write!(
                    f,
                    "{} ? {} : {}",
                    operands[0].at(level("||")),
                    operands[1],
                    operands[2].at(level("?"))
                )
            }
            Self::Call(function, arguments) => {
                let arguments: Vec<_> = arguments
                    .iter()
                    .map(|argument| argument.at(level("=")))
                    .collect();
                write!(f, "{function}({})", arguments.join(", "))
            }
        }
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Variable(ty) => write!(f, "v_{}", ty.short()),
            Self::Temporary => f.write_str("t"),
            Self::Cell(index) => write!(f, "cells[{}]", index.at(level("="))),
        }
    }
}

fn block(statements: &[Statement]) -> String {
    statements
        .iter()
        .fold("{ ".into(), |text, statement| format!("{text}{statement} "))
        + "}"
}

impl Display for Statement {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Evaluate(expression) => write!(f, "{expression};"),
            Self::If(condition, then, otherwise) if otherwise.is_empty() => {
                write!(f, "if ({condition}) {}", block(then))
            }
            Self::If(condition, then, otherwise) => {
                write!(
                    f,
                    "if ({condition}) {} else {}",
                    block(then),
                    block(otherwise)
                )
            }
            Self::Loop(kind, limit, body) => {
                let (limit, body) = (limit.at(level("<<")), block(body));
                match kind {
                    Loop::For => write!(f, "for (int i = 0; i < {limit}; i++) {body}"),
                    Loop::While => write!(f, "{{ int i = -1; while (++i < {limit}) {body} }}"),
                    Loop::Do => write!(f, "{{ int i = 0; do {body} while (++i < {limit}); }}"),
                }
            }
            Self::Switch(selector, arms) => {
                write!(f, "switch ({selector}) {{")?;
                for (label, arm) in arms.iter().enumerate() {
                    match label + 1 == arms.len() {
                        true => write!(f, " default: {}", block(arm))?,
                        false => write!(f, " case {label}: {}", block(arm))?,
                    }
                }
                f.write_str(" }")
            }
            Self::Break => f.write_str("break;"),
            Self::Continue => f.write_str("continue;"),
            Self::Return => f.write_str("return;"),
        }
    }
}

impl Program {
    /// A helper function `name` and its call. It stores its results in `name_0`, `name_1` and so
    /// on.
    pub(super) fn text(&self, name: &str, types: &[Type]) -> String {
        let mut lines = vec![
            format!("void {name}(void) {{"),
            format!("int i = 0, t, cells[{CELLS}];"),
        ];
        lines.push(
            types
                .iter()
                .map(|ty| format!("{} v_{1} = a_{1}[idx]; ", ty.in_c(), ty.short()))
                .collect(),
        );
        if !self.body.is_empty() {
            // The loop gives `break` and `continue` a meaning everywhere.
            lines.push(format!("do {} while (0);", block(&self.body)));
        }
        lines.extend(
            self.results
                .iter()
                .enumerate()
                .map(|(k, value)| format!("{name}_{k}[idx] = ({value});")),
        );
        format!("{}\n}}\n{name}();\n", lines.join("\n    "))
    }
}
