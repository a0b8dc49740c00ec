//! Runs an input into an output, as a program of the generator.

use std::rc::Rc;

use super::{Lazy, Sink};
use crate::generator::{self, Callee, Routine};
use crate::ir::Builder;
use crate::lang::dynamic::{Item, Type};
use crate::lang::fragment::{Fragment, LaunchKey};
use crate::lang::operator::{Function, call_on_scalars};
use crate::lang::ports::{ReadPort, Request, WritePort};
use crate::lang::trace::TypeShape;
use crate::lang::{self, Data, Val};
use crate::{Arg, Result, Stream};

/// Writes each item of `input`, which has the type `item`, to the same place in `output`.
pub(crate) fn transfer<'a>(
    stream: &Stream,
    item: Type,
    input: Lazy<'a, Item>,
    output: Sink<'a, Item>,
) -> Result<()> {
    let (input, output) = output.aligned_with(input)?;
    let capacity = input.capacity()?;
    output.length.capacity()?;
    output.port.code.check()?;

    let length = ItemCount(input.length.fragment());
    let ports = Ports {
        input: input.port,
        output: output.port,
    };
    generator::transfer(stream, capacity, item.bytes(), &length, &ports)
}

/// Gives the input's length, which may be on the device.
struct ItemCount<'a>(Fragment<'a>);

impl Callee for ItemCount<'_> {
    fn identify(&self, key: &mut Vec<u64>) {
        identify(&[&self.0], key);
    }

    fn declare(&self, builder: &mut Builder) -> Routine<'_> {
        let len: Val<usize> = lang::with_builder(builder, || self.0.code.declare("input"));
        let function: Function = Rc::new(move |_| len.node());
        Box::new(move |builder, _| {
            lang::with_builder(builder, || {
                call_on_scalars(&function, TypeShape::Struct(&[]), &[])
            })
        })
    }

    fn pass<'a>(&'a self, arguments: &mut dyn FnMut(Arg<'a>)) {
        self.0.args.iter().map(Arg::again).for_each(arguments);
    }
}

/// Moves one chunk.
struct Ports<'a> {
    input: Fragment<'a>,
    output: Fragment<'a>,
}

impl Callee for Ports<'_> {
    fn identify(&self, key: &mut Vec<u64>) {
        identify(&[&self.input, &self.output], key);
    }

    fn declare(&self, builder: &mut Builder) -> Routine<'_> {
        let input: ReadPort = lang::with_builder(builder, || self.input.code.declare("input"));
        let output: WritePort = lang::with_builder(builder, || self.output.code.declare("output"));
        Box::new(move |builder, operands| {
            let len = builder
                .as_constant(operands[1])
                .expect("a chunk's length is part of the kernel");
            let input = input.clone();
            let output = output.clone();
            let move_chunk: Function = Rc::new(move |index| {
                let request = Request::chunk(Val::from_node(index), len.bits() as usize);
                output.write(request, &input.read(request));
                index
            });
            lang::with_builder(builder, || {
                call_on_scalars(&move_chunk, usize::SHAPE, &operands[..1])
            });
            Vec::new()
        })
    }

    fn pass<'a>(&'a self, arguments: &mut dyn FnMut(Arg<'a>)) {
        let all = self.input.args.iter().chain(&self.output.args);
        all.map(Arg::again).for_each(arguments);
    }
}

fn identify(fragments: &[&Fragment<'_>], key: &mut Vec<u64>) {
    let mut identity = LaunchKey::<64>::of(());
    for fragment in fragments {
        identity.add_code(&fragment.code);
    }
    key.extend_from_slice(&identity.0);
}
