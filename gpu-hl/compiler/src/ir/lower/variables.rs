//! The ranges of variables.
//!
//! Two things cannot be known in the order of the statements: what a variable holds when a loop
//! comes round again, and whether one of 64 bits can be kept in 32. So they are guessed, and each
//! guess is verified on the strength of all of them, which by induction proves them. If one is
//! wrong, the kernel is written again with a weaker one.

use rustc_hash::{FxHashMap, FxHashSet};

use super::facts::Held;
use super::range::Range;
use super::rewrite::Rewriter;
use crate::ir::{KernelData, Label, Scalar, Stmt, Value, Var};

/// How many times a kernel is written with guesses, before it is written with none.
const MAX_ATTEMPTS: usize = 6;
/// The most values in all of those together, which bounds the time that wrong guesses cost.
const MAX_EFFORT: usize = 400_000;

/// A guess at what a loop does to a variable, strongest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Invariant {
    /// It stays between zero and where it started, as a stride that is halved does.
    Shrinks,
    StaysNatural,
    None,
}

impl Invariant {
    const ALL: [Self; 3] = [Self::Shrinks, Self::StaysNatural, Self::None];

    /// It includes `entry`.
    fn range(self, entry: Range, scalar: Scalar) -> Range {
        match self {
            Self::Shrinks if entry != Range::only(0) => entry.union(Range::only(0)),
            Self::Shrinks | Self::StaysNatural if entry.low >= 0 => {
                Range::new(0, scalar.bounds().1)
            }
            _ => Range::all(scalar),
        }
    }
}

pub(super) struct Guesses {
    attempts_left: usize,
    /// Where the strongest guess has been wrong, the next to try.
    weakened: FxHashMap<(Label, Var), Invariant>,
    /// The variables that are known not to fit 32 bits.
    wide: FxHashSet<Var>,
    wrong: bool,
}

impl Guesses {
    pub(super) fn new(kernel: &KernelData) -> Self {
        let attempts_left = MAX_ATTEMPTS.min(MAX_EFFORT / kernel.values.len().max(1));
        Self {
            attempts_left,
            weakened: FxHashMap::default(),
            wide: FxHashSet::default(),
            wrong: false,
        }
    }

    pub(super) fn were_right(&self) -> bool {
        !self.wrong
    }

    pub(super) fn again(self) -> Self {
        Self {
            attempts_left: self.attempts_left.saturating_sub(1),
            wrong: false,
            ..self
        }
    }
}

/// What a variable is taken to hold at the start of each turn of a loop.
pub(super) struct Assumed {
    var: Var,
    entry: Range,
    guess: Invariant,
}

/// The variables that a branch assigned, in order, and their ranges at its end.
pub(super) type Outcome = Vec<(Var, Range)>;

