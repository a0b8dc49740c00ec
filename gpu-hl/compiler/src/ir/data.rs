//! The parts of a kernel: its body, and the things that its statements refer to.

use std::sync::Arc;

use super::arena::handle;
use super::{Arena, Block, Constant, Image, ImageInfo, Layout, Scalar, Stmt};

handle!(
    /// A scalar that never changes. It can be used until the block that defines it ends.
    pub Value
);
handle!(
    /// A scalar that can be assigned. It can be used until the block that declares it ends.
    pub Var
);
handle!(
    /// Indexed memory: a buffer parameter, or a group-shared, private or constant array.
    pub Array
);
handle!(
    /// A block or loop that a `break` can leave.
    pub Label
);
handle!(
    /// Statements that are compiled once, and called from anywhere.
    pub Subroutine
);
handle!(
    /// A finished subroutine. It calls only earlier ones.
    pub Routine
);
handle!(pub ScalarParam);
handle!(
    /// An access that could be part of a data race.
    pub Watch
);
handle!(
    /// A place where a kernel can report a fault.
    pub Site
);

/// A kernel at any stage: being built, valid, or lowered. Anyone can make or change one, so having
/// one proves nothing; a [`Kernel`](super::Kernel) is known to be valid.
#[derive(Clone, Debug, Default)]
pub struct KernelData {
    pub name: String,
    /// In the order of a launch's arguments.
    pub params: Vec<Param>,
    pub scalars: Arena<ScalarParam, ScalarParamInfo>,
    pub arrays: Arena<Array, ArrayInfo>,
    pub images: Arena<Image, ImageInfo>,
    pub values: Arena<Value, ValueInfo>,
    pub vars: Arena<Var, VarInfo>,
    pub labels: Arena<Label, ()>,
    pub sites: Arena<Site, SiteInfo>,
    pub routines: Arena<Routine, RoutineInfo>,
    /// Their lines. Empty unless it is lowered for finding races.
    pub watched: Arena<Watch, Option<super::Line>>,
    pub body: Block,
    /// The only group size it may be launched with, if it has one.
    pub group_size: Option<[u32; 3]>,
    /// The only subgroup width it may be compiled for, if it has one.
    pub subgroup_width: Option<u32>,
    /// How many groups a compute unit should have the registers for.
    pub groups_per_unit: Option<u32>,
    /// Whether float operations may be fused and approximated.
    pub fast_math: bool,
}

impl KernelData {
    /// One that takes nothing and does nothing.
    pub(super) fn empty(name: &str) -> Self {
        Self {
            name: name.into(),
            ..Self::default()
        }
    }

    /// About how many instructions it has, which is what its memory grows with.
    pub fn size(&self) -> usize {
        self.values.len()
    }

    #[inline]
    pub fn scalar(&self, value: Value) -> Scalar {
        self.values[value].scalar
    }

    /// The bodies of its subroutines, and then its own.
    pub(crate) fn bodies(&self) -> impl Iterator<Item = &Block> {
        self.routines
            .iter()
            .map(|(_, routine)| &routine.body)
            .chain([&self.body])
    }

    pub(crate) fn bodies_mut(&mut self) -> impl Iterator<Item = &mut Block> {
        self.routines
            .values_mut()
            .map(|routine| &mut routine.body)
            .chain([&mut self.body])
    }

    /// Every statement of every body.
    pub fn statements(&self) -> impl Iterator<Item = &Stmt> {
        self.bodies().flat_map(|body| Stmt::walk(body))
    }

    /// Whether it orders memory between groups.
    pub fn orders_groups(&self) -> bool {
        self.statements().any(|stmt| match stmt {
            Stmt::Fence(scope) => *scope == super::Scope::Device,
            Stmt::Atomic {
                access, ordering, ..
            } => {
                *ordering != super::Ordering::Relaxed
                    && matches!(self.arrays[access.array].space, Space::Buffer { .. })
            }
            _ => false,
        })
    }

    /// Its inline PTX.
    pub fn assembly(&self) -> impl Iterator<Item = &super::Assembly> {
        self.statements().filter_map(|stmt| match stmt {
            Stmt::Assembly(assembly) => Some(&**assembly),
            _ => None,
        })
    }

    /// Whether it matters which lanes make a subgroup.
    pub fn uses_subgroups(&self) -> bool {
        use super::{Builtin, Expr, Scope};
        self.statements().any(|stmt| {
            matches!(
                stmt,
                Stmt::Shuffle { .. }
                    | Stmt::Vote { .. }
                    | Stmt::Match { .. }
                    | Stmt::Barrier(Scope::Subgroup)
                    | Stmt::Let(_, Expr::Builtin(Builtin::Lane | Builtin::SubgroupId))
            )
        })
    }

    /// The bytes of private arrays that a lane has.
    pub fn private_bytes(&self) -> u64 {
        let private = self
            .arrays
            .iter()
            .filter(|(_, array)| matches!(array.space, Space::Private { .. }));
        private
            .map(|(_, array)| array.fixed_bytes())
            .fold(0, u64::saturating_add)
    }

    pub(crate) fn constant_bytes(&self) -> u64 {
        let constant = self
            .arrays
            .iter()
            .filter(|(_, array)| array.table.is_some());
        constant
            .map(|(_, array)| array.fixed_bytes())
            .fold(0, u64::saturating_add)
    }

