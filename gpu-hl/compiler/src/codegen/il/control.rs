//! Statements, and the flow of control.
//!
//! IL's `break` leaves one loop, and a labelled block is a loop of one turn. To leave several, a
//! lane notes how many more it has to go, and each loop on the way is followed by a test of that.

use super::Printer;
use super::long::Long;
use super::text::{assign, plain};
use super::word::Word;
use crate::ir::{Handle, Label, Routine, Scope, Stmt, Value};

/// A loop that is being printed.
pub(super) struct Open {
    label: Label,
    /// Whether a `break` goes through it to an outer one.
    is_crossed: bool,
}

impl<'a> Printer<'a> {
    pub(super) fn statements(&mut self, block: &[Stmt]) {
        block.iter().for_each(|stmt| self.statement(stmt));
    }

    fn statement(&mut self, stmt: &Stmt) {
        let text = self.text;
        match *stmt {
            Stmt::Let(result, ref expr) => {
                let value = self.expression(self.kernel.scalar(result), expr);
                self.define(result, value);
                if text.needs_doubles.take() && !self.lowered.target.f64 {
                    self.lacks(
                        "f64, which it also needs for the accurate functions and the `%` of f32",
                    );
                }
            }
            Stmt::Declare(var, value) => self.vars[var] = text.copy(&self.words(&[value])),
            Stmt::DeclareArray(array) => self.clear_private(array),
            Stmt::Read(result, var) => self.define(result, Long::of(&text.copy(&self.vars[var]))),
            Stmt::Assign(var, value) => assign(&self.vars[var], &self.words(&[value])),
            Stmt::Load(ref results, ref access) => self.load(results, access),
            Stmt::Store(ref access, ref values) => self.store(access, values),
            Stmt::Atomic {
                result,
                op,
                ref access,
                ref operands,
                ordering,
            } => {
                self.atomic(result, op, access, operands, ordering);
            }
            Stmt::Image(ref access) => self.image_access(access),
            Stmt::If {
                condition,
                ref then,
                ref otherwise,
            } => self.word(condition).then(|| {
                self.statements(then);
                if !otherwise.is_empty() {
                    text.otherwise();
                    self.statements(otherwise);
                }
            }),
            Stmt::Block { label, ref body } => self.repeat(label, |printer| {
                printer.statements(body);
                text.line("break");
            }),
            Stmt::Loop { label, ref body } => {
                self.repeat(label, |printer| printer.statements(body))
            }
            Stmt::For {
                label,
                counter,
                start,
                end,
                ref body,
            } => self.count(label, [counter, start, end], body),
            Stmt::Break(label) => self.leave(label),
            Stmt::Barrier(Scope::Subgroup) | Stmt::Fence(_) => self.fence(),
            Stmt::Barrier(_) => text.line("fence_threads_lds_memory"),
            Stmt::Shuffle {
                result,
                mode,
                value,
                operand,
            } => self.shuffle(result, mode, value, operand),
            Stmt::Vote {
                result,
                vote,
                predicate,
            } => self.vote(result, vote, predicate),
            Stmt::Match { result, value } => self.match_any(result, value),
            Stmt::Call {
                ref results,
                routine,
                ref args,
            } => self.call(results, routine, args),
            Stmt::Print(ref pieces, ref values) => self.print(pieces, values),
            Stmt::Comment(ref comment) => comment
                .lines()
                .for_each(|line| text.line(format_args!("; {}", plain(line)))),
            Stmt::Check { ok, site, index } => self.check(ok, site, index),
            Stmt::Enter(_) | Stmt::Return(_) | Stmt::Sleep(_) => {}
            Stmt::Assembly(_) => self.lacks("NVIDIA's matrix units"),
            Stmt::Broadcast { .. } | Stmt::Uniform(_) | Stmt::Line(_) => {
                unreachable!("lowering removes it")
            }
        }
    }

    fn repeat(&mut self, label: Label, body: impl FnOnce(&mut Self)) {
        self.loops.push(Open {
            label,
            is_crossed: false,
        });
        self.text.repeat(|| body(self));
        if self.loops.pop().is_some_and(|open| open.is_crossed) {
            self.leaving.then(|| {
                self.leaving.set(self.leaving - 1);
                self.text.line("break");
            });
        }
    }

    fn leave(&mut self, label: Label) {
        let crossed = self
            .loops
            .iter_mut()
            .rev()
            .take_while(|open| open.label != label);
        match crossed.map(|open| open.is_crossed = true).count() {
            0 => {}
            more => self.leaving.set(more as u32),
        }
        self.text.line("break");
    }

    fn count(&mut self, label: Label, [counter, start, end]: [Value; 3], body: &[Stmt]) {
        let scalar = self.kernel.scalar(counter);
        let end = self.value(end);
        let now = Long::of(&self.text.copy(&self.words(&[start])));
        let signed = scalar.is_signed();
        self.define(counter, now);
        self.repeat(label, |printer| {
            if scalar.size() == 8 {
                (!now.lt(end, signed)).then_break();
                printer.statements(body);
                now.set(now + now.peer(1));
            } else {
                now.low.ge(end.low, signed).then_break();
                printer.statements(body);
                now.low.set(now.low + 1);
            }
        });
    }

    fn call(&mut self, results: &[Value], routine: Routine, args: &[Value]) {
        let text = self.text;
        let info = &self.kernel.routines[routine];
        let name = format!("subroutine {}, {}", routine.index(), plain(&info.name));
        let words = text.call(&name, &self.words(args), |words| {
            let (Some(Stmt::Enter(params)), Some(Stmt::Return(returned))) =
                (info.body.first(), info.body.last())
            else {
                unreachable!("a subroutine that is called has both ends")
            };
            self.define_all(params, words);
            self.statements(&info.body);
            self.words(returned)
        });
        self.define_all(results, &words);
    }

    /// The opposite of `words`.
    fn define_all(&mut self, values: &[Value], mut words: &[Word<'a>]) {
        for &value in values {
            let (own, rest) = words.split_at(self.kernel.scalar(value).size().div_ceil(4));
            self.define(value, Long::of(own));
            words = rest;
        }
    }
}