impl Rewriter<'_> {
    pub(super) fn declare(&mut self, var: Var, value: Value) -> Stmt {
        if self.guesses.attempts_left > 0 && !self.guesses.wide.contains(&var) {
            self.new.vars[var].scalar =
                self.narrowest(self.old.vars[var].scalar, &[self.facts.range(value)]);
        }
        self.facts.hold(var, Held::Value(value));
        Stmt::Declare(var, self.cast(value, self.new.vars[var].scalar))
    }

    pub(super) fn assign(&mut self, var: Var, value: Value) -> Stmt {
        let range = self.facts.range(value);
        let declared = self.old.vars[var].scalar;
        if self.new.vars[var].scalar != declared && !range.fits(self.new.vars[var].scalar) {
            self.guesses.wide.insert(var);
            self.guesses.wrong = true;
            // This attempt goes on only to find more wrong guesses.
            self.new.vars[var].scalar = declared;
        }
        self.facts.hold(var, Held::Value(value));
        self.assigned.push((var, range));
        Stmt::Assign(var, self.cast(value, self.new.vars[var].scalar))
    }

    pub(super) fn read(&mut self, var: Var) -> Value {
        let declared = self.old.vars[var].scalar;
        let stored = self.new.vars[var].scalar;
        let range = match self.facts.held(var) {
            Some(Held::Value(value)) => return value,
            Some(Held::Within(range)) if !declared.is_float() => {
                Range::all(stored).intersect(range)
            }
            _ => Range::all(stored),
        };
        if let Some(only) = range.single() {
            return self.int(declared, only);
        }
        let value = self.fresh(stored, range, None);
        self.push(Stmt::Read(value, var));
        let value = self.cast(value, declared);
        self.facts.hold(var, Held::Value(value));
        value
    }

    /// Leaves one entry, from `first` on, for each variable that has any there.
    pub(super) fn summarise_assigned(&mut self, first: usize) {
        let mut changed = self.assigned.split_off(first);
        changed.sort_unstable_by_key(|&(var, _)| var);
        changed.dedup_by(|(var, range), (kept, all)| {
            (var == kept).then(|| *all = all.union(*range)).is_some()
        });
        self.assigned.append(&mut changed);
    }

    /// After a construct that may have ended at any point of the assignments from `first` on.
    pub(super) fn allow_for_assigned(&mut self, first: usize) {
        self.summarise_assigned(first);
        for &(var, range) in &self.assigned[first..] {
            if let Some(before) = self.facts.var_range(var) {
                self.facts.hold(var, Held::Within(before.union(range)));
            }
        }
    }

    /// At the end of a branch, whose assignments are those from `first` on.
    pub(super) fn outcome(&mut self, first: usize) -> Outcome {
        self.summarise_assigned(first);
        self.assigned[first..]
            .iter()
            .filter_map(|&(var, _)| Some((var, self.facts.var_range(var)?)))
            .collect()
    }

    /// After an `if` of which both sides reach their ends.
    pub(super) fn merge(&mut self, condition: Value, [then, otherwise]: [Outcome; 2]) {
        let mut vars: Vec<_> = then.iter().chain(&otherwise).map(|&(var, _)| var).collect();
        vars.retain(|&var| self.facts.held(var).is_some());
        if vars.is_empty() {
            return;
        }
        let [then, otherwise] = [(then, true), (otherwise, false)].map(|(outcome, truth)| {
            // A side that leaves a variable alone may still have learnt of it from the condition.
            let mark = self.facts.mark();
            self.facts.assume(condition, truth);
            let range = |&var| match outcome.binary_search_by_key(&var, |&(var, _)| var) {
                Ok(at) => Some(outcome[at].1),
                Err(_) => self.facts.var_range(var),
            };
            let ranges: Vec<_> = vars.iter().filter_map(range).collect();
            self.facts.forget_since(mark);
            ranges
        });
        for (var, (then, otherwise)) in vars.into_iter().zip(then.into_iter().zip(otherwise)) {
            self.facts.hold(var, Held::Within(then.union(otherwise)));
        }
    }

    /// Takes each variable that a loop assigns to hold, at the start of any turn, what it is
    /// guessed to.
    pub(super) fn guess_invariants(&mut self, label: Label, body: &[Stmt]) -> Vec<Assumed> {
        let assigned = Stmt::walk(body).filter_map(|stmt| {
            if let Stmt::Assign(var, _) = *stmt {
                Some(var)
            } else {
                None
            }
        });
        let mut vars: Vec<_> = assigned.collect();
        vars.sort_unstable();
        vars.dedup();
        let assume = |var| {
            let entry = self.facts.var_range(var)?;
            let scalar = self.old.vars[var].scalar;
            let guess = match self.guesses.weakened.get(&(label, var)) {
                _ if self.guesses.attempts_left == 0 || !scalar.is_integer() => Invariant::None,
                weakened => weakened.copied().unwrap_or(Invariant::Shrinks),
            };
            self.facts
                .hold(var, Held::Within(guess.range(entry, scalar)));
            Some(Assumed { var, entry, guess })
        };
        vars.into_iter().filter_map(assume).collect()
    }

    /// At the end of a loop's body.
    pub(super) fn verify_invariants(&mut self, label: Label, invariants: &[Assumed]) {
        for &Assumed { var, entry, guess } in invariants
            .iter()
            .filter(|assumed| assumed.guess != Invariant::None)
        {
            let scalar = self.old.vars[var].scalar;
            let found = self.facts.var_range(var).unwrap_or(Range::all(scalar));
            let holds =
                |other: &Invariant| *other >= guess && other.range(entry, scalar).includes(found);
            let strongest = Invariant::ALL
                .into_iter()
                .find(holds)
                .unwrap_or(Invariant::None);
            if strongest != guess {
                self.guesses.weakened.insert((label, var), strongest);
                self.guesses.wrong = true;
            }
        }
    }
}
