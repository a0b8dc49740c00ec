//! From an array to its items and its parts, checking each index on the way.

use super::memory::Base;
use super::node::Kind;
use super::variables::is_cell;
use super::{Node, Run, Trace, TypeShape};
use crate::ir::{BinaryOp, Scalar};

/// A longer array of values is copied to memory to be indexed on the device.
const MOST_SELECTS: usize = 8;

impl Trace {
    pub(in crate::lang) fn len(&self, array: Node) -> Node {
        match array.0 {
            Kind::List(list) => Node::size(self.lists[list as usize].len() as u64),
            _ => self.run(array).len,
        }
    }

    /// `array[index]`, where `index` is any integer.
    pub(in crate::lang) fn item(&mut self, array: Node, item: TypeShape, index: Node) -> Node {
        let index = self.read(index);
        if let Kind::List(list) = array.0 {
            let items = &self.lists[list as usize];
            if let Some(&item) = index
                .int()
                .and_then(|i| items.get(usize::try_from(i).ok()?))
            {
                return item;
            }
            if let Some(chosen) = self.choose(array, item, index) {
                return chosen;
            }
        }
        let run = self.in_memory(array, item);
        let (base, offset) = self.step(run, index, 1);
        self.place_of(base, offset, run.item)
    }

    /// As [`item`](Self::item), with no check.
    ///
    /// # Safety
    /// The `U64` `index` is less than the array's length.
    pub(in crate::lang) unsafe fn item_in_range(
        &mut self,
        array: Node,
        item: TypeShape,
        index: Node,
    ) -> Node {
        let Some(run) = self.as_run(array) else {
            return self.item(array, item, index);
        };
        let index = self.read(index);
        let (base, offset) = self.advance(run, index, run.item.bytes());
        self.place_of(base, offset, run.item)
    }

    /// The item at `position`. Each of `checks` is whether an axis's index is in range, and that
    /// index.
    ///
    /// # Safety
    /// Where all the checks hold, the `U64` `position` is less than the array's length.
    pub(in crate::lang) unsafe fn item_on_axes(
        &mut self,
        array: Node,
        item: TypeShape,
        position: Node,
        checks: &[[Node; 2]],
    ) -> Node {
        if checks.iter().all(|[ok, _]| ok.int() == Some(1)) {
            // SAFETY: the checks hold.
            return unsafe { self.item_in_range(array, item, position) };
        }
        let mut run = self.in_memory(array, item);
        for (axis, &[ok, index]) in checks.iter().enumerate() {
            let [holds, index] = [ok, index].map(|node| self.value(node));
            self.builder.check_axis(run.base.array, axis, holds, index);
            self.guard(&mut run.base, ok);
        }
        let (base, offset) = self.advance(run, position, run.item.bytes());
        self.place_of(base, offset, run.item)
    }

    /// The `len` items from `index * len`, which the device can move as one.
    pub(in crate::lang) fn chunk(
        &mut self,
        array: Node,
        item: TypeShape,
        index: Node,
        len: u32,
    ) -> Node {
        let index = self.read(index);
        if let Some(start) = index.int().map(|index| index * i128::from(len))
            && let Some(part) = self.sublist(array, start, start + i128::from(len))
        {
            return part;
        }
        let run = self.in_memory(array, item);
        let (base, offset) = self.step(run, index, len.max(1).into());
        self.add_run(Run {
            base,
            offset,
            item: run.item,
            len: Node::size(len.into()),
        })
    }

