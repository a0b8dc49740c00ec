//! The type of every expression, and the errors that come of it.
//!
//! The parser applies these rules to each new node with the element types unknown, so all that
//! is wrong whatever they are is reported at once. They are applied again before lowering, with
//! the element types, after which lowering cannot fail.

use super::ast::{Array, BinaryOp, Expr, ExprId, Node, Tree, UnaryOp};
use super::diagnostic::{Result, fail};
use super::source::Span;
use super::types::{Scalar, Type};
use crate::DType;

/// The type of a value: `None` if it depends on element types that are not known.
type Known = Option<Scalar>;

pub(super) struct Typing {
    /// The type that each operand, or an element of it, is read as.
    operands: Vec<Type>,
    types: Vec<Type>,
}

impl Typing {
    pub(super) fn new(operands: Vec<Type>) -> Self {
        Self { operands, types: Vec::new() }
    }

    /// Types all of `tree` for operands of `dtypes`.
    pub(super) fn of_tree(tree: &Tree, dtypes: impl Iterator<Item = DType>) -> Result<Self> {
        let mut typing = Self::new(dtypes.map(|dtype| Type::Scalar(Scalar::read_from(dtype))).collect());
        tree.nodes.iter().try_for_each(|node| typing.push(tree, node))?;
        Ok(typing)
    }

    pub(super) fn of(&self, id: ExprId) -> Type {
        self.types[id.0]
    }

    /// Types `node`, which is the next in the arena.
    pub(super) fn push(&mut self, tree: &Tree, node: &Node) -> Result<()> {
        let found = Rules { tree, typing: self }.expression(node)?;
        self.types.push(found);
        Ok(())
    }

    /// The types that the chosen value of a `?:` chain passes through, each with the last
    /// position that it applies to. As `?:` groups to the right, the last values meet first.
    pub(super) fn conversions(&self, arms: &[(ExprId, ExprId)], otherwise: ExprId) -> Option<Conversions> {
        let scalar = |id| match self.of(id) {
            Type::Scalar(scalar) => Some(scalar),
            _ => None,
        };
        let mut result = scalar(otherwise)?;
        let mut steps = Vec::new();
        for (position, &(_, value)) in arms.iter().enumerate().rev() {
            let common = result.common(scalar(value)?);
            if common != result {
                steps.push((position, common));
            }
            result = common;
        }
        Some(Conversions { last: scalar(otherwise)?, steps, result })
    }
}

/// See [`Typing::conversions`].
pub(super) struct Conversions {
    last: Scalar,
    steps: Vec<(usize, Scalar)>,
    pub result: Scalar,
}

impl Conversions {
    /// The types for the value of the arm at `position`, or of the last operand if that is past
    /// the arms.
    pub(super) fn from(&self, position: usize) -> impl Iterator<Item = Scalar> {
        let passed = self.steps.iter().take_while(move |&&(at, _)| at >= position).count();
        let first = self.steps[..passed].last().map_or(self.last, |&(_, scalar)| scalar);
        std::iter::once(first).chain(self.steps[passed..].iter().map(|&(_, scalar)| scalar))
    }
}

struct Rules<'a> {
    tree: &'a Tree,
    typing: &'a Typing,
}

