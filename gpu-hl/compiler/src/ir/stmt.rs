//! Statements and expressions.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{
    Approximation, Array, ArrayInfo, AtomicOp, BinaryOp, Builtin, Constant, Image, ImageAccess,
    ImageFact, ImageUse, Label, MathFn, Ordering, Routine, Scalar, ScalarParam, Scope, Shuffle,
    Site, UnaryOp, Value, Var, Vote,
};

#[allow(missing_docs, reason = "internal")]
pub type Block = Vec<Stmt>;
#[allow(missing_docs, reason = "internal")]
pub type Values = SmallVec<[Value; 4]>;

/// A computation with no effect, whose result depends on its operands and the lane alone.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "internal")]
pub enum Expr {
    Const(Constant),
    Param(ScalarParam),
    /// The number of elements of a buffer or the dynamic shared array: `U64`, or `U32` when lowered
    /// for narrow addresses.
    Length(Array),
    Image(Image, ImageFact),
    /// When lowered for narrow addresses, every builtin is `U32`.
    Builtin(Builtin),
    Unary(UnaryOp, Value),
    /// When lowered, an integer divisor is never zero.
    Binary(BinaryOp, Value, Value),
    Math(MathFn, Values),
    Fast(Approximation, Values),
    /// The second if the first is true, else the third.
    Select(Value, Value, Value),
    /// Rust's `as`, to the result's type. `Bool` becomes 0 or 1; nothing is cast to `Bool`.
    Cast(Value),
    /// The same bits as the result's type, which has the same size. Neither is `Bool`.
    Bitcast(Value),
}

impl Expr {
    /// The values that it computes from.
    pub fn operands(&self) -> Values {
        match *self {
            Self::Const(_)
            | Self::Param(_)
            | Self::Length(_)
            | Self::Image(..)
            | Self::Builtin(_) => Values::new(),
            Self::Unary(_, x) | Self::Cast(x) | Self::Bitcast(x) => Values::from_slice(&[x]),
            Self::Binary(_, x, y) => Values::from_slice(&[x, y]),
            Self::Select(c, x, y) => Values::from_slice(&[c, x, y]),
            Self::Math(_, ref args) | Self::Fast(_, ref args) => args.clone(),
        }
    }

    /// The same computation on other values.
    pub(crate) fn map_operands(&self, other: impl Fn(Value) -> Value) -> Self {
        let mut expr = self.clone();
        match &mut expr {
            Self::Const(_)
            | Self::Param(_)
            | Self::Length(_)
            | Self::Image(..)
            | Self::Builtin(_) => {}
            Self::Unary(_, x) | Self::Cast(x) | Self::Bitcast(x) => *x = other(*x),
            Self::Binary(_, x, y) => [*x, *y] = [*x, *y].map(other),
            Self::Select(c, x, y) => [*c, *x, *y] = [*c, *x, *y].map(other),
            Self::Math(_, args) | Self::Fast(_, args) => {
                args.iter_mut().for_each(|arg| *arg = other(*arg))
            }
        }
        expr
    }
}

/// What is likely to happen to data after an access. It changes speed only.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CacheHint {
    /// Nothing is known.
    #[default]
    Normal,
    /// It will not be touched again soon.
    Streaming,
    /// It is best kept only in the cache that all groups share, as is data that goes from one group
    /// to another.
    Global,
}

/// A place in an array, for moving several adjacent scalars at once.
///
/// The array is seen as rows of `stride` scalars, and the access starts at `offset` in row `index`.
/// It is in range when the whole row is. Rows make a wide access aligned by construction, so the
/// device moves up to 16 bytes at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    #[doc(hidden)]
    pub array: Array,
    /// Any integer; `U32` or `U64` when lowered.
    #[doc(hidden)]
    pub index: Value,
    /// The type that `stride` and `offset` count and that values have, if it was chosen. Otherwise
    /// it is the array's.
    #[doc(hidden)]
    pub scalar: Option<Scalar>,
    #[doc(hidden)]
    pub stride: u32,
    #[doc(hidden)]
    pub offset: u32,
    pub(crate) hint: CacheHint,
    /// Whether the kernel's author vouches that it is in range.
    pub(crate) unchecked: bool,
    /// Set by lowering, or by a front end that makes checks of its own: where this `Bool` is false,
    /// nothing is touched and results are zero.
    #[doc(hidden)]
    pub guard: Option<Value>,
    /// Set by lowering for a device that finds races.
    pub(crate) watch: Option<super::Watch>,
}

impl Access {
    /// Row `index` of `array`, seen as rows of `stride` scalars.
    pub fn new(array: Array, index: Value, stride: u32) -> Self {
        let hint = CacheHint::Normal;
        Self {
            array,
            index,
            scalar: None,
            stride,
            offset: 0,
            hint,
            unchecked: false,
            guard: None,
            watch: None,
        }
    }

