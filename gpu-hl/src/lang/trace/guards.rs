//! What the trace tells to the checks of `expansion::guards`.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use super::node::Kind;
use super::{Node, Place, Trace};

/// How often a function may be open at once. Closures and generic functions nest a few deep with no
/// recursion.
const MOST_NESTED: usize = 16;

/// What tells, for each part of a place, whether it has been assigned to.
pub(in crate::lang) type Versions = Vec<Version>;

#[derive(PartialEq)]
pub(in crate::lang) enum Version {
    /// A variable's latest assignment.
    Held(Option<(Node, u32)>),
    /// The number of stores to a part of memory.
    Stored(usize),
}

/// A function calls itself without end.
pub(in crate::lang) struct Recursion;

/// Stops running the kernel's function, which has been refused. It is no panic, so it prints
/// nothing.
pub(in crate::lang) fn abandon() -> ! {
    resume_unwind(Box::new(Recursion))
}

/// Runs a kernel's function, up to its end or to [`abandon`].
pub(super) fn run(body: &dyn Fn()) {
    // The trace is only asked for its refusal afterwards, so it does not matter in what state it is
    // left.
    if let Err(panic) = catch_unwind(AssertUnwindSafe(body))
        && !panic.is::<Recursion>()
    {
        resume_unwind(panic);
    }
}

pub(in crate::lang) fn leave_function() {
    if !std::thread::panicking() {
        super::with(|trace| trace.open_functions.pop());
    }
}

impl Trace {
    /// Notes that the function at the current line is being built.
    pub(in crate::lang) fn enter_function(&mut self, name: &str) -> Result<(), Recursion> {
        // A macro may define several functions at one place.
        let function = (self.place, name.to_owned());
        if self
            .open_functions
            .iter()
            .filter(|open| **open == function)
            .count()
            >= MOST_NESTED
        {
            self.refuse(format_args!(
                "`{name}` comes to call itself, and kernels have no recursion; use a loop"
            ));
            return Err(Recursion);
        }
        self.open_functions.push(function);
        Ok(())
    }

    pub(in crate::lang) fn require_same_place(&mut self, now: Node, before: Node, line: Place) {
        if !self.is_same_place(now, before) {
            self.go_to(line);
            self.refuse(
                "a function of the host writes through this `&mut`, which the device does not see; mark it `#[device]`",
            );
        }
    }

    fn is_same_place(&self, first: Node, second: Node) -> bool {
        let (Kind::List(first), Kind::List(second)) = (first.0, second.0) else {
            return first == second;
        };
        let [first, second] = [first, second].map(|list| &self.lists[list as usize]);
        first.len() == second.len()
            && first
                .iter()
                .zip(second)
                .all(|(&x, &y)| self.is_same_place(x, y))
    }

    pub(in crate::lang) fn versions(&self, place: Node) -> Versions {
        match place.0 {
            Kind::Var(var) => vec![Version::Held(self.held.get(&var).copied())],
            Kind::Cell(_) | Kind::Run(_) => vec![Version::Stored(self.stores_to(place))],
            Kind::List(list) => self.lists[list as usize]
                .iter()
                .flat_map(|&part| self.versions(part))
                .collect(),
            _ => Vec::new(),
        }
    }
}
