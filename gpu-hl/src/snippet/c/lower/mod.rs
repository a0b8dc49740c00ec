//! Emits a well-typed tree as IR, with its helpers inlined.
//!
//! What is never assigned stays a plain value, so that the environment can see where an index came from. Lists in the
//! tree stay flat in the IR.

mod arithmetic;
mod complex;
mod expression;
mod function;
mod place;
mod statement;

use self::place::Binding;
use super::Program;
use super::ast::{AXES, LocalId, Tree};
use super::diagnostic::Result;
use super::limits::{MAX_VALUES, too_many_values};
use super::source::{Source, Span};
use super::types::Scalar;
use super::typing::Typing;
use crate::ir::{self, Builder, Label, Value, Var};
use crate::snippet::environment::Environment;

pub(super) fn lower(program: &Program, b: &mut Builder, environment: &mut dyn Environment) -> Result<()> {
    let Program { tree, source, .. } = program;
    let typing = Typing::of_tree(tree, (0..program.operands).map(|operand| environment.dtype(operand)))?;

    let bindings = vec![Binding::Slots(Vec::new()); tree.locals.len()];
    let mut lowering =
        Lowering { tree, source, typing: &typing, b, environment, bindings, shape: None, exits: Exits::default() };
    lowering.prologue();
    lowering.body(&tree.main, "result", None);
    if lowering.is_full() { too_many_values() } else { Ok(()) }
}

/// A C value. A comparison's stays a `Bool` until it is converted: every use of it promotes it to the `int` of C.
#[derive(Clone, Copy, Debug)]
struct Number {
    scalar: Scalar,
    re: Value,
    im: Option<Value>,
}

impl Number {
    fn real(scalar: Scalar, re: Value) -> Self {
        Self { scalar, re, im: None }
    }

    fn from_parts(scalar: Scalar, parts: &[Value]) -> Self {
        Self { scalar, re: parts[0], im: parts.get(1).copied() }
    }

    fn parts(self) -> impl Iterator<Item = Value> {
        std::iter::once(self.re).chain(self.im)
    }
}

/// Where the jumps in the current statement go.
#[derive(Clone, Copy, Default)]
struct Exits {
    on_break: Option<Label>,
    on_continue: Option<Label>,
    on_return: Option<Label>,
    result: Option<Variable>,
}

/// Holds the value that one of several branches gives.
#[derive(Clone, Copy)]
struct Variable {
    scalar: Scalar,
    re: Var,
    im: Option<Var>,
}

struct Lowering<'a> {
    tree: &'a Tree,
    source: &'a Source,
    typing: &'a Typing,
    b: &'a mut Builder,
    environment: &'a mut dyn Environment,
    /// For each local, what its latest declaration made. Without recursion, no two are alive at once.
    bindings: Vec<Binding>,
    /// `sSize`, if it is indexed at run time.
    shape: Option<ir::Array>,
    exits: Exits,
}

impl Lowering<'_> {
    /// From then on statements are left out and expressions are zero, so that the walk ends at once.
    fn is_full(&self) -> bool {
        self.b.size() > MAX_VALUES
    }

    fn prologue(&mut self) {
        let (index, count) = (self.environment.index(self.b), self.environment.count(self.b));
        self.bind(LocalId::INDEX, Number::real(Scalar::I64, index));
        self.bind(LocalId::COUNT, Number::real(Scalar::I64, count));
        if self.tree.shape_in_memory.is_some() {
            let shape = self.b.private("sSize", ir::Scalar::I64, AXES);
            for axis in 0..AXES {
                let (at, extent) = (self.b.constant(axis), self.environment.extent(self.b, axis as usize));
                self.b.store(shape, at, extent);
            }
            self.shape = Some(shape);
        }
    }

    /// Makes a fault in what follows name the line of `span`.
    fn locate(&mut self, span: Span) {
        let line = self.source.line_of(span);
        if self.tree.is_expression { self.b.at(&self.source.title, line) } else { self.b.at_line(line) }
    }

    fn new_variable(&mut self, name: &str, scalar: Scalar) -> Variable {
        let zero = arithmetic::zero(self.b, scalar);
        Variable { scalar, re: self.b.var(name, zero.re), im: zero.im.map(|im| self.b.var(name, im)) }
    }

    fn set(&mut self, variable: Variable, value: Number) {
        self.b.assign(variable.re, value.re);
        if let (Some(var), Some(im)) = (variable.im, value.im) {
            self.b.assign(var, im);
        }
    }

    fn get(&mut self, variable: Variable) -> Number {
        Number { scalar: variable.scalar, re: self.b.read(variable.re), im: variable.im.map(|im| self.b.read(im)) }
    }
}
