//! What tiles need of the builder: inline PTX, proofs of uniformity, and shared memory that grows.

use super::Builder;
use crate::ir::{Array, Assembly, Builtin, Expr, Scalar, Space, Stmt, Value, Values};

impl Builder {
    /// Adds `assembly`, with new results of the types `scalars`, and gives those.
    ///
    /// # Safety
    /// Nothing checks it. It must touch only the kernel's own arrays, within their bounds, and be run
    /// by all the lanes that its instructions need.
    #[doc(hidden)]
    pub unsafe fn assembly(&mut self, mut assembly: Assembly, scalars: &[Scalar]) -> Values {
        let results: Values = scalars.iter().map(|&scalar| self.fresh(scalar)).collect();
        assembly.results.clone_from(&results);
        self.push(Stmt::Assembly(assembly.into()));
        results
    }

    /// Refuses the kernel unless each of `values` is in scope, and the same in the whole group.
    #[doc(hidden)]
    pub fn require_uniform(&mut self, values: &[Value]) {
        self.push(Stmt::Uniform(values.into()));
    }

    /// A uniform value that is in scope until the current block ends.
    #[doc(hidden)]
    pub fn scope_marker(&mut self) -> Value {
        let marker = self.fresh(Scalar::U32);
        self.push(Stmt::Let(marker, Expr::Builtin(Builtin::SubgroupWidth)));
        marker
    }

    /// Gives a fixed shared array at least `least` elements.
    ///
    /// # Safety
    /// Nothing that has been built so far relies on its length.
    #[doc(hidden)]
    pub unsafe fn grow_shared(&mut self, array: Array, least: u32) {
        if let Space::Shared { len } = &mut self.kernel.arrays[array].space {
            *len = least.max(*len);
        }
    }

    /// Whether `array` is a parameter.
    #[doc(hidden)]
    pub fn is_buffer(&self, array: Array) -> bool {
        matches!(self.kernel.arrays[array].space, Space::Buffer { .. })
    }

    /// Whether each lane has an `array` of its own.
    #[doc(hidden)]
    pub fn is_private(&self, array: Array) -> bool {
        matches!(self.kernel.arrays[array].space, Space::Private { .. })
    }

    /// Whether nothing can write to `array` while the kernel runs.
    #[doc(hidden)]
    pub fn is_read_only(&self, array: Array) -> bool {
        self.kernel.arrays[array].space.is_read_only()
    }

    /// The bytes of the fixed shared arrays so far.
    #[doc(hidden)]
    pub fn shared_bytes(&self) -> u64 {
        self.kernel.shared_bytes()
    }

    /// What [`groups_per_unit`](Self::groups_per_unit) has asked for.
    #[doc(hidden)]
    pub fn wanted_groups_per_unit(&self) -> Option<u32> {
        self.kernel.groups_per_unit
    }
}
