//! Scopes and types: everything is defined before it is used, and used as what it is.

use super::{Checked, MAX_ROW, image, require};
use crate::ir::{
    Access, Arena, Array, AtomicOp, Expr, KernelData, Label, Line, Ordering, Scalar, Scope, Space,
    Stmt, Value, Var,
};

pub(super) fn check(kernel: &KernelData) -> Checked {
    let mut checker = Checker {
        kernel,
        values: kernel.values.map(|_| false),
        vars: kernel.vars.map(|_| false),
        arrays: kernel
            .arrays
            .map(|array| !matches!(array.space, Space::Private { .. })),
        labels: kernel.labels.map(|()| false),
        line: None,
        subroutine: None,
    };
    for (_, routine) in kernel.routines.iter() {
        (checker.subroutine, checker.line) = (Some(&*routine.name), None);
        checker
            .block(&routine.body)
            .map_err(|reason| Line::before(checker.line.as_ref(), reason))?;
    }
    (checker.subroutine, checker.line) = (None, None);
    checker
        .block(&kernel.body)
        .map_err(|reason| Line::before(checker.line.as_ref(), reason))
}

/// The tables say what is in scope.
struct Checker<'a> {
    kernel: &'a KernelData,
    values: Arena<Value, bool>,
    vars: Arena<Var, bool>,
    arrays: Arena<Array, bool>,
    labels: Arena<Label, bool>,
    line: Option<Line>,
    /// The name of the one that is being checked.
    subroutine: Option<&'a str>,
}

