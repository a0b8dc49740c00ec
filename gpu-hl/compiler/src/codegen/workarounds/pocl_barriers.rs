//! OpenCL C in which no branch goes around a barrier.
//!
//! PoCL copies the code after such a barrier once for each way into it, and where lanes that have
//! parted reach different copies, it sends them all the way of the first, also past a check. So a
//! lane does not jump over a barrier. It notes in `leaving` which statement it is leaving, and
//! until that ends it meets each barrier and skips the code between.

use std::slice;

use crate::codegen::c::code::{Code, type_name};
use crate::codegen::c::{Dialect, Printer};
use crate::ir::{Handle, Label, Scope, Stmt};

/// Whether `stmt` is or has a barrier that lanes must pass through.
pub(crate) fn is_passed(dialect: Dialect, stmt: &Stmt) -> bool {
    !dialect.has_ptx()
        && Stmt::walk(slice::from_ref(stmt)).any(|stmt| matches!(stmt, Stmt::Barrier(Scope::Group)))
}

impl Printer<'_> {
    pub(crate) fn kernel_body(&mut self, body: &[Stmt]) {
        if !body.iter().any(|stmt| is_passed(self.dialect, stmt)) {
            return self.statements(body);
        }
        // Being volatile keeps LLVM from threading the tests back into jumps. Having held the
        // lane's id keeps PoCL from taking the code between barriers for uniform, and putting
        // barriers of its own in the loops there.
        self.line("volatile u32 leaving = (u32)get_local_id(0);");
        self.line("leaving = 0;");
        self.pass(body);
    }

    /// The statement that leaves `label`, if there is a barrier in it.
    pub(crate) fn leave_passing(&self, label: Label) -> Option<String> {
        self.plan.passed[label].then(|| {
            format!(
                "{{ leaving = {}; goto {}; }}",
                label.index() + 1,
                self.next_stop
            )
        })
    }

    /// Opens no braces, since what is declared before a barrier is used after it. C lets a `goto`
    /// pass a declaration.
    fn pass(&mut self, mut block: &[Stmt]) {
        loop {
            let plain = block
                .iter()
                .take_while(|stmt| !is_passed(self.dialect, stmt))
                .count();
            if !block[..plain].iter().all(|stmt| self.plan.is_silent(stmt)) {
                self.next_stop = self.names.temporary("stop");
                self.line(format!("if (leaving) goto {};", self.next_stop));
                self.indented(|printer| printer.statements(&block[..plain]));
                self.line(format!("{}:;", self.next_stop));
            }
            let [stmt, rest @ ..] = &block[plain..] else {
                return;
            };
            self.pass_statement(stmt);
            block = rest;
        }
    }

    fn pass_statement(&mut self, stmt: &Stmt) {
        let number = match *stmt {
            Stmt::If {
                condition,
                ref then,
                ref otherwise,
            } => {
                self.passed_ifs += 1;
                let number = self.kernel.labels.len() + self.passed_ifs;
                let fails = self.condition(condition, false);
                self.leave_if(fails, number);
                self.pass(then);
                if !otherwise.is_empty() {
                    self.line(format!(
                        "if (!leaving || leaving == {number}) leaving ^= {number}; // else"
                    ));
                    self.pass(otherwise);
                }
                number
            }
            Stmt::Block { label, ref body } => {
                self.pass(body);
                label.index() + 1
            }
            Stmt::Loop { label, ref body } => self.pass_loop(label, body, None),
            Stmt::For {
                label,
                counter,
                start,
                end,
                ref body,
            } => {
                let name = self.name_value(counter);
                let start = self.value(start);
                self.line(format!(
                    "{} {name} = leaving ? 0 : {start};",
                    type_name(self.kernel.scalar(counter))
                ));
                let mut ends = |counter: Code| counter.infix(">=", self.value(end));
                let at_once = ends(Code::atom(&name));
                let after_turn = ends(Code::atom(&name).prefix("++"));
                self.leave_if(at_once, label.index() + 1);
                self.pass_loop(label, body, Some(after_turn))
            }
            _ => return self.barrier(Scope::Group),
        };
        self.line(format!("if (leaving == {number}) leaving = 0;"));
    }

    /// Its one exit is at the end, so every way out has met all its barriers.
    fn pass_loop(&mut self, label: Label, body: &[Stmt], ends: Option<Code>) -> usize {
        let number = label.index() + 1;
        self.line(format!("again{}:;", label.index()));
        self.indented(|printer| {
            printer.pass(body);
            ends.into_iter()
                .for_each(|ends| printer.leave_if(ends, number));
        });
        self.line(format!("if (!leaving) goto again{};", label.index()));
        number
    }

    fn leave_if(&mut self, test: Code, number: usize) {
        self.line(format!(
            "if ({}) leaving = {number};",
            Code::atom("!leaving").infix("&&", test)
        ));
    }
}
