//! Gives shared arrays their first contents.

use super::range::Range;
use super::rewrite::Rewriter;
use super::{Trust, written};
use crate::ir::{Access, Array, BinaryOp, Builtin, Constant, Scalar, Scope, Stmt, Value};

/// Far from zero as any integer or float.
const JUNK: u64 = 0xcdcd_cdcd_cdcd_cdcd;

impl Rewriter<'_> {
    /// Starts the finished body by clearing the shared arrays that need it.
    pub(super) fn prepare_shared(&mut self) {
        let arrays = self
            .old
            .arrays
            .iter()
            .filter(|(_, info)| info.space.is_shared() && info.view_of.is_none());
        let arrays: Vec<_> = arrays.map(|(array, _)| array).collect();
        if arrays.is_empty() {
            return;
        }
        let read_first = written::read_first(&self.new, self.target);
        let (mut body, ()) = self.scoped(|this| {
            for array in arrays {
                match (read_first[array], this.trust) {
                    (true, _) => this.fill(array, 0),
                    (false, Trust::Withheld) => this.fill(array, JUNK),
                    (false, Trust::Given | Trust::Watched) => {}
                }
            }
        });
        if !body.is_empty() {
            body.push(Stmt::Barrier(Scope::Group));
        }
        body.append(&mut self.new.body);
        self.new.body = body;
    }

    /// Fills whole rows of the widest access that suits the device, and then the scalars that are
    /// left.
    fn fill(&mut self, array: Array, bits: u64) {
        let layout = self.old.arrays[array].layout;
        let value = self.constant(Constant::from_bits(layout.scalar, bits));
        let stride = (self.target.vector_bytes / layout.scalar.size() as u32).max(1);
        let [zero, width, row] = [0, layout.width, stride].map(|n| self.int(Scalar::U32, n.into()));
        let length = self.length(array);
        let length = self.cast(length, Scalar::U32);
        let scalars = self.binary(BinaryOp::Mul, length, width);
        let rows = self.binary(BinaryOp::Div, scalars, row);
        self.fill_rows(array, stride, [zero, rows], value);
        let done = self.binary(BinaryOp::Mul, rows, row);
        self.fill_rows(array, 1, [done, scalars], value);
    }

    /// Has the lanes of the group write `value` all over the rows `start..end`. A device has far
    /// fewer than 2^31.
    fn fill_rows(&mut self, array: Array, stride: u32, [start, end]: [Value; 2], value: Value) {
        if start == end {
            return;
        }
        let [x, y, z] = [0, 1, 2].map(|axis| self.builtin(Builtin::GroupSize(axis)));
        let plane = self.binary(BinaryOp::Mul, x, y);
        let lanes = self.binary(BinaryOp::Mul, plane, z);
        let lane = self.builtin(Builtin::LocalIndex);
        let store = |this: &mut Self, first| {
            let row = this.binary(BinaryOp::Add, first, lane);
            let inside = this.binary(BinaryOp::Lt, row, end);
            let guard = (this.facts.range(inside).single() != Some(1)).then_some(inside);
            let watch = (this.trust == Trust::Watched).then(|| this.new.watched.push(None));
            this.push(Stmt::Store(
                Access {
                    guard,
                    watch,
                    ..Access::new(array, row, stride)
                },
                vec![value; stride as usize].into(),
            ));
        };
        let [zero, one] = [0, 1].map(|n| self.int(Scalar::U32, n));
        let count = self.binary(BinaryOp::Sub, end, start);
        let spare = self.binary(BinaryOp::Sub, lanes, one);
        let padded = self.binary(BinaryOp::Add, count, spare);
        let rounds = self.binary(BinaryOp::Div, padded, lanes);
        let most = self.facts.range(rounds).high;
        if most <= 1 {
            return store(self, start);
        }
        let label = self.new.labels.push(());
        let counter = self.fresh(Scalar::U32, Range::new(0, most - 1), None);
        let (body, ()) = self.scoped(|this| {
            let done = this.binary(BinaryOp::Mul, counter, lanes);
            let first = this.binary(BinaryOp::Add, start, done);
            store(this, first);
        });
        self.push(Stmt::For {
            label,
            counter,
            start: zero,
            end: rounds,
            body,
        });
    }
}
