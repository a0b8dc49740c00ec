//! What the snippet's names mean for one element.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::frame::Frame;
use super::own::Recogniser;
use super::{Body, Footprint};
use crate::DType;
use crate::ir::{Access, AtomicOp, BinaryOp, Builder, Ordering, Scalar, Value, Var};
use crate::snippet::definition::Definition;
use crate::snippet::environment::{Environment, MAX_RANK, Role};

/// Where a snippet reads or writes an array.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Usage {
    pub own: bool,
    pub other: bool,
}

/// The parts of an array's own element, if the lane has them in registers.
#[derive(Clone)]
pub(super) enum Held {
    Nothing,
    Input(Vec<Value>),
    Output(Vec<Var>),
}

pub(super) struct Element<'a> {
    definition: &'a Definition,
    body: &'a Body,
    frame: &'a Frame,
    idx: Value,
    /// Its own, if the snippet asks for them.
    coordinates: &'a [Value],
    pub held: Vec<Held>,
    /// What the snippet has touched so far.
    pub footprint: Footprint,
    /// Coordinates that were handed out, each with its axis: they need no wrapping along it.
    inside: FxHashMap<Value, usize>,
}

impl<'a> Element<'a> {
    pub(super) fn new(
        b: &mut Builder,
        definition: &'a Definition,
        body: &'a Body,
        frame: &'a Frame,
        position: Value,
        coordinates: &'a [Value],
        held: Vec<Held>,
    ) -> Self {
        let usage = vec![Usage::default(); held.len()];
        Self {
            definition,
            body,
            frame,
            idx: frame.widen(b, position),
            coordinates,
            held,
            footprint: Footprint {
                usage,
                uses_coordinates: false,
            },
            inside: FxHashMap::default(),
        }
    }

    /// Whether the snippet indexes the operand's parts, not its elements.
    fn is_split(&self, operand: usize) -> bool {
        let definition = self.definition;
        definition.interleaved
            && self.body.signature.dtype(operand).is_complex()
            && definition.operands[operand].role != Role::Scalar
    }

    fn recognise(&self, b: &Builder, index: Value) -> Option<super::own::Linear> {
        let most_times = 1 + i128::from(self.definition.interleaved);
        Recogniser {
            b,
            idx: self.idx,
            bytes: self.body.signature.word.size(),
            most_times,
        }
        .linear(index)
    }

    /// The parts of the lane's own element that `index` means, if it does. Notes the use.
    fn own_parts(&mut self, b: &Builder, operand: usize, index: Value) -> Option<Range<usize>> {
        let split = self.is_split(operand);
        let width = self.dtype(operand).layout().width() as usize;
        let own = self
            .recognise(b, index)
            .filter(|linear| linear.times == 1 + i128::from(split));
        let usage = &mut self.footprint.usage[operand];
        *(if own.is_some() {
            &mut usage.own
        } else {
            &mut usage.other
        }) = true;
        own.map(|linear| linear.plus as usize..linear.plus as usize + width)
    }

    /// Where `index` is stored. For a strided array it is checked here, and the second result tells
    /// whether it passed.
    fn locate(&self, b: &mut Builder, operand: usize, index: Value) -> (Access, Option<Value>) {
        let array = self.frame.array(operand);
        let width = self.dtype(operand).layout().width();
        if self.frame.slots[operand].strides.is_none() {
            return (Access::new(array, index, width), None);
        }
        let split = u32::from(self.is_split(operand));
        let ok = b.check_index(
            &self.definition.operands[operand].name,
            index,
            self.frame.count,
            1 + split,
        );
        let zero = b.constant(0i64);
        let index = b.select(ok, index, zero);
        let position = b.with_int(BinaryOp::Shr, index, split.into());
        let coordinates = self.frame.coordinates(b, position);
        let offset = self.frame.offset(b, operand, &coordinates);
        let first = b.with_int(BinaryOp::Shl, offset, split.into());
        let part = b.with_int(BinaryOp::And, index, split.into());
        let part = b.cast(part, self.body.signature.word);
        (Access::new(array, b.add(first, part), width), Some(ok))
    }

    /// The geometry's axis for the user's, unless that is past the rank.
    fn axis(&self, user: usize) -> Option<usize> {
        (user < self.frame.extents.len()).then(|| self.frame.user_axis(user))
    }

    /// `value` modulo a word.
    fn wrap(b: &mut Builder, value: Value, period: Value) -> Value {
        let period = b.cast(period, Scalar::I64);
        b.binary(BinaryOp::RemEuclid, value, period)
    }
}

