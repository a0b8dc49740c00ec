//! The kernel of a program that moves items between ports.

use super::Emitter;
use super::lanes::Point;
use crate::generator::spec::Number;
use crate::generator::transfer::Transfer;
use crate::ir::{BinaryOp, Builtin, Scalar, Value};

impl Emitter<'_> {
    pub(super) fn transfer_kernel(&mut self) {
        // From here on the axis is as long as the input, which only the device may know.
        let length = (self.routines[Transfer::LENGTH])(self.b, &[])[0];
        let extent = self.cast(length, self.spec.word);
        let items = self.spec.schedule.tiles[0].items;
        let tiles = self.with_constant(BinaryOp::Shr, extent, items.ilog2().into());
        for (number, value) in [
            (self.program.axes[0].extent, extent),
            (self.spec.blocks, tiles),
        ] {
            if let Number::Parameter { slot, .. } = number {
                self.numbers[slot] = value;
            }
        }

        if self.spec.schedule.sweep.is_some() {
            return self.transfer_strips(extent);
        }

        // Leftover points take a lane each. The grid goes round again if it has too few.
        let group_size = self.spec.schedule.group;
        let leftover = self.with_constant(BinaryOp::And, extent, items as i64 - 1);
        let lanes = self.binary(BinaryOp::Add, tiles, leftover);
        let rounded_up = self.with_constant(BinaryOp::Add, lanes, group_size as i64 - 1);
        let groups = self.with_constant(BinaryOp::Shr, rounded_up, group_size.ilog2().into());
        let first = self.builtin(Builtin::GroupId(0));
        let step = self.builtin(Builtin::GroupCount(0));
        self.repeat([first, groups, step], Self::complete_group);
    }

    /// Shares the items out evenly among a processor's groups, in whole vectors.
    fn transfer_strips(&mut self, extent: Value) {
        let lanes = self.spec.schedule.group as i64;
        let group = self.builtin(Builtin::GroupId(0));
        let groups = self.builtin(Builtin::GroupCount(0));
        let all_lanes = self.with_constant(BinaryOp::Mul, groups, lanes);
        let rounded_up = self.binary(BinaryOp::Add, extent, all_lanes);
        let rounded_up = self.with_constant(BinaryOp::Add, rounded_up, -1);
        let steps = self.binary(BinaryOp::Div, rounded_up, all_lanes);
        let width = self.with_constant(BinaryOp::Mul, steps, lanes);
        let start = self.binary(BinaryOp::Mul, group, width);
        let end = self.end_of_run(start, width, extent);
        self.along_line(
            Some(0),
            [start, end],
            vec![self.origin()],
            &|this, points| this.move_chunk(&points),
        );
    }

    /// Moves the items at `points`, which are a tile or a single point.
    pub(super) fn move_chunk(&mut self, points: &[Point]) {
        let chunk = self.row(points[0].coordinates[0], points.len());
        let unsigned = self.cast(chunk, self.spec.word.unsigned());
        let operands = [
            self.cast(unsigned, Scalar::U64),
            self.b.constant(points.len() as u64),
        ];
        (self.routines[Transfer::MOVE])(self.b, &operands);
    }
}
