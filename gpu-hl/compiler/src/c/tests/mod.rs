//! Tests of the front end alone. What snippets compute is tested on devices.

mod diagnostics;
mod language;
mod limits;

use super::{Diagnostic, ParsedSnippet, parse};
use crate::DType;
use crate::c::environment::{Environment, MAX_RANK, Operand, Role};
use crate::ir::{self, Access, Array, Builder, Kernel, Scalar, Value};

const OPERANDS: [(&str, Role); 5] = [
    ("a", Role::Input),
    ("b", Role::Input),
    ("c", Role::Output),
    ("table", Role::Table),
    ("gain", Role::Scalar),
];

fn try_parse(source: &str) -> Result<ParsedSnippet, Diagnostic> {
    parse(
        source,
        "test",
        &OPERANDS.map(|(name, role)| Operand {
            name: name.into(),
            role,
        }),
    )
}

#[track_caller]
fn accept(source: &str) -> ParsedSnippet {
    try_parse(source).unwrap_or_else(|error| panic!("{error}"))
}

#[track_caller]
fn refuse(source: &str) -> Diagnostic {
    match try_parse(source) {
        Ok(_) => panic!("accepted: {source:.200}"),
        Err(error) => error,
    }
}

/// A vector whose operands all have one type.
struct Vector {
    dtype: DType,
    arrays: [Array; OPERANDS.len()],
    index: Value,
    count: Value,
    /// The index of every load and store.
    accessed: Vec<Value>,
    /// The first part of every store, if it is a constant.
    stored: Vec<Option<ir::Constant>>,
}

impl Environment for Vector {
    fn index(&mut self, _: &mut Builder) -> Value {
        self.index
    }

    fn count(&mut self, _: &mut Builder) -> Value {
        self.count
    }

    fn extent(&mut self, b: &mut Builder, axis: usize) -> Value {
        if axis == 0 {
            self.count
        } else {
            b.constant(1i64)
        }
    }

    fn coordinates(&mut self, b: &mut Builder, index: Value) -> [Value; MAX_RANK] {
        std::array::from_fn(|axis| if axis == 0 { index } else { b.constant(0i64) })
    }

    fn index_of(&mut self, b: &mut Builder, coordinates: [Value; MAX_RANK]) -> Value {
        b.binary(ir::BinaryOp::RemEuclid, coordinates[0], self.count)
    }

    fn dtype(&self, _: usize) -> DType {
        self.dtype
    }

    fn scalar(&mut self, b: &mut Builder, operand: usize) -> Vec<Value> {
        let first = b.constant(0i64);
        self.load(b, operand, first, 0..self.dtype.layout().width() as usize)
    }

    fn load(
        &mut self,
        b: &mut Builder,
        operand: usize,
        index: Value,
        parts: std::ops::Range<usize>,
    ) -> Vec<Value> {
        assert_eq!(b.scalar(index), Scalar::I64);
        self.accessed.push(index);
        let width = self.dtype.layout().width();
        b.load_many(Access::new(self.arrays[operand], index, width), width)[parts].to_vec()
    }

    fn atomic(
        &mut self,
        b: &mut Builder,
        op: ir::AtomicOp,
        operand: usize,
        index: Value,
        part: u32,
        values: &[Value],
    ) -> Value {
        let access =
            Access::new(self.arrays[operand], index, self.dtype.layout().width()).offset(part);
        b.atomic_at(op, access, values, ir::Ordering::Relaxed)
    }

    fn sample(&mut self, _: &mut Builder, _: usize, _: &[Value], _: Option<Value>) -> Value {
        unreachable!("no operand is a texture")
    }

    fn store(
        &mut self,
        b: &mut Builder,
        operand: usize,
        index: Value,
        first: u32,
        parts: &[Value],
    ) {
        assert_eq!(b.scalar(index), Scalar::I64);
        self.accessed.push(index);
        self.stored.push(b.as_constant(parts[0]));
        b.store_many(
            Access::new(self.arrays[operand], index, self.dtype.layout().width()).offset(first),
            parts,
        );
    }
}

/// Lowers one element, and panics unless the IR is valid.
fn lower_as(program: &ParsedSnippet, dtype: DType) -> Result<(Kernel, Vector), Diagnostic> {
    ir::with_deep_stack(|| {
        let mut b = Builder::new("test");
        let arrays = OPERANDS.map(|(name, role)| match role {
            Role::Output => b.buffer_mut(name, dtype.layout()),
            _ => b.buffer(name, dtype.layout()),
        });
        let [index, count] = ["idx", "N"].map(|name| b.param(name, Scalar::I64));
        let mut vector = Vector {
            dtype,
            arrays,
            index,
            count,
            accessed: Vec::new(),
            stored: Vec::new(),
        };
        program.lower(&mut b, &mut vector)?;
        Ok((b.finish().unwrap(), vector))
    })
}
