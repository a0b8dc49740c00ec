//! Statements and control flow.

use std::mem::{replace, take};

use super::Printer;
use super::code::{Code, type_name};
use super::plan::Jump;
use crate::ir::{Handle, Label, Stmt, Value};

/// Clang refuses more than 256 nested brackets, so beyond this many braces code is printed flat,
/// with `goto`s.
const MAX_BRACES: usize = 64;

impl Printer<'_> {
    pub(crate) fn statements(&mut self, block: &[Stmt]) {
        if self.depth < MAX_BRACES || self.hoisted.is_some() {
            return block.iter().for_each(|stmt| self.statement(stmt));
        }
        let before = take(&mut self.out);
        self.hoisted = Some(Vec::new());
        self.statements(block);
        let flat = replace(&mut self.out, before);
        self.hoisted
            .take()
            .into_iter()
            .flatten()
            .for_each(|declaration| self.line(declaration));
        self.out += &flat;
    }

    fn statement(&mut self, stmt: &Stmt) {
        if self.plan.is_silent(stmt) {
            return;
        }
        match stmt {
            Stmt::Let(value, expr) => {
                let code = self.expression(*value, expr);
                self.define(*value, code);
            }
            Stmt::Declare(var, value) => {
                let info = &self.kernel.vars[*var];
                let code = self.value(*value);
                let name = self.names.user(&info.name);
                self.declare(type_name(info.scalar), &name, code);
                self.vars[*var] = name;
            }
            Stmt::DeclareArray(array) => self.declare_private(*array),
            Stmt::Read(value, var) => self.define(*value, self.vars[*var].clone()),
            Stmt::Assign(var, value) => {
                let code = self.value(*value);
                self.line(format!("{} = {code};", self.vars[*var]));
            }
            Stmt::Load(results, access) => self.load(results, access),
            Stmt::Store(access, values) => self.store(access, values),
            Stmt::Atomic {
                result,
                op,
                access,
                operands,
                ordering,
            } => {
                self.atomic(*result, *op, access, operands, *ordering);
            }
            Stmt::Image(access) => self.image_access(access),
            Stmt::If {
                condition,
                then,
                otherwise,
            } => self.branch(*condition, then, otherwise),
            Stmt::Block { label, body } => {
                self.labelled(*label, |printer| printer.block(*label, body))
            }
            Stmt::Loop { label, body } => {
                self.looping(*label, |printer| printer.repeat(*label, body))
            }
            Stmt::For {
                label,
                counter,
                start,
                end,
                body,
            } => {
                self.looping(*label, |printer| {
                    printer.count(*label, *counter, [*start, *end], body)
                });
            }
            Stmt::Break(label) => self.line(self.leave(*label)),
            Stmt::Barrier(scope) => self.barrier(*scope),
            Stmt::Fence(scope) => self.fence(*scope),
            Stmt::Shuffle {
                result,
                mode,
                value,
                operand,
            } => self.shuffle(*result, *mode, *value, *operand),
            Stmt::Vote {
                result,
                vote,
                predicate,
            } => self.vote(*result, *vote, *predicate),
            Stmt::Call {
                results,
                routine,
                args,
            } => self.call(results, *routine, args),
            Stmt::Enter(_) => {}
            Stmt::Return(results) => self.give(results),
            Stmt::Print(pieces, values) => self.print(pieces, values),
            Stmt::Sleep(time) => self.sleep(*time),
            Stmt::Assembly(assembly) => self.assembly(assembly),
            Stmt::Comment(text) => self.comment(text),
            Stmt::Match { result, value } => self.match_any(*result, *value),
            Stmt::Check { ok, site, index } => self.check(*ok, *site, *index),
            Stmt::Broadcast { .. } | Stmt::Uniform(_) | Stmt::Line(_) => {
                unreachable!("lowering removes broadcasts and lines")
            }
        }
    }

    fn is_flat(&self) -> bool {
        self.hoisted.is_some()
    }

    fn leave(&self, label: Label) -> String {
        if let Some(leave) = self.leave_passing(label) {
            return leave;
        }
        match self.plan.jump(label, self.innermost_loop) {
            Jump::Return => "return;".into(),
            Jump::Break if !self.flat_labels[label] => "break;".into(),
            Jump::Continue if !self.flat_labels[label] => "continue;".into(),
            _ => format!("goto done{};", label.index()),
        }
    }

    /// The label that `block` leaves, if it does nothing else.
    fn only_leaves(block: &[Stmt]) -> Option<Label> {
        match block {
            [Stmt::Break(label)] => Some(*label),
            _ => None,
        }
    }

    fn branch(&mut self, condition: Value, then: &[Stmt], otherwise: &[Stmt]) {
        let (holds, then, otherwise) = if then.is_empty() {
            (false, otherwise, then)
        } else {
            (true, then, otherwise)
        };
        if let (Some(label), []) = (Self::only_leaves(then), otherwise) {
            let test = self.condition(condition, holds);
            return self.line(format!("if ({test}) {}", self.leave(label)));
        }
        if self.is_flat() {
            let test = self.condition(condition, !holds);
            let skip = self.names.temporary("skip");
            self.line(format!("if ({test}) goto {skip};"));
            self.statements(then);
            if otherwise.is_empty() {
                return self.line(format!("{skip}:;"));
            }
            let join = self.names.temporary("join");
            self.line(format!("goto {join};"));
            self.line(format!("{skip}:;"));
            self.statements(otherwise);
            return self.line(format!("{join}:;"));
        }
        let test = self.condition(condition, holds);
        self.line(format!("if ({test}) {{"));
        self.indented(|printer| printer.statements(then));
        if !otherwise.is_empty() {
            self.line("} else {");
            self.indented(|printer| printer.statements(otherwise));
        }
        self.line("}");
    }

    fn labelled(&mut self, label: Label, print: impl FnOnce(&mut Self)) {
        self.flat_labels[label] = self.is_flat();
        print(self);
        if self.is_flat() || self.plan.jumped_to[label] {
            self.line(format!("done{}:;", label.index()));
        }
    }

    fn looping(&mut self, label: Label, print: impl FnOnce(&mut Self)) {
        let outer = self.innermost_loop.replace(label);
        self.labelled(label, print);
        self.innermost_loop = outer;
    }

    fn block(&mut self, label: Label, body: &[Stmt]) {
        if self.plan.jumped_to[label] && !self.is_flat() {
            // The braces keep the `goto` from entering the scope of a declaration.
            self.braces("", |printer| printer.statements(body));
        } else {
            self.statements(body);
        }
    }

    fn repeat(&mut self, label: Label, body: &[Stmt]) {
        let turn = |printer: &mut Self, body| {
            // C++ may assume that a loop with no effect ends. OpenCL C is C99, which may not.
            if printer.dialect.has_ptx() {
                printer.line("asm volatile(\"\");");
            }
            printer.statements(body);
        };
        if self.is_flat() {
            self.line(format!("again{}:;", label.index()));
            turn(self, body);
            return self.line(format!("goto again{};", label.index()));
        }
        let silent = body
            .iter()
            .take_while(|stmt| self.plan.is_silent(stmt))
            .count();
        let (heading, rest) = match &body[silent..] {
            [
                Stmt::If {
                    condition,
                    then,
                    otherwise,
                },
                rest @ ..,
            ] if (then.is_empty() || otherwise.is_empty())
                && Self::only_leaves(then).or(Self::only_leaves(otherwise)) == Some(label) =>
            {
                (
                    format!("while ({})", self.condition(*condition, then.is_empty())),
                    rest,
                )
            }
            rest => ("for (;;)".into(), rest),
        };
        self.braces(&heading, |printer| turn(printer, rest));
    }

    fn count(&mut self, label: Label, counter: Value, range: [Value; 2], body: &[Stmt]) {
        let [start, end] = range.map(|value| self.value(value));
        let ty = type_name(self.kernel.scalar(counter));
        let name = self.name_value(counter);
        let test = Code::atom(&name).infix("<", end);
        if !self.is_flat() {
            let heading = format!("for ({ty} {name} = {start}; {test}; {name}++)");
            return self.braces(&heading, |printer| printer.statements(body));
        }
        let number = label.index();
        self.declare(ty, &name, start);
        self.line(format!(
            "again{number}: if ({}) goto done{number};",
            test.prefix("!")
        ));
        self.statements(body);
        self.line(format!("{name}++;"));
        self.line(format!("goto again{number};"));
    }
}
