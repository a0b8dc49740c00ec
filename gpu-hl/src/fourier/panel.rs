//! The transform for a processor, which has few registers and large caches.
//!
//! A group is one vector of lanes. It keeps a *panel* of adjacent lines in shared memory, and each
//! lane transforms its own lines there in loops, so all lanes do the same and none waits. The
//! stages work in place. A forward transform leaves the spectrum with its digits reversed, and an
//! inverse one starts from that order, so nothing is ever sorted.

use smallvec::SmallVec;

use super::butterfly::butterfly;
use super::number::{Number, Precision};
use super::radices::small_factors;
use super::twiddle::{LineTwiddles, Table, doublings, multiply_by_powers};
use super::{Transform, real};
use crate::ir::Target;
use crate::lang::staged::{constant, repeat};
use crate::lang::trace::Node;
use crate::lang::{self, Shared, Slice, Val};

/// The lanes that fill a vector of `f32`.
const LANES: usize = 4;

/// The most bytes of a panel, which stays in the second cache.
const MAX_BYTES: usize = 128 << 10;

/// The most bytes of a part of a panel that stays in the first cache.
const CACHED_BYTES: usize = 16 << 10;

/// The bytes of the columns that a panel takes: the two lines of the cache that a processor fetches
/// together.
const COLUMNS_BYTES: usize = 128;

/// The shape of the groups of a pass.
#[derive(Clone, Debug, Hash)]
pub(crate) struct Panel {
    /// The complex items in a line.
    len: usize,
    item_bytes: usize,
    radices: SmallVec<[usize; 8]>,
    pub lanes: usize,
    /// The lines of each lane.
    pub depth: usize,
}

/// A panel in a kernel. Each scalar of a position is a *row*, which has it for all lines.
pub(crate) struct Lines<'a> {
    panel: &'a Panel,
    scalars: Node,
    lane: Val<u32>,
    /// The position of each frequency.
    positions: Slice<u16>,
}

/// The most complex items of `item_bytes` in a panel.
fn capacity(target: &Target, item_bytes: usize) -> usize {
    // The rest of the shared memory is for the highest frequency of a real signal.
    MAX_BYTES.min(target.max_shared_bytes as usize * 3 / 4) / item_bytes
}

impl Panel {
    pub(super) fn fits(target: &Target, len: usize, item_bytes: usize) -> bool {
        len <= capacity(target, item_bytes) / LANES
    }

    pub(super) fn new(
        target: &Target,
        transform: Transform,
        item_bytes: usize,
        lines: usize,
    ) -> Self {
        let len = transform.complex_len();
        let lanes = if lines < LANES { 1 } else { LANES };
        let wanted = if transform.is_strided {
            COLUMNS_BYTES / item_bytes
        } else {
            LANES
        };
        let room = capacity(target, item_bytes) / len;
        Self {
            len,
            item_bytes,
            radices: radices(len),
            lanes,
            depth: (wanted.min(room).min(lines) / LANES).max(1),
        }
    }

    /// The group's panel, in a kernel.
    pub(crate) fn lines(&self) -> Lines<'_> {
        let len = Val::from(2 * (self.len + 1) * self.lanes * self.depth);
        // SAFETY: a lane writes each item of its lines before a transform, and reads no others.
        let scalars = unsafe {
            match self.item_bytes {
                8 => Shared::<[f32]>::with_len(len).uncleared().node(),
                _ => Shared::<[f64]>::with_len(len).uncleared().node(),
            }
        };
        let positions = (0..self.len).map(|frequency| self.position_of(frequency));
        let positions = positions.chain([self.len]).map(|position| position as u16);
        Lines {
            panel: self,
            scalars,
            lane: lang::local_id().cast(),
            positions: Slice::constant(&Vec::from_iter(positions)),
        }
    }

    /// The frequency with its digits reversed.
    fn position_of(&self, frequency: usize) -> usize {
        let mut rest = frequency;
        let mut position = 0;
        for radix in &self.radices {
            position = position * radix + rest % radix;
            rest /= radix;
        }
        position
    }
}

/// The prime factors of `len`, with fours for pairs of twos. The items of a radix of 8 do not fit
/// the registers. The largest is last, since the last stage has no twiddle factors.
fn radices(len: usize) -> SmallVec<[usize; 8]> {
    let mut radices = SmallVec::<[usize; 8]>::new();
    for prime in small_factors(len).0 {
        match radices.last_mut() {
            Some(last) if *last * prime == 4 => *last = 4,
            _ => radices.push(prime),
        }
    }
    radices.sort_unstable();
    radices
}

