//! Loads and stores.

use std::mem::offset_of;

use cranelift_codegen::ir::{BlockArg, InstBuilder, Type, types};

use super::form::{Clif, Form, Vectors, scalar_type, together, vector_type};
use super::{ACCESS, Emitter, FIXED};
use crate::host::layout::Place;
use crate::host::native::frame::{Header, Word};
use crate::ir::{Access, Array, Scalar, Value};

/// An access's `n`th scalar is at `start + index * row + n * column + lane * lane_step`.
pub(super) struct Addresses {
    pub scalar: Scalar,
    pub index: Form,
    start: Clif,
    row: i64,
    column: i64,
    lane_step: i64,
}

impl Addresses {
    /// Whether an access of so many `columns` is to two adjacent scalars that fill a vector's
    /// lanes.
    fn has_pairs(&self, columns: usize) -> bool {
        let size = self.scalar.size() as i64;
        columns == 2 && size >= 4 && self.column == size
    }
}

/// Where every lane of a gang goes.
enum Targets {
    /// The first lane's address, and the bytes from each lane's to the next.
    Even(Clif, i64),
    Scattered,
}

/// Memory that a gang's access covers without gaps.
struct Span {
    start: Clif,
    /// Whether the last lane comes first.
    is_reversed: bool,
}

impl Emitter<'_, '_> {
    pub(super) fn load(&mut self, results: &[Value], access: Access) {
        let at = self.addresses(access);
        let scalars = vec![at.scalar; results.len()];
        let ty = scalar_type(at.scalar);
        let one = |this: &mut Self, address: Clif, _: &[Clif]| {
            let columns = (0..results.len()).map(|n| this.column(&at, address, n));
            let columns: Vec<_> = columns.collect();
            columns
                .iter()
                .map(|&it| this.b.ins().load(ty, ACCESS, it, 0))
                .collect()
        };
        let all = |this: &mut Self, targets: &Targets| this.load_all(&at, targets, results.len());
        let forms = self.access(access, &at, &[], &scalars, one, all);
        for (&result, form) in results.iter().zip(forms) {
            self.define(result, form);
        }
    }

    pub(super) fn store(&mut self, access: Access, values: &[Value]) {
        let at = self.addresses(access);
        let values = self.forms(values);
        let one = |this: &mut Self, address: Clif, scalars: &[Clif]| {
            for (n, &value) in scalars.iter().enumerate() {
                let address = this.column(&at, address, n);
                this.b.ins().store(ACCESS, value, address, 0);
            }
            Vec::new()
        };
        let all = |this: &mut Self, targets: &Targets| {
            this.store_all(&at, targets, &values);
            Vec::new()
        };
        self.access(access, &at, &values, &[], one, all);
    }

    /// Makes an access by `all` where every lane is active and in range, and otherwise by `one` for
    /// each lane that is. If the lanes cannot differ, `one` serves them all.
    fn access(
        &mut self,
        access: Access,
        at: &Addresses,
        values: &[Form],
        results: &[Scalar],
        one: impl Fn(&mut Self, Clif, &[Clif]) -> Vec<Clif>,
        all: impl FnOnce(&mut Self, &Targets) -> Vec<Form>,
    ) -> Vec<Form> {
        let check = self.check.take_if(|check| Some(check.ok) == access.guard);
        self.finish_check();
        let guard = access.guard.map(|guard| self.get(guard));
        let operands = [std::slice::from_ref(&at.index), values].concat();
        let is_uniform = (self.width == 1 || at.lane_step == 0)
            && operands
                .iter()
                .chain(&guard)
                .all(|form| form.as_uniform().is_some());
        let one_lane = |this: &mut Self, lane: Clif, scalars: &[Clif]| {
            let address = this.address(at, scalars[0], lane);
            one(this, address, &scalars[1..])
        };

        // The quick path.
        let ramp = at.index.ramp();
        // A guard that depends on data, and is not a check's, may well fail often.
        let is_hinted = |guard: &Form| guard.hints().is_some_and(|hints| hints.all.is_some());
        let is_expected = access
            .guard
            .is_some_and(|guard| self.checked.contains(&guard))
            || guard.as_ref().is_none_or(is_hinted);
        let in_range = guard.as_ref().map(|guard| self.proof_of_all(guard));
        let mut proof = in_range.unwrap_or_default();
        if !is_uniform {
            let adjacent = ramp.as_ref().map_or(&[][..], |ramp| &ramp.proof);
            proof = together(&[&self.whole(), &proof, adjacent]);
        }
        let [slow, done] = self.new_blocks();

        let retreat = self.retreat().filter(|_| is_expected);
        if !proof.is_empty() && retreat.is_none() {
            self.pin(values);
        }
        self.require(&proof, retreat.unwrap_or(slow));
        let lane = self.int(types::I64, 0);
        let quick = if is_uniform {
            let scalars: Vec<_> = operands.iter().map(|form| self.lane(form, 0)).collect();
            let loaded = one_lane(self, lane, &scalars).into_iter();
            loaded
                .map(|value| Form::uniform(at.scalar, value))
                .collect()
        } else {
            // Each lane is in range, and a 32-bit index is then below 2^31: the ramp has not
            // wrapped.
            let targets = ramp.map_or(Targets::Scattered, |ramp| {
                let first = self.address(at, ramp.first, lane);
                Targets::Even(first, ramp.step.wrapping_mul(at.row) + at.lane_step)
            });
            all(self, &targets)
        };
        if proof.is_empty() || retreat.is_some() {
            return quick;
        }
        let merged = quick
            .iter()
            .map(|form| self.parameter_like(form, done))
            .collect();
        let args = self.arguments(&quick, is_uniform);
        self.b.ins().jump(done, &args);

        // The slow path.
        self.b.set_cold_block(slow);
        self.enter(slow);
        check
            .into_iter()
            .for_each(|check| self.report(check, is_uniform));
        let forms = if is_uniform {
            results.iter().map(|&scalar| self.zero(scalar)).collect()
        } else {
            let bits = self.wanted_lanes(guard.as_ref());
            self.each_lane(bits, &operands, results, one_lane)
        };
        let args = self.arguments(&forms, is_uniform);
        self.b.ins().jump(done, &args);
        self.enter(done);
        merged
    }