    /// Sees the array's bytes as scalars of another type, as a struct's field needs. The stride and
    /// the offset then count those, and no other bytes are touched. Devices are little-endian.
    ///
    /// A shared array can be seen as any number type. A buffer can be seen as one that is no wider
    /// than its own scalar, since it may be aligned no further. Private and constant arrays have
    /// only their own type.
    ///
    /// ```
    /// use gpu_hl::ir::{Access, Builder, Builtin, Layout, Scalar};
    ///
    /// // Sets `y` in a buffer of `struct { mass: f64, x: f32, y: f32 }`.
    /// let mut b = Builder::new("set_y");
    /// let bodies = b.buffer_mut("bodies", Layout::new(Scalar::U64, 2));
    /// let i = b.builtin(Builtin::GlobalId(0));
    /// let y = b.constant(1.5f32);
    /// b.store_many(Access::new(bodies, i, 4).scalar(Scalar::F32).offset(3), &[y]);
    /// b.finish()?;
    /// # Ok::<(), gpu_hl::Error>(())
    /// ```
    #[must_use]
    pub fn scalar(self, scalar: Scalar) -> Self {
        Self {
            scalar: Some(scalar),
            ..self
        }
    }

    /// The type that it moves. `array` describes its array.
    #[doc(hidden)]
    pub fn scalar_in(&self, array: &ArrayInfo) -> Scalar {
        self.scalar.unwrap_or(array.layout.scalar)
    }

    /// Starts `offset` scalars into the row.
    #[must_use]
    pub fn offset(self, offset: u32) -> Self {
        Self { offset, ..self }
    }

    /// Tells the device's caches what to expect.
    #[must_use]
    pub fn hint(self, hint: CacheHint) -> Self {
        Self { hint, ..self }
    }

    #[doc(hidden)]
    pub fn guard(self, guard: Option<Value>) -> Self {
        Self { guard, ..self }
    }

    /// Where lowering has made it one that is watched for races.
    #[doc(hidden)]
    pub fn watch(&self) -> Option<super::Watch> {
        self.watch
    }

    /// Leaves out the check of its index. The host device checks and reports it all the same.
    ///
    /// # Safety
    /// The row is in range whenever the access runs, in every launch of the kernel.
    #[must_use]
    pub unsafe fn unchecked(self) -> Self {
        Self {
            unchecked: true,
            ..self
        }
    }
}

/// Instructions in NVIDIA's PTX, for a target with [matrix units](super::Target::matrix_units).
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "internal")]
pub struct Assembly {
    /// `%0`, `%1` and so on are the results, then the operands that are not tied, then the address.
    pub text: Arc<str>,
    pub results: Values,
    pub operands: Values,
    /// So many of the first operands are what the first results hold at the start.
    pub tied: usize,
    /// The array whose address it takes, as 64 bits. It counts as read.
    pub array: Option<Array>,
    /// Whether it has no effect, and its results depend on its operands alone.
    pub is_pure: bool,
    /// Whether it is for compute capability 9.0 and no other.
    pub is_for_hopper: bool,
}

#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "internal")]
pub enum Stmt {
    Let(Value, Expr),
    /// Starts a variable's life with a value.
    Declare(Var, Value),
    /// Starts a private array's life, all zeros.
    DeclareArray(Array),
    Read(Value, Var),
    Assign(Var, Value),
    Load(Values, Access),
    Store(Access, Values),
    Atomic {
        result: Value,
        op: AtomicOp,
        access: Access,
        operands: Values,
        ordering: Ordering,
    },
    Image(Box<ImageAccess>),
    Assembly(Box<Assembly>),
    If {
        condition: Value,
        then: Block,
        otherwise: Block,
    },
    /// Runs once.
    Block {
        label: Label,
        body: Block,
    },
    /// Repeats until a `Break` leaves it, which may be never.
    Loop {
        label: Label,
        body: Block,
    },
    /// Runs with `counter` at each integer of `start..end`.
    For {
        label: Label,
        counter: Value,
        start: Value,
        end: Value,
        body: Block,
    },
    /// Goes on after the enclosing statement with this label.
    Break(Label),
    /// Waits for the group or subgroup, whose earlier writes are then visible to all of it.
    Barrier(Scope),
    /// An acquire and release fence.
    Fence(Scope),
    Shuffle {
        result: Value,
        mode: Shuffle,
        value: Value,
        operand: Value,
    },
    Vote {
        result: Value,
        vote: Vote,
        predicate: Value,
    },
    /// A `U64` with a bit for each lane of the subgroup whose integer `value` equals this lane's.
    Match {
        result: Value,
        value: Value,
    },
    /// Gives every lane of the group the value of its lane 0. Lowering turns it into shared memory
    /// and barriers.
    Broadcast {
        result: Value,
        value: Value,
    },
    Call {
        results: Values,
        routine: Routine,
        args: Values,
    },
    /// Defines a subroutine's parameters.
    Enter(Values),
    /// Gives a subroutine's results.
    Return(Values),
    /// Writes the texts to the standard output, with a value between each and the next. No text has
    /// a NUL.
    Print(Arc<[Box<str>]>, Values),
    /// Lets others run for about this many nanoseconds, a `U32`, where the device can.
    Sleep(Value),
    /// Any text, for readers of generated source.
    Comment(Box<str>),
    /// Records a fault where `ok` is false, and goes on. `index` is an integer, recorded as if cast
    /// to `U64`.
    Check {
        ok: Value,
        site: Site,
        index: Value,
    },
    /// Has the validator prove that these values, which describe a tile, are the same in the whole
    /// group. Lowering removes it.
    Uniform(Values),
    /// What follows comes from this line of the user's source. Lowering moves it into the sites.
    Line(super::Line),
}

