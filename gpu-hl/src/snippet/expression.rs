//! One C expression over named numbers, for use within another kernel.

use super::binding::Bound;
use super::environment::{Environment, MAX_RANK, Operand, Role};
use super::{Binding, c};
use crate::ir::{self, Builder, Constant, Value};
use crate::{DType, Error, Result};

/// An expression that is valid for the types of its numbers.
pub(crate) struct Expression {
    program: c::ParsedSnippet,
    /// Those of the numbers, and then the result's.
    dtypes: Vec<DType>,
}

impl Expression {
    /// The value is converted to `result` as by an assignment, and first to `bool` if it
    /// `is_condition`.
    pub(crate) fn new(
        source: &str,
        numbers: &[(&str, DType)],
        result: DType,
        is_condition: bool,
    ) -> Result<Self> {
        let mut seen = rustc_hash::FxHashSet::default();
        for &(name, _) in numbers {
            c::check_name(name).map_err(refusal)?;
            if !seen.insert(name) {
                return Err(refusal(format!(
                    "two of its arguments and scalars are named `{name}`"
                )));
            }
        }
        let operands = numbers.iter().map(|&(name, _)| Operand {
            name: name.into(),
            role: Role::Scalar,
        });
        let program = c::parse_expression(
            source,
            "C operator",
            &operands.collect::<Vec<_>>(),
            is_condition,
        )?;
        let dtypes: Vec<_> = numbers
            .iter()
            .map(|&(_, dtype)| dtype)
            .chain([result])
            .collect();
        program.check(&dtypes)?;
        Ok(Self { program, dtypes })
    }

    /// Emits it for the parts of each number, and gives the result's.
    pub(crate) fn emit(&self, builder: &mut Builder, numbers: &[&[Value]]) -> Vec<Value> {
        let mut environment = Numbers {
            dtypes: &self.dtypes,
            numbers,
            result: Vec::new(),
        };
        let Err(error) = ir::with_deep_stack(|| self.program.lower(builder, &mut environment))
        else {
            return environment.result;
        };
        // `new` checked the types, so it is too large.
        builder.complain(error.message());
        let result = self.dtypes[numbers.len()].layout();
        vec![builder.int(result.scalar(), 0); result.width() as usize]
    }
}

fn refusal(why: String) -> Error {
    Error::invalid(format!("cannot make a C operator: {why}"))
}

impl Binding<'_> {
    /// The type and the parts of the scalar `name`.
    pub(crate) fn number(&self, name: &str) -> Result<(DType, &[Constant])> {
        match &self.0 {
            Bound::Number(dtype, parts) => Ok((*dtype, &parts[..dtype.layout().width() as usize])),
            _ => Err(refusal(format!(
                "`{}` must be a number",
                name.escape_debug()
            ))),
        }
    }
}

struct Numbers<'a> {
    dtypes: &'a [DType],
    numbers: &'a [&'a [Value]],
    result: Vec<Value>,
}

/// It stands for a snippet of one element, whose text can name nothing but scalars.
impl Environment for Numbers<'_> {
    fn index(&mut self, b: &mut Builder) -> Value {
        b.constant(0i64)
    }

    fn count(&mut self, b: &mut Builder) -> Value {
        b.constant(1i64)
    }

    fn dtype(&self, operand: usize) -> DType {
        self.dtypes[operand]
    }

    fn scalar(&mut self, _: &mut Builder, operand: usize) -> Vec<Value> {
        self.numbers[operand].to_vec()
    }

    fn store(&mut self, _: &mut Builder, _: usize, _: Value, _: u32, parts: &[Value]) {
        self.result = parts.to_vec();
    }

    fn extent(&mut self, _: &mut Builder, _: usize) -> Value {
        unreachable!("the parser refuses `sSize`")
    }

    fn coordinates(&mut self, _: &mut Builder, _: Value) -> [Value; MAX_RANK] {
        unreachable!("the coordinate macros are statements")
    }

    fn index_of(&mut self, _: &mut Builder, _: [Value; MAX_RANK]) -> Value {
        unreachable!("the coordinate macros are statements")
    }

    fn load(
        &mut self,
        _: &mut Builder,
        _: usize,
        _: Value,
        _: std::ops::Range<usize>,
    ) -> Vec<Value> {
        unreachable!("no array has a name")
    }

    fn atomic(
        &mut self,
        _: &mut Builder,
        _: ir::AtomicOp,
        _: usize,
        _: Value,
        _: u32,
        _: &[Value],
    ) -> Value {
        unreachable!("no array has a name")
    }

    fn sample(&mut self, _: &mut Builder, _: usize, _: &[Value], _: Option<Value>) -> Value {
        unreachable!("no texture has a name")
    }
}
