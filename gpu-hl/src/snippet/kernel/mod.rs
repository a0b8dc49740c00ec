//! Builds the kernel around a snippet's code for one element.
//!
//! Most snippets touch only their own element of most arrays. A first lowering finds out which. A
//! lane then takes several adjacent elements: it loads them in one wide access, runs the snippet on
//! each in registers, and stores them in one. Any other index goes to memory, checked.

mod divisor;
mod element;
mod frame;
mod own;

pub(super) use divisor::Divisor;

use self::element::{Element, Held, Usage};
use self::frame::Frame;
use super::definition::Definition;
use super::environment::Role;
use super::spec::{KernelSpec, Origin, Stride};
use crate::Result;
use crate::ir::{Access, BinaryOp, Builder, Builtin, Kernel, Scalar, Value};
use crate::runtime::Mode;

pub(super) struct Built {
    pub kernel: Kernel,
    /// One for each parameter.
    pub sources: Vec<ArgumentSource>,
}

/// Where an argument comes from. Operands and axes go by their positions in the geometry.
#[derive(Clone, Copy, Debug)]
pub(super) enum ArgumentSource {
    Array(usize, Mode),
    /// A part of a scalar operand.
    Part(usize, usize),
    Texture(usize),
    Count,
    Extent(usize),
    /// Of the extent's [`Divisor`].
    Multiplier(usize),
    Shift(usize),
    Stride(usize, usize),
}

/// The unsigned type of sizes, strides and coordinates. Its top bit is never set in them.
pub(super) fn word(spec: &KernelSpec) -> Scalar {
    if spec.small { Scalar::U32 } else { Scalar::U64 }
}

/// How many lanes `count` elements need: one for each whole run of items, and one for each element
/// left over.
pub(super) fn lanes(spec: &KernelSpec, count: usize) -> usize {
    count / spec.items as usize + count % spec.items as usize
}

/// Call it on a deep stack.
pub(super) fn build(definition: &Definition, spec: &KernelSpec) -> Result<Built> {
    let usage = probe(definition, spec)?;
    let mut b = Builder::new(&definition.name);
    b.fast_math(definition.fast_math);
    let frame = Frame::declare(&mut b, definition, spec, &usage);

    let lane = b.builtin(Builtin::GlobalId(0));
    let length = frame.length(&mut b);
    let runs = b.with_int(BinaryOp::Div, length, spec.items.into());
    let whole = b.lt(lane, runs);
    b.begin_if(whole);
    Lane {
        frame: &frame,
        usage: &usage,
        run: lane,
        items: spec.items,
    }
    .emit(&mut b)?;
    if spec.items > 1 && !spec.whole_rows {
        b.begin_else();
        let ahead = b.with_int(BinaryOp::Mul, runs, (spec.items - 1).into());
        let index = b.add(lane, ahead);
        let inside = b.lt(index, length);
        b.begin_if(inside);
        Lane {
            frame: &frame,
            usage: &usage,
            run: index,
            items: 1,
        }
        .emit(&mut b)?;
        b.end();
    }
    b.end();
    Ok(Built {
        sources: frame.sources,
        kernel: b.finish()?,
    })
}

/// Lowers the snippet once, into a kernel that is thrown away, to see how it uses each operand.
fn probe(definition: &Definition, spec: &KernelSpec) -> Result<Vec<Usage>> {
    let mut b = Builder::new(&definition.name);
    let frame = Frame::declare(
        &mut b,
        definition,
        spec,
        &vec![
            Usage {
                own: false,
                other: true
            };
            spec.operands.len()
        ],
    );
    let position = b.param("position", word(spec));
    let coordinates = frame.coordinates(&mut b, position);
    let mut element = Element::new(
        &mut b,
        &frame,
        position,
        coordinates,
        vec![Held::Nothing; spec.operands.len()],
    );
    definition.program.lower(&mut b, &mut element)?;
    Ok(element.usage)
}

/// The `items` elements from `run * items` on.
struct Lane<'a> {
    frame: &'a Frame<'a>,
    usage: &'a [Usage],
    run: Value,
    items: u32,
}

/// One access to a lane's own elements of an array.
struct OwnAccess {
    access: Access,
    scalars: u32,
    /// How many times over the lane sees what it moves, which is more than once along a broadcast
    /// axis.
    repeats: usize,
}