    /// New parameters of `block` for a value that is held as `form` is.
    fn parameter_like(&mut self, form: &Form, block: cranelift_codegen::ir::Block) -> Form {
        let scalar = form.scalar;
        if form.as_uniform().is_some() {
            return Form::uniform(
                scalar,
                self.b.append_block_param(block, scalar_type(scalar)),
            );
        }
        let vectors = (0..self.vector_count(scalar))
            .map(|_| self.b.append_block_param(block, vector_type(scalar)));
        Form::varying(scalar, vectors.collect(), Default::default())
    }

    fn arguments(&mut self, forms: &[Form], is_uniform: bool) -> Vec<BlockArg> {
        let parts = forms.iter().flat_map(|form| match is_uniform {
            true => form.as_uniform().into_iter().collect(),
            false => self.vectors(form),
        });
        parts.map(BlockArg::from).collect()
    }

    /// The bits of the active lanes whose `guard` holds.
    pub(super) fn wanted_lanes(&mut self, guard: Option<&Form>) -> Clif {
        let active = self.active_bits();
        guard.map_or(active, |guard| {
            let allowed = self.lane_bits(guard);
            self.b.ins().band(active, allowed)
        })
    }

    /// What the lanes cover with so many `columns` each, if it takes shuffles to move it as
    /// vectors.
    fn span(&mut self, at: &Addresses, targets: &Targets, columns: usize) -> Option<Span> {
        let Targets::Even(first, step) = *targets else {
            return None;
        };
        let size = at.scalar.size() as i64;
        let is_dense = at.column == size && step.abs() == size * columns as i64;
        if !is_dense || step == size || !columns.is_power_of_two() || at.scalar == Scalar::Bool {
            return None;
        }
        let lowest = step.min(0) * (self.width as i64 - 1);
        Some(Span {
            start: self.b.ins().iadd_imm(first, lowest),
            is_reversed: step < 0,
        })
    }

    fn load_all(&mut self, at: &Addresses, targets: &Targets, columns: usize) -> Vec<Form> {
        let scalar = at.scalar;
        let ty = scalar_type(scalar);
        let size = scalar.size() as i64;
        let column = |this: &mut Self, n| {
            let vectors = match *targets {
                Targets::Even(first, 0) => {
                    let address = this.column(at, first, n);
                    let value = this.b.ins().load(ty, ACCESS, address, 0);
                    this.vectors(&Form::uniform(scalar, value))
                }
                Targets::Even(first, step) if step == size && scalar != Scalar::Bool => {
                    let address = this.column(at, first, n);
                    if this.fits_bytes(scalar) {
                        let bytes = this.b.ins().load(types::I8X16, ACCESS, address, 0);
                        return this.with_bytes(scalar, bytes);
                    }
                    this.load_adjacent(scalar, address, 1)
                }
                _ => this.gather(at, targets, n),
            };
            Form::varying(scalar, vectors, Default::default())
        };
        match self.span(at, targets, columns) {
            Some(span) => self.load_span(scalar, &span, columns),
            None if at.has_pairs(columns) => self.load_pairs(at, targets),
            None => (0..columns).map(|n| column(self, n)).collect(),
        }
    }

