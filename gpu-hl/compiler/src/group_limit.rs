//! Fitting a primitive's groups to what its kernels allow.
//!
//! A kernel may allow fewer lanes in a group than its device does, because of its registers or its
//! private arrays. Only the compiled kernel tells, and a primitive's kernels are built for a group
//! size. So a primitive tries the size that it would like, and starts again with smaller groups if
//! a launch is refused for that. Compiled kernels are kept, so the attempt that fails costs little
//! the next time.

use std::cell::Cell;

use crate::Result;
use crate::ir::Target;

thread_local! {
    /// The most lanes that [`Target::fit_group`] gives during the current attempt.
    static LIMIT: Cell<u32> = const { Cell::new(u32::MAX) };
    /// The lanes that a kernel allows, if one has refused a larger group during the current
    /// attempt.
    static ALLOWED: Cell<Option<u32>> = const { Cell::new(None) };
}

/// Calls `attempt` until no kernel refuses its groups as too large.
///
/// `attempt` takes its group sizes from [`Target::fit_group`]. It may be cut short at any launch,
/// so it must give the right result after a part of itself has run.
pub fn with_fitting_groups<T>(mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    /// Gives an enclosing call its own limit back, after a panic too.
    struct Restore(u32);

    impl Drop for Restore {
        fn drop(&mut self) {
            LIMIT.set(self.0);
        }
    }

    let _restore = Restore(LIMIT.get());
    ALLOWED.set(None);
    loop {
        let result = attempt();
        // Policies halve their groups, so a power of two suits all of them.
        match ALLOWED
            .take()
            .and_then(u32::checked_ilog2)
            .map(|exponent| 1 << exponent)
        {
            Some(lanes) if result.is_err() && lanes < LIMIT.get() => LIMIT.set(lanes),
            _ => return result,
        }
    }
}

/// Notes that a kernel which allows `lanes` has refused a larger group.
pub fn note_refusal(lanes: u32) {
    ALLOWED.set(Some(lanes));
}

impl Target {
    /// The largest group of whole subgroups along one axis that has at most `lanes`, or else one
    /// subgroup.
    ///
    /// Within [`with_fitting_groups`], it also keeps to what the kernels have been found to allow.
    #[doc(hidden)]
    #[inline]
    pub fn fit_group(&self, lanes: usize) -> usize {
        let width = self.subgroup_width as usize;
        let most = self
            .max_group_size
            .min(self.max_group_extent[0])
            .min(LIMIT.get());
        (lanes.min(most as usize) / width).max(1) * width
    }
}
