//! A GPU's kernel of a program with Fourier transforms.
//!
//! A lane's points are the items that it holds of its team's line. It computes a transform's
//! operand at each of them, and after the transform it has other points, at which the results are
//! known.

use super::Emitter;
use super::address::Linear;
use super::lanes::Point;
use crate::fourier::{Bundles, Slot, Team, Transform};
use crate::generator::ExprId;
use crate::ir::{Builtin, Value};
use crate::lang::trace::Node;
use crate::lang::{self, Val};

impl Emitter<'_> {
    pub(super) fn line_kernel(&mut self, bundles: &Bundles) {
        let program = self.program;
        let (mut team, line_in_group) = lang::with_builder(self.b, || bundles.team());
        let line_in_group = self.word_of(line_in_group);
        let group = self.builtin(Builtin::GroupId(0));
        let (tiles, is_inside) = self.find_tile(group, line_in_group, true);
        let line = self.parallel_points(&tiles, Some(is_inside)).remove(0);

        let mut points = Vec::new();
        let mut stores = Vec::new();
        for (id, transform, operands) in program.transforms() {
            if points.is_empty() {
                let slots = lang::with_builder(self.b, || team.inputs(transform));
                points = self.points_at(&line, &slots, transform, transform.is_inverse);
            }
            self.load_early(&mut points, operands);
            let mut scalars = Vec::new();
            for point in &mut points {
                scalars.extend(self.value(point, operands[0]));
            }
            let line_number =
                (operands.get(1)).map(|&number| self.value(&mut points[0], number)[0]);
            self.store_early(&mut points, &stores);

            let results = self.transform(&mut team, transform, &scalars, line_number);
            let slots = lang::with_builder(self.b, || team.outputs(transform));
            points = self.points_at(&line, &slots, transform, !transform.is_inverse);
            assign(&mut points, id, &results);
            stores = self.stores_after(id);
        }
        self.store_early(&mut points, &stores);
    }

    /// The stores for which the transform `id` is the last that they need.
    pub(super) fn stores_after(&self, id: ExprId) -> Vec<usize> {
        let stores = &self.program.stores;
        let passes = self.program.passes();
        let is_due =
            |&store: &usize| passes[stores[store].value.position()] == passes[id.position()];
        (0..stores.len()).filter(is_due).collect()
    }

    /// Makes `stores`, with all their loads in flight together.
    pub(super) fn store_early(&mut self, points: &mut [Point], stores: &[usize]) {
        let program = self.program;
        let roots = stores
            .iter()
            .flat_map(|&store| program.stores[store].operands());
        self.load_early(points, &Vec::from_iter(roots));
        self.store(points, stores);
    }

    fn transform(
        &mut self,
        team: &mut Team,
        transform: Transform,
        scalars: &[Value],
        line_number: Option<Value>,
    ) -> Vec<Value> {
        lang::with_builder(self.b, || {
            let scalars = Vec::from_iter(scalars.iter().map(|&scalar| Node::from(scalar)));
            let line_number = line_number.map(|number| Val::<i64>::from_node(number.into()).cast());
            let results = team.run(transform, &scalars, line_number);
            results.into_iter().map(lang::value_of).collect()
        })
    }

    /// The points of `line` that are a lane's `slots` of the signal, or of the spectrum.
    fn points_at(
        &mut self,
        line: &Point,
        slots: &[Slot],
        transform: Transform,
        is_spectrum: bool,
    ) -> Vec<Point> {
        let axis = transform.axis_of(is_spectrum);
        let point_at = |slot: &Slot| {
            let mut point = line.clone();
            let base = Linear::natural(self.word_of(slot.base), slot.step as i64);
            point.coordinates[axis] = base.plus(slot.offset as i64);
            let is_own = slot.is_own.map(|is_own| self.value_of(is_own.node()));
            point.is_own = self.both(line.is_own, is_own);
            point
        };
        slots.iter().map(point_at).collect()
    }

    fn value_of(&mut self, node: Node) -> Value {
        lang::with_builder(self.b, || lang::value_of(node))
    }

    fn word_of(&mut self, number: Val<u32>) -> Value {
        let value = self.value_of(number.node());
        self.cast(value, self.spec.word)
    }
}

/// Gives the expression `id` its share of `scalars` at each of `points`.
fn assign(points: &mut [Point], id: ExprId, scalars: &[Value]) {
    let parts = scalars.chunks(scalars.len() / points.len());
    for (point, parts) in points.iter_mut().zip(parts) {
        point.values[id.position()] = Some(parts.into());
    }
}
