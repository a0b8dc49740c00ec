//! Turns off the vectoriser of Intel's compiler for processors, which can crash on a kernel that
//! has a loop.

use crate::codegen::c::Printer;
use crate::ir::Stmt;

impl Printer<'_> {
    /// The attribute that keeps a vectoriser off the kernel, if it needs one. The body must have
    /// been printed.
    pub(crate) fn vectoriser_attribute(&self) -> &'static str {
        if !self
            .dialect
            .opencl()
            .is_some_and(|compiler| compiler.crashes_on_loops)
        {
            return "";
        }
        let is_loop = |stmt: &Stmt| matches!(stmt, Stmt::Loop { .. } | Stmt::For { .. });
        let has_loop = self.kernel.statements().any(is_loop) || self.prelude.has_loop();
        if has_loop {
            "__attribute__((intel_vec_len_hint(1)))\n"
        } else {
            ""
        }
    }
}
