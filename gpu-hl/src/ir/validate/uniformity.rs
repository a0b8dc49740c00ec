//! Proves that all the lanes that a barrier or subgroup operation needs do reach it together.
//!
//! Each value, variable and point of control gets the widest spread that it can have. Spreads only grow, so walking the
//! kernel until none does finds them.

use super::Checked;
use crate::ir::{Arena, Builtin, Expr, Kernel, Label, Line, Routine, Scope, Shuffle, Stmt, Value, Var};

/// How far lanes can disagree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Spread {
    #[default]
    GroupUniform,
    SubgroupUniform,
    Varying,
}

pub(super) fn check(kernel: &Kernel) -> Checked {
    if !Stmt::walk(&kernel.body).any(|stmt| needs(stmt).is_some()) {
        return Ok(());
    }
    let mut analysis = Analysis {
        kernel,
        values: kernel.values.map(|_| Spread::default()),
        vars: kernel.vars.map(|_| Spread::default()),
        loops: kernel.labels.map(|()| Spread::default()),
        routines: routine_spreads(kernel),
        departed: Vec::new(),
        grew: true,
        line: None,
    };
    while std::mem::take(&mut analysis.grew) {
        analysis.block(&kernel.body, Spread::GroupUniform)?;
    }
    Ok(())
}

/// How far each subroutine's results can differ for the same arguments. It sees no memory that another lane can write.
fn routine_spreads(kernel: &Kernel) -> Arena<Routine, Spread> {
    let mut spreads = Arena::default();
    for (_, routine) in kernel.routines.iter() {
        let sources = Stmt::walk(&routine.body).map(|stmt| match *stmt {
            Stmt::Let(_, Expr::Builtin(builtin)) => builtin_spread(builtin),
            Stmt::Call { routine, .. } => spreads[routine],
            _ => Spread::GroupUniform,
        });
        let widest = sources.max().unwrap_or_default();
        spreads.push(widest);
    }
    spreads
}

fn builtin_spread(builtin: Builtin) -> Spread {
    match builtin {
        Builtin::GlobalId(_) | Builtin::LocalId(_) | Builtin::LocalIndex | Builtin::Lane => Spread::Varying,
        Builtin::SubgroupId => Spread::SubgroupUniform,
        Builtin::GlobalSize(_)
        | Builtin::GroupSize(_)
        | Builtin::GroupId(_)
        | Builtin::GroupCount(_)
        | Builtin::SubgroupWidth => Spread::GroupUniform,
    }
}

/// The widest spread of control that `stmt` allows, and its name in an error.
fn needs(stmt: &Stmt) -> Option<(Spread, &'static str)> {
    match stmt {
        Stmt::Barrier(Scope::Subgroup) | Stmt::Shuffle { .. } | Stmt::Vote { .. } | Stmt::Match { .. } => Some((
            Spread::SubgroupUniform,
            "a subgroup operation depends on a condition that can differ within a subgroup",
        )),
        Stmt::Barrier(_) | Stmt::Broadcast { .. } => {
            Some((Spread::GroupUniform, "a barrier depends on a condition that can differ within a group"))
        }
        _ => None,
    }
}

struct Analysis<'a> {
    kernel: &'a Kernel,
    values: Arena<Value, Spread>,
    vars: Arena<Var, Spread>,
    /// How far lanes can disagree on whether a loop goes round again.
    loops: Arena<Label, Spread>,
    routines: Arena<Routine, Spread>,
    /// The labels that are open, each with the spread of the breaks from it so far.
    departed: Vec<(Label, Spread)>,
    grew: bool,
    line: Option<Line>,
}

impl Analysis<'_> {
    /// Lanes that broke from any open label are missing here, whatever the conditions around this point.
    fn missing(&self) -> Spread {
        self.departed.iter().map(|&(_, spread)| spread).max().unwrap_or_default()
    }

    fn block(&mut self, block: &[Stmt], around: Spread) -> Checked {
        let mut control = around.max(self.missing());
        for stmt in block {
            if let Some((_, reason)) = needs(stmt).filter(|&(allowed, _)| control > allowed) {
                let advice = "move it out of the condition, or vote on or broadcast the condition. A whole subgroup can be \
                    chosen by `subgroup().id()`, but not by a lane's id";
                return Err(Line::before(self.line.as_ref(), format_args!("{reason}; {advice}")));
            }
            let operands = stmt.operands().iter().map(|&value| self.values[value]).max().unwrap_or_default();
            match stmt {
                Stmt::Declare(var, _) | Stmt::Assign(var, _) => {
                    grow(&mut self.vars[*var], operands.max(control), &mut self.grew)
                }
                Stmt::If { then, otherwise, .. } => {
                    self.block(then, control.max(operands))?;
                    self.block(otherwise, control.max(operands))?;
                }
                Stmt::Block { label, body } => drop(self.labelled(*label, body, control)?),
                Stmt::Loop { label, body } => self.repeat(*label, body, control)?,
                Stmt::For { label, counter, body, .. } => {
                    grow(&mut self.values[*counter], operands, &mut self.grew);
                    self.repeat(*label, body, control.max(operands))?;
                }
                Stmt::Break(label) => {
                    let open = self.departed.iter_mut().filter(|(open, _)| open == label);
                    open.for_each(|(_, spread)| *spread = control.max(*spread));
                }
                Stmt::Line(line) => self.line = Some(line.clone()),
                _ => {
                    let spread = self.result(stmt, operands);
                    stmt.results().iter().for_each(|&value| grow(&mut self.values[value], spread, &mut self.grew));
                }
            }
            if stmt.blocks().next().is_some() {
                control = control.max(self.missing());
            }
        }
        Ok(())
    }

    /// Returns the spread of the lanes that are missing at the end of `body`.
    fn labelled(&mut self, label: Label, body: &[Stmt], around: Spread) -> Result<Spread, String> {
        self.departed.push((label, Spread::default()));
        self.block(body, around)?;
        let missing = self.missing();
        self.departed.pop();
        Ok(missing)
    }

    /// A lane that leaves late in one round is missing from the start of the next.
    fn repeat(&mut self, label: Label, body: &[Stmt], around: Spread) -> Checked {
        let missing = self.labelled(label, body, around.max(self.loops[label]))?;
        grow(&mut self.loops[label], missing, &mut self.grew);
        Ok(())
    }

    fn result(&self, stmt: &Stmt, operands: Spread) -> Spread {
        match stmt {
            Stmt::Let(_, Expr::Builtin(builtin)) => builtin_spread(*builtin),
            Stmt::Call { routine, .. } => operands.max(self.routines[*routine]),
            Stmt::Let(..) | Stmt::Match { .. } => operands,
            Stmt::Read(_, var) => self.vars[*var],
            // Any other memory can be raced on, and then two lanes read different values at one index.
            Stmt::Load(_, access) => match self.kernel.arrays[access.array].space {
                space if space.is_read_only() => operands,
                _ => Spread::Varying,
            },
            Stmt::Shuffle { mode: Shuffle::Index, operand, .. } => {
                operands.min(self.values[*operand].max(Spread::SubgroupUniform))
            }
            Stmt::Shuffle { value, .. } => self.values[*value],
            Stmt::Vote { .. } => Spread::SubgroupUniform,
            Stmt::Broadcast { .. } => Spread::GroupUniform,
            _ => Spread::Varying,
        }
    }
}

fn grow(spread: &mut Spread, to: Spread, grew: &mut bool) {
    *grew |= to > *spread;
    *spread = to.max(*spread);
}
