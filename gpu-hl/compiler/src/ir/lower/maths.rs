//! Puts the formulas of `math::library` in place of the calls that a device leaves to gpu-hl.
//!
//! On a processor a formula is written out where it is called, so that it runs in vector registers
//! along with the code around it. Elsewhere, and in a kernel with many calls, it is a subroutine.

use rustc_hash::FxHashMap;

use crate::ir::{
    Approximation, Block, Builder, Expr, Handle, KernelData, MathFn, Routine, Scalar, Stmt,
    Subroutine, Target, Value,
};
use crate::math::library;

/// In a kernel with more calls than this, only a function that is called once is written out.
const MAX_INLINED_CALLS: usize = 24;

/// A function, for one type.
type Formula = (MathFn, Scalar);

pub(super) fn expand(mut kernel: KernelData, target: &Target) -> KernelData {
    let mut pass = Pass {
        target,
        fast_math: kernel.fast_math,
        subroutines: FxHashMap::default(),
    };
    let calls = Vec::from_iter(kernel.statements().filter_map(|stmt| match *stmt {
        Stmt::Let(result, ref expr) => pass.formula(expr, kernel.scalar(result)),
        _ => None,
    }));
    if calls.is_empty() {
        return kernel;
    }
    let body = std::mem::take(&mut kernel.body);
    let mut own_routines = std::mem::take(&mut kernel.routines);
    let mut b = Builder::reopen(kernel);

    // A subroutine calls only earlier ones, so the library's come before the kernel's own.
    let inlines_all = target.is_processor() && calls.len() <= MAX_INLINED_CALLS;
    let mut counts = FxHashMap::<Formula, usize>::default();
    for formula in calls {
        let count = counts.entry(formula).or_default();
        *count += 1;
        if !inlines_all && *count == 1 + usize::from(target.is_processor()) {
            pass.subroutines.insert(formula, define(&mut b, formula));
        }
    }

    for routine in own_routines.values_mut() {
        let statements = std::mem::take(&mut routine.body);
        routine.body = b.aside(|b| pass.block(b, statements));
    }
    pass.block(&mut b, body);
    let mut kernel = b.close();
    for routine in own_routines.into_values() {
        kernel.routines.push(routine);
    }
    kernel
}

fn define(b: &mut Builder, (function, scalar): Formula) -> Subroutine {
    let name = format!("{}_{scalar}", function.c_name());
    let (subroutine, params) = b.begin_subroutine(&name, &vec![scalar; function.arity()]);
    let result = library::emit(b, function, &params);
    b.end_subroutine(&[result]);
    subroutine
}

struct Pass<'a> {
    target: &'a Target,
    fast_math: bool,
    subroutines: FxHashMap<Formula, Subroutine>,
}

impl Pass<'_> {
    /// The formula that replaces `expr`, whose result is a `scalar`.
    fn formula(&self, expr: &Expr, scalar: Scalar) -> Option<Formula> {
        let (function, is_fast) = match *expr {
            Expr::Math(MathFn::MulAdd, _) => return None,
            Expr::Fast(Approximation::Math(MathFn::MulAdd), _) => return None,
            Expr::Math(function, _) => (function, self.fast_math),
            Expr::Fast(Approximation::Math(function), _) => (function, true),
            _ => return None,
        };
        let lacking = &self.target.lacking_functions;
        let is_lacking = match scalar {
            Scalar::F32 if is_fast && lacking.approximated.contains(&function) => false,
            Scalar::F32 => lacking.single.contains(&function),
            _ => lacking.double.contains(&function),
        };
        is_lacking.then_some((function, scalar))
    }

    fn block(&self, b: &mut Builder, body: Block) {
        for mut stmt in body {
            for nested in stmt.blocks_mut() {
                let statements = std::mem::take(nested);
                *nested = b.aside(|b| self.block(b, statements));
            }
            match &mut stmt {
                Stmt::Let(result, expr) => {
                    if let Some(formula) = self.formula(expr, b.scalar(*result)) {
                        *expr = Expr::Cast(self.call(b, formula, &expr.operands()));
                    }
                }
                Stmt::Call { routine, .. } => {
                    *routine = Routine::new(self.subroutines.len() + routine.index());
                }
                _ => {}
            }
            b.push(stmt);
        }
    }

    fn call(&self, b: &mut Builder, formula: Formula, args: &[Value]) -> Value {
        match self.subroutines.get(&formula) {
            Some(&subroutine) => b.call(subroutine, args)[0],
            None => library::emit(b, formula.0, args),
        }
    }
}