    /// Loads each lane's two scalars, such as a complex number's, in one piece.
    fn load_pairs(&mut self, at: &Addresses, targets: &Targets) -> Vec<Form> {
        let ty = vector_type(at.scalar);
        let load = |this: &mut Self, lane: usize, ty: Type| {
            let address = this.target(at, targets, lane, 0);
            this.b.ins().load(ty, ACCESS, address, 0)
        };
        let rows: Vectors = if at.scalar.size() == 8 {
            (0..self.width).map(|lane| load(self, lane, ty)).collect()
        } else {
            let pairs = self.assemble(Scalar::F64, |this, lane| load(this, lane, types::F64));
            pairs.iter().map(|&row| self.view(ty, row)).collect()
        };
        let columns = self.deinterleave(&rows, 2).into_iter();
        columns
            .map(|vectors| Form::varying(at.scalar, vectors, Default::default()))
            .collect()
    }

    fn store_pairs(&mut self, at: &Addresses, targets: &Targets, values: &[Form]) {
        let columns: Vec<_> = values.iter().map(|form| self.vectors(form)).collect();
        let rows = self.interleave(&columns);
        for lane in 0..self.width {
            let pair = if at.scalar.size() == 8 {
                rows[lane]
            } else {
                let pairs = self.view(types::I64X2, rows[lane / 2]);
                self.b.ins().extractlane(pairs, (lane % 2) as u8)
            };
            let address = self.target(at, targets, lane, 0);
            self.b.ins().store(ACCESS, pair, address, 0);
        }
    }

    /// Loads the `n`th scalar of each lane by itself.
    fn gather(&mut self, at: &Addresses, targets: &Targets, n: usize) -> Vectors {
        let ty = scalar_type(at.scalar);
        let lanes = vector_type(at.scalar).lane_count() as usize;
        let mut vectors = Vectors::new();
        for first in (0..self.width).step_by(lanes) {
            let vector = self.assemble_vector(at.scalar, |this, lane| {
                let address = this.target(at, targets, first + lane, n);
                this.b.ins().load(ty, ACCESS, address, 0)
            });
            // Cranelift would put the vector together only at its first use, and spill the scalars.
            if self.vector_count(at.scalar) > 1 {
                let slot = self.room(self.lane_slot, 16);
                self.b.ins().store(ACCESS, vector, slot, 0);
            }
            vectors.push(vector);
        }
        vectors
    }

    fn load_span(&mut self, scalar: Scalar, span: &Span, columns: usize) -> Vec<Form> {
        let rows = self.load_adjacent(scalar, span.start, columns);
        let mut forms = Vec::new();
        for mut vectors in self.deinterleave(&rows, columns) {
            if span.is_reversed {
                vectors = self.reversed(&vectors);
            }
            forms.push(Form::varying(scalar, vectors, Default::default()));
        }
        forms
    }

    fn store_span(&mut self, scalar: Scalar, span: &Span, values: &[Form]) {
        let mut columns: Vec<_> = values.iter().map(|form| self.vectors(form)).collect();
        if span.is_reversed {
            columns = columns.iter().map(|column| self.reversed(column)).collect();
        }
        let rows = self.interleave(&columns);
        self.store_adjacent(scalar, &rows, span.start);
    }

    fn store_all(&mut self, at: &Addresses, targets: &Targets, values: &[Form]) {
        if let Some(span) = self.span(at, targets, values.len()) {
            return self.store_span(at.scalar, &span, values);
        }
        if at.has_pairs(values.len()) {
            return self.store_pairs(at, targets, values);
        }
        if let Targets::Even(first, step) = *targets
            && step == at.scalar.size() as i64
            && at.scalar != Scalar::Bool
        {
            for (n, form) in values.iter().enumerate() {
                let address = self.column(at, first, n);
                if self.fits_bytes(form.scalar) {
                    let bytes = self.narrowed(form);
                    self.b.ins().store(ACCESS, bytes, address, 0);
                } else {
                    let vectors = self.vectors(form);
                    self.store_adjacent(form.scalar, &vectors, address);
                }
            }
            return;
        }
        for lane in 0..self.width {
            for (n, form) in values.iter().enumerate() {
                let address = self.target(at, targets, lane, n);
                let value = self.lane(form, lane);
                self.b.ins().store(ACCESS, value, address, 0);
            }
        }
    }

    /// Loads so many `columns` for each lane, in the order of memory.
    fn load_adjacent(&mut self, scalar: Scalar, address: Clif, columns: usize) -> Vectors {
        let ty = vector_type(scalar);
        let bytes = scalar.size() as i32 * ty.lane_count() as i32;
        let count = (self.vector_count(scalar) * columns) as i32;
        let vector = |n| {
            let offset = n * bytes;
            if bytes == 16 {
                return self.b.ins().load(ty, ACCESS, address, offset);
            }
            let packed = self
                .b
                .ins()
                .load(packed_type(scalar), ACCESS, address, offset);
            let holder = packed_type(scalar)
                .by(16 / bytes as u32)
                .expect("it fills 128 bits");
            let mut vector = self.b.ins().scalar_to_vector(holder, packed);
            vector = self.view([types::I8X16, types::I16X8][scalar.size() - 1], vector);
            while self.type_of(vector) != ty {
                vector = match scalar.is_signed() {
                    true => self.b.ins().swiden_low(vector),
                    false => self.b.ins().uwiden_low(vector),
                };
            }
            vector
        };
        (0..count).map(vector).collect()
    }