impl Lines<'_> {
    /// The scalars of the item `index` of the result of `transform`, in the lane's line `line`.
    pub(crate) fn result(&self, transform: Transform, index: Val<u32>, line: usize) -> Vec<Node> {
        match self.panel.item_bytes {
            8 => self.result_in::<f32>(transform, index, line),
            _ => self.result_in::<f64>(transform, index, line),
        }
    }

    /// Sets the item `index` of the input of `transform` there.
    pub(crate) fn set(&self, transform: Transform, index: Val<u32>, line: usize, scalars: &[Node]) {
        let rows = self.rows(transform, transform.is_inverse, index);
        for (row, &scalar) in rows.into_iter().zip(scalars) {
            let line = constant(line);
            match self.panel.item_bytes {
                8 => self.place::<f32>(row, line).assign(Val::from_node(scalar)),
                _ => self.place::<f64>(row, line).assign(Val::from_node(scalar)),
            }
        }
    }

    /// Transforms the lane's lines. A later pass of a long transform has their `numbers`.
    pub(crate) fn run(&self, transform: Transform, numbers: &[Val<u64>]) {
        match self.panel.item_bytes {
            8 => self.run_in::<f32>(transform, numbers),
            _ => self.run_in::<f64>(transform, numbers),
        }
    }

    fn result_in<T: Precision>(
        &self,
        transform: Transform,
        index: Val<u32>,
        line: usize,
    ) -> Vec<Node> {
        let factor = transform.final_factor();
        let scalar = |row: Val<u32>| {
            let value = self.place::<T>(row, constant(line)).get();
            if factor == 1.0 {
                value
            } else {
                value * T::constant(factor)
            }
        };
        let rows = self.rows(transform, !transform.is_inverse, index);
        rows.into_iter().map(|row| scalar(row).node()).collect()
    }

    /// Those of the item `index` of the signal or of the spectrum.
    fn rows(&self, transform: Transform, is_spectrum: bool, index: Val<u32>) -> Vec<Val<u32>> {
        if transform.is_real && !is_spectrum {
            return vec![index];
        }
        let first = self.position(index, is_spectrum) * constant(2);
        vec![first, first + constant(1)]
    }

    fn position(&self, index: Val<u32>, is_spectrum: bool) -> Val<u32> {
        match is_spectrum {
            true => self.positions.at(index).get().cast(),
            false => index,
        }
    }

    fn place<T: Precision>(&self, row: Val<u32>, line: Val<u32>) -> Val<T> {
        let Panel { lanes, depth, .. } = *self.panel;
        let first = row * constant(lanes * depth) + line * constant(lanes);
        Slice::<T>::from_node(self.scalars).at_mut(first + self.lane)
    }

    /// The places of the parts of the item that lies `offset` after `position`.
    fn parts<T: Precision>(
        &self,
        position: Val<u32>,
        offset: usize,
        line: Val<u32>,
    ) -> [Val<T>; 2] {
        let Panel { lanes, depth, .. } = *self.panel;
        let width = lanes * depth;
        // Only a constant differs among a butterfly's items.
        let first = position * constant(2 * width) + line * constant(lanes) + self.lane;
        let mut scalars = Slice::<T>::from_node(self.scalars);
        [0, 1].map(|part| scalars.at_mut(first + constant((2 * offset + part) * width)))
    }

    fn read<T: Precision>(&self, position: Val<u32>, offset: usize, line: Val<u32>) -> Number<T> {
        let [re, im] = self.parts::<T>(position, offset, line);
        Number::new(re.get(), im.get())
    }

    fn write<T: Precision>(
        &self,
        position: Val<u32>,
        offset: usize,
        line: Val<u32>,
        item: Number<T>,
    ) {
        let [mut re, mut im] = self.parts::<T>(position, offset, line);
        re.assign(item.re);
        im.assign(item.im);
    }

    fn run_in<T: Precision>(&self, transform: Transform, numbers: &[Val<u64>]) {
        let is_inverse = transform.is_inverse;
        if let Some(whole_len) = transform.whole_len {
            for (line, &number) in numbers.iter().enumerate() {
                self.turn_line::<T>(constant(line), number, whole_len, is_inverse);
            }
        }
        if transform.is_real && is_inverse {
            self.mix_with_mirror::<T>(true);
        }
        self.run_stages::<T>(&self.panel.radices, constant(0), is_inverse);
        if transform.is_real && !is_inverse {
            self.mix_with_mirror::<T>(false);
        }
    }

    /// Transforms the block of the length that `radices` make, from the position `start` on.
    fn run_stages<T: Precision>(&self, radices: &[usize], start: Val<u32>, is_inverse: bool) {
        let Panel {
            lanes,
            depth,
            item_bytes,
            ..
        } = *self.panel;
        let len: usize = radices.iter().product();
        if radices.len() > 1 && len * lanes * depth * item_bytes > CACHED_BYTES {
            // Each part goes through all its stages while it is in the cache.
            let part_len = len / radices[0];
            let in_parts = || {
                repeat(radices[0], &|part| {
                    let start = start + part * constant(part_len);
                    self.run_stages::<T>(&radices[1..], start, is_inverse);
                });
            };
            if is_inverse {
                in_parts();
            }
            self.run_stage::<T>(radices[0], [len, 1], start, is_inverse);
            if !is_inverse {
                in_parts();
            }
            return;
        }

        let mut stages = Vec::from_iter(0..radices.len());
        if is_inverse {
            stages.reverse();
        }
        for stage in stages {
            let blocks: usize = radices[..stage].iter().product();
            self.run_stage::<T>(radices[stage], [len / blocks, blocks], start, is_inverse);
        }
    }

    /// The butterflies of `radix` in so many `blocks` of `len`, from the position `start` on.
    fn run_stage<T: Precision>(
        &self,
        radix: usize,
        [len, blocks]: [usize; 2],
        start: Val<u32>,
        is_inverse: bool,
    ) {
        let depth = self.panel.depth;
        let stride = len / radix;
        let table = (stride > 1).then(|| Table::<T>::new(len, stride, doublings(radix)));
        repeat(stride, &|number| {
            let roots = table.as_ref().map(|table| table.at(number));
            let turn = |items: &mut [Number<T>]| {
                if let Some(roots) = &roots {
                    multiply_by_powers(items, None, roots);
                }
            };
            // The inner loop has the same twiddle factors throughout.
            repeat(blocks * depth, &|count| {
                let line = count % constant(depth);
                let first = start + number + count / constant(depth) * constant(len);
                let read =
                    |item: usize| self.read(first, item * stride, line).swapped_if(is_inverse);
                let mut items = Vec::from_iter((0..radix).map(read));
                if is_inverse {
                    turn(&mut items);
                }
                items = butterfly(&items);
                if !is_inverse {
                    turn(&mut items);
                }
                for (item, value) in items.into_iter().enumerate() {
                    self.write(first, item * stride, line, value.swapped_if(is_inverse));
                }
            });
        });
    }

    /// Multiplies by the twiddle factors that lie between two passes.
    fn turn_line<T: Precision>(
        &self,
        line: Val<u32>,
        number: Val<u64>,
        whole_len: usize,
        is_inverse: bool,
    ) {
        let radix = self.panel.radices.last().copied().unwrap_or(1);
        let stride = self.panel.len / radix;
        let twiddles = LineTwiddles::<T>::new(number, whole_len, radix, stride);
        repeat(stride, &|first| {
            let position = |item: usize| self.position(first + constant(item * stride), is_inverse);
            let positions = Vec::from_iter((0..radix).map(position));
            let read = |&position: &Val<u32>| self.read(position, 0, line).swapped_if(is_inverse);
            let mut items = Vec::from_iter(positions.iter().map(read));
            twiddles.multiply(&mut items, first);
            for (&position, item) in positions.iter().zip(items) {
                self.write(position, 0, line, item.swapped_if(is_inverse));
            }
        });
    }

    /// Does [`real::mixed`] to each frequency.
    fn mix_with_mirror<T: Precision>(&self, is_inverse: bool) {
        let Panel { len, depth, .. } = *self.panel;
        for line in (0..depth).map(constant) {
            let [lowest, highest] = [0, len].map(constant);
            if is_inverse {
                // The lowest frequency and the highest are real, whatever their imaginary parts
                // say.
                for end in [lowest, highest] {
                    let [_, mut im] = self.parts::<T>(end, 0, line);
                    im.assign(T::constant(0.0));
                }
            } else {
                // The transform of the pairs repeats, so the item after its last is its first.
                self.write(highest, 0, line, self.read::<T>(lowest, 0, line));
            }
        }

        let pairs = len / 2 + 1;
        let table = Table::<T>::new(2 * len, pairs, 1);
        repeat(pairs, &|frequency| {
            let root = real::mixing_root(table.at(frequency)[0], is_inverse);
            let frequencies = [frequency, constant(len) - frequency];
            let [own, mirror] = frequencies.map(|frequency| self.position(frequency, true));
            for line in (0..depth).map(constant) {
                let [low, high] = [own, mirror].map(|position| self.read::<T>(position, 0, line));
                self.write(own, 0, line, real::mixed(low, high, root));
                self.write(mirror, 0, line, real::mixed(high, low, root.conj()));
            }
        });
    }
}