    /// `array[start..end]`, where both are `U64`. Out of range, it is reported and has no items.
    pub(in crate::lang) fn part(
        &mut self,
        array: Node,
        item: TypeShape,
        start: Node,
        end: Node,
    ) -> Node {
        let start = self.read(start);
        let end = self.read(end);
        if let Some(part) = start
            .int()
            .zip(end.int())
            .and_then(|(start, end)| self.sublist(array, start, end))
        {
            return part;
        }
        let mut run = self.in_memory(array, item);
        let mut len = self.binary(BinaryOp::Sub, end, start);
        if !run.base.trusted {
            let ordered = self.binary(BinaryOp::Le, start, end);
            let within = if end == run.len {
                ordered
            } else {
                self.binary(BinaryOp::Le, end, run.len)
            };
            let ok = self.binary(BinaryOp::And, ordered, within);
            let culprit = self.select(ordered, end, start);
            self.check(&mut run, ok, culprit, 1);
            // The least of them has a range that lowering can use.
            let most = self.binary(BinaryOp::Min, len, run.len);
            len = if len.int().is_some() && ordered.int() == Some(1) {
                len
            } else {
                self.select(ok, most, Node::size(0))
            };
        }
        if let (None, Some(first)) = (run.base.row, start.int()) {
            // A start that is known keeps its alignment, in rows that the part fills.
            let items = gcd(gcd(first as u64, 16), len.int().unwrap_or(0) as u64);
            let row = Some(Node::size(first as u64 / items));
            let stride = items * run.item.bytes();
            return self.add_run(Run {
                base: Base {
                    row,
                    stride,
                    place: self.place,
                    ..run.base
                },
                len,
                ..run
            });
        }
        let (base, offset) = self.advance(run, start, run.item.bytes());
        self.add_run(Run {
            base,
            offset,
            item: run.item,
            len,
        })
    }

    /// All the items of `array`, as they are now if it comes from a reference that may be assigned
    /// to.
    pub(in crate::lang) fn all_items(&mut self, array: Node) -> Node {
        let Some(run) = self.as_run(array).filter(|run| run.base.choice.is_some()) else {
            return array;
        };
        let run = self.fixed(run);
        self.add_run(run)
    }

    /// An item that is known to be there.
    pub(super) fn run_item(&mut self, run: Run, index: Node) -> Node {
        let offset = run.offset + index.int().unwrap_or(0) as u64 * run.item.bytes();
        let (base, offset) = match run.base.row {
            Some(_) => (run.base, offset),
            // One row for all of it lets neighbours move together.
            None => {
                let bytes = run.len.int().unwrap_or(1) as u64 * run.item.bytes();
                let stride = gcd(bytes, 16 * run.base.word.size() as u64);
                (
                    Base {
                        row: Some(Node::size(0)),
                        stride,
                        ..run.base
                    },
                    offset,
                )
            }
        };
        self.place_of(base, offset, run.item)
    }

    fn sublist(&mut self, array: Node, start: i128, end: i128) -> Option<Node> {
        let Kind::List(list) = array.0 else {
            return None;
        };
        let items = self.lists[list as usize]
            .get(start.try_into().ok()?..end.try_into().ok()?)?
            .to_vec();
        Some(self.list(items))
    }

    /// An item of a short array of values, chosen without memory.
    fn choose(&mut self, array: Node, item: TypeShape, index: Node) -> Option<Node> {
        let items = self.parts(array);
        let are_values = self
            .leaves(array)
            .iter()
            .all(|leaf| matches!(leaf.0, Kind::Const(_) | Kind::Value(_)));
        let is_short = items.len() <= MOST_SELECTS && !self.references.assumed.needs_addresses;
        if !(items.is_empty() || index.int().is_some() || are_values && is_short) {
            return None;
        }
        let position = self.cast(index, Scalar::U64);
        let ok = self.with_int(BinaryOp::Lt, position, items.len() as u64);
        let ok = self.value(ok);
        let culprit = self.value(index);
        self.builder
            .check_part(None, ok, culprit, Some(items.len() as u64));
        let mut chosen = self.zeros(item);
        if index.int().is_some() {
            // It is out of range, but may be in code that never runs, and may be assigned to there.
            return Some(self.declare(chosen, item, "nowhere"));
        }
        for (i, item) in (0..).zip(items) {
            let is_it = self.with_int(BinaryOp::Eq, position, i);
            chosen = self.select(is_it, item, chosen);
        }
        for leaf in self.leaves(chosen) {
            if let Kind::Value(value) = leaf.0 {
                self.references.picked.insert(value);
            }
        }
        Some(chosen)
    }

    /// `array` as memory. Variables cannot move there now, so they are noted for the next attempt.
    pub(in crate::lang) fn in_memory(&mut self, array: Node, item: TypeShape) -> Run {
        if let Some(run) = self.as_run(array) {
            return self.fixed(run);
        }
        let leaves = self.leaves(array);
        debug_assert!(!leaves.iter().any(is_cell), "an array in memory is a run");
        for leaf in &leaves {
            if let Kind::Var(var) = leaf.0 {
                self.in_memory.extend(self.origins.get(&var));
            }
        }
        let copy = match leaves.iter().all(|leaf| leaf.constant().is_some()) {
            true => self.table(array, item),
            false => self.private_copy(array, item, "array"),
        };
        self.run(copy)
    }