impl Stmt {
    /// The values that this statement reads, apart from those in nested blocks.
    pub fn operands(&self) -> Values {
        let with_access = |access: &Access, rest: &[Value]| {
            let place = [access.index].into_iter().chain(access.guard);
            place.chain(rest.iter().copied()).collect()
        };
        match self {
            Self::Let(_, expr) => expr.operands(),
            Self::Load(_, access) => with_access(access, &[]),
            Self::Image(access) => access.operands(),
            Self::Assembly(assembly) => assembly.operands.clone(),
            Self::Call { args, .. }
            | Self::Return(args)
            | Self::Uniform(args)
            | Self::Print(_, args) => args.clone(),
            Self::Store(access, operands)
            | Self::Atomic {
                access, operands, ..
            } => with_access(access, operands),
            Self::Declare(_, x)
            | Self::Assign(_, x)
            | Self::Sleep(x)
            | Self::If { condition: x, .. }
            | Self::Vote { predicate: x, .. }
            | Self::Match { value: x, .. }
            | Self::Broadcast { value: x, .. } => Values::from_slice(&[*x]),
            Self::For {
                start: x, end: y, ..
            }
            | Self::Shuffle {
                value: x,
                operand: y,
                ..
            }
            | Self::Check {
                ok: x, index: y, ..
            } => Values::from_slice(&[*x, *y]),
            Self::DeclareArray(_)
            | Self::Read(..)
            | Self::Block { .. }
            | Self::Loop { .. }
            | Self::Break(_)
            | Self::Barrier(_)
            | Self::Fence(_)
            | Self::Enter(_)
            | Self::Comment(_)
            | Self::Line(_) => Values::new(),
        }
    }

    /// The values that this statement defines for the rest of its block.
    pub fn results(&self) -> &[Value] {
        match self {
            Self::Let(result, _)
            | Self::Read(result, _)
            | Self::Atomic { result, .. }
            | Self::Shuffle { result, .. }
            | Self::Vote { result, .. }
            | Self::Match { result, .. }
            | Self::Broadcast { result, .. } => std::slice::from_ref(result),
            Self::Load(results, _) | Self::Call { results, .. } | Self::Enter(results) => results,
            Self::Assembly(assembly) => &assembly.results,
            Self::Image(access) if access.usage != ImageUse::Store => &access.pixel,
            _ => &[],
        }
    }

    /// The memory that this statement touches, and how many scalars of it.
    pub fn access(&self) -> Option<(&Access, usize)> {
        match self {
            Self::Load(values, access) | Self::Store(access, values) => {
                Some((access, values.len()))
            }
            Self::Atomic { access, .. } => Some((access, 1)),
            _ => None,
        }
    }

    /// The blocks directly within it.
    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        let blocks = match self {
            Self::If {
                then, otherwise, ..
            } => [Some(then), Some(otherwise)],
            Self::Block { body, .. } | Self::Loop { body, .. } | Self::For { body, .. } => {
                [Some(body), None]
            }
            _ => [None, None],
        };
        blocks.into_iter().flatten()
    }

    pub(crate) fn blocks_mut(&mut self) -> impl Iterator<Item = &mut Block> {
        let blocks = match self {
            Self::If {
                then, otherwise, ..
            } => [Some(then), Some(otherwise)],
            Self::Block { body, .. } | Self::Loop { body, .. } | Self::For { body, .. } => {
                [Some(body), None]
            }
            _ => [None, None],
        };
        blocks.into_iter().flatten()
    }

    /// Every statement in `block` and the blocks within, in the order written, without recursion.
    pub fn walk(block: &[Self]) -> impl Iterator<Item = &Self> {
        let mut pending = vec![block.iter()];
        std::iter::from_fn(move || {
            loop {
                let Some(stmt) = pending.last_mut()?.next() else {
                    pending.pop();
                    continue;
                };
                let first = pending.len();
                pending.extend(stmt.blocks().map(|block| block.iter()));
                pending[first..].reverse();
                return Some(stmt);
            }
        })
    }
}
