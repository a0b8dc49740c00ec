//! The syntax tree, with every name resolved.
//!
//! Nodes live in arenas and a child always precedes its parent, so a pass over all expressions is
//! a plain loop and dropping a tree does not recurse. What C nests without the user seeing any
//! nesting (`a + b + c`, `else if`, `?:` chains, `case` labels) is a list here.

use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};

use super::builtins::{Atomic, Function, Splitting};
use super::diagnostic::Problem;
use super::literal::Literal;
use super::record::{self, Record};
use super::source::Span;
use super::types::Declared;
use crate::c::environment::MAX_RANK;

/// The length of `sSize` and of `pos`.
pub(super) const AXES: u32 = MAX_RANK as u32;

#[derive(Debug, Default)]
pub(super) struct Tree {
    pub nodes: Vec<Node>,
    pub statements: Vec<Statement>,
    pub locals: Vec<Local>,
    pub helpers: Vec<Helper>,
    pub records: Vec<Record>,
    pub main: Body,
    /// Whether the text is one expression, which becomes part of a kernel with lines of its own.
    pub is_expression: bool,
    pub uses_shape: bool,
    /// For each texture operand that is sampled, the number of coordinates.
    pub texture_axes: BTreeMap<usize, usize>,
    /// An index of `sSize` that is not a constant, if there is one.
    pub shape_in_memory: Option<Span>,
    /// The error for the first output that nothing assigns to, if there is one.
    pub unwritten_output: Option<Problem>,
}

macro_rules! handle {
    ($id:ident, $arena:ident, $item:ty) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub(super) struct $id(pub usize);

        impl Index<$id> for Tree {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$arena[id.0]
            }
        }

        impl IndexMut<$id> for Tree {
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$arena[id.0]
            }
        }
    };
}

handle!(ExprId, nodes, Node);
handle!(StatementId, statements, Statement);
handle!(LocalId, locals, Local);
handle!(HelperId, helpers, Helper);
handle!(RecordId, records, Record);

impl LocalId {
    /// `idx`, which is declared first.
    pub(super) const INDEX: Self = Self(0);
    /// `N`, which is declared second.
    pub(super) const COUNT: Self = Self(1);
}

/// What is kept of an identifier. Each inlined call copies names into the IR, so their length must
/// be bounded.
pub(super) fn short_name(name: &str) -> String {
    name.chars().take(64).collect()
}

/// A variable, a parameter or a local array.
#[derive(Debug)]
pub(super) struct Local {
    pub name: String,
    /// Of a pointer or a reference, the type that it leads to.
    pub ty: Declared,
    pub indirection: Indirection,
    /// Of a pointer or a reference that is no parameter, the variable or element that it leads
    /// into.
    pub referent: Option<ExprId>,
    /// Empty unless it is an array.
    pub dimensions: Vec<u32>,
    pub is_const: bool,
    /// Whether it can change after its initialiser.
    pub assigned: bool,
    /// Its value, if it is a `const` integer with a constant initialiser.
    pub constant: Option<i128>,
    /// Whether `CoordsNDFromIdx` declared it.
    pub is_coordinates: bool,
    /// For coordinates, a bit for each constant axis that is assigned to.
    pub assigned_axes: u8,
    /// Whether it is declared directly in a `switch`. It then lives from the start of that, as a
    /// label may skip its declaration.
    pub in_switch: bool,
    /// Whether it needs a private array. Coordinates with constant indices alone do not.
    pub in_memory: bool,
}

/// A pointer is never changed, so both it and a reference are another name for what they first lead
/// to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Indirection {
    None,
    Pointer,
    Reference,
}

impl Local {
    pub(super) fn new(name: &str, ty: impl Into<Declared>) -> Self {
        Self {
            name: short_name(name),
            ty: ty.into(),
            indirection: Indirection::None,
            referent: None,
            dimensions: Vec::new(),
            is_const: false,
            assigned: false,
            constant: None,
            is_coordinates: false,
            assigned_axes: 0,
            in_switch: false,
            in_memory: false,
        }
    }

    /// The number of elements in what is left of it after `indices` indices.
    pub(super) fn length_after(&self, indices: usize) -> u64 {
        record::length(self.dimensions.get(indices..).unwrap_or_default())
    }
}

#[derive(Debug)]
pub(super) struct Helper {
    pub name: String,
    /// `None` for `void`.
    pub result: Option<Declared>,
    pub parameters: Vec<LocalId>,
    /// `None` while there is only a prototype.
    pub body: Option<Body>,
}

