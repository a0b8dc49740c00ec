//! The builder's subroutines.

use super::{Builder, Open};
use crate::ir::stmt::Values;
use crate::ir::{Routine, RoutineInfo, Scalar, Stmt, Subroutine, Value};

/// How long a chain of calls may be. It bounds the stack that a lane needs.
const MAX_CALL_DEPTH: u32 = 64;

#[derive(Debug)]
pub(super) struct Callee {
    routine: Routine,
    params: Vec<Scalar>,
    results: Vec<Scalar>,
}

impl Builder {
    /// Sets aside what is being built, and begins a subroutine. Returns it, and its parameters.
    ///
    /// Its statements see only its own values, variables and private arrays, and constant arrays
    /// and builtins. They may call subroutines that have ended, and cannot work together with other
    /// lanes.
    pub fn begin_subroutine(&mut self, name: &str, params: &[Scalar]) -> (Subroutine, Vec<Value>) {
        let subroutine = self.subroutines.push(None);
        self.begin(Open::Subroutine(subroutine, name.into()));
        self.line = None;
        let params: Values = params.iter().map(|&scalar| self.fresh(scalar)).collect();
        self.push(Stmt::Enter(params.clone()));
        (subroutine, params.into_vec())
    }

    /// Ends the innermost subroutine, which gives `results`, and goes on with what was set aside.
    pub fn end_subroutine(&mut self, results: &[Value]) {
        let Some((Open::Subroutine(subroutine, name), before)) = self
            .open
            .pop_if(|(open, _)| matches!(open, Open::Subroutine(..)))
        else {
            return self.complain("a subroutine ends inside a block, or was never begun");
        };
        self.push(Stmt::Return(results.into()));
        let body = std::mem::replace(&mut self.kernel.body, before);
        self.line = None;

        let scalars = |values: &[Value]| values.iter().map(|&value| self.scalar(value)).collect();
        let params = scalars(body.first().map_or(&[], Stmt::results));
        let results = scalars(results);
        let depths = Stmt::walk(&body).filter_map(|stmt| match *stmt {
            Stmt::Call { routine, .. } => self.call_depths.get(routine).copied(),
            _ => None,
        });
        let depth = depths.max().unwrap_or(0) + 1;
        if depth > MAX_CALL_DEPTH {
            self.complain(format!(
                "calls from `{name}` nest more than {MAX_CALL_DEPTH} deep"
            ));
        }
        let routine = self.kernel.routines.push(RoutineInfo { name, body });
        self.call_depths.push(depth);
        self.subroutines[subroutine] = Some(Callee {
            routine,
            params,
            results,
        });
    }

    /// Runs a subroutine that has ended, and gives its results.
    pub fn call(&mut self, subroutine: Subroutine, args: &[Value]) -> Vec<Value> {
        let Some(Some(Callee {
            routine,
            params,
            results,
        })) = self.subroutines.get(subroutine)
        else {
            self.complain("a subroutine is called before its end; there is no recursion");
            return Vec::new();
        };
        let routine = *routine;
        let results = results.clone();
        let given: Vec<_> = args.iter().map(|&arg| self.scalar(arg)).collect();
        if given != *params {
            let list = |scalars: &[Scalar]| {
                scalars
                    .iter()
                    .map(Scalar::to_string)
                    .collect::<Vec<_>>()
                    .join(", ")
            };
            let name = &self.kernel.routines[routine].name;
            self.complain(format!(
                "`{name}` takes ({}), not ({})",
                list(params),
                list(&given)
            ));
        }
        let results: Values = results
            .into_iter()
            .map(|scalar| self.fresh(scalar))
            .collect();
        self.push(Stmt::Call {
            results: results.clone(),
            routine,
            args: args.into(),
        });
        results.into_vec()
    }
}
