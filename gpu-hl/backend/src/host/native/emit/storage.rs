//! Where values and variables are kept: in registers, or in the frame across a suspension.

use super::cell::Cell;
use cranelift_codegen::ir::{InstBuilder, Type, types};
use smallvec::{SmallVec, smallvec};

use super::form::{Clif, Form, Ramp, Shape, has_ramps, scalar_type, vector_type};
use super::{ACCESS, Emitter};
use crate::ir::{Constant, Scalar, Value, Var};

type Parts<T> = SmallVec<[T; 10]>;

/// How a form is taken apart into Cranelift's values: one scalar, or vectors. Those of an integer
/// are followed by the first lane of a ramp, and whether it is one.
#[derive(Clone, Copy)]
pub(super) struct Packing {
    scalar: Scalar,
    is_varying: bool,
    /// The step of that ramp, once a value has suggested one.
    step: Option<i64>,
    /// Whether it is that ramp without any proof.
    is_sure: bool,
}

#[derive(Clone)]
pub(super) enum Binding {
    /// It is made again for each use.
    Constant(Constant),
    Registers(Form),
    Frame(Packing, usize),
}

/// A variable.
#[derive(Clone)]
pub(super) struct Held {
    packing: Packing,
    parts: Parts<Cell>,
}

impl Held {
    pub(super) fn all_parts(&self) -> &[Cell] {
        &self.parts
    }

    /// Those that anything reads so far.
    pub(super) fn parts(&self) -> &[Cell] {
        let has_idle_ramp = self.packing.has_ramp() && self.packing.step.is_none();
        &self.parts[..self.parts.len() - 2 * usize::from(has_idle_ramp)]
    }
}

impl Packing {
    fn has_ramp(self) -> bool {
        self.is_varying && has_ramps(self.scalar)
    }

    /// Takes the step of `form`, unless it has one. A uniform value says nothing of later ones.
    fn learn(&mut self, form: &Form) {
        let ramp = form.hints().and_then(|hints| hints.ramp.as_ref());
        self.step = self.step.or(ramp.map(|ramp| ramp.step));
    }
}

impl Emitter<'_, '_> {
    pub(super) fn get(&mut self, value: Value) -> Form {
        match self.values[&value].clone() {
            Binding::Constant(constant) => self.constant(constant),
            Binding::Registers(form) => form,
            Binding::Frame(packing, offset) => {
                let parts = self.restore(&self.part_types(packing), offset);
                self.unpack(packing, &parts)
            }
        }
    }

    pub(super) fn define(&mut self, value: Value, form: Form) {
        let binding = match form.shape {
            Shape::Uniform(_, Some(constant)) => Binding::Constant(constant),
            _ if self.unit.lifetimes.crosses_suspension(value) => {
                let mut packing = Packing {
                    scalar: form.scalar,
                    is_varying: form.as_uniform().is_none(),
                    step: None,
                    is_sure: form.ramp().is_some_and(|ramp| ramp.proof.is_empty()),
                };
                packing.learn(&form);
                let parts = self.pack(packing, &form);
                let offset = self.reserve(parts.len() * 16);
                self.save(&parts, offset);
                Binding::Frame(packing, offset)
            }
            _ => Binding::Registers(form),
        };
        self.values.insert(value, binding);
    }

    pub(super) fn declare(&mut self, var: Var, value: Value) {
        let form = self.get(value);
        let held = self.hold(&form, self.unit.divergence.vars[var]);
        if held
            .parts
            .iter()
            .any(|cell| matches!(cell, Cell::Register(..)))
        {
            self.declared.push(var);
        }
        self.vars.insert(var, held);
    }

    pub(super) fn read(&mut self, result: Value, var: Var) {
        let form = self.current(&self.vars[&var].clone());
        self.define(result, form);
    }

    pub(super) fn assign(&mut self, var: Var, value: Value, is_masked: bool) {
        let mut held = self.vars[&var].clone();
        let mut form = self.get(value);
        held.packing.learn(&form);
        let selected = self
            .flow
            .selected
            .clone()
            .filter(|_| held.packing.is_varying);
        let active = (is_masked && !self.flow.is_whole).then(|| self.active_lanes());
        for condition in selected.into_iter().chain(active) {
            let old = self.current(&held);
            form = self.select(&condition, &form, &old);
        }
        self.set(&mut held, &form);
        self.vars.insert(var, held);
    }

