//! The kernel that this thread is building, and all that the language does to it, with no Rust
//! types.
//!
//! A kernel's function is run once, on handles, and each operation adds to an
//! [`ir::Builder`](Builder). The typed layer above is thin, so that a user's crate compiles little
//! of this.

mod compute;
mod control;
mod current;
mod guards;
mod indexing;
mod memory;
mod node;
mod reference;
mod stamp;
mod variables;

use std::any::TypeId;

use std::fmt::Display;
use std::panic::Location;

use rustc_hash::{FxHashMap, FxHashSet};

pub(super) use control::Arrival;
pub(super) use current::{here, steps, with};
pub(super) use guards::{Versions, abandon, leave_function};
pub(super) use memory::Run;
pub(crate) use node::UNRESOLVED;
pub(super) use node::VisitScalars;
pub use node::{Node, TypeShape};
pub(super) use stamp::Stamped;

use crate::Result;
use crate::ir::{Builder, Kernel, Subroutine, Target, Var};
use current::Building;
use node::Kind;
use reference::{Guesses, References};

/// Where something is written in the user's source.
pub(super) type Place = &'static Location<'static>;

/// Guesses settle after a few attempts, unless host code builds something else each time.
const MOST_WRONG_GUESSES: u32 = 32;

pub(super) struct Trace {
    pub builder: Builder,
    pub target: Target,
    pub subroutines: FxHashMap<TypeId, Subroutine>,
    /// What the kernel needs and the target has not.
    pub lacks: Option<String>,
    /// The shared memory of the kernel's tiles, once it has any.
    pub tile_memory: Option<super::tiles::Pool>,
    /// The shared memory that loops over tiles leave to the code after them.
    pub later_shared_bytes: usize,
    place: Place,
    lists: Vec<Vec<Node>>,
    cells: Vec<memory::Cell>,
    runs: Vec<Run>,
    scopes: Vec<control::Scope>,
    /// The device functions that are being built, outermost first.
    open_functions: Vec<(Place, String)>,
    /// How many scopes have been begun.
    begun: u32,
    /// What each variable was last given, and in which scope.
    held: FxHashMap<Var, (Node, u32)>,
    /// The `let` that declared each variable.
    origins: FxHashMap<Var, Place>,
    /// The `let`s whose arrays are indexed on the device, and so cannot be kept in registers.
    in_memory: FxHashSet<Place>,
    references: References,
    /// Every cell that has been stored to.
    stored: Vec<Node>,
    /// How often [`with`] has been called.
    steps: u64,
}

/// Runs `body` until it has shown which of its arrays need memory, where its references may point,
/// and how much shared memory its tiles can take.
#[track_caller]
pub(super) fn build(name: &str, target: &Target, body: &dyn Fn()) -> Result<Kernel> {
    let mut in_memory = FxHashSet::default();
    let place = Location::caller();
    let mut guesses = Guesses::default();
    let mut wrong_guesses = 0;
    let mut later_shared_bytes = 0;
    loop {
        let before = in_memory.len();
        let building = Building::begin(Trace {
            later_shared_bytes,
            ..Trace::new(name, target, place, in_memory, guesses)
        });
        let _era = stamp::Era::begin();
        guards::run(body);
        let mut trace = building.end();
        if !trace.scopes.is_empty() {
            trace.refuse(
                "plain Rust left a branch or a loop of the kernel, as `host!(return)` does",
            );
        }
        if let Some(what) = trace.lacks.take() {
            return Err(crate::Error::unsupported(
                format!("the device for `{name}`"),
                what,
            ));
        }
        guesses = trace.better_guesses();
        let room = target.max_shared_bytes as usize;
        let excess = (trace.builder.shared_bytes() as usize).saturating_sub(room);
        if trace.tile_memory.is_some() && excess > 0 && later_shared_bytes < room {
            // Loops take whole stages, so the excess alone may free nothing.
            later_shared_bytes = (2 * later_shared_bytes).saturating_add(excess);
        } else if trace.in_memory.len() == before {
            if guesses == trace.references.assumed {
                return trace.builder.finish();
            }
            wrong_guesses += 1;
            if wrong_guesses == MOST_WRONG_GUESSES {
                let reason = "its references differ each time that it is built";
                return Err(crate::Error::invalid_kernel(name, reason));
            }
        }
        in_memory = trace.in_memory;
    }
}

impl Trace {
    fn new(
        name: &str,
        target: &Target,
        place: Place,
        in_memory: FxHashSet<Place>,
        guesses: Guesses,
    ) -> Self {
        Self {
            builder: Builder::new(name),
            target: target.clone(),
            subroutines: FxHashMap::default(),
            lacks: None,
            tile_memory: None,
            later_shared_bytes: 0,
            place,
            lists: Vec::new(),
            cells: Vec::new(),
            runs: Vec::new(),
            scopes: Vec::new(),
            open_functions: Vec::new(),
            begun: 0,
            held: FxHashMap::default(),
            origins: FxHashMap::default(),
            in_memory,
            references: References::new(guesses),
            stored: Vec::new(),
            steps: 0,
        }
    }

    pub(super) fn go_to(&mut self, place: Place) {
        self.place = place;
        self.builder.at(place.file(), place.line());
    }

    /// Refuses the kernel. Building goes on, with whatever values are at hand.
    pub(super) fn refuse(&mut self, reason: impl Display) {
        self.go_to(self.place);
        self.builder.complain(reason.to_string());
    }

    /// The integer or `bool` that `node` is, which must be known by now.
    pub(super) fn require_known(&mut self, node: Node, what: &str) -> Option<i128> {
        let known = self.read(node).int();
        if known.is_none() {
            self.refuse(format_args!(
                "{what} must be known when the kernel is built, and this depends on the launch"
            ));
        }
        known
    }

    /// As [`require_known`](Self::require_known), for a number of things that are each written out.
    pub(super) fn require_count(&mut self, node: Node, what: &str) -> u32 {
        const MOST: i128 = 1 << 16;
        match self.require_known(node, what) {
            Some(count @ 0..=MOST) => count as u32,
            Some(count) => {
                self.refuse(format_args!("{what} is {count}, and can be at most {MOST}"));
                0
            }
            None => 0,
        }
    }

    /// Names what `node` holds, for generated source and for errors.
    pub(super) fn name(&mut self, node: Node, name: &str) {
        match node.0 {
            Kind::Value(value) => _ = self.builder.name(value, name),
            Kind::List(_) => self
                .parts(node)
                .into_iter()
                .for_each(|part| self.name(part, name)),
            _ => {}
        }
    }
}
