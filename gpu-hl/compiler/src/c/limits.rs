//! The limits on a snippet, and the check that it keeps them once its helpers are inlined.
//!
//! The check works on totals that the parser gathers, so a snippet that would blow up is refused
//! without ever being expanded.

use super::ast::{HelperId, LocalId, Tree};
use super::diagnostic::{Result, fail};
use super::source::Span;
use crate::ir;

/// The size of the text, before and after macros are expanded.
pub(super) const MAX_SOURCE_BYTES: usize = 1 << 20;

/// The tokens that macro expansion may copy.
pub(super) const MAX_EXPANSION_STEPS: usize = 1 << 22;

/// Levels of brackets, statements and prefix operators, those of called helpers included.
pub(super) const MAX_NESTING: usize = 256;

/// Operands, operators and statements, with a helper's counted once for each call.
pub(super) const MAX_OPERATIONS: usize = 1 << 20;

/// The values in the kernel. One operation can make over a hundred, as `cpow` does, so the limit on
/// those does not bound it.
pub(super) const MAX_VALUES: usize = 1 << 21;

pub(super) const MAX_DIMENSIONS: usize = 8;

/// The real numbers in a struct. Each use of a struct counts as that many operations.
pub(super) const MAX_RECORD_PARTS: usize = 256;

/// The members and subscripts on the way to a struct's innermost number.
pub(super) const MAX_RECORD_DEPTH: usize = 16;

// One level becomes at most three in the IR, as in `while (a || b && (...))`. The rest is for
// the innermost expression and for the code around the snippet.
const _: () = assert!(3 * MAX_NESTING + 64 <= ir::MAX_DEPTH);

pub(super) fn too_deep<T>(span: Span) -> Result<T> {
    fail(
        span,
        format!("this is nested more than {MAX_NESTING} levels deep"),
    )
}

pub(super) fn too_many_operations<T>(span: Span) -> Result<T> {
    fail(
        span,
        format!("the snippet has over {MAX_OPERATIONS} operations with its helpers inlined"),
    )
}

pub(super) fn too_many_values<T>() -> Result<T> {
    fail(
        Span::default(),
        format!(
            "the snippet is too large: for these types it takes over {MAX_VALUES} instructions"
        ),
    )
}

pub(super) fn check_private_bytes(bytes: u64, span: Span) -> Result<()> {
    if bytes > ir::MAX_PRIVATE_BYTES as u64 {
        let limit = ir::MAX_PRIVATE_BYTES;
        return fail(
            span,
            format!(
                "local arrays take more than {limit} bytes in all, a helper's once for each call"
            ),
        );
    }
    Ok(())
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cost {
    pub operations: usize,
    pub private_bytes: u64,
    pub depth: usize,
    /// The last-declared `const` of the snippet's top level that is read.
    pub reads: Option<LocalId>,
}

/// What one body costs without the helpers that it calls.
#[derive(Debug, Default)]
pub(super) struct Usage {
    pub own: Cost,
    pub calls: Vec<Call>,
    /// The operand of each assignment to an output.
    pub written: Vec<usize>,
}

#[derive(Debug)]
pub(super) struct Call {
    pub helper: HelperId,
    pub span: Span,
    /// The nesting of its arguments.
    pub depth: usize,
    /// The locals from this one on have no value yet when the call is made.
    pub first_unset: LocalId,
}

#[derive(Clone, Copy)]
enum Visit {
    New,
    Open,
    Done(Cost),
}

struct CallGraph<'a> {
    tree: &'a Tree,
    usages: &'a [Usage],
    visits: Vec<Visit>,
}

/// Refuses recursion, calls of what is never defined, and what inlining makes too large or deep.
/// Returns the cost of the whole.
pub(super) fn check_calls(tree: &Tree, main: &Usage, helpers: &[Usage]) -> Result<Cost> {
    let mut graph = CallGraph {
        tree,
        usages: helpers,
        visits: vec![Visit::New; helpers.len()],
    };
    let cost = graph.total(main, 0)?;
    for helper in 0..helpers.len() {
        graph.visit(HelperId(helper), 0)?;
    }
    for call in &main.calls {
        let reads = graph.visit(call.helper, 0)?.reads;
        if let Some(local) = reads.filter(|&local| local >= call.first_unset) {
            let helper = &tree[call.helper].name;
            let local = &tree[local].name;
            return fail(
                call.span,
                format!("`{helper}` reads `{local}`, which has no value yet"),
            );
        }
    }
    Ok(cost)
}

impl CallGraph<'_> {
    fn visit(&mut self, helper: HelperId, depth: usize) -> Result<Cost> {
        if let Visit::Done(cost) = self.visits[helper.0] {
            return Ok(cost);
        }
        self.visits[helper.0] = Visit::Open;
        let cost = self.total(&self.usages[helper.0], depth)?;
        self.visits[helper.0] = Visit::Done(cost);
        Ok(cost)
    }

    /// `depth` is the nesting at which the body is reached; it bounds this recursion.
    fn total(&mut self, usage: &Usage, depth: usize) -> Result<Cost> {
        let mut total = usage.own;
        for call in &usage.calls {
            let helper = &self.tree[call.helper];
            let name = &helper.name;
            if helper.body.is_none() {
                return fail(call.span, format!("`{name}` is declared but never defined"));
            }
            if matches!(self.visits[call.helper.0], Visit::Open) {
                return fail(
                    call.span,
                    format!("recursion is not supported: `{name}` calls itself"),
                );
            }
            let inlined_too_deep = || {
                let limit = format!("more than {MAX_NESTING} levels deep");
                fail(
                    call.span,
                    format!("with its helpers inlined, this call is nested {limit}"),
                )
            };
            if depth + call.depth > MAX_NESTING {
                return inlined_too_deep();
            }
            let called = self.visit(call.helper, depth + call.depth)?;
            total.depth = total.depth.max(call.depth + called.depth);
            total.operations += called.operations;
            total.private_bytes += called.private_bytes;
            check_private_bytes(total.private_bytes, call.span)?;
            total.reads = total.reads.max(called.reads);
            if total.depth > MAX_NESTING {
                return inlined_too_deep();
            }
            if total.operations > MAX_OPERATIONS {
                return too_many_operations(call.span);
            }
        }
        Ok(total)
    }
}