/// The statements of a helper or of the snippet itself.
#[derive(Debug, Default)]
pub(super) struct Body {
    pub statements: Vec<StatementId>,
    /// Whether a `return` occurs elsewhere than as the last of `statements`.
    pub returns_early: bool,
}

#[derive(Debug)]
pub(super) struct Node {
    pub expr: Expr,
    /// The one token that stands for the expression in a message.
    pub span: Span,
    /// Its value, if it is an integer constant expression.
    pub constant: Option<i128>,
}

#[derive(Debug)]
pub(super) enum Expr {
    Literal(Literal),
    Local(LocalId),
    /// The scalar operand at this position.
    Operand(usize),
    /// An array with fewer indices than it needs.
    Array(Array, Vec<ExprId>),
    Element(Array, Vec<ExprId>),
    Part(ExprId, Part),
    /// The member at this position in a struct, with its indices so far if it is an array.
    Member(ExprId, usize, Vec<ExprId>),
    /// The address of a place. The parser takes it apart where it is used, so it is never
    /// evaluated.
    Address(ExprId),
    /// The element that is so many after a place, in the array that the place is in.
    Offset(ExprId, ExprId),
    /// A struct or a complex number from values, each with the part at which it starts. The other
    /// parts are zero.
    Compound(Declared, Vec<(u32, ExprId)>),
    Unary(UnaryOp, ExprId),
    /// Each link is applied to the result of all before it.
    Chain(ExprId, Vec<Link>),
    /// Conditions with their values, and the value if none holds.
    Conditional(Vec<(ExprId, ExprId)>, ExprId),
    /// `=`, a compound assignment, `++` or `--`.
    Assign {
        target: ExprId,
        op: Option<BinaryOp>,
        value: ExprId,
        yields_old: bool,
    },
    /// A cast, or one of C's implicit conversions to a known type.
    Convert(Declared, ExprId),
    /// A cast to `void`.
    Discard(ExprId),
    SizeOf(ExprId),
    Builtin(Function, Vec<ExprId>),
    /// The argument, and the places that are written.
    Splitting(Splitting, ExprId, Vec<ExprId>),
    /// The place, and the operands.
    Atomic(Atomic, ExprId, Vec<ExprId>),
    /// The argument for a pointer is the place that it leads to.
    Call(HelperId, Vec<ExprId>),
    /// Of the texture operand at this position.
    Sample {
        operand: usize,
        position: Vec<ExprId>,
        channel: Option<ExprId>,
    },
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Array {
    /// The input, output or table at this position.
    Operand(usize),
    Local(LocalId),
    /// `sSize`.
    Shape,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Part {
    Real,
    Imaginary,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Link {
    pub op: BinaryOp,
    pub span: Span,
    pub right: ExprId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum UnaryOp {
    Plus,
    Negate,
    Not,
    Complement,
    /// The integer promotions, of something that must be an integer.
    Integer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    BitAnd,
    BitOr,
    BitXor,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    And,
    Or,
    Comma,
}

/// Conditions are already converted to `bool`, and initialisers and results to their types.
#[derive(Debug)]
pub(super) enum Statement {
    Expr(ExprId),
    /// The initialisers come with their rising offsets, in steps of [`Tree::width`] for each
    /// element. Whatever has none starts at zero.
    Declare(LocalId, Vec<(u32, ExprId)>),
    /// Declares a pointer or a reference to a place.
    Alias(LocalId, ExprId),
    Block(Vec<StatementId>),
    /// `if` and each `else if`, then the `else`.
    If(Vec<(ExprId, StatementId)>, Option<StatementId>),
    Loop(Loop),
    Switch(Switch),
    Break,
    Continue,
    Return(Option<ExprId>),
    /// `CoordsNDFromIdx`.
    Coordinates {
        index: ExprId,
        declared: LocalId,
    },
    /// `IdxNDFromCoords`.
    LinearIndex {
        coordinates: LocalId,
        target: ExprId,
    },
}

#[derive(Debug)]
pub(super) struct Loop {
    pub condition: Option<ExprId>,
    /// False for `do`.
    pub tests_first: bool,
    pub body: StatementId,
    pub step: Option<ExprId>,
    pub has_continue: bool,
}

#[derive(Debug)]
pub(super) struct Switch {
    pub value: ExprId,
    pub sections: Vec<Section>,
    /// What is declared directly in the body, and so outlives its section.
    pub locals: Vec<LocalId>,
}

/// A run of labels and the statements up to the next label.
#[derive(Debug, Default)]
pub(super) struct Section {
    pub cases: Vec<i128>,
    pub is_default: bool,
    pub statements: Vec<StatementId>,
}
