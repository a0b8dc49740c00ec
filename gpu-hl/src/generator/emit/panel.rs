//! A processor's kernel of a program with Fourier transforms.
//!
//! One loop along the lines fills the group's panel with a transform's operand. After the
//! transform, another reads the results, makes the stores, and fills in the operand of the next.

use super::Emitter;
use super::address::Linear;
use super::lanes::Point;
use crate::fourier::{Lines, Panel, Transform};
use crate::generator::ExprId;
use crate::ir::{BinaryOp, Builtin, Scalar, Value};
use crate::lang::trace::Node;
use crate::lang::{self, Val};

/// A transform, with its operands.
type Step<'a> = (ExprId, Transform, &'a [ExprId]);

impl Emitter<'_> {
    pub(super) fn panel_kernel(&mut self, panel: &Panel) {
        let lines = lang::with_builder(self.b, || panel.lines());
        let group = self.builtin(Builtin::GroupId(0));
        let lane = self.builtin(Builtin::LocalId(0));
        let first = self.with_constant(BinaryOp::Mul, group, panel.depth as i64);
        let mut starts = Vec::new();
        for line in 0..panel.depth {
            let turn = self.with_constant(BinaryOp::Add, first, line as i64);
            let (tiles, is_inside) = self.find_tile(turn, lane, true);
            starts.extend(self.parallel_points(&tiles, Some(is_inside)));
        }

        let mut done = None;
        for step @ (_, transform, operands) in self.program.transforms() {
            self.along_lines(&lines, &starts, done, Some(step));
            let mut numbers = Vec::new();
            if let Some(&number) = operands.get(1) {
                numbers.extend(
                    starts
                        .iter()
                        .map(|start| self.value(&mut start.clone(), number)[0]),
                );
            }
            lang::with_builder(self.b, || {
                let number = |&number: &Value| Val::<i64>::from_node(number.into()).cast();
                lines.run(transform, &Vec::from_iter(numbers.iter().map(number)));
            });
            done = Some(step);
        }
        self.along_lines(&lines, &starts, done, None);
    }

    /// The loop between the transform that is `done` and the `next`. `starts` has a point on each
    /// of the lane's lines.
    fn along_lines(
        &mut self,
        lines: &Lines<'_>,
        starts: &[Point],
        done: Option<Step<'_>>,
        next: Option<Step<'_>>,
    ) {
        let (transform, is_spectrum) = match (done, next) {
            (Some((_, done, _)), _) => (done, !done.is_inverse),
            (_, Some((_, next, _))) => (next, next.is_inverse),
            _ => unreachable!("the program has a transform"),
        };
        let len = if is_spectrum {
            transform.spectrum_len()
        } else {
            transform.len
        };
        let stores = done.map_or(Vec::new(), |(id, ..)| self.stores_after(id));
        let range = [0, len as i64, 1].map(|number| self.word(number));
        self.repeat(range, |this, coordinate| {
            let index = this.cast(coordinate, Scalar::U32);
            let index = lang::with_builder(this.b, || Val::<u32>::from_node(index.into()));
            let mut points = starts.to_vec();
            for (line, point) in points.iter_mut().enumerate() {
                point.coordinates[transform.axis_of(is_spectrum)] = Linear::natural(coordinate, 1);
                if let Some((id, done, _)) = done {
                    let result = || {
                        lines
                            .result(done, index, line)
                            .into_iter()
                            .map(lang::value_of)
                            .collect()
                    };
                    point.values[id.position()] = Some(lang::with_builder(this.b, result));
                }
            }
            // All loads come before the first store, so the loop can start a round again.
            let mut operands = Vec::new();
            if let Some((_, _, next)) = next {
                operands.extend(points.iter_mut().map(|point| this.value(point, next[0])));
            }
            this.store(&mut points, &stores);
            if let Some((_, next, _)) = next {
                for (line, parts) in operands.into_iter().enumerate() {
                    let scalars = Vec::from_iter(parts.into_iter().map(Node::from));
                    lang::with_builder(this.b, || lines.set(next, index, line, &scalars));
                }
            }
        });
    }
}
