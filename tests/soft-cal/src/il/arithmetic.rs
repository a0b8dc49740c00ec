//! Instructions that compute: each becomes an operation for every component that it writes.

use super::builder::{Builder, Destination, Place};
use super::operand::{ONE, Write};
use super::statement::{Statement, number};
use super::{Op, Result, Slot, ensure};
use crate::alu::{self, Double, Kind};

/// These read `w` alone, and write their one result to every component.
const SCALAR: [&str; 14] = [
    "rcp", "rsq", "sqrt", "exp", "exn", "log", "ln", "pow", "sin", "cos", "tan", "asin", "acos",
    "atan",
];

const SCALES: [(&str, f32); 6] = [
    ("_x2", 2.0),
    ("_x4", 4.0),
    ("_x8", 8.0),
    ("_d2", 0.5),
    ("_d4", 0.25),
    ("_d8", 0.125),
];

/// An operation that is applied to a result, with its second operand.
type Step = (&'static str, u32);

/// Takes the modifiers of the result off the name.
fn result_steps(statement: &mut Statement) -> Vec<Step> {
    let mut saturate = statement.flag("_sat");
    let scale = SCALES.iter().find(|(suffix, _)| statement.flag(suffix));
    saturate |= statement.flag("_sat");
    let scale = scale.map(|(_, factor)| ("mul_ieee", factor.to_bits()));
    scale
        .into_iter()
        .chain(saturate.then_some(("sat()", 0)))
        .collect()
}

/// What becomes of the infinity that a zero source gives.
fn zero_step(statement: &mut Statement) -> Result<Option<Step>> {
    match statement.option("zeroop") {
        None | Some("infinity" | "inf_else_max") => Ok(None),
        Some("fltmax") => Ok(Some(("zeroop(fltmax)", 0))),
        Some("zero") => Ok(Some(("zeroop(zero)", 0))),
        Some(other) => Err(format!("unknown `_zeroop({other})`")),
    }
}

impl Builder {
    /// Tells whether the statement is one that computes.
    pub(super) fn arithmetic(&mut self, statement: &mut Statement) -> Result<bool> {
        let mut steps = result_steps(statement);
        let name = statement.name.clone();
        if ["rcp", "rcp_vec", "rsq", "rsq_vec", "log", "log_vec", "ln"].contains(&name.as_str()) {
            steps.splice(..0, zero_step(statement)?);
        }
        match name.as_str() {
            "nop" => statement.operands().map(|[]| ())?,
            "dp2" | "dp3" | "dp4" | "dp2_ieee" | "dp3_ieee" | "dp4_ieee" => {
                self.dot(statement, &steps)?
            }
            "div" | "cmov" | "set" | "cmp" => self.compound(statement, &steps)?,
            "dfrexp" if steps.is_empty() => self.frexp(statement)?,
            _ => match (alu::single(&name), alu::double(&name)) {
                (Some(operation), _) => {
                    ensure!(
                        steps.is_empty() || operation.result == Kind::Float,
                        "the result is not a float"
                    );
                    self.plain(statement, operation.sources, &steps)?;
                }
                (_, Some(operation)) => {
                    ensure!(
                        steps.is_empty() || operation.result == Kind::Float,
                        "the result is not a float"
                    );
                    self.double(statement, operation, &steps)?;
                }
                _ => return Ok(false),
            },
        }
        Ok(true)
    }

    /// A comparison of floats.
    pub(super) fn compare(&mut self, relation: &str, a: Slot, b: Slot) -> Result<Slot> {
        match relation {
            "eq" | "ne" | "lt" | "ge" => self.compute(relation, &[a, b]),
            "gt" => self.compute("lt", &[b, a]),
            "le" => self.compute("ge", &[b, a]),
            _ => Err(format!("unknown `_relop({relation})`")),
        }
    }

    fn apply(&mut self, steps: &[Step], slot: Slot) -> Result<Slot> {
        steps.iter().try_fold(slot, |slot, (name, value)| {
            self.compute_with(name, slot, *value)
        })
    }

    /// The destination, and the slots of the sources at each position that it needs.
    fn gather(
        &mut self,
        statement: &Statement,
        kinds: &[Kind],
    ) -> Result<(Destination, [Vec<Slot>; 4])> {
        let operands = statement.list(1 + kinds.len())?;
        let destination = self.destination(&operands[0])?;
        let is_scalar = SCALAR.contains(&statement.name.as_str());
        let mut slots = [const { Vec::new() }; 4];
        for (text, kind) in operands[1..].iter().zip(kinds) {
            let source = self.source(text)?;
            for component in destination.components() {
                slots[component].push(self.component(
                    &source,
                    if is_scalar { 3 } else { component },
                    *kind,
                )?);
            }
        }
        Ok((destination, slots))
    }

    fn plain(&mut self, statement: &Statement, kinds: &[Kind], steps: &[Step]) -> Result {
        let (destination, sources) = self.gather(statement, kinds)?;
        let mut results = [0; 4];
        for component in destination.components() {
            // A result goes straight to its register, unless a later component needs what is there.
            let to = match destination.place {
                Place::Register(slots)
                    if steps.is_empty()
                        && !sources[component + 1..]
                            .concat()
                            .contains(&slots[component]) =>
                {
                    slots[component]
                }
                _ => self.temporary(),
            };
            self.compute_into(to, &statement.name, &sources[component])?;
            results[component] = self.apply(steps, to)?;
        }
        self.write(&destination, results);
        Ok(())
    }

    /// Instructions that the hardware, too, makes from several.
    fn compound(&mut self, statement: &mut Statement, steps: &[Step]) -> Result {
        let name = statement.name.clone();
        let (destination, sources) = self.gather(
            statement,
            &[Kind::Float; 3][..2 + usize::from(name == "cmp")],
        )?;
        let zero = if name == "div" {
            zero_step(statement)?
        } else {
            None
        };
        let relation = if name == "set" || name == "cmp" {
            statement.required("relop")?
        } else {
            "ne"
        };
        let pivot: f32 = if name == "cmp" {
            number(statement.required("cmpval")?)?
        } else {
            0.0
        };
        let pivot = self.constant(pivot.to_bits());
        let mut results = [0; 4];
        for component in destination.components() {
            let from = &sources[component];
            let result = match name.as_str() {
                "div" => {
                    let reciprocal = self.compute("rcp", &from[1..])?;
                    let reciprocal = self.apply(zero.as_slice(), reciprocal)?;
                    self.compute("mul_ieee", &[from[0], reciprocal])?
                }
                "set" => {
                    let holds = self.compare(relation, from[0], from[1])?;
                    self.compute_with("iand", holds, ONE)?
                }
                _ => {
                    let otherwise = from.get(2).copied();
                    let otherwise = otherwise
                        .unwrap_or_else(|| self.unmodified(destination.place, component as u32));
                    let holds = self.compare(relation, from[0], pivot)?;
                    self.compute("cmov_logical", &[holds, from[1], otherwise])?
                }
            };
            results[component] = self.apply(steps, result)?;
        }
        self.write(&destination, results);
        Ok(())
    }

    fn dot(&mut self, statement: &mut Statement, steps: &[Step]) -> Result {
        let (first, next) = if statement.flag("_ieee") {
            ("mul_ieee", "mad_ieee")
        } else {
            ("mul", "mad")
        };
        let [to, a, b] = statement.operands()?;
        let (a, b): ([_; 4], [_; 4]) = (self.read(&a, Kind::Float)?, self.read(&b, Kind::Float)?);
        let mut sum = self.compute(first, &[a[0], b[0]])?;
        for index in 1..number(&statement.name[2..])? {
            sum = self.compute(next, &[a[index], b[index], sum])?;
        }
        let sum = self.apply(steps, sum)?;
        let destination = self.destination(&to)?;
        self.write(&destination, [sum; 4]);
        Ok(())
    }

    /// A double is read from the first two positions of a swizzle, and written to `xy` or `zw`.
    fn double(
        &mut self,
        statement: &mut Statement,
        operation: &'static Double,
        steps: &[Step],
    ) -> Result {
        if statement.name == "drcp" || statement.name == "drsq" {
            ensure!(
                zero_step(statement)?.is_none(),
                "doubles take only `_zeroop(infinity)`"
            );
        }
        let operands = statement.list(1 + operation.sources.len())?;
        let mut from = [self.constant(0); 6];
        for ((text, kind), pair) in operands[1..]
            .iter()
            .zip(operation.sources)
            .zip(from.chunks_mut(2))
        {
            match kind {
                Kind::Pair => pair.copy_from_slice(&self.read::<2>(text, *kind)?),
                _ => pair[..1].copy_from_slice(&self.read::<1>(text, *kind)?),
            }
        }
        let destination = self.destination(&operands[0])?;
        let written = destination.mask.map(|write| write == Write::Result);
        let is_pair = operation.result == Kind::Pair;
        ensure!(
            !is_pair || written[0] == written[1] && written[2] == written[3],
            "a double is written to `xy` or `zw`"
        );
        let to = match (destination.place, destination.components().next()) {
            (Place::Register(slots), Some(first)) if is_pair => [slots[first], slots[first + 1]],
            _ => self.temporaries(),
        };
        self.emit(Op::Double {
            operation,
            to,
            from,
        });
        let results = if is_pair {
            [to[0], to[1], to[0], to[1]]
        } else {
            [self.apply(steps, to[0])?; 4]
        };
        self.write(&destination, results);
        Ok(())
    }

    /// Gives 0 in `x`, the exponent in `y`, and the mantissa in `zw`.
    fn frexp(&mut self, statement: &Statement) -> Result {
        let [to, from] = statement.operands()?;
        let [low, high] = self.read(&from, Kind::Pair)?;
        let [exponent, mantissa] = [self.temporaries(), self.temporaries()];
        for (name, to) in [("exponent()", exponent), ("mantissa()", mantissa)] {
            let operation = alu::double(name).ok_or(name)?;
            self.emit(Op::Double {
                operation,
                to,
                from: [low, high, low, high, low, high],
            });
        }
        let destination = self.destination(&to)?;
        let zero = self.constant(0);
        self.write(&destination, [zero, exponent[0], mantissa[0], mantissa[1]]);
        Ok(())
    }
}
