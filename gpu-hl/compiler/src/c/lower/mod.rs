//! Emits a well-typed tree as IR, with its helpers inlined.
//!
//! What is never assigned stays a plain value, so that the environment can see where an index came
//! from. Lists in the tree stay flat in the IR.

mod access;
mod arithmetic;
mod atomic;
mod expression;
mod function;
mod intrinsic;
mod place;
mod statement;

use std::rc::Rc;

use self::place::Binding;
use super::ParsedSnippet;
use super::ast::{AXES, LocalId, Tree};
use super::diagnostic::Result;
use super::limits::{MAX_VALUES, too_many_values};
use super::source::{SnippetText, Span};
use super::types::{Scalar, Type};
use super::typing::Typing;
use crate::c::environment::Environment;
use crate::ir::{self, Builder, Label, Value, Var};
use crate::math::complex::Complex;

pub(super) fn lower(
    program: &ParsedSnippet,
    b: &mut Builder,
    environment: &mut dyn Environment,
) -> Result<()> {
    let ParsedSnippet { tree, source, .. } = program;
    let typing = Typing::of_tree(
        tree,
        (0..program.operands).map(|operand| environment.dtype(operand)),
    )?;

    let bindings = vec![None; tree.locals.len()];
    let mut lowering = Lowering {
        tree,
        source,
        typing: &typing,
        b,
        environment,
        bindings,
        shape: None,
        exits: Exits::default(),
        outcome: Ok(()),
    };
    lowering.prologue();
    lowering.body(&tree.main, "result", Type::Void);
    if lowering.is_full() {
        too_many_values()
    } else {
        lowering.outcome
    }
}

/// A C value. A comparison's stays a `Bool` until it is converted: every use of it promotes it to
/// the `int` of C.
#[derive(Clone, Copy, Debug)]
struct Number {
    scalar: Scalar,
    re: Value,
    im: Option<Value>,
}

impl Number {
    fn real(scalar: Scalar, re: Value) -> Self {
        Self {
            scalar,
            re,
            im: None,
        }
    }

    fn from_parts(scalar: Scalar, parts: &[Value]) -> Self {
        Self {
            scalar,
            re: parts[0],
            im: parts.get(1).copied(),
        }
    }

    fn complex(scalar: Scalar, z: Complex) -> Self {
        Self {
            scalar,
            re: z.re,
            im: Some(z.im),
        }
    }

    /// This floating number, with zero for an imaginary part that it lacks.
    fn as_complex(self, b: &mut Builder) -> Complex {
        Complex {
            re: self.re,
            im: self.im.unwrap_or_else(|| b.int(self.scalar.in_ir(), 0)),
        }
    }
}

/// What an expression gives.
#[derive(Clone, Debug)]
enum Datum {
    Void,
    Number(Number),
    /// The parts of a struct.
    Record(Vec<Value>),
}

impl Datum {
    fn new(ty: Type, parts: Vec<Value>) -> Self {
        match ty {
            Type::Scalar(scalar) => Self::Number(Number::from_parts(scalar, &parts)),
            Type::Record(_) => Self::Record(parts),
            _ => Self::Void,
        }
    }

    fn parts(&self) -> Vec<Value> {
        match self {
            Self::Void => Vec::new(),
            Self::Number(number) => std::iter::once(number.re).chain(number.im).collect(),
            Self::Record(parts) => parts.clone(),
        }
    }

    fn number(&self) -> Number {
        match self {
            Self::Number(number) => *number,
            _ => unreachable!("typing lets nothing else be used as a number"),
        }
    }
}

impl From<Number> for Datum {
    fn from(number: Number) -> Self {
        Self::Number(number)
    }
}

/// Where the jumps in the current statement go.
#[derive(Clone, Default)]
struct Exits {
    on_break: Option<Label>,
    on_continue: Option<Label>,
    on_return: Option<Label>,
    result: Option<Variable>,
}

/// Holds the value that one of several branches gives.
#[derive(Clone)]
struct Variable {
    ty: Type,
    parts: Rc<[Var]>,
}

struct Lowering<'a> {
    tree: &'a Tree,
    source: &'a SnippetText,
    typing: &'a Typing,
    b: &'a mut Builder,
    environment: &'a mut dyn Environment,
    /// For each local, what its latest declaration made. Without recursion, no two are alive at
    /// once.
    bindings: Vec<Option<Binding<'a>>>,
    /// `sSize`, if it is indexed at run time.
    shape: Option<ir::Array>,
    exits: Exits,
    /// An error that the types alone do not show.
    outcome: Result<()>,
}

impl Lowering<'_> {
    /// From then on statements are left out and expressions are zero, so that the walk ends at
    /// once.
    fn is_full(&self) -> bool {
        self.b.size() > MAX_VALUES
    }

    fn prologue(&mut self) {
        let index = self.environment.index(self.b);
        let count = self.environment.count(self.b);
        self.bind(LocalId::INDEX, Number::real(Scalar::I64, index).into());
        self.bind(LocalId::COUNT, Number::real(Scalar::I64, count).into());
        if self.tree.shape_in_memory.is_some() {
            let shape = self.b.private("sSize", ir::Scalar::I64, AXES);
            for axis in 0..AXES {
                let at = self.b.constant(axis);
                let extent = self.environment.extent(self.b, axis as usize);
                self.b.store(shape, at, extent);
            }
            self.shape = Some(shape);
        }
    }

    /// Makes a fault in what follows name the line of `span`.
    fn locate(&mut self, span: Span) {
        let line = self.source.line_of(span);
        if self.tree.is_expression {
            self.b.at(&self.source.title, line)
        } else {
            self.b.at_line(line)
        }
    }

    fn zero(&mut self, ty: Type) -> Datum {
        Datum::new(
            ty,
            self.tree
                .parts(ty)
                .into_iter()
                .map(|part| self.b.int(part.in_ir(), 0))
                .collect(),
        )
    }

    /// Typing lets a struct be converted only to its own type.
    fn converted(&mut self, value: Datum, to: Type) -> Datum {
        match to {
            Type::Scalar(to) => arithmetic::convert(self.b, value.number(), to).into(),
            _ => value,
        }
    }

    fn new_variable(&mut self, name: &str, ty: Type) -> Variable {
        Variable {
            ty,
            parts: self
                .zero(ty)
                .parts()
                .into_iter()
                .map(|zero| self.b.var(name, zero))
                .collect(),
        }
    }

    fn set(&mut self, variable: &Variable, value: &Datum) {
        variable
            .parts
            .iter()
            .zip(value.parts())
            .for_each(|(&var, part)| self.b.assign(var, part));
    }

    fn get(&mut self, variable: &Variable) -> Datum {
        Datum::new(
            variable.ty,
            variable.parts.iter().map(|&var| self.b.read(var)).collect(),
        )
    }
}
