//! The stages of a transform, as one lane of its team runs them. It is Stockham's algorithm, which
//! needs no reordering at the end.
//!
//! A stage of `radix` has `len / radix` butterflies, and that is also the *stride* between the
//! items of one. The lanes take the butterflies in turns. If the radices before it have the product
//! `done`, the line is `len / done` finished transforms of `done` items, and the stage joins them.

use super::butterfly::butterfly;
use super::number::{Number, Precision};
use super::scratch::Scratch;
use super::twiddle::{LineTwiddles, Table, doublings, multiply_by_powers, turned};
use super::{Radices, Transform, real};
use crate::lang::staged::{constant, when};
use crate::lang::trace::Node;
use crate::lang::{Val, code, select};

pub(crate) struct Team {
    radices: Radices,
    /// The lane's number in it.
    lane: Val<u32>,
    pub scratch: Scratch,
}

/// Where in a line one of a lane's items lies: at `base * step + offset`.
pub(crate) struct Slot {
    pub base: Val<u32>,
    pub step: usize,
    pub offset: usize,
    /// Whether it is the lane's own, unless it always is. Otherwise the lane repeats another's
    /// work.
    pub is_own: Option<Val<bool>>,
}

/// One of a lane's butterflies.
#[derive(Clone, Copy)]
struct Turn {
    number: Val<u32>,
    is_own: Option<Val<bool>>,
}

impl Team {
    pub(crate) fn new(radices: Radices, lane: Val<u32>, scratch: Scratch) -> Self {
        Self {
            radices,
            lane,
            scratch,
        }
    }

    /// The lane's items of the input of `transform`, in the order that [`run`](Self::run) takes.
    pub(crate) fn inputs(&self, transform: Transform) -> Vec<Slot> {
        self.slots(transform, transform.is_inverse)
    }

    /// The same for its result.
    pub(crate) fn outputs(&self, transform: Transform) -> Vec<Slot> {
        self.slots(transform, !transform.is_inverse)
    }

    /// For lanes that take turns through the line, which of its turns gives a lane each of its
    /// items of the signal or of the spectrum.
    pub(crate) fn stripes(&self, is_spectrum: bool) -> Vec<usize> {
        let radix = self.outer_radix(is_spectrum);
        let turns = self.radices.turns(radix);
        let stripe = |item: usize| item / radix + item % radix * turns;
        (0..turns * radix).map(stripe).collect()
    }

    /// The radix of the stage that is next to the signal or to the spectrum.
    fn outer_radix(&self, is_spectrum: bool) -> usize {
        let stages = &self.radices.stages;
        stages[if is_spectrum { stages.len() - 1 } else { 0 }]
    }

    fn slots(&self, transform: Transform, is_spectrum: bool) -> Vec<Slot> {
        let radix = self.outer_radix(is_spectrum);
        let stride = self.radices.len / radix;
        let step = if transform.is_real && !is_spectrum {
            2
        } else {
            1
        };
        let mut slots = Vec::new();
        for turn in self.turns(radix) {
            for item in 0..radix {
                slots.extend((0..step).map(|part| Slot {
                    base: turn.number,
                    step,
                    offset: item * stride * step + part,
                    is_own: turn.is_own,
                }));
            }
        }
        if transform.is_real && is_spectrum {
            slots.push(Slot {
                base: constant(0),
                step,
                offset: self.radices.len,
                is_own: Some(self.is_first()),
            });
        }
        slots
    }

    fn is_first(&self) -> Val<bool> {
        let lane = self.lane;
        code!(lane == 0)
    }

    fn turns(&self, radix: usize) -> Vec<Turn> {
        let team = self.radices.team;
        let count = self.radices.len / radix;
        let turn = |turn: usize| {
            let number = self.lane + constant(turn * team);
            if (turn + 1) * team <= count {
                return Turn {
                    number,
                    is_own: None,
                };
            }
            let last = constant(count - 1);
            Turn {
                number: number.min(last),
                is_own: Some(code!(number <= last)),
            }
        };
        (0..self.radices.turns(radix)).map(turn).collect()
    }

    /// From the scalars of the lane's [inputs](Self::inputs) to those of its
    /// [outputs](Self::outputs). A later pass of a long transform has the number of its `line`.
    pub(crate) fn run(
        &mut self,
        transform: Transform,
        scalars: &[Node],
        line: Option<Val<u64>>,
    ) -> Vec<Node> {
        match self.scratch.item_bytes {
            8 => self.run_in::<f32>(transform, scalars, line),
            _ => self.run_in::<f64>(transform, scalars, line),
        }
    }

    fn run_in<T: Precision>(
        &mut self,
        transform: Transform,
        scalars: &[Node],
        line: Option<Val<u64>>,
    ) -> Vec<Node> {
        let number =
            |parts: &[Node]| Number::new(Val::from_node(parts[0]), Val::from_node(parts[1]));
        let mut items: Vec<Number<T>> = scalars.chunks(2).map(number).collect();
        let mut stages = self.radices.stages.clone();
        let is_inverse = transform.is_inverse;
        if is_inverse {
            stages.reverse();
        }

        if transform.is_real && is_inverse {
            self.pack_spectrum(&mut items);
        }
        for item in &mut items {
            *item = item.swapped_if(is_inverse);
        }
        if let Some((line, whole_len)) = line.zip(transform.whole_len) {
            self.turn_line(&mut items, stages[0], line, whole_len);
        }
        items = self.run_stages(items, &stages);
        if transform.is_real && !is_inverse {
            self.unpack_spectrum(&mut items);
        }

        let finished = |item: Number<T>| {
            let Number { re, im } = item.swapped_if(is_inverse).scaled(transform.final_factor());
            [re.node(), im.node()]
        };
        items.into_iter().flat_map(finished).collect()
    }