impl Lane<'_> {
    fn emit(&self, b: &mut Builder) -> Result<()> {
        let Frame {
            definition, spec, ..
        } = *self.frame;
        let first = b.with_int(BinaryOp::Mul, self.run, self.items.into());
        let positions: Vec<_> = (0..self.items)
            .map(|item| b.with_int(BinaryOp::Add, first, item.into()))
            .collect();
        let coordinates = self.coordinates(b, &positions);

        // For each operand that is held in registers, its accesses and the scalars of all its
        // items.
        let mut held: Vec<Option<(Vec<OwnAccess>, Vec<Value>)>> = Vec::new();
        for (operand, (info, usage)) in definition.operands.iter().zip(self.usage).enumerate() {
            let layout = spec.operands[operand].dtype.layout();
            let in_registers = match info.role {
                Role::Input => usage.own,
                Role::Output => self.frame.holds_output(operand, usage),
                Role::Table | Role::OutputTable | Role::Scalar | Role::Texture => false,
            };
            held.push(in_registers.then(|| {
                let accesses = self.accesses(b, operand, &coordinates);
                let scalars = match spec.operands[operand].origin {
                    Origin::New => {
                        vec![b.int(layout.scalar(), 0); (self.items * layout.width()) as usize]
                    }
                    _ => accesses
                        .iter()
                        .flat_map(|p| b.load_many(p.access, p.scalars).repeat(p.repeats))
                        .collect(),
                };
                (accesses, scalars)
            }));
        }

        for (item, (&position, coordinates)) in positions.iter().zip(coordinates).enumerate() {
            let parts = |operand: usize| {
                let width = spec.operands[operand].dtype.layout().width() as usize;
                item * width..(item + 1) * width
            };
            let registers = (definition.operands.iter().zip(&held).enumerate()).map(
                |(operand, (info, held))| {
                    let Some(values) = held.as_ref().map(|(_, scalars)| &scalars[parts(operand)])
                    else {
                        return Held::Nothing;
                    };
                    match info.role {
                        Role::Output => Held::Output(
                            values
                                .iter()
                                .map(|&value| b.var(&info.name, value))
                                .collect(),
                        ),
                        _ => Held::Input(values.to_vec()),
                    }
                },
            );
            let registers = registers.collect();
            let mut element = Element::new(b, self.frame, position, coordinates, registers);
            definition.program.lower(b, &mut element)?;
            for (operand, (registers, held)) in element.held.iter().zip(&mut held).enumerate() {
                if let (Held::Output(vars), Some((_, scalars))) = (registers, held) {
                    scalars[parts(operand)]
                        .iter_mut()
                        .zip(vars)
                        .for_each(|(scalar, &var)| *scalar = b.read(var));
                }
            }
        }

        let outputs = definition
            .operands
            .iter()
            .zip(held)
            .filter(|(info, _)| info.role == Role::Output);
        for (accesses, scalars) in outputs.filter_map(|(_, held)| held) {
            for (own, values) in accesses
                .iter()
                .zip(scalars.chunks(scalars.len() / accesses.len()))
            {
                b.store_many(own.access, values);
            }
        }
        Ok(())
    }

    fn coordinates(&self, b: &mut Builder, positions: &[Value]) -> Vec<Vec<Value>> {
        if !self.frame.spec.whole_rows {
            return positions
                .iter()
                .map(|&position| self.frame.coordinates(b, position))
                .collect();
        }
        let first = self.frame.coordinates(b, positions[0]);
        // It changes nothing, and shows that adding an item's number cannot carry into the top bit.
        let mask = (word(self.frame.spec).bounds().1 >> 1) - i128::from(self.items - 1);
        let start = b.with_int(BinaryOp::And, first[0], mask);
        let along = |item: u32| {
            [
                &[b.with_int(BinaryOp::Add, start, item.into())],
                &first[1..],
            ]
            .concat()
        };
        (0..self.items).map(along).collect()
    }

    fn accesses(
        &self,
        b: &mut Builder,
        operand: usize,
        coordinates: &[Vec<Value>],
    ) -> Vec<OwnAccess> {
        let spec = self.frame.spec;
        let array = self.frame.array(operand);
        let width = spec.operands[operand].dtype.layout().width();
        let own = |index, scalars, repeats| OwnAccess {
            access: Access::new(array, index, scalars),
            scalars,
            repeats,
        };
        let Some(strides) = &spec.operands[operand].strides else {
            return vec![own(self.run, self.items * width, 1)];
        };
        let mut offset = |item: usize| self.frame.offset(b, operand, &coordinates[item]);
        let constant = strides.iter().all(|&stride| stride == Stride::Zero);
        match strides[0] {
            Stride::Zero if spec.whole_rows || constant => {
                vec![own(offset(0), width, self.items as usize)]
            }
            // The array's fastest axis is the run's, so its other strides are multiples of the
            // items too.
            Stride::One if spec.whole_rows => {
                let start = offset(0);
                vec![own(
                    b.with_int(BinaryOp::Shr, start, self.items.ilog2().into()),
                    self.items * width,
                    1,
                )]
            }
            _ => (0..self.items as usize)
                .map(|item| own(offset(item), width, 1))
                .collect(),
        }
    }
}