impl Checker<'_> {
    fn block(&mut self, block: &[Stmt]) -> Checked {
        for stmt in block {
            let visible = stmt
                .operands()
                .iter()
                .all(|&value| self.values.get(value) == Some(&true));
            if let Some(name) = self.subroutine {
                require!(
                    visible,
                    "the subroutine `{name}` uses a value from outside it or its block; pass it as an argument"
                );
                if let Some(what) = self.needs_kernel(stmt) {
                    return Err(format!(
                        "the subroutine `{name}` cannot use {what}; inline it instead"
                    ));
                }
            }
            require!(visible, "a value is used outside the block that defines it");
            self.statement(stmt)?;
            self.set_scope(stmt, true);
        }
        block.iter().for_each(|stmt| self.set_scope(stmt, false));
        Ok(())
    }

    /// What `stmt` uses that only a kernel's own body can.
    fn needs_kernel(&self, stmt: &Stmt) -> Option<String> {
        let array = match *stmt {
            Stmt::Let(_, Expr::Param(_)) => return Some("a kernel's parameter".into()),
            Stmt::Let(_, Expr::Image(..)) | Stmt::Image(_) => return Some("an image".into()),
            Stmt::Barrier(_) | Stmt::Broadcast { .. } => return Some("a barrier".into()),
            Stmt::Assembly(_) | Stmt::Uniform(_) => return Some("a tile".into()),
            Stmt::Shuffle { .. } | Stmt::Vote { .. } | Stmt::Match { .. } => {
                return Some("a subgroup operation".into());
            }
            Stmt::Let(_, Expr::Length(array)) => array,
            _ => stmt.access()?.0.array,
        };
        let info = self.kernel.arrays.get(array)?;
        match info.space {
            Space::Buffer { .. } => Some(format!("the buffer `{}`", info.name)),
            Space::Shared { .. } | Space::Dynamic => {
                Some(format!("the shared array `{}`", info.name))
            }
            Space::Private { .. } | Space::Constant { .. } => None,
        }
    }

    fn set_scope(&mut self, stmt: &Stmt, visible: bool) {
        match *stmt {
            Stmt::Declare(var, _) => self.vars[var] = visible,
            Stmt::DeclareArray(array) => self.arrays[array] = visible,
            _ => stmt
                .results()
                .iter()
                .for_each(|&value| self.values[value] = visible),
        }
    }

    fn statement(&mut self, stmt: &Stmt) -> Checked {
        let kernel = self.kernel;
        match stmt {
            Stmt::Let(result, expr) => self.expression(kernel.scalar(*result), expr)?,
            Stmt::Declare(..) | Stmt::DeclareArray(_) | Stmt::Fence(_) | Stmt::Broadcast { .. } => {
            }
            Stmt::Comment(_)
            | Stmt::Assembly(_)
            | Stmt::Uniform(_)
            | Stmt::Print(..)
            | Stmt::Call { .. }
            | Stmt::Enter(_)
            | Stmt::Return(_) => {}
            Stmt::Sleep(time) => {
                self.expect(*time, Scalar::U32, format_args!("a time to sleep"))?
            }
            Stmt::Read(value, var) | Stmt::Assign(var, value) => {
                require!(
                    self.vars.get(*var) == Some(&true),
                    "a variable is used outside the block that declares it"
                );
                let info = &kernel.vars[*var];
                self.expect(
                    *value,
                    info.scalar,
                    format_args!("the variable `{}`", info.name),
                )?;
            }
            Stmt::Load(values, access) => self.access(access, values.len(), values, false)?,
            Stmt::Store(access, values) => self.access(access, values.len(), values, true)?,
            Stmt::Image(access) => image::access(kernel, access)?,
            Stmt::Atomic {
                result,
                op,
                access,
                operands,
                ordering,
            } => {
                self.access(access, 1, operands, true)?;
                let array = &kernel.arrays[access.array];
                let scalar = kernel.scalar(*result);
                require!(
                    !matches!(array.space, Space::Private { .. }),
                    "the private array `{}` has no atomics",
                    array.name
                );
                require!(op.takes(scalar), "there is no atomic {op:?} of {scalar}");
                require!(
                    operands.len() == op.arity(),
                    "an atomic {op:?} takes {} operands",
                    op.arity()
                );
                let orders = match op {
                    AtomicOp::Load => matches!(ordering, Ordering::Relaxed | Ordering::Acquire),
                    AtomicOp::Store => matches!(ordering, Ordering::Relaxed | Ordering::Release),
                    _ => true,
                };
                require!(orders, "an atomic {op:?} cannot be {ordering:?}");
            }
            Stmt::If {
                condition,
                then,
                otherwise,
            } => {
                self.expect(*condition, Scalar::Bool, format_args!("a condition"))?;
                self.block(then)?;
                self.block(otherwise)?;
            }
            Stmt::Block { label, body } | Stmt::Loop { label, body } => {
                self.labelled(*label, body)?
            }
            Stmt::For {
                label,
                counter,
                start,
                end,
                body,
            } => {
                let scalar = kernel.scalar(*start);
                require!(scalar.is_integer(), "a loop cannot count in {scalar}");
                self.expect(*end, scalar, format_args!("the end of a loop"))?;
                self.values[*counter] = true;
                self.labelled(*label, body)?;
                self.values[*counter] = false;
            }
            Stmt::Break(label) => {
                require!(
                    self.labels.get(*label) == Some(&true),
                    "a break is outside the block that it leaves"
                )
            }
            Stmt::Barrier(scope) => {
                require!(*scope != Scope::Device, "no barrier spans the device")
            }
            Stmt::Shuffle { operand, .. } => {
                self.expect(*operand, Scalar::U32, format_args!("a shuffle's lane"))?
            }
            Stmt::Match { value, .. } => {
                require!(
                    kernel.scalar(*value).is_integer(),
                    "lanes match on integers, not on {}",
                    kernel.scalar(*value)
                );
            }
            Stmt::Vote {
                predicate: flag, ..
            }
            | Stmt::Check { ok: flag, .. } => {
                self.expect(*flag, Scalar::Bool, format_args!("a predicate"))?;
            }
            Stmt::Line(line) => self.line = Some(line.clone()),
        }
        Ok(())
    }

    fn labelled(&mut self, label: Label, body: &[Stmt]) -> Checked {
        self.labels[label] = true;
        self.block(body)?;
        self.labels[label] = false;
        Ok(())
    }

    fn expression(&self, result: Scalar, expr: &Expr) -> Checked {
        let scalar = |value: &Value| self.kernel.scalar(*value);
        match expr {
            Expr::Const(_) | Expr::Param(_) | Expr::Cast(_) => {}
            Expr::Length(array) => {
                let space = self.kernel.arrays.get(*array).map(|info| info.space);
                require!(
                    matches!(space, Some(Space::Buffer { .. } | Space::Dynamic)),
                    "an array belongs to another kernel"
                );
            }
            Expr::Image(image, fact) => image::fact(self.kernel, *image, *fact)?,
            Expr::Builtin(builtin) => {
                require!(
                    builtin.axis().is_none_or(|axis| axis < 3),
                    "{builtin:?}: axes are 0, 1 and 2"
                )
            }
            Expr::Unary(op, x) => require!(
                op.result(scalar(x)) == Some(result),
                "{op:?} does not take {}",
                scalar(x)
            ),
            Expr::Binary(op, x, y) => {
                let x = scalar(x);
                let y = scalar(y);
                require!(
                    op.result(x, y) == Some(result),
                    "{op:?} does not take {x} and {y}"
                );
            }
            Expr::Math(function, args) => {
                let fits = args.len() == function.arity()
                    && result.is_float()
                    && args.iter().all(|x| scalar(x) == result);
                require!(
                    fits,
                    "{function:?} takes {} floats of one type",
                    function.arity()
                );
            }
            Expr::Fast(approximation, args) => {
                self.expression(result, &approximation.exact(args))?
            }
            Expr::Select(condition, x, y) => {
                self.expect(*condition, Scalar::Bool, format_args!("a condition"))?;
                require!(
                    scalar(x) == result && scalar(y) == result,
                    "a select cannot choose between {} and {}",
                    scalar(x),
                    scalar(y)
                );
            }
            Expr::Bitcast(x) => {
                let from = scalar(x);
                let fits =
                    from.size() == result.size() && from != Scalar::Bool && result != Scalar::Bool;
                require!(fits, "the bits of {from} do not make {result}");
            }
        }
        Ok(())
    }

    fn access(&self, access: &Access, count: usize, values: &[Value], writes: bool) -> Checked {
        require!(
            self.arrays.get(access.array) == Some(&true),
            "an array is used outside the block that declares it"
        );
        let array = &self.kernel.arrays[access.array];
        let name = &array.name;
        let index = self.kernel.scalar(access.index);
        let Access { stride, offset, .. } = *access;
        require!(
            index.is_integer(),
            "`{name}` is indexed by {index}, not by an integer"
        );
        require!(
            !(writes && array.space.is_read_only()),
            "`{name}` is read-only"
        );
        let own = array.layout.scalar;
        let scalar = access.scalar_in(array);
        require!(
            array.can_be_seen_as(scalar),
            "`{name}` holds {own}, and cannot be accessed as {scalar}"
        );
        let row_bytes = u64::from(stride) * scalar.size() as u64;
        let most_bytes = u64::from(MAX_ROW) * own.size() as u64;
        require!(
            row_bytes <= most_bytes,
            "a row of `{name}` has more than {MAX_ROW} scalars"
        );
        let fits = count > 0 && u64::from(offset) + count as u64 <= u64::from(stride);
        require!(
            fits,
            "{count} scalars from offset {offset} do not lie in a row of {stride} of `{name}`"
        );
        values.iter().try_for_each(|&value| {
            self.expect(value, scalar, format_args!("an element of `{name}`"))
        })
    }

    fn expect(&self, value: Value, expected: Scalar, what: std::fmt::Arguments<'_>) -> Checked {
        let found = self.kernel.scalar(value);
        require!(found == expected, "{what} must be {expected}, not {found}");
        Ok(())
    }
}