    fn run_stages<T: Precision>(
        &mut self,
        mut items: Vec<Number<T>>,
        stages: &[usize],
    ) -> Vec<Number<T>> {
        let mut done = 1;
        for (stage, &radix) in stages.iter().enumerate() {
            if done > 1 && radix > 1 {
                let table = Table::new(done * radix, done, doublings(radix));
                for (turn, own) in self.turns(radix).iter().zip(items.chunks_mut(radix)) {
                    multiply_by_powers(own, None, &table.at(turn.number % constant(done)));
                }
            }
            items = items.chunks(radix).flat_map(butterfly).collect();
            if let Some(&next_radix) = stages.get(stage + 1) {
                items = self.exchange(&items, done, radix, next_radix);
            }
            done *= radix;
        }
        items
    }

    /// From the results of a stage to the inputs of the next.
    fn exchange<T: Precision>(
        &mut self,
        items: &[Number<T>],
        done: usize,
        radix: usize,
        next_radix: usize,
    ) -> Vec<Number<T>> {
        let Radices { len, team, .. } = self.radices;
        let next_stride = len / next_radix;
        let first_written = |lane: usize| {
            let number = lane.min(len / radix - 1);
            number / done * done * radix + number % done
        };
        let first_read = |lane: usize| lane.min(next_stride - 1);
        // With such blocks, a butterfly's items lie at the same distances in every lane.
        let blocks = [done * radix, next_stride];
        let padding = (self.scratch).padding(len, team, blocks, [&first_written, &first_read]);

        self.scratch.release();
        for (turn, own) in self.turns(radix).iter().zip(items.chunks(radix)) {
            let finished = turn.number / constant(done);
            let first = finished * constant(done * (radix - 1)) + turn.number;
            self.write(*turn, padding.slot_of(first), done, own);
        }
        self.scratch.publish();

        let mut next_items = Vec::new();
        for turn in self.turns(next_radix) {
            let index = self.scratch.index(padding.slot_of(turn.number));
            let read = |item: usize| self.scratch.read(index, padding.slot(item * next_stride));
            next_items.extend((0..next_radix).map(read));
        }
        next_items
    }

    /// Writes the `items` of a butterfly `stride` apart, from the slot `first` on.
    fn write<T: Precision>(&self, turn: Turn, first: Val<u32>, stride: usize, items: &[Number<T>]) {
        let index = self.scratch.index(first);
        when(turn.is_own, &|| {
            for (position, &item) in items.iter().enumerate() {
                self.scratch.write(index, position * stride, item);
            }
        });
    }

    /// Multiplies by the twiddle factors that lie between two passes.
    fn turn_line<T: Precision>(
        &self,
        items: &mut [Number<T>],
        radix: usize,
        line: Val<u64>,
        whole_len: usize,
    ) {
        let twiddles = LineTwiddles::new(line, whole_len, radix, self.radices.len / radix);
        for (turn, own) in self.turns(radix).iter().zip(items.chunks_mut(radix)) {
            twiddles.multiply(own, turn.number);
        }
    }

    /// From the transform of a real signal's pairs to twice the signal's own spectrum.
    fn unpack_spectrum<T: Precision>(&mut self, items: &mut Vec<Number<T>>) {
        // The transform of the pairs repeats, so the item after its last is its first.
        let first = items[0];
        self.mix_with_mirror(items, first, false);
        let zeroth: Number<T> = self.scratch.read(self.scratch.index(constant(0)), 0);
        items.push(Number::real(zeroth.re - zeroth.im).scaled(2.0));
    }

    /// From a real signal's spectrum to twice the transform of its pairs.
    fn pack_spectrum<T: Precision>(&mut self, items: &mut Vec<Number<T>>) {
        // The lowest frequency and the highest are real, whatever their imaginary parts say.
        let highest = items.pop().expect("a lane has the highest frequency");
        items[0].im = select(self.is_first(), T::constant(0.0), items[0].im);
        if self.radices.len == self.outer_radix(true) {
            // There is one butterfly, and all other lanes repeat that of the first.
            items[0].im = T::constant(0.0);
        }
        self.mix_with_mirror(items, Number::real(highest.re), true);
    }

    /// Does [`real::mixed`] to each item. The first lane's `last` is the item after the line's end.
    fn mix_with_mirror<T: Precision>(
        &mut self,
        items: &mut [Number<T>],
        last: Number<T>,
        is_inverse: bool,
    ) {
        let len = self.radices.len;
        let radix = self.outer_radix(true);
        let stride = len / radix;
        let turns = self.turns(radix);

        self.scratch.release();
        for (turn, own) in turns.iter().zip(items.chunks(radix)) {
            self.write(*turn, turn.number, stride, own);
        }
        let origin = self.scratch.index(constant(0));
        when(Some(self.is_first()), &|| {
            self.scratch.write(origin, len, last);
        });
        self.scratch.publish();

        let table = Table::new(2 * len, stride, 1);
        for (turn, own) in turns.iter().zip(items.chunks_mut(radix)) {
            let index = self.scratch.index(constant(stride) - turn.number);
            let first_root = table.at(turn.number)[0];
            for (position, item) in own.iter_mut().enumerate() {
                let mirror = self.scratch.read(index, len - (position + 1) * stride);
                let root = turned(first_root, position, 2 * radix);
                *item = real::mixed(*item, mirror, real::mixing_root(root, is_inverse));
            }
        }
    }
}
