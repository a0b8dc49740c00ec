//! Generated snippets and inputs give, bit for bit, what a reference gives that shares no code with
//! gpu-hl.
//!
//! `grammar` generates the trees of `syntax`, `reference` runs them on the arithmetic of `value`,
//! and `programs` compares a device with that. `shapes` does the like for broadcasting.
//! `GPU_HL_SEED` chooses other cases.

mod grammar;
mod programs;
mod reference;
mod shapes;
mod syntax;
mod trial;
mod value;

use anyhow::Result;
use gpu_hl::Feature;

use self::grammar::Grammar;
use self::programs::{Batches, check};
use self::value::Type;
use crate::harness::{Case, Context, skip};

pub(crate) const CASES: &[Case] = &[
    Case::new("integer_expressions", |context| {
        expressions(context, INTEGERS)
    }),
    Case::new("float_expressions", |context| {
        expressions(context, with_floats(context)?)
    }),
    Case::new("integer_statements", |context| {
        statements(context, INTEGERS)
    }),
    Case::new("float_statements", |context| {
        statements(context, with_floats(context)?)
    }),
    Case::new("unguarded_indices", unguarded_indices),
    Case::new("unguarded_statements", |context| {
        statements(context, UNGUARDED)
    }),
    Case::new("broadcasting", shapes::broadcasting),
];

const INTEGERS: Grammar = Grammar {
    types: Type::INTEGERS,
    mistakes: false,
};
const UNGUARDED: Grammar = Grammar {
    mistakes: true,
    ..INTEGERS
};

fn with_floats(context: &Context) -> Result<Grammar> {
    match (
        context.device.supports(Feature::F64),
        context.device.info().exact_floats,
    ) {
        (false, _) => Err(skip("the device has no f64")),
        (_, false) => Err(skip(
            "its f32 lacks IEEE 754's subnormal numbers or rounding",
        )),
        _ => Ok(Grammar {
            types: Type::ALL,
            mistakes: false,
        }),
    }
}

// A kernel has at most 24 outputs, so that its arguments fit the 1024 bytes that OpenCL promises.

fn expressions(context: &Context, grammar: Grammar) -> Result<()> {
    check(
        context,
        grammar.types,
        grammar.expressions(),
        Batches {
            programs: 24,
            kernels: 6,
        },
    )
}

fn statements(context: &Context, grammar: Grammar) -> Result<()> {
    check(
        context,
        grammar.types,
        grammar.statements(),
        Batches {
            programs: 6,
            kernels: 3,
        },
    )
}

fn unguarded_indices(context: &Context) -> Result<()> {
    check(
        context,
        UNGUARDED.types,
        UNGUARDED.indices(),
        Batches {
            programs: 24,
            kernels: 3,
        },
    )?;
    // A launch reports one mistake, so only a program that is alone shows that its own is reported.
    check(
        context,
        UNGUARDED.types,
        UNGUARDED.indices(),
        Batches {
            programs: 1,
            kernels: 9,
        },
    )
}