    /// The shared array that a launch gives its size, if there is one.
    pub fn dynamic_array(&self) -> Option<Array> {
        self.arrays
            .iter()
            .find(|(_, array)| array.space == Space::Dynamic)
            .map(|(array, _)| array)
    }

    /// The bytes of fixed shared arrays that a group has, each starting on a multiple of 16.
    pub fn shared_bytes(&self) -> u64 {
        let shared = self
            .arrays
            .iter()
            .filter(|(_, array)| array.space.is_shared() && array.view_of.is_none());
        shared
            .map(|(_, array)| array.fixed_bytes().next_multiple_of(16))
            .fold(0, u64::saturating_add)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Param {
    Buffer(Array),
    Scalar(ScalarParam),
    Image(Image),
}

#[derive(Clone, Debug)]
pub struct RoutineInfo {
    pub name: Box<str>,
    /// It begins with `Enter` and ends with `Return`. In a lowered kernel, it is empty if nothing
    /// calls it.
    pub body: Block,
}

#[derive(Clone, Debug)]
pub struct ScalarParamInfo {
    pub name: String,
    pub scalar: Scalar,
    /// The least and greatest integer that a launch may pass.
    pub range: Option<(i128, i128)>,
}

#[derive(Clone, Debug)]
pub struct ArrayInfo {
    pub name: String,
    pub layout: Layout,
    pub space: Space,
    /// What the address of element 0 is a multiple of. Lowering raises it from the scalar's size,
    /// up to 16.
    pub align: u32,
    /// For a shared array with no memory of its own, the one whose bytes it is. That is earlier,
    /// and is no view.
    pub view_of: Option<Array>,
    /// Whether the kernel's author vouches that this shared array is written before it is read.
    pub skips_clearing: bool,
    /// What a constant array holds.
    pub table: Option<Arc<Table>>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Table {
    pub scalars: Vec<Constant>,
    /// The least and the greatest of them, if they are integers.
    pub bounds: Option<(i128, i128)>,
}

impl ArrayInfo {
    /// The number of elements, unless the launch decides it.
    pub(crate) fn fixed_len(&self) -> Option<u32> {
        match self.space {
            Space::Buffer { .. } | Space::Dynamic => None,
            Space::Shared { len } | Space::Private { len } | Space::Constant { len } => Some(len),
        }
    }

    pub(crate) fn fixed_bytes(&self) -> u64 {
        u64::from(self.fixed_len().unwrap_or(0)) * self.layout.size() as u64
    }

    /// Whether an access may see its bytes as `scalar`s.
    pub(crate) fn can_be_seen_as(&self, scalar: Scalar) -> bool {
        match self.space {
            _ if scalar == Scalar::Bool => false,
            // A view may start at any element, so it is aligned only to the buffer's own scalar.
            Space::Buffer { .. } => scalar.size() <= self.layout.scalar.size(),
            Space::Shared { .. } | Space::Dynamic => true,
            Space::Private { .. } | Space::Constant { .. } => scalar == self.layout.scalar,
        }
    }
}

/// Where an array lives. Lengths count elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// A parameter. Nothing writes a read-only one during the launch, and a writable one overlaps
    /// no other.
    Buffer {
        writable: bool,
        /// An earlier buffer that a launch must give the same length; it has no `same_length` of
        /// its own.
        same_length: Option<Array>,
    },
    /// One for each group. Lowering adds the code that clears it.
    Shared { len: u32 },
    /// One for each lane, cleared by its `DeclareArray`. In a lowered kernel, an unused one has no
    /// elements.
    Private { len: u32 },
    /// Like `Shared`, with as many elements as fit the launch's dynamic shared memory. A kernel has
    /// at most one.
    Dynamic,
    /// Read-only data that is part of the kernel.
    Constant { len: u32 },
}

impl Space {
    #[inline]
    pub fn is_shared(self) -> bool {
        matches!(self, Self::Shared { .. } | Self::Dynamic)
    }

    pub(crate) fn is_read_only(self) -> bool {
        matches!(
            self,
            Self::Buffer {
                writable: false,
                ..
            } | Self::Constant { .. }
        )
    }
}

#[derive(Clone, Debug)]
pub struct ValueInfo {
    pub scalar: Scalar,
    /// The user's name for it: any text at all.
    pub name: Option<Box<str>>,
    /// Set by lowering on integer arithmetic whose result is proved not to wrap.
    pub exact: bool,
}

#[derive(Clone, Debug)]
pub struct VarInfo {
    pub scalar: Scalar,
    pub name: Box<str>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SiteInfo {
    pub kind: SiteKind,
    /// The line of the user's source, if known.
    pub line: Option<super::Line>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum SiteKind {
    Index {
        array: Box<str>,
        length: Extent,
        /// Whether the recorded index is an `i64` and not a `u64`.
        signed: bool,
        /// The scalars in a step of the recorded index, and in an element of the length.
        stride: u32,
        width: u32,
    },
    DivisionByZero,
    /// A sum that does not fit in this type.
    Overflow(Scalar),
    Assertion(Box<str>),
    /// What is wrong with the matrix whose position in its batch is the recorded index.
    Matrix(Box<str>),
    /// An index beyond a part of an array whose length may differ between lanes.
    Slice {
        array: Box<str>,
        signed: bool,
    },
}

/// A length that is the same for every lane, so that a fault need not carry it until the lane ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extent {
    Fixed(u64),
    /// Of a buffer without `same_length`, or of the dynamic shared array.
    Length(Array),
    Param(ScalarParam),
    /// Along an axis.
    Image(Image, u8),
}
