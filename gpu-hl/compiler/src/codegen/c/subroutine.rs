//! Subroutines, as functions that are not inlined.
//!
//! Several results come back in a struct, and so does a fault. Pointers would force the caller's
//! locals into memory.

use std::mem::take;

use super::Printer;
use super::code::{Code, type_name};
use crate::ir::{Routine, Stmt, Value};

impl Printer<'_> {
    /// The definitions of the subroutines that are called.
    pub(super) fn subroutines(&mut self) -> String {
        let kernel_so_far = take(&mut self.out);
        let mut text = String::new();
        for (routine, info) in self.kernel.routines.iter() {
            let [Stmt::Enter(params), .., Stmt::Return(results)] = &info.body[..] else {
                continue;
            };
            let name = self.names.function(&info.name);
            (self.routines[routine], self.routine) = (name.clone(), Some(routine));
            let type_of = |value| type_name(self.kernel.scalar(value));
            let gives = match results[..] {
                _ if self.gives_struct(routine, results) => {
                    let fields = results
                        .iter()
                        .zip(0..)
                        .map(|(&result, n)| format!("{} r{n}", type_of(result)));
                    let fault = self
                        .fault_variables()
                        .into_iter()
                        .filter(|_| self.plan.faults[routine])
                        .map(Into::into);
                    let fields: String = fields.chain(fault).map(|field| field + "; ").collect();
                    text += &format!("typedef struct {{ {fields}}} {name}result;\n");
                    format!("{name}result")
                }
                [result] => type_of(result).into(),
                _ => "void".into(),
            };
            let mut params: Vec<_> = params
                .iter()
                .map(|&param| {
                    format!(
                        "{} {}",
                        type_name(self.kernel.scalar(param)),
                        self.name_value(param)
                    )
                })
                .collect();
            params.extend(self.hidden_argument().map(|offset| format!("u64 {offset}")));
            let params = if params.is_empty() {
                "void".into()
            } else {
                params.join(", ")
            };
            if self.plan.faults[routine] {
                self.declare_fault();
            }
            self.statements(&info.body);
            let qualifiers = self.dialect.pick(
                "static __device__ __noinline__",
                "static __attribute__((noinline))",
            );
            text += &format!(
                "{qualifiers} {gives} {name}({params}) {{\n{}}}\n\n",
                take(&mut self.out)
            );
        }
        (self.out, self.routine) = (kernel_so_far, None);
        text
    }

    fn gives_struct(&self, routine: Routine, results: &[Value]) -> bool {
        results.len() > 1 || self.plan.faults[routine]
    }

    /// What hides constants from a compiler, which a subroutine needs as much as the kernel does.
    fn hidden_argument(&self) -> Option<String> {
        self.any_offset.clone().filter(|_| !self.dialect.has_ptx())
    }

    pub(super) fn give(&mut self, results: &[Value]) {
        let Some(routine) = self.routine else { return };
        let mut fields: Vec<_> = results.iter().map(|&result| self.value(result)).collect();
        if self.gives_struct(routine, results) {
            fields.extend(
                ["fault_site", "fault_index"]
                    .map(Code::atom)
                    .into_iter()
                    .filter(|_| self.plan.faults[routine]),
            );
            // C++ lets no braces narrow an `int` that a short result was promoted to, so each field
            // is assigned.
            self.line(format!("{}result hl_result;", self.routines[routine]));
            let names = (0..results.len())
                .map(|n| format!("r{n}"))
                .chain(["fault_site", "fault_index"].map(Into::into));
            names
                .zip(fields)
                .for_each(|(name, field)| self.line(format!("hl_result.{name} = {field};")));
            self.line("return hl_result;");
        } else if let [result] = &fields[..] {
            self.line(format!("return {result};"));
        }
    }

    pub(crate) fn call(&mut self, results: &[Value], routine: Routine, args: &[Value]) {
        let mut args: Vec<_> = args.iter().map(|&arg| self.value(arg)).collect();
        args.extend(self.hidden_argument().map(Code::atom));
        let call = Code::call(&self.routines[routine], args);
        if !self.gives_struct(routine, results) {
            return match *results {
                [result] => self.define(result, call),
                _ => self.line(format!("{call};")),
            };
        }
        let ty = format!("{}result", self.routines[routine]);
        let name = self.names.temporary("call");
        if let Some(hoisted) = &mut self.hoisted {
            hoisted.push(format!("{ty} {name} = {{0}};"));
            self.line(format!("{name} = {call};"));
        } else {
            self.line(format!("{ty} {name} = {call};"));
        }
        if self.plan.faults[routine] {
            self.line(format!(
                "if (!fault_site) {{ fault_site = {name}.fault_site; fault_index = {name}.fault_index; }}"
            ));
        }
        for (n, &result) in results.iter().enumerate() {
            self.values[result] = format!("{name}.r{n}");
        }
    }
}