    fn store_adjacent(&mut self, scalar: Scalar, vectors: &[Clif], address: Clif) {
        let size = scalar.size() as u8;
        let bytes = i32::from(size) * vector_type(scalar).lane_count() as i32;
        for (n, mut value) in vectors.iter().copied().enumerate() {
            if bytes < 16 {
                let holder = packed_type(scalar).by(16 / bytes as u32);
                let holder = holder.expect("it fills 128 bits");
                let packed =
                    self.pick_bytes(holder, [value; 2], |n| (n / size * 4 + n % size) % 16);
                value = self.b.ins().extractlane(packed, 0);
            }
            self.b.ins().store(ACCESS, value, address, n as i32 * bytes);
        }
    }

    pub(super) fn addresses(&mut self, access: Access) -> Addresses {
        let scalar = access.scalar_in(&self.kernel.arrays[access.array]);
        let size = scalar.size() as i64;
        let place = self.unit.layout.places[access.array];
        let (column, lane_step) = match place {
            Place::Private { .. } => (size * self.width as i64, size),
            _ => (size, 0),
        };
        let base = self.base(place);
        Addresses {
            scalar,
            index: self.get(access.index),
            start: self
                .b
                .ins()
                .iadd_imm(base, i64::from(access.offset) * column),
            row: i64::from(access.stride) * column,
            column,
            lane_step,
        }
    }

    fn base(&mut self, place: Place) -> Clif {
        let (start, offset) = match place {
            Place::Buffer { argument, .. } => (self.word(Word::Buffer(argument), types::I64), 0),
            Place::Constant { offset, .. } => (self.word(Word::Constants, types::I64), offset),
            Place::Private { offset, .. } => {
                (self.frame, size_of::<Header>() + offset * self.width)
            }
            Place::Shared { offset, .. } => {
                let field = offset_of!(Header, shared) as i32;
                (
                    self.b.ins().load(types::I64, FIXED, self.frame, field),
                    offset,
                )
            }
        };
        self.b.ins().iadd_imm(start, offset as i64)
    }

    /// That of the first scalar that `lane` touches, given its `index`.
    pub(super) fn address(&mut self, at: &Addresses, index: Clif, lane: Clif) -> Clif {
        let index = self.resize(index, false, types::I64);
        let row = self.b.ins().imul_imm(index, at.row);
        let address = self.b.ins().iadd(at.start, row);
        if at.lane_step == 0 {
            return address;
        }
        let own = self.b.ins().imul_imm(lane, at.lane_step);
        self.b.ins().iadd(address, own)
    }

    /// That of the `n`th scalar, given that of the first.
    fn column(&mut self, at: &Addresses, first: Clif, n: usize) -> Clif {
        match n {
            0 => first,
            _ => self.b.ins().iadd_imm(first, n as i64 * at.column),
        }
    }

    fn target(&mut self, at: &Addresses, targets: &Targets, lane: usize, n: usize) -> Clif {
        let first = match *targets {
            Targets::Even(first, step) => {
                self.b.ins().iadd_imm(first, step.wrapping_mul(lane as i64))
            }
            Targets::Scattered => {
                let index = self.lane(&at.index, lane);
                let lane = self.int(types::I64, lane as i64);
                self.address(at, index, lane)
            }
        };
        self.column(at, first, n)
    }

    /// Clears a private array for all lanes. Those that are not active are outside its scope.
    pub(super) fn clear(&mut self, array: Array) {
        let place = self.unit.layout.places[array];
        let Place::Private { bytes, .. } = place else {
            unreachable!("only private arrays are declared");
        };
        if bytes == 0 {
            return;
        }
        let ty = if self.width == 1 {
            types::I64
        } else {
            types::I64X2
        };
        let zero = self.int(ty, 0);
        let start = self.base(place);
        let end = self
            .b
            .ins()
            .iadd_imm(start, (bytes.next_multiple_of(8) * self.width) as i64);
        self.count(start, end, ty.bytes().into(), |this, address| {
            this.b.ins().store(ACCESS, zero, address, 0);
        });
    }
}

/// The integer that holds four lanes of a narrow type, as memory has them.
fn packed_type(scalar: Scalar) -> Type {
    [types::I32, types::I64][scalar.size() - 1]
}
