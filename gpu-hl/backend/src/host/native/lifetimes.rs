//! How long values and variables live, and so which must be kept while a gang is suspended.
//!
//! Time is counted in ticks: one as each statement starts, and one as it ends.

use crate::host::layout::may_wait;
use crate::ir::{Arena, KernelData, Label, Scope, Shuffle, Stmt, Value, Var, Vote};

/// Why a gang stops before its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Suspension {
    /// It may be waiting for another gang, and can go on at any time.
    Pause,
    GroupBarrier,
    /// It goes on when its whole subgroup has come here.
    Subgroup(Exchange),
}

/// What the gangs of a subgroup do when they meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Exchange {
    Nothing,
    Shuffle(Shuffle),
    Vote(Vote),
    Match,
}

/// Whom the code at hand may have to wait for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Company {
    /// The other gangs of its group, and other groups.
    Gangs,
    /// Other groups only, since the gang is its whole group.
    Groups,
    /// A subroutine sees nothing that others write.
    Nobody,
}

impl Suspension {
    /// The one at the end of `stmt`, or of each round if it is a loop.
    pub(super) fn of(stmt: &Stmt, company: Company) -> Option<Self> {
        match *stmt {
            _ if company == Company::Nobody => None,
            Stmt::Barrier(_) if company == Company::Groups => None,
            Stmt::Barrier(Scope::Subgroup) => Some(Self::Subgroup(Exchange::Nothing)),
            Stmt::Barrier(_) => Some(Self::GroupBarrier),
            Stmt::Shuffle { mode, .. } => Some(Self::Subgroup(Exchange::Shuffle(mode))),
            Stmt::Vote { vote, .. } => Some(Self::Subgroup(Exchange::Vote(vote))),
            Stmt::Match { .. } => Some(Self::Subgroup(Exchange::Match)),
            Stmt::Sleep(_) => Some(Self::Pause),
            _ => may_wait(stmt).then_some(Self::Pause),
        }
    }
}

/// From a definition to the last use. A use in a loop that began later lasts to that loop's end.
#[derive(Clone, Copy, Default)]
struct Span {
    start: u32,
    last_use: u32,
    last_loop: Option<Label>,
}

pub(super) struct Lifetimes {
    values: Arena<Value, Span>,
    vars: Arena<Var, Span>,
    /// The tick at which each labelled statement ends.
    ends: Arena<Label, u32>,
    /// The ticks of the suspensions, in order.
    suspensions: Vec<u32>,
    now: u32,
    /// The loops around the statement at hand, each with its first tick.
    loops: Vec<(u32, Label)>,
    company: Company,
}

impl Lifetimes {
    /// Recurses as deep as the kernel nests.
    pub(super) fn new(kernel: &KernelData, company: Company) -> Self {
        let mut lifetimes = Self {
            values: kernel.values.map(|_| Span::default()),
            vars: kernel.vars.map(|_| Span::default()),
            ends: kernel.labels.map(|()| 0),
            suspensions: Vec::new(),
            now: 0,
            loops: Vec::new(),
            company: Company::Nobody,
        };
        for (_, routine) in kernel.routines.iter() {
            lifetimes.block(&routine.body);
        }
        lifetimes.company = company;
        lifetimes.block(&kernel.body);
        lifetimes
    }

    pub(super) fn suspends(&self) -> bool {
        !self.suspensions.is_empty()
    }

    /// Whether a gang may be suspended between the definition of `value` and a use of it.
    pub(super) fn crosses_suspension(&self, value: Value) -> bool {
        let span = self.values[value];
        let next = self.suspensions.partition_point(|&tick| tick <= span.start);
        self.suspensions
            .get(next)
            .is_some_and(|&tick| tick <= self.end(span))
    }

    /// Whether `var` may be used after the `n`th suspension.
    pub(super) fn outlives_suspension(&self, var: Var, n: usize) -> bool {
        self.suspensions[n] <= self.end(self.vars[var])
    }

    /// Whether `var` may be used by lanes that have left the statement `label`.
    pub(super) fn outlives_label(&self, var: Var, label: Label) -> bool {
        self.ends[label] < self.end(self.vars[var])
    }

    fn end(&self, span: Span) -> u32 {
        let loop_end = span.last_loop.map_or(0, |label| self.ends[label]);
        span.last_use.max(loop_end)
    }

    fn begun(&self) -> Span {
        Span {
            start: self.now,
            ..Span::default()
        }
    }

    fn used(&self, span: Span) -> Span {
        let later = self.loops.partition_point(|&(tick, _)| tick <= span.start);
        Span {
            last_use: self.now,
            last_loop: self.loops.get(later).map(|open| open.1).or(span.last_loop),
            ..span
        }
    }

    fn block(&mut self, block: &[Stmt]) {
        for stmt in block {
            self.now += 1;
            if let Stmt::Loop { label, .. } | Stmt::For { label, .. } = *stmt {
                self.loops.push((self.now, label));
            }
            for operand in stmt.operands() {
                self.values[operand] = self.used(self.values[operand]);
            }
            match *stmt {
                Stmt::Declare(var, _) => self.vars[var] = self.begun(),
                Stmt::Read(_, var) | Stmt::Assign(var, _) => {
                    self.vars[var] = self.used(self.vars[var]);
                }
                Stmt::For { counter, .. } => self.values[counter] = self.begun(),
                _ => {}
            }
            stmt.blocks().for_each(|nested| self.block(nested));

            self.now += 1;
            if Suspension::of(stmt, self.company).is_some() {
                self.suspensions.push(self.now);
            }
            if let Stmt::Block { label, .. } = *stmt {
                self.ends[label] = self.now;
            }
            if let Stmt::Loop { label, .. } | Stmt::For { label, .. } = *stmt {
                self.ends[label] = self.now;
                self.loops.pop();
            }
            for &result in stmt.results() {
                self.values[result] = self.begun();
            }
        }
    }
}