impl Rules<'_> {
    fn expression(&self, node: &Node) -> Result<Type> {
        let span = node.span;
        let known = match &node.expr {
            Expr::Literal(literal) => Some(literal.scalar()),
            Expr::Local(local) => Some(self.tree[*local].scalar),
            Expr::Operand(operand) | Expr::Sample { operand, .. } => return Ok(self.typing.operands[*operand]),
            Expr::Array(..) => return Ok(Type::Array),
            Expr::Element(Array::Operand(operand), _) => return Ok(self.typing.operands[*operand]),
            Expr::Element(Array::Local(local), _) => Some(self.tree[*local].scalar),
            Expr::Element(Array::Shape, _) => Some(Scalar::I64),
            Expr::Part(whole, _) => {
                let whole = self.value(*whole)?;
                require(whole, Scalar::is_complex, span, "`.re` and `.im` need a complex number")?;
                whole.map(Scalar::real)
            }
            Expr::Unary(op, operand) => {
                let operand = self.value(*operand)?;
                if matches!(op, UnaryOp::Complement | UnaryOp::Integer) {
                    require(operand, Scalar::is_integer, span, "an integer is needed here")?;
                }
                if *op == UnaryOp::Not { Some(Scalar::I32) } else { operand.map(Scalar::promoted) }
            }
            Expr::Chain(first, links) if links[0].op == BinaryOp::Comma => {
                let mut last = self.value_or_void(*first)?;
                for link in links {
                    last = self.value_or_void(link.right)?;
                }
                return Ok(last);
            }
            Expr::Chain(first, links) => links.iter().try_fold(self.value(*first)?, |left, link| {
                binary(link.op, left, self.value(link.right)?, link.span)
            })?,
            Expr::Conditional(arms, otherwise) => {
                let values = arms.iter().map(|&(_, value)| value).chain([*otherwise]);
                if values.clone().all(|value| self.typing.of(value) == Type::Void) {
                    return Ok(Type::Void);
                }
                for value in values {
                    self.value(value)?;
                }
                self.typing.conversions(arms, *otherwise).map(|conversions| conversions.result)
            }
            Expr::Assign { target, op, value, .. } => {
                let (target, value) = (self.value(*target)?, self.value(*value)?);
                if let Some(op) = op {
                    binary(*op, target, value, span)?;
                }
                target
            }
            Expr::Convert(scalar, operand) => self.value(*operand).map(|_| Some(*scalar))?,
            Expr::Discard(operand) => return self.value_or_void(*operand).map(|_| Type::Void),
            Expr::SizeOf(operand) => self.value(*operand).map(|_| Some(Scalar::U64))?,
            Expr::Builtin(function, arguments) => {
                let mut scalars = Vec::new();
                for &argument in arguments {
                    let scalar = self.value(argument)?;
                    if !function.takes_complex() {
                        require(scalar, is_real, span, "this function needs real numbers")?;
                    }
                    scalars.extend(scalar);
                }
                (scalars.len() == arguments.len()).then(|| function.result(&scalars))
            }
            Expr::Call(helper, _) => {
                return Ok(self.tree[*helper].result.map_or(Type::Void, Type::Scalar));
            }
        };
        Ok(known.map_or(Type::Generic, Type::Scalar))
    }

    fn value_or_void(&self, id: ExprId) -> Result<Type> {
        match self.typing.of(id) {
            Type::Array => fail(
                self.tree[id].span,
                "this array needs an index: pointers are not supported, so it has no value itself",
            ),
            other => Ok(other),
        }
    }

    fn value(&self, id: ExprId) -> Result<Known> {
        match self.value_or_void(id)? {
            Type::Scalar(scalar) => Ok(Some(scalar)),
            Type::Void => fail(self.tree[id].span, "this is `void`, but a value is needed"),
            Type::Generic | Type::Array => Ok(None),
        }
    }
}

fn is_real(scalar: Scalar) -> bool {
    !scalar.is_complex()
}

fn require(found: Known, allowed: fn(Scalar) -> bool, span: Span, rule: &str) -> Result<()> {
    match found {
        Some(scalar) if !allowed(scalar) => fail(span, format!("{rule}, not `{}`", scalar.name())),
        _ => Ok(()),
    }
}

fn binary(op: BinaryOp, left: Known, right: Known, span: Span) -> Result<Known> {
    use BinaryOp::*;
    for side in [left, right] {
        match op {
            Rem => require(side, Scalar::is_integer, span, "`%` needs integers (see `fmod`)")?,
            Shl | Shr | BitAnd | BitOr | BitXor => {
                require(side, Scalar::is_integer, span, "this operator needs integers")?;
            }
            Lt | Le | Gt | Ge => require(side, is_real, span, "only real numbers have an order")?,
            Add | Sub | Mul | Div | Eq | Ne | And | Or | Comma => {}
        }
    }
    Ok(match op {
        Eq | Ne | Lt | Le | Gt | Ge | And | Or => Some(Scalar::I32),
        Shl | Shr => left.map(Scalar::promoted),
        Comma => right,
        _ => left.zip(right).map(|(left, right)| left.common(right)),
    })
}
