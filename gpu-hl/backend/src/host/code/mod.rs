//! Flat code for a kernel.
//!
//! A gang has a mask of active lanes. Lanes that take another way than the rest are parked at a
//! junction, and the `Join` of that junction, further on, makes them active again. Only `Repeat`
//! and calls go backward. No instruction but `Join` ever runs without an active lane.
//!
//! A value cannot be used outside the block that defines it, so no parked lane ever needs an older
//! value of it: an instruction may write any lanes of its result. Only `Assign`, and writes to
//! memory, must keep to the mask.

mod allocate;
mod flatten;

use std::fmt;
use std::sync::{Arc, LazyLock};

use smallvec::SmallVec;

use self::flatten::Setting;
use super::check::SiteTable;
use super::functions::Function;
use super::layout::{Layout, Place, Uniform, may_wait};
use crate::ir::{
    AtomicOp, Builtin, ImageUse, KernelData, Ordering, Scalar, Scope, Shuffle, Stmt, Vote,
    with_deep_stack,
};

/// What every launch must know of a kernel, and the instructions for one that is interpreted.
pub(super) struct Code {
    pub layout: Arc<Layout>,
    pub subgroup_width: usize,
    /// Whether each subgroup is a gang of its own, so that one can run while another waits.
    pub by_subgroup: bool,
    /// Whether several groups can run as one gang. Lock step then meets every barrier.
    pub batches: bool,
    /// The seed of the scheduler, if it is used.
    pub seed: Option<u64>,
    /// Whether it is watched for races.
    pub is_watched: bool,
    /// About how many steps a lane takes, unless a loop, a call or a print makes that open.
    pub steps: Option<u64>,
    /// It is made when it is first used, which with native code is seldom.
    pub listing: LazyLock<Listing, Box<dyn FnOnce() -> Listing + Send>>,
}

/// What the interpreter runs.
#[derive(Default)]
pub(super) struct Listing {
    pub instructions: Vec<Instruction>,
    /// Where each subroutine starts. They follow the kernel's own instructions, and share no
    /// register or junction.
    pub entries: Vec<usize>,
    pub registers: usize,
    pub junctions: usize,
    /// What the checker needs, if the kernel is watched for races.
    pub site_table: Option<Arc<SiteTable>>,
}

impl Code {
    pub(super) fn new(kernel: Arc<KernelData>, subgroup_width: u32, seed: Option<u64>) -> Self {
        let by_subgroup = seed.is_some() || Stmt::walk(&kernel.body).any(may_wait);
        let layout = Arc::new(Layout::new(&kernel));
        let is_watched = !kernel.watched.is_empty();
        let steps = Stmt::walk(&kernel.body).try_fold(0, |steps, stmt| match stmt {
            Stmt::Loop { .. } | Stmt::For { .. } | Stmt::Call { .. } | Stmt::Print(..) => None,
            _ => Some(steps + 1),
        });
        let setting = Setting {
            layout: layout.clone(),
            by_subgroup,
            is_seeded: seed.is_some(),
        };
        let list = move || {
            let mut listing = with_deep_stack(|| flatten::flatten(&kernel, &setting));
            allocate::allocate(&mut listing);
            listing
        };
        Self {
            subgroup_width: subgroup_width as usize,
            by_subgroup,
            batches: !by_subgroup && !layout.has_shared && !is_watched,
            layout,
            seed,
            is_watched,
            steps,
            listing: LazyLock::new(Box::new(list)),
        }
    }

    /// The most bytes that a lane's own state takes in the interpreter.
    pub(super) fn lane_bytes(&self) -> usize {
        self.listing.registers * size_of::<u64>() + self.layout.private_bytes
    }
}

impl fmt::Debug for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Code")
            .field("steps", &self.steps)
            .finish_non_exhaustive()
    }
}

/// A register, and the type that it holds at this point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Reg {
    pub number: u32,
    pub scalar: Scalar,
}

pub(super) type Regs = SmallVec<[Reg; 4]>;

/// No register is both read and written.
pub(super) struct Instruction {
    pub op: Op,
    pub reads: Regs,
    pub writes: Regs,
}

pub(super) enum Op {
    Uniform(Uniform),
    Builtin(Builtin),
    /// Applies a function to three operands; one that takes fewer is given its first again.
    Apply(Box<dyn Function>),
    Copy,
    /// Copies the active lanes to a variable.
    Assign,
    /// Clears a private array.
    Clear(Place),
    Load(Address),
    Store(Address),
    Atomic(Address, AtomicOp, Ordering),
    /// Reads the position, and then the channels of a store.
    Image {
        argument: usize,
        usage: ImageUse,
    },
    Shuffle(Shuffle),
    Vote(Vote),
    Match,
    /// Reads whether all is well, and the index to report if not.
    Check {
        site: u32,
        length: Uniform,
    },
    Fence,
    /// Tells the checker of the instruction before it, or of a statement that needs none.
    Watch(Watched),
    /// Waits for the other gangs of the group.
    Barrier,
    /// Lets other gangs run.
    Pause,
    /// Parks the lanes where the operand is false.
    Branch(Jump),
    /// Parks every active lane.
    Leave(Jump),
    /// Makes the parked lanes active too.
    Join(Jump),
    /// Goes back to this instruction.
    Repeat(usize),
    /// Copies its operands to the results of this subroutine's `Enter`, and goes on there.
    Call(usize),
    Enter,
    /// Copies its operands to the results of the latest `Call`, and goes on after that. Without
    /// one, the gang ends.
    Return,
    Print(Arc<[Box<str>]>),
}

#[derive(Clone, Copy)]
pub(super) enum Watched {
    /// Reads the index, the guard, and for a compare-exchange the value that it expected and the
    /// one that it found.
    Access {
        address: Address,
        site: u32,
    },
    /// Of a gang that is a whole group. Otherwise its team tells of it.
    GroupBarrier,
    SubgroupBarrier,
    Fence(Scope),
}

#[derive(Clone, Copy)]
pub(super) struct Jump {
    pub junction: usize,
    /// Where to go on if no lane is active afterwards: the next `Join` that can have any.
    pub idle: usize,
}

/// An access. Its instruction reads the index, the guard if it has one, and then the values that it
/// takes.
#[derive(Clone, Copy)]
pub(super) struct Address {
    pub place: Place,
    /// The type that it moves, which the stride and the offset count.
    pub scalar: Scalar,
    pub array_scalar: Scalar,
    pub stride: usize,
    pub offset: usize,
    pub guarded: bool,
}

impl Address {
    /// Whether it touches only a part of a scalar of an array that other threads may write.
    pub(super) fn is_partial(self) -> bool {
        matches!(self.place, Place::Buffer { writable: true, .. })
            && self.scalar.size() < self.array_scalar.size()
    }
}
