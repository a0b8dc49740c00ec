//! Calls of subroutines, whose values pass through the frame, and of callbacks.

use std::sync::Arc;

use cranelift_codegen::ir::{InstBuilder, Signature, types};
use smallvec::smallvec;

use super::form::{Clif, Form, Vectors, scalar_type, vector_type};
use super::{ACCESS, Emitter};
use crate::host::layout::argument;
use crate::host::native::callback::{self, Callback};
use crate::host::native::frame::Word;
use crate::ir::{ImageAccess, Param, Routine, Scalar, Stmt, Value};

impl Emitter<'_, '_> {
    pub(super) fn call(&mut self, routine: Routine, args: &[Value], results: &[Value]) {
        let [Stmt::Enter(params), .., Stmt::Return(returned)] =
            &self.kernel.routines[routine].body[..]
        else {
            unreachable!("a subroutine begins with `Enter` and ends with `Return`");
        };
        self.pass(args, params);
        // The subroutine reads its position from the header.
        self.publish_position();
        let active = self.active_bits();
        let address = self.unit.entries[&routine] as usize;
        let signature = self.unit.machine.entry_signature();
        self.call_address(address, signature, [self.table, self.frame, active]);
        self.receive(results, returned);
    }

    /// Puts `values` in the places of a subroutine's parameters or results. There is no recursion,
    /// so each has one.
    pub(super) fn pass(&mut self, values: &[Value], places: &[Value]) {
        for (&value, &place) in values.iter().zip(places) {
            let form = self.get(value);
            let parts = self.registers(&form);
            let offset = self.place_of(place);
            self.save(&parts, offset);
        }
    }

    pub(super) fn receive(&mut self, results: &[Value], places: &[Value]) {
        for (&result, &place) in results.iter().zip(places) {
            let scalar = self.kernel.scalar(result);
            let offset = self.place_of(place);
            let form = if self.width == 1 {
                Form::uniform(scalar, self.restore(&[scalar_type(scalar)], offset)[0])
            } else {
                let types = vec![vector_type(scalar); self.vector_count(scalar)];
                let vectors = self.restore(&types, offset).into_iter().collect();
                Form::varying(scalar, vectors, Default::default())
            };
            self.define(result, form);
        }
    }

    fn place_of(&mut self, value: Value) -> usize {
        if let Some(&offset) = self.unit.passed.get(&value) {
            return offset;
        }
        let offset = self.reserve(self.width * size_of::<u64>());
        self.unit.passed.insert(value, offset);
        offset
    }

    /// Every lane's value: its vectors, or the scalar of a gang of one.
    pub(super) fn registers(&mut self, form: &Form) -> Vectors {
        match form.as_uniform() {
            Some(value) if self.width == 1 => smallvec![value],
            _ => self.vectors(form),
        }
    }

    pub(super) fn image(&mut self, stmt: &Stmt, access: &ImageAccess) {
        let callback = Callback::Image {
            argument: argument(self.kernel, Param::Image(access.image)),
            usage: access.usage,
        };
        self.call_back_each_lane(callback, &stmt.operands(), stmt.results());
    }

    pub(super) fn print(&mut self, pieces: &Arc<[Box<str>]>, values: &[Value]) {
        let scalars = values.iter().map(|&value| self.kernel.scalar(value));
        let callback = Callback::Print(pieces.clone(), scalars.collect());
        self.call_back_each_lane(callback, values, &[]);
    }

    fn call_back_each_lane(&mut self, callback: Callback, operands: &[Value], results: &[Value]) {
        let operands = self.forms(operands);
        let scalars: Vec<_> = results.iter().map(|&it| self.kernel.scalar(it)).collect();
        let active = self.active_bits();
        let forms = self.each_lane(active, &operands, &scalars, |this, _, operands| {
            this.call_back(callback, operands, &scalars)
        });
        for (&result, form) in results.iter().zip(forms) {
            self.define(result, form);
        }
    }

    /// Runs `callback` on one lane's scalars.
    pub(super) fn call_back(
        &mut self,
        callback: Callback,
        operands: &[Clif],
        results: &[Scalar],
    ) -> Vec<Clif> {
        let words = self.room(self.call_slot, callback.words() * 8);
        for n in 0..callback.words() {
            let operand = operands.get(n).copied();
            let operand = operand.unwrap_or_else(|| self.int(types::I64, 0));
            let bits = self.view(self.type_of(operand).as_int(), operand);
            let word = self.resize(bits, false, types::I64);
            self.b.ins().store(ACCESS, word, words, n as i32 * 8);
        }

        let callback = Arc::new(callback);
        let own = self.int(
            types::I64,
            Arc::as_ptr(&callback).expose_provenance() as i64,
        );
        self.unit.callbacks.push(callback);
        let launch = self.word(Word::Launch, types::I64);
        let signature = self.unit.machine.signature([types::I64; 3]);
        let address = (callback::call as *const ()).expose_provenance();
        self.call_address(address, signature, [own, launch, words]);

        let places = results.iter().zip((0..).step_by(8));
        places
            .map(|(&scalar, offset)| {
                self.b
                    .ins()
                    .load(scalar_type(scalar), ACCESS, words, offset)
            })
            .collect()
    }

    fn call_address(&mut self, address: usize, signature: Signature, args: [Clif; 3]) {
        let signature = self.b.import_signature(signature);
        let address = self.int(types::I64, address as i64);
        self.b.ins().call_indirect(signature, address, &args);
    }
}
