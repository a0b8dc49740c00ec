//! What a handle stands for: a tree whose leaves are scalars.

use super::Trace;
use crate::ir::{Constant, Layout, Scalar, Value, Var};

/// How a type is made of scalars. In memory they lie in order, with no padding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TypeShape {
    /// One of them.
    Scalar(Scalar),
    /// The bits of an `f16`.
    F16,
    /// The bits of a `bf16`.
    BF16,
    /// The `U32` that tells a reference's array. It has the shape of what is referred to, unless
    /// that is a slice.
    Selector(Option<&'static TypeShape>),
    /// The `U32` that tells an enum's variant, of which there are so many.
    Tag(u32),
    /// So many items.
    Array(&'static TypeShape, u32),
    /// Fields.
    Struct(&'static [TypeShape]),
    /// The type variable of this number. A trace is given only shapes that are
    /// resolved, and so have none.
    Variable(u8),
}

pub(crate) const UNRESOLVED: &str = "a type variable is resolved before it is used";

impl TypeShape {
    pub(in crate::lang) const fn bytes(self) -> u64 {
        match self {
            Self::Scalar(scalar) => scalar.size() as u64,
            Self::F16 | Self::BF16 => 2,
            Self::Variable(_) => panic!("{}", UNRESOLVED),
            Self::Selector(_) | Self::Tag(_) => 4,
            Self::Array(item, len) => item.bytes().saturating_mul(len as u64),
            Self::Struct(mut fields) => {
                let mut total: u64 = 0;
                while let [first, rest @ ..] = fields {
                    total = total.saturating_add(first.bytes());
                    fields = rest;
                }
                total
            }
        }
    }

    /// How it is kept in an array of the kernel's own: in words that no two scalars share.
    pub(in crate::lang) fn layout(self) -> Layout {
        let word = self.word().unwrap_or(Scalar::U8);
        Layout::new(
            word,
            (self.bytes() / word.size() as u64)
                .try_into()
                .unwrap_or(u32::MAX),
        )
    }

    /// The types of its scalars, in order.
    pub(crate) fn scalars(self) -> Vec<Scalar> {
        match self {
            Self::Scalar(scalar) => vec![scalar],
            Self::F16 | Self::BF16 => vec![Scalar::U16],
            Self::Selector(_) | Self::Tag(_) => vec![Scalar::U32],
            Self::Array(item, len) => item.scalars().repeat(len as usize),
            Self::Struct(fields) => fields.iter().flat_map(|field| field.scalars()).collect(),
            Self::Variable(_) => panic!("{UNRESOLVED}"),
        }
    }

    /// The shape of its field or item `i`.
    pub(in crate::lang) fn part(self, i: usize) -> Self {
        match self {
            Self::Array(item, _) => *item,
            Self::Struct(fields) => fields[i],
            scalar => scalar,
        }
    }

    /// Whether it is a reference, or has one among its parts.
    pub(in crate::lang) fn has_reference(self) -> bool {
        match self {
            Self::Selector(_) => true,
            Self::Array(item, _) => item.has_reference(),
            Self::Struct(fields) => fields.iter().any(|field| field.has_reference()),
            _ => false,
        }
    }

    fn word(self) -> Option<Scalar> {
        let common = |x: Scalar, y: Scalar| match x.size() < y.size() {
            _ if x == y => x,
            true => x.unsigned(),
            false => y.unsigned(),
        };
        match self {
            Self::Scalar(Scalar::Bool) => Some(Scalar::U8),
            Self::Scalar(scalar) => Some(scalar),
            Self::F16 | Self::BF16 => Some(Scalar::U16),
            Self::Selector(_) | Self::Tag(_) => Some(Scalar::U32),
            Self::Array(item, _) => item.word(),
            Self::Variable(_) => panic!("{UNRESOLVED}"),
            Self::Struct(fields) => fields
                .iter()
                .filter_map(|field| field.word())
                .reduce(common),
        }
    }
}

/// A value, or a place that holds one, in the kernel that is being built.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Node(pub(super) Kind);

/// The numbers are positions in the trace's tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Const(Constant),
    Value(Value),
    Var(Var),
    /// A scalar in memory.
    Cell(u32),
    /// The fields of a struct, or the items of an array that is not in memory.
    List(u32),
    /// Items in memory.
    Run(u32),
}

impl From<Constant> for Node {
    fn from(constant: Constant) -> Self {
        Self(Kind::Const(constant))
    }
}

impl From<Value> for Node {
    fn from(value: Value) -> Self {
        Self(Kind::Value(value))
    }
}

impl Node {
    pub(in crate::lang) fn of(scalar: Scalar, int: i128) -> Self {
        Constant::from_int(scalar, int).into()
    }

    pub(in crate::lang) fn size(size: u64) -> Self {
        Constant::from(size).into()
    }

    pub(in crate::lang) fn constant(self) -> Option<Constant> {
        if let Kind::Const(constant) = self.0 {
            Some(constant)
        } else {
            None
        }
    }

    pub(in crate::lang) fn int(self) -> Option<i128> {
        self.constant()?.to_int()
    }

    fn is_leaf(self) -> bool {
        !matches!(self.0, Kind::List(_) | Kind::Run(_))
    }
}

impl Trace {
    pub(in crate::lang) fn list(&mut self, parts: Vec<Node>) -> Node {
        self.lists.push(parts);
        Node(Kind::List(self.lists.len() as u32 - 1))
    }

    /// The fields or items, of which there must be a known number.
    pub(in crate::lang) fn parts(&mut self, node: Node) -> Vec<Node> {
        match node.0 {
            Kind::List(list) => self.lists[list as usize].clone(),
            _ => {
                let len = self.len(node);
                let len =
                    self.require_count(len, "the length of a slice that is read or written whole");
                (0..len)
                    .map(|i| self.run_item(self.run(node), Node::size(i.into())))
                    .collect()
            }
        }
    }

    pub(in crate::lang) fn leaves(&mut self, node: Node) -> Vec<Node> {
        let mut leaves = Vec::new();
        let mut pending = vec![node];
        while let Some(node) = pending.pop() {
            if node.is_leaf() {
                leaves.push(node)
            } else {
                pending.extend(self.parts(node).into_iter().rev())
            }
        }
        leaves
    }

    /// The same tree with other leaves, taken in order.
    pub(in crate::lang) fn map(
        &mut self,
        node: Node,
        leaf: &mut dyn FnMut(&mut Self, Node) -> Node,
    ) -> Node {
        if node.is_leaf() {
            return leaf(self, node);
        }
        let parts = self
            .parts(node)
            .into_iter()
            .map(|part| self.map(part, leaf))
            .collect();
        self.list(parts)
    }

    /// A tree of that shape.
    pub(in crate::lang) fn make(
        &mut self,
        shape: TypeShape,
        leaf: &mut dyn FnMut(&mut Self, Scalar) -> Node,
    ) -> Node {
        let parts = match shape {
            TypeShape::Scalar(scalar) => return leaf(self, scalar),
            TypeShape::F16 | TypeShape::BF16 => return leaf(self, Scalar::U16),
            TypeShape::Variable(_) => panic!("{UNRESOLVED}"),
            TypeShape::Selector(_) | TypeShape::Tag(_) => return leaf(self, Scalar::U32),
            TypeShape::Array(item, len) => (0..len).map(|_| self.make(*item, leaf)).collect(),
            TypeShape::Struct(fields) => {
                fields.iter().map(|&field| self.make(field, leaf)).collect()
            }
        };
        self.list(parts)
    }

    #[inline(never)]
    pub(in crate::lang) fn zeros(&mut self, shape: TypeShape) -> Node {
        self.make(shape, &mut |_, scalar| Node::of(scalar, 0))
    }

    pub(in crate::lang) fn with_values(
        &mut self,
        shape: TypeShape,
        values: Vec<impl Into<Node>>,
    ) -> Node {
        let mut values = values.into_iter();
        self.make(shape, &mut |_, scalar| {
            values.next().map_or(Node::of(scalar, 0), Into::into)
        })
    }

    /// A leaf's type.
    pub(in crate::lang) fn scalar(&self, leaf: Node) -> Scalar {
        match leaf.0 {
            Kind::Const(constant) => constant.scalar(),
            Kind::Value(value) => self.builder.scalar(value),
            Kind::Var(var) => self.builder.var_scalar(var),
            Kind::Cell(cell) => self.cells[cell as usize].scalar,
            Kind::List(_) | Kind::Run(_) => unreachable!("a scalar's handle is a leaf"),
        }
    }

    /// What a leaf holds now.
    pub(in crate::lang) fn value(&mut self, leaf: Node) -> Value {
        match self.read(leaf).0 {
            Kind::Const(constant) => self.builder.constant(constant),
            Kind::Value(value) => value,
            _ => unreachable!("a scalar's handle is a leaf"),
        }
    }

    pub(in crate::lang) fn values(&mut self, node: Node) -> Vec<Value> {
        let node = self.read(node);
        self.leaves(node)
            .into_iter()
            .map(|leaf| self.value(leaf))
            .collect()
    }
}

/// Gives its argument the scalars of a value, in order.
pub(in crate::lang) type VisitScalars<'a> = &'a dyn Fn(&mut dyn FnMut(Constant));

/// What the typed layer does most often. These are not generic, so they are compiled once.
impl Node {
    /// What it holds now.
    #[inline(never)]
    pub(in crate::lang) fn now(self) -> Self {
        super::with(|trace| trace.read(self))
    }

    #[inline(never)]
    pub(in crate::lang) fn zeros(shape: TypeShape) -> Self {
        super::with(|trace| trace.zeros(shape.resolved()))
    }

    #[inline(never)]
    pub(in crate::lang) fn set_name(self, name: &str) {
        super::with(|trace| trace.name(self, name));
    }

    /// New variables of that `shape` that start as this.
    #[track_caller]
    #[inline(never)]
    pub(in crate::lang) fn to_variable(self, shape: TypeShape, name: &str) -> Self {
        super::here(|trace| trace.declare(self, shape.resolved(), name))
    }

    #[track_caller]
    #[inline(never)]
    pub(in crate::lang) fn assign(self, value: Self) {
        super::here(|trace| trace.assign(self, value));
    }

    /// The place `self[index]`, in an array whose items have the shape `item`.
    #[track_caller]
    #[inline(never)]
    pub(in crate::lang) fn item(self, item: TypeShape, index: Self) -> Self {
        super::here(|trace| trace.item(self, item.resolved(), index))
    }

    /// The constant of that `shape` whose scalars `visit` gives.
    #[inline(never)]
    pub(in crate::lang) fn of_constant(shape: TypeShape, visit: VisitScalars<'_>) -> Self {
        let mut scalars = Vec::new();
        visit(&mut |constant| scalars.push(constant));
        super::with(|trace| trace.with_values(shape.resolved(), scalars))
    }
}