    /// A new variable that starts as `form`.
    pub(super) fn hold(&mut self, form: &Form, is_varying: bool) -> Held {
        let packing = Packing {
            scalar: form.scalar,
            is_varying,
            step: None,
            is_sure: false,
        };
        let types = self.part_types(packing);
        let parts = types.iter().map(|&ty| self.new_cell(ty)).collect();
        let mut held = Held { packing, parts };
        self.set(&mut held, form);
        held
    }

    pub(super) fn set(&mut self, held: &mut Held, form: &Form) {
        held.packing.learn(form);
        for (&variable, part) in held.parts.iter().zip(self.pack(held.packing, form)) {
            self.put(variable, part);
        }
    }

    /// Notes that a variable is no ramp, if `held` is from before it had a step.
    pub(super) fn clear_idle_ramp(&mut self, held: &Held) {
        if let [_, is_ramp] = held.parts[held.parts().len()..] {
            let no = self.int(types::I8, 0);
            self.put(is_ramp, no);
        }
    }

    pub(super) fn current(&mut self, held: &Held) -> Form {
        let parts: Parts<_> = held.parts().iter().map(|&it| self.fetch(it)).collect();
        self.unpack(held.packing, &parts)
    }

    /// Stores each of `parts` in 16 bytes of the frame, from `offset` on.
    pub(super) fn save(&mut self, parts: &[Clif], offset: usize) {
        for (n, &part) in parts.iter().enumerate() {
            self.b
                .ins()
                .store(ACCESS, part, self.frame, (offset + n * 16) as i32);
        }
    }

    pub(super) fn restore(&mut self, types: &[Type], offset: usize) -> Parts<Clif> {
        let places = types.iter().zip((offset..).step_by(16));
        places
            .map(|(&ty, offset)| self.b.ins().load(ty, ACCESS, self.frame, offset as i32))
            .collect()
    }

    /// Whether it is one vector of bytes. A `Bool` is more often wanted in wider lanes.
    fn is_packed_as_bytes(&self, packing: Packing) -> bool {
        packing.scalar.is_integer() && self.fits_bytes(packing.scalar)
    }

    fn part_types(&self, packing: Packing) -> Parts<Type> {
        let scalar = packing.scalar;
        if !packing.is_varying {
            return smallvec![scalar_type(scalar)];
        }
        if self.is_packed_as_bytes(packing) {
            return smallvec![types::I8X16];
        }
        let mut types = smallvec![vector_type(scalar); self.vector_count(scalar)];
        if packing.has_ramp() {
            Parts::extend(&mut types, [scalar_type(scalar), types::I8]);
        }
        types
    }

    fn pack(&mut self, packing: Packing, form: &Form) -> Parts<Clif> {
        if !packing.is_varying {
            return smallvec![
                form.as_uniform()
                    .expect("a uniform variable gets uniform values")
            ];
        }
        if self.is_packed_as_bytes(packing) {
            return smallvec![self.narrowed(form)];
        }
        let mut parts: Parts<_> = self.vectors(form).into_iter().collect();
        match form.ramp().filter(|ramp| Some(ramp.step) == packing.step) {
            Some(ramp) => parts.extend([ramp.first, self.holds(&ramp.proof)]),
            None if packing.has_ramp() => {
                parts.extend([scalar_type(form.scalar), types::I8].map(|ty| self.int(ty, 0)));
            }
            None => {}
        }
        parts
    }

    fn unpack(&mut self, packing: Packing, parts: &[Clif]) -> Form {
        if !packing.is_varying {
            return Form::uniform(packing.scalar, parts[0]);
        }
        if self.is_packed_as_bytes(packing) {
            return self.with_bytes(packing.scalar, parts[0]);
        }
        let (vectors, rest) = parts.split_at(self.vector_count(packing.scalar));
        let ramp = packing.step.map(|step| Ramp {
            first: rest[0],
            is_ordered: false,
            step,
            proof: (!packing.is_sure).then_some(rest[1]).into_iter().collect(),
        });
        Form::varying(packing.scalar, vectors.into(), ramp.into())
    }
}