    fn table(&mut self, array: Node, item: TypeShape) -> Node {
        let layout = item.layout();
        let leaves = self.leaves(array);
        let count = self.parts(array).len() * layout.width() as usize;
        let words = self.repack(&leaves, &vec![layout.scalar(); count]);
        let words: Vec<_> = words.iter().filter_map(|word| word.constant()).collect();
        let table = self.builder.constant_array("table", layout, &words);
        self.whole(table, layout, item)
    }

    /// Where the `count` items from `index * count` are.
    fn step(&mut self, mut run: Run, index: Node, count: u64) -> (Base, u64) {
        let bytes = run.item.bytes() * count;
        let place = self.place;
        let steps = self.with_int(BinaryOp::Div, run.len, count);
        if run.base.row.is_none() {
            return (
                Base {
                    row: Some(index),
                    stride: bytes,
                    rows: Some(steps),
                    place,
                    ..run.base
                },
                0,
            );
        }
        let position = self.cast(index, Scalar::U64);
        if !run.base.trusted {
            let ok = self.binary(BinaryOp::Lt, position, steps);
            self.check(&mut run, ok, index, count);
        }
        self.advance(run, position, bytes)
    }

    /// The start of `run`, moved on by `index * bytes`.
    fn advance(&mut self, mut run: Run, index: Node, bytes: u64) -> (Base, u64) {
        run.base.place = self.place;
        let Some(row) = run.base.row else {
            return (
                Base {
                    row: Some(index),
                    stride: bytes,
                    ..run.base
                },
                0,
            );
        };
        if let Some((index, len)) = index.int().zip(run.len.int())
            && index <= len
        {
            return (run.base, run.offset + index as u64 * bytes);
        }
        self.settle(&mut run.base);
        let stride = gcd(run.base.stride, bytes).max(1);
        let row = self.cast(row, Scalar::U64);
        let before = self.with_int(BinaryOp::Mul, row, run.base.stride / stride);
        let further = self.with_int(BinaryOp::Mul, index, bytes / stride);
        (
            Base {
                row: Some(self.binary(BinaryOp::Add, before, further)),
                stride,
                ..run.base
            },
            run.offset,
        )
    }

    /// Makes the check that the IR would have made of the row.
    pub(in crate::lang) fn settle(&mut self, base: &mut Base) {
        let Some((row, rows)) = base.row.zip(base.rows.take()).filter(|_| !base.trusted) else {
            return;
        };
        let position = self.cast(row, Scalar::U64);
        let ok = self.binary(BinaryOp::Lt, position, rows);
        if ok.int() != Some(1) {
            let holds = self.value(ok);
            let row = self.value(row);
            self.builder.check_row(
                base.array,
                holds,
                row,
                (base.stride / base.word.size() as u64) as u32,
            );
            self.guard(base, ok);
        }
    }

    /// Reports `index`, which counts `count` items, unless `ok`; and leaves `run` untouched there.
    fn check(&mut self, run: &mut Run, ok: Node, index: Node, count: u64) {
        if ok.int() == Some(1) {
            return;
        }
        self.settle(&mut run.base);
        let holds = self.value(ok);
        let index = self.value(index);
        match run.base.row {
            None => {
                let words = run.item.bytes() * count / run.base.word.size() as u64;
                self.builder
                    .check_row(run.base.array, holds, index, words as u32);
            }
            Some(_) => self.builder.check_part(
                Some(run.base.array),
                holds,
                index,
                run.len.int().map(|len| len as u64 / count),
            ),
        }
        self.guard(&mut run.base, ok);
    }

    pub(in crate::lang) fn guard(&mut self, base: &mut Base, ok: Node) {
        base.guard = Some(
            base.guard
                .map_or(ok, |guard| self.binary(BinaryOp::And, guard, ok)),
        );
    }
}

pub(super) fn gcd(x: u64, y: u64) -> u64 {
    if y == 0 { x } else { gcd(y, x % y) }
}
