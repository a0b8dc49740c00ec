//! A snippet as an element-wise function within another program, which is how it fuses with
//! tensors.

use std::sync::Arc;

use super::binding::Bound;
use super::body::Passed;
use super::environment::Role;
use super::operands::{Given, Operands};
use crate::generator::layout::Extents;
use crate::generator::{CalleeInfo, Routine};
use crate::ir::{Builder, Constant};
use crate::{DType, Result};

/// A call that reads and writes no memory but its own elements.
pub(crate) struct ElementFunction {
    /// The shape of the run, listed so that `idx` runs fastest along the last axis.
    pub extents: Extents,
    pub operands: Vec<Passed>,
    /// The position among the snippet's operands of each output that it returns, with its type and
    /// the position of its first scalar.
    pub outputs: Vec<(usize, DType, usize)>,
    pub identity: Vec<u64>,
    pub info: CalleeInfo,
    pub arguments: Vec<Constant>,
    pub declare: Box<dyn Fn(&mut Builder) -> Routine<'static> + Send + Sync>,
}

impl ElementFunction {
    /// Nothing if the call needs a kernel of its own.
    pub(super) fn new(operands: &Operands<'_>) -> Result<Option<Self>> {
        let definition = operands.definition.clone();
        let (body, geometry) = operands.body(operands.types()?)?;
        let reaches_memory = (definition.operands.iter().enumerate())
            .any(|(operand, info)| info.role == Role::Texture || body.is_indexed(operand));
        // Fast math is a setting of a whole kernel.
        if reaches_memory || definition.fast_math || geometry.count == 0 {
            return Ok(None);
        }

        let mut arguments = Vec::new();
        for given in operands.given {
            if let Given::Value(Bound::Number(dtype, parts)) = given {
                arguments.extend(&parts[..dtype.layout().width() as usize]);
            }
        }
        arguments.extend(body.sizes());
        let outputs = body
            .returned()
            .map(|(output, first)| (output, body.signature.dtype(output), first));
        let outputs = outputs.collect();
        let body = Arc::new(body);
        let operands = body.passed().collect();
        Ok(Some(Self {
            extents: geometry.extents,
            operands,
            outputs,
            identity: body.identity(&definition),
            info: body.info(&definition),
            arguments,
            declare: Box::new(move |builder| body.declare(&definition, builder)),
        }))
    }
}
