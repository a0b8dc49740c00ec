//! Statements, as the IR's blocks, loops and breaks.

use super::{Datum, Exits, Lowering, Number};
use crate::c::ast::{Body, ExprId, LocalId, Loop, Statement, StatementId, Switch};
use crate::c::types::{Scalar, Type};
use crate::ir::{BinaryOp, Label, UnaryOp, Value};

impl Lowering<'_> {
    /// Runs the body of the snippet or of the helper `name`, and gives what it returns.
    pub(super) fn body(&mut self, body: &Body, name: &str, result: Type) -> Datum {
        if body.returns_early {
            let result = self.new_variable(name, result);
            let exits = Exits {
                on_return: Some(self.b.begin_block()),
                result: Some(result.clone()),
                ..Exits::default()
            };
            self.with_exits(exits, |this| this.statements(&body.statements));
            self.b.end();
            return self.get(&result);
        }
        for &id in &body.statements {
            match self.tree[id] {
                Statement::Return(value) => {
                    return value.map_or(Datum::Void, |value| self.evaluate(value));
                }
                _ => self.statement(id),
            }
        }
        self.zero(result)
    }

    fn with_exits(&mut self, exits: Exits, emit: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.exits, exits);
        emit(self);
        self.exits = outer;
    }

    fn statements(&mut self, ids: &[StatementId]) {
        ids.iter().for_each(|&id| self.statement(id));
    }

    fn statement(&mut self, id: StatementId) {
        let tree = self.tree;
        match &tree[id] {
            _ if self.is_full() => {}
            Statement::Expr(effect) => _ = self.evaluate(*effect),
            Statement::Declare(local, values) => self.declare(*local, values),
            Statement::Alias(local, place) => {
                let place = self.referent(*place);
                self.bind_place(*local, place);
            }
            Statement::Block(statements) => self.statements(statements),
            Statement::If(arms, otherwise) => {
                self.branches(arms, *otherwise, |this, _, id| this.statement(id))
            }
            Statement::Loop(repeated) => self.repeat(repeated),
            Statement::Switch(switch) => self.switch(switch),
            Statement::Break => self.leave(self.exits.on_break),
            Statement::Continue => self.leave(self.exits.on_continue),
            Statement::Return(value) => {
                if let (Some(value), Some(result)) = (value, self.exits.result.clone()) {
                    let value = self.evaluate(*value);
                    self.set(&result, &value);
                }
                self.leave(self.exits.on_return);
            }
            Statement::Coordinates { index, declared } => self.coordinates(*index, *declared),
            &Statement::LinearIndex {
                coordinates,
                target,
            } => {
                let coordinates = std::array::from_fn(|axis| {
                    let place = self.place_at(
                        coordinates,
                        axis as u32,
                        Type::Scalar(Scalar::I64),
                        tree[target].span,
                    );
                    self.load(&place).number().re
                });
                let index = self.environment.index_of(self.b, coordinates);
                let place = self
                    .place(target)
                    .expect("the parser checks that the target is a place");
                self.store(&place, Number::real(Scalar::I64, index).into());
            }
        }
    }

    fn leave(&mut self, label: Option<Label>) {
        self.b
            .break_from(label.expect("the parser checks that a jump has somewhere to go"));
    }

    fn declare(&mut self, id: LocalId, values: &[(u32, ExprId)]) {
        let local = &self.tree[id];
        match values {
            _ if local.in_switch => {}
            &[(_, value)] if !local.in_memory => {
                let value = self.evaluate(value);
                return self.bind(id, value);
            }
            _ => self.bind_zero(id),
        }
        for &(offset, value) in values {
            if self.is_full() {
                return;
            }
            let place = self.place_at(id, offset, self.typing.of(value), self.tree[value].span);
            let value = self.evaluate(value);
            self.store(&place, value);
        }
    }

    fn coordinates(&mut self, index: ExprId, id: LocalId) {
        let local = &self.tree[id];
        let span = self.tree[index].span;
        let index = self.index(index);
        let coordinates = self.environment.coordinates(self.b, index);
        match (local.in_switch, local.in_memory) {
            (false, false) => return self.bind_axes(id, coordinates),
            (false, true) => self.bind_zero(id),
            (true, _) => {}
        }
        for (axis, coordinate) in (0..).zip(coordinates) {
            let place = self.place_at(id, axis, Type::Scalar(Scalar::I64), span);
            self.store(&place, Number::real(Scalar::I64, coordinate).into());
        }
    }

    /// Runs the first arm whose condition holds, or else `otherwise`. `emit` is given each with its
    /// position.
    pub(super) fn branches<T: Copy>(
        &mut self,
        arms: &[(ExprId, T)],
        otherwise: Option<T>,
        mut emit: impl FnMut(&mut Self, usize, T),
    ) {
        // All arms but the last leave a common block, so that the next need not nest in an `else`.
        let done = (arms.len() > 1).then(|| self.b.begin_block());
        for (position, &(condition, arm)) in arms.iter().enumerate() {
            let condition = self.value(condition).re;
            self.b.begin_if(condition);
            emit(self, position, arm);
            if position + 1 < arms.len() {
                self.leave(done);
            } else if let Some(otherwise) = otherwise {
                self.b.begin_else();
                emit(self, arms.len(), otherwise);
            }
            self.b.end();
        }
        if done.is_some() {
            self.b.end();
        }
    }

    fn repeat(&mut self, repeated: &Loop) {
        let label = self.b.begin_loop();
        let test = |this: &mut Self| {
            if let Some(condition) = repeated
                .condition
                .filter(|&condition| this.tree[condition].constant != Some(1))
            {
                let holds = this.value(condition).re;
                let fails = this.b.unary(UnaryOp::Not, holds);
                this.b.when(fails, |b| b.break_from(label));
            }
        };
        if repeated.tests_first {
            test(self);
        }
        let on_continue = repeated.has_continue.then(|| self.b.begin_block());
        let exits = Exits {
            on_break: Some(label),
            on_continue,
            ..self.exits.clone()
        };
        self.with_exits(exits, |this| this.statement(repeated.body));
        if repeated.has_continue {
            self.b.end();
        }
        if let Some(step) = repeated.step {
            self.evaluate(step);
        }
        if !repeated.tests_first {
            test(self);
        }
        self.b.end();
    }

    /// A row of `if`s in one block. A section runs if one of its labels matches, or if the one
    /// before ran into it.
    fn switch(&mut self, switch: &Switch) {
        let value = self.value(switch.value).re;
        let matches = switch.sections.iter().map(|section| {
            let equal: Vec<_> = section
                .cases
                .iter()
                .map(|&case| self.b.with_int(BinaryOp::Eq, value, case))
                .collect();
            self.any(equal)
        });
        let matches: Vec<_> = matches.collect();

        let exits = Exits {
            on_break: Some(self.b.begin_block()),
            ..self.exits.clone()
        };
        switch
            .locals
            .iter()
            .for_each(|&local| self.bind_zero(local));
        let mut falling = None;
        for (section, &matched) in switch.sections.iter().zip(&matches) {
            let by_default =
                section
                    .is_default
                    .then(|| match self.any(matches.iter().flatten().copied()) {
                        Some(any) => self.b.unary(UnaryOp::Not, any),
                        None => self.b.constant(true),
                    });
            let Some(runs) = self.any([falling, matched, by_default].into_iter().flatten()) else {
                continue;
            };
            self.b.begin_if(runs);
            self.with_exits(exits.clone(), |this| this.statements(&section.statements));
            self.b.end();
            let last = section.statements.last().map(|&last| &self.tree[last]);
            let jumps = matches!(
                last,
                Some(Statement::Break | Statement::Continue | Statement::Return(_))
            );
            falling = (!jumps).then_some(runs);
        }
        self.b.end();
    }

    fn any(&mut self, conditions: impl IntoIterator<Item = Value>) -> Option<Value> {
        conditions.into_iter().reduce(|x, y| self.b.or(x, y))
    }
}
