//! The two launches of a reduction of segments.

use super::kernels::{join_parts, reduce_stretches};
use super::policy::Policy;
use crate::lang::dynamic::{DynBuffer, DynValue, Item};
use crate::lazy::{Lazy, Output, Sink};
use crate::primitives::Segments;
use crate::primitives::load_balancing::lay_out;
use crate::primitives::running::Combiner;
use crate::runtime::with_fitting_groups;
use crate::{Result, Stream};

/// Without a `start`, an empty segment gives zeros.
pub(in crate::primitives) fn reduce<'a>(
    stream: &Stream,
    input: Lazy<'a, Item>,
    segments: Segments<'a>,
    start: Option<&DynValue>,
    combiner: &Combiner<'a>,
    mut output: Sink<'a, Item>,
) -> Result<()> {
    let len = input.capacity()?;
    let count = segments.ranges.capacity()?;
    output.require(count, "a reduction of segments")?;
    if count == 0 {
        return Ok(());
    }
    let offsets = lay_out(stream, &segments, len)?;
    let item = combiner.item();
    let Combiner { op, running } = combiner;
    let start = DynValue::optional(start, item);
    with_fitting_groups(|| {
        let policy = Policy::new(stream, item.bytes(), segments.are_adjacent);
        let (config, stretches) = policy.balance.launch(stream.device(), &segments, len);

        let mut parts = DynBuffer::zeros(stream, item, 2 * stretches)?;
        let mut joins = stream.zeros::<[u64; 2]>(stretches)?;
        // SAFETY: each subgroup writes its two parts, whatever the segments are.
        let new_parts = unsafe { parts.view_mut().output().overwritten(2 * stretches) };
        // SAFETY: and so it does its join.
        let new_joins = unsafe { (&mut joins).sink().overwritten(stretches) };
        let written = if segments.ranges.is_exact() { count } else { 0 };
        // No segment lies in several stretches if a processor has only one.
        let is_one_launch = stretches == 1 && stream.device().target().is_processor();
        if is_one_launch {
            output.rewrite(written);
        }
        let arguments = (
            &input,
            &segments.ranges,
            &offsets,
            &start,
            op,
            &mut output,
            new_parts,
            new_joins,
        );
        reduce_stretches::launch(stream, config, policy, *running, arguments)?;
        if is_one_launch {
            return Ok(());
        }

        let mut results = (&mut output).sink();
        results.rewrite(written);
        let arguments = (parts.view(), &joins, &start, op, results);
        join_parts::launch(stream, config, policy.balance.group, *running, arguments)
    })
}
