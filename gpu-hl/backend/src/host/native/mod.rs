//! Compiles a kernel to this processor's instructions, with Cranelift.
//!
//! The code runs a gang of 1, 4, 8 or 16 adjacent lanes. A value that can differ between them is
//! held in 128-bit registers, and any other is one scalar. `divergence` finds which is which, and
//! `emit` writes the instructions.
//!
//! At a barrier or a subgroup operation, a gang saves in its `frame` what `lifetimes` says that it
//! still needs, and returns. `run` calls it again when the other gangs have come as far.
//!
//! The code checks nothing of its own. It is safe because lowering has guarded every access, as it
//! does for a GPU. A kernel's races are the processor's and not Rust's, so they give unspecified
//! values and no more.

mod callback;
mod divergence;
mod emit;
mod frame;
mod lifetimes;
mod machine;
mod run;

use std::fmt;
use std::sync::{Arc, OnceLock};

use self::callback::Callback;
use self::emit::Unit;
use self::frame::{Entry, Word};
use self::lifetimes::Suspension;
use self::machine::{Executable, Machine};
use super::layout::{Layout, Uniform, may_wait};
use crate::ir::{Expr, KernelData, Stmt, with_deep_stack};

/// The widths of gangs, each with the most operations that a kernel may have at that width. The
/// time to compile grows with both. A larger kernel is interpreted.
const WIDTHS: [(u32, usize); 4] = [(16, 300), (8, 1500), (4, 6000), (1, 40_000)];

/// Why this process cannot run native code, if it cannot.
pub(super) fn obstacle() -> Option<&'static str> {
    Machine::get().err()
}

/// A kernel, with its code for each width of gang that a launch has needed.
pub(super) struct Native {
    kernel: Arc<KernelData>,
    layout: Arc<Layout>,
    subgroup_width: u32,
    widest: u32,
    programs: [OnceLock<Option<Program>>; WIDTHS.len()],
}

impl Native {
    /// Returns nothing for a kernel that must be interpreted.
    pub(super) fn new(
        kernel: Arc<KernelData>,
        subgroup_width: u32,
        layout: Arc<Layout>,
    ) -> Option<Self> {
        let size = kernel.statements().map(operations).sum::<usize>();
        let (mut widest, _) = WIDTHS.into_iter().find(|&(_, most)| size <= most)?;
        if widest == 8 && kernel.group_size == Some([16, 1, 1]) {
            // One gang then has no barriers, which is worth the time to compile it.
            widest = 16;
        }
        // A lane may wait for one of another subgroup, so that must be in another gang.
        if kernel.uses_subgroups() || Stmt::walk(&kernel.body).any(may_wait) {
            widest = widest.min(subgroup_width);
        }
        let native = Self {
            kernel: kernel.clone(),
            layout,
            subgroup_width,
            widest,
            programs: Default::default(),
        };
        // Most kernels are only ever launched with groups that suit this code.
        native.program(kernel.group_size.map_or(widest, |size| size[0]))?;
        Some(native)
    }

    /// Whether it has code for groups with `row` lanes along axis 0. It may compile that now.
    pub(super) fn serves(&self, row: u32) -> bool {
        self.program(row).is_some()
    }

    /// The widest code whose gangs fill `row` lanes.
    fn program(&self, row: u32) -> Option<&Program> {
        let widths = WIDTHS.iter().map(|&(width, _)| width).zip(&self.programs);
        widths
            .filter(|&(width, _)| width <= self.widest && row.is_multiple_of(width))
            .find_map(|(width, program)| {
                let compile = || with_deep_stack(|| self.compile(width));
                program.get_or_init(compile).as_ref()
            })
    }

    fn compile(&self, width: u32) -> Option<Program> {
        let machine = Machine::get().ok()?;
        let mut executable = Executable::default();
        let mut unit = Unit::new(self, machine, width)?;
        for (routine, info) in self.kernel.routines.iter() {
            if !info.body.is_empty() {
                let entry = executable.add(machine, unit.subroutine(routine))?;
                unit.set_entry(routine, entry);
            }
        }
        let entry = executable.add(machine, unit.kernel())?;
        Some(unit.finish(entry, executable))
    }
}

/// About how many operations `stmt` is for each lane.
fn operations(stmt: &Stmt) -> usize {
    match stmt {
        Stmt::Let(_, Expr::Const(_)) | Stmt::Read(..) | Stmt::Comment(_) => 0,
        Stmt::Load(values, _)
        | Stmt::Store(_, values)
        | Stmt::Print(_, values)
        | Stmt::Enter(values)
        | Stmt::Return(values) => values.len().max(1),
        Stmt::Call { results, args, .. } => 1 + results.len() + args.len(),
        _ => 1,
    }
}

impl fmt::Debug for Native {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Native")
            .field("widest", &self.widest)
            .finish_non_exhaustive()
    }
}

/// A kernel's code for one width of gang.
struct Program {
    entry: Entry,
    width: usize,
    frame_bytes: usize,
    words: Vec<Word>,
    suspensions: Vec<Suspension>,
    /// The length that a fault at each site reports.
    lengths: Vec<Uniform>,
    /// The code holds the addresses of these.
    _callbacks: Vec<Arc<Callback>>,
    _executable: Executable,
}
