//! The type of every expression, and the errors that come of it.
//!
//! The parser applies these rules to each new node with the element types unknown, so all that is
//! wrong whatever they are is reported at once. They are applied again before lowering, with the
//! element types, after which lowering fails only for the kernel's size or an atomic on a 16-bit
//! float.

use super::ast::{
    Array, BinaryOp, Expr, ExprId, Indirection, LocalId, Node, Statement, Tree, UnaryOp,
};
use super::builtins::Function;
use super::diagnostic::{Result, fail};
use super::record::Member;
use super::source::Span;
use super::types::{Declared, Scalar, Type};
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
        Self {
            operands,
            types: Vec::new(),
        }
    }

    /// Types all of `tree` for operands of `dtypes`.
    pub(super) fn of_tree(tree: &Tree, dtypes: impl Iterator<Item = DType>) -> Result<Self> {
        let mut typing = Self::new(
            dtypes
                .map(|dtype| Type::Scalar(Scalar::read_from(dtype)))
                .collect(),
        );
        tree.nodes
            .iter()
            .try_for_each(|node| typing.push(tree, node))?;
        for statement in &tree.statements {
            if let Statement::Alias(alias, place) = *statement {
                typing.check_alias(tree, alias, place)?;
            }
        }
        Ok(typing)
    }

    pub(super) fn of(&self, id: ExprId) -> Type {
        self.types[id.0]
    }

    pub(super) fn resolve(&self, declared: Declared) -> Type {
        match declared {
            Declared::Scalar(scalar) => Type::Scalar(scalar),
            Declared::Record(record) => Type::Record(record),
            Declared::Like(expression) => self.of(expression),
        }
    }

    /// The type of `id`, which must be a number or a struct, as a declaration would name it.
    pub(super) fn declared(&self, tree: &Tree, id: ExprId) -> Result<Declared> {
        let rules = Rules { tree, typing: self };
        Ok(match rules.object(id)? {
            Type::Scalar(scalar) => Declared::Scalar(scalar),
            Type::Record(record) => Declared::Record(record),
            _ => Declared::Like(id),
        })
    }

    /// The member at `position` of the struct `whole`.
    pub(super) fn member<'t>(&self, tree: &'t Tree, whole: ExprId, position: usize) -> &'t Member {
        match self.of(whole) {
            Type::Record(record) => &tree[record].members[position],
            _ => unreachable!("the parser finds members only in structs"),
        }
    }

    /// Checks that the pointer or reference `alias` can lead to `place`.
    pub(super) fn check_alias(&self, tree: &Tree, alias: LocalId, place: ExprId) -> Result<()> {
        let wanted = self.resolve(tree[alias].ty);
        let found = Rules { tree, typing: self }.object(place)?;
        let may_agree = matches!(
            (wanted, found),
            (Type::Generic, Type::Scalar(_)) | (Type::Scalar(_), Type::Generic)
        );
        if wanted == found || may_agree {
            return Ok(());
        }
        let [wanted, found] = [wanted, found].map(|ty| tree.describe(ty));
        fail(
            tree[place].span,
            format!(
                "`{}` must lead to {wanted}, and this is {found}",
                tree[alias].name
            ),
        )
    }

    /// Types `node`, which is the next in the arena.
    pub(super) fn push(&mut self, tree: &Tree, node: &Node) -> Result<()> {
        let found = Rules { tree, typing: self }.expression(node)?;
        self.types.push(found);
        Ok(())
    }

    /// The types that the chosen value of a `?:` chain passes through, each with the last
    /// position that it applies to. As `?:` groups to the right, the last values meet first.
    pub(super) fn conversions(
        &self,
        arms: &[(ExprId, ExprId)],
        otherwise: ExprId,
    ) -> Option<Conversions> {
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
        Some(Conversions {
            last: scalar(otherwise)?,
            steps,
            result,
        })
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
        let passed = self
            .steps
            .iter()
            .take_while(move |&&(at, _)| at >= position)
            .count();
        let first = self.steps[..passed]
            .last()
            .map_or(self.last, |&(_, scalar)| scalar);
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
            Expr::Local(local) | Expr::Element(Array::Local(local), _) => {
                return Ok(self.typing.resolve(self.tree[*local].ty));
            }
            Expr::Operand(operand) | Expr::Sample { operand, .. } => {
                return Ok(self.typing.operands[*operand]);
            }
            Expr::Array(..) => return Ok(Type::Array),
            Expr::Element(Array::Operand(operand), _) => return Ok(self.typing.operands[*operand]),
            Expr::Element(Array::Shape, _) => Some(Scalar::I64),
            Expr::Part(whole, _) => {
                let whole = self.value(*whole)?;
                require(
                    whole,
                    Scalar::is_complex,
                    span,
                    "only a complex number has a real and an imaginary part",
                )?;
                whole.map(Scalar::real)
            }
            Expr::Member(whole, position, indices) => {
                let member = self.typing.member(self.tree, *whole, *position);
                let is_element = indices.len() == member.dimensions.len();
                return Ok(if is_element {
                    self.typing.resolve(member.ty)
                } else {
                    Type::Array
                });
            }
            Expr::Address(_) => return Ok(Type::Address),
            Expr::Offset(place, _) => return self.object(*place),
            Expr::Compound(declared, values) => {
                let ty = self.typing.resolve(*declared);
                if let (Type::Scalar(scalar), [_, ..]) = (ty, &values[..]) {
                    require(
                        Some(scalar),
                        Scalar::is_complex,
                        span,
                        "only a complex number is made of two values",
                    )?;
                }
                if !matches!(ty, Type::Record(_)) {
                    for &(_, part) in values {
                        require(
                            self.value(part)?,
                            is_real,
                            self.tree[part].span,
                            "a part must be real",
                        )?;
                    }
                }
                return Ok(ty);
            }
            Expr::Unary(op, operand) => {
                let operand = self.value(*operand)?;
                if matches!(op, UnaryOp::Complement | UnaryOp::Integer) {
                    require(
                        operand,
                        Scalar::is_integer,
                        span,
                        "an integer is needed here",
                    )?;
                }
                if *op == UnaryOp::Not {
                    Some(Scalar::I32)
                } else {
                    operand.map(Scalar::promoted)
                }
            }
            Expr::Chain(first, links) if links[0].op == BinaryOp::Comma => {
                let mut last = self.value_or_void(*first)?;
                for link in links {
                    last = self.value_or_void(link.right)?;
                }
                return Ok(last);
            }
            Expr::Chain(first, links) => {
                links.iter().try_fold(self.value(*first)?, |left, link| {
                    binary(link.op, left, self.value(link.right)?, link.span)
                })?
            }
            Expr::Conditional(arms, otherwise) => {
                let values = arms.iter().map(|&(_, value)| value).chain([*otherwise]);
                if values
                    .clone()
                    .all(|value| self.typing.of(value) == Type::Void)
                {
                    return Ok(Type::Void);
                }
                if let record @ Type::Record(_) = self.typing.of(*otherwise) {
                    return values
                        .clone()
                        .try_fold(record, |record, value| self.converted(value, record));
                }
                for value in values {
                    self.value(value)?;
                }
                self.typing
                    .conversions(arms, *otherwise)
                    .map(|conversions| conversions.result)
            }
            Expr::Assign {
                target,
                op: None,
                value,
                ..
            } => return self.converted(*value, self.object(*target)?),
            Expr::Assign {
                target,
                op: Some(op),
                value,
                ..
            } => {
                let target = self.value(*target)?;
                binary(*op, target, self.value(*value)?, span)?;
                target
            }
            Expr::Convert(to, operand) => {
                return self.converted(*operand, self.typing.resolve(*to));
            }
            Expr::Discard(operand) => return self.value_or_void(*operand).map(|_| Type::Void),
            Expr::SizeOf(operand) => self.object(*operand).map(|_| Some(Scalar::U64))?,
            Expr::Builtin(function, arguments) => self.call(*function, arguments, span)?,
            Expr::Splitting(splitting, argument, places) => {
                for (&function, &place) in splitting.written.iter().flatten().zip(places) {
                    self.call(function, &[*argument], span)?;
                    self.value(place)?;
                }
                match splitting.returned {
                    Some(function) => self.call(function, &[*argument], span)?,
                    None => return Ok(Type::Void),
                }
            }
            Expr::Atomic(atomic, place, operands) => {
                operands
                    .iter()
                    .try_for_each(|&operand| self.value(operand).map(drop))?;
                let target = self.value(*place)?;
                let (takes, domain) = atomic.domain();
                require(target, takes, span, &format!("this atomic needs {domain}"))?;
                target
            }
            Expr::Call(helper, arguments) => {
                let helper = &self.tree[*helper];
                for (&parameter, &argument) in helper.parameters.iter().zip(arguments) {
                    if self.tree[parameter].indirection != Indirection::None {
                        self.typing.check_alias(self.tree, parameter, argument)?;
                    }
                }
                return Ok(helper
                    .result
                    .map_or(Type::Void, |result| self.typing.resolve(result)));
            }
        };
        Ok(known.map_or(Type::Generic, Type::Scalar))
    }

    fn call(&self, function: Function, arguments: &[ExprId], span: Span) -> Result<Known> {
        let mut scalars = Vec::new();
        for &argument in arguments {
            let scalar = self.value(argument)?;
            if !function.takes_complex() {
                require(scalar, is_real, span, "this function needs real numbers")?;
            }
            scalars.extend(scalar);
        }
        Ok((scalars.len() == arguments.len()).then(|| function.result(&scalars)))
    }

    /// Checks that `id` converts to the type `to`, and gives that. Any number converts to any
    /// other.
    fn converted(&self, id: ExprId, to: Type) -> Result<Type> {
        let from = self.object(id)?;
        if from != to && [from, to].iter().any(|ty| matches!(ty, Type::Record(_))) {
            let [from, to] = [from, to].map(|ty| self.tree.describe(ty));
            return fail(
                self.tree[id].span,
                format!("{from} cannot be converted to {to}"),
            );
        }
        Ok(to)
    }

    fn value_or_void(&self, id: ExprId) -> Result<Type> {
        match self.typing.of(id) {
            Type::Array => fail(self.tree[id].span, "this array needs an index"),
            Type::Address => fail(
                self.tree[id].span,
                "this is an address, which can only be followed or given to a pointer",
            ),
            other => Ok(other),
        }
    }

    /// The type of a number or a struct.
    fn object(&self, id: ExprId) -> Result<Type> {
        match self.value_or_void(id)? {
            Type::Void => fail(self.tree[id].span, "this is `void`, but a value is needed"),
            other => Ok(other),
        }
    }

    fn value(&self, id: ExprId) -> Result<Known> {
        match self.object(id)? {
            Type::Scalar(scalar) => Ok(Some(scalar)),
            Type::Record(record) => {
                let name = &self.tree[record].name;
                fail(
                    self.tree[id].span,
                    format!("a number is needed here, and `{name}` is a struct; use its members"),
                )
            }
            _ => Ok(None),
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
            Rem => require(
                side,
                Scalar::is_integer,
                span,
                "`%` needs integers (see `fmod`)",
            )?,
            Shl | Shr | BitAnd | BitOr | BitXor => {
                require(
                    side,
                    Scalar::is_integer,
                    span,
                    "this operator needs integers",
                )?;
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