impl Environment for Element<'_> {
    fn index(&mut self, _: &mut Builder) -> Value {
        self.idx
    }

    fn count(&mut self, b: &mut Builder) -> Value {
        b.cast(self.frame.count, Scalar::I64)
    }

    fn extent(&mut self, b: &mut Builder, axis: usize) -> Value {
        match self.axis(axis) {
            Some(axis) => b.cast(self.frame.extents[axis], Scalar::I64),
            None => b.constant(1i64),
        }
    }

    fn coordinates(&mut self, b: &mut Builder, index: Value) -> [Value; MAX_RANK] {
        let words = match self.recognise(b, index) {
            Some(linear) if linear.times == 1 && self.body.footprint.uses_coordinates => {
                self.footprint.uses_coordinates = true;
                self.coordinates.to_vec()
            }
            _ => {
                let position = Self::wrap(b, index, self.frame.count);
                self.frame.coordinates(b, position)
            }
        };
        std::array::from_fn(|user| {
            let Some(axis) = self.axis(user) else {
                return b.constant(0i64);
            };
            let coordinate = self.frame.widen(b, words[axis]);
            self.inside.insert(coordinate, axis);
            coordinate
        })
    }

    fn index_of(&mut self, b: &mut Builder, coordinates: [Value; MAX_RANK]) -> Value {
        let word = self.body.signature.word;
        let mut index = b.int(word, 0);
        for (axis, &extent) in self.frame.extents.iter().enumerate() {
            let coordinate = coordinates[self.frame.user_axis(axis)];
            let inside = self.inside.get(&coordinate) == Some(&axis);
            let wrapped = if inside {
                coordinate
            } else {
                Self::wrap(b, coordinate, extent)
            };
            let outer = b.mul(index, extent);
            let inner = b.cast(wrapped, word);
            index = b.add(outer, inner);
        }
        self.frame.widen(b, index)
    }

    fn dtype(&self, operand: usize) -> DType {
        let stored = self.body.signature.dtype(operand);
        if self.is_split(operand) {
            stored.real()
        } else {
            stored
        }
    }

    fn scalar(&mut self, _: &mut Builder, operand: usize) -> Vec<Value> {
        self.frame.slots[operand].parts.clone()
    }

    fn load(
        &mut self,
        b: &mut Builder,
        operand: usize,
        index: Value,
        parts: Range<usize>,
    ) -> Vec<Value> {
        match (self.own_parts(b, operand, index), &self.held[operand]) {
            (Some(own), Held::Input(values)) => values[own][parts].to_vec(),
            (Some(own), Held::Output(vars)) => {
                vars[own][parts].iter().map(|&var| b.read(var)).collect()
            }
            _ => {
                let (access, ok) = self.locate(b, operand, index);
                let layout = self.dtype(operand).layout();
                let values = if self.definition.operands[operand].role.is_written() {
                    // Another lane may be writing the other part.
                    b.load_many(access.offset(parts.start as u32), parts.len() as u32)
                } else {
                    // Read whole, `a[i].re` and `a[i].im` become one instruction.
                    b.load_many(access, layout.width())[parts].to_vec()
                };
                let zero = b.int(layout.scalar(), 0);
                values
                    .into_iter()
                    .map(|value| ok.map_or(value, |ok| b.select(ok, value, zero)))
                    .collect()
            }
        }
    }

    fn sample(
        &mut self,
        b: &mut Builder,
        operand: usize,
        position: &[Value],
        channel: Option<Value>,
    ) -> Value {
        let channels = b.sample(
            self.frame.slots[operand]
                .texture
                .expect("only a texture is sampled"),
            position,
        );
        let Some(channel) = channel else {
            return channels[0];
        };
        let name = &self.definition.operands[operand].name;
        let count = b.constant(channels.len() as u64);
        b.check_index(&format!("{name}.channels"), channel, count, 1);
        let zero = b.int(b.scalar(channels[0]), 0);
        channels
            .into_iter()
            .zip(0..)
            .fold(zero, |other, (value, number)| {
                let chosen = b.with_int(BinaryOp::Eq, channel, number);
                b.select(chosen, value, other)
            })
    }

    fn atomic(
        &mut self,
        b: &mut Builder,
        op: AtomicOp,
        operand: usize,
        index: Value,
        part: u32,
        values: &[Value],
    ) -> Value {
        // Even at the lane's own index, so that the output is cleared if it is new, and is never
        // held in registers.
        self.footprint.usage[operand].other = true;
        let (access, ok) = self.locate(b, operand, index);
        let apply =
            |b: &mut Builder| b.atomic_at(op, access.offset(part), values, Ordering::Relaxed);
        let Some(ok) = ok else { return apply(b) };

        let zero = b.int(self.dtype(operand).layout().scalar(), 0);
        let result = b.var("old", zero);
        b.when(ok, |b| {
            let old = apply(b);
            b.assign(result, old);
        });
        b.read(result)
    }

    fn store(
        &mut self,
        b: &mut Builder,
        operand: usize,
        index: Value,
        first: u32,
        parts: &[Value],
    ) {
        if let (Some(own), Held::Output(vars)) =
            (self.own_parts(b, operand, index), &self.held[operand])
        {
            return vars[own]
                .iter()
                .skip(first as usize)
                .zip(parts)
                .for_each(|(&var, &value)| b.assign(var, value));
        }
        match self.locate(b, operand, index) {
            (access, Some(ok)) => b.when(ok, |b| b.store_many(access.offset(first), parts)),
            (access, None) => b.store_many(access.offset(first), parts),
        }
    }
}
