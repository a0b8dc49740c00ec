//! The two launches of a reduction of segments.

use super::kernels::{join_parts, reduce_stretches};
use super::policy::Policy;
use crate::lang::{Op, Storable};
use crate::lazy::{Lazy, Output, Sink};
use crate::primitives::Segments;
use crate::primitives::running::Running;
use crate::primitives::stretches::lay_out;
use crate::runtime::with_fitting_groups;
use crate::{Result, Stream};

/// Without a `start`, an empty segment gives zeros.
pub(in crate::primitives) fn reduce<'a, T: Storable, R: Running<T>>(
    stream: &Stream,
    input: Lazy<'a, T>,
    segments: Segments<'a>,
    start: Option<T>,
    op: Op<'a, (T, T), T>,
    mut output: Sink<'a, T>,
) -> Result<()> {
    let len = input.capacity()?;
    let count = segments.ranges.capacity()?;
    output.require(count, "a reduction of segments")?;
    if count == 0 {
        return Ok(());
    }
    let offsets = lay_out(stream, &segments, len)?;
    let start = (start.unwrap_or_else(T::zeroed), start.is_some());
    with_fitting_groups(|| {
        let policy = Policy::new(stream, size_of::<T>(), segments.are_adjacent);
        let (config, stretches) = policy.sharing.launch(stream.device(), &segments, len);

        let mut parts = stream.zeros::<T>(2 * stretches)?;
        let mut joins = stream.zeros::<[u64; 2]>(stretches)?;
        // SAFETY: each subgroup writes its two parts and its join, whatever the segments are.
        let scratch = unsafe {
            (
                (&mut parts).sink().overwritten(2 * stretches),
                (&mut joins).sink().overwritten(stretches),
            )
        };
        let arguments = (
            &input,
            &segments.ranges,
            &offsets,
            start,
            &op,
            &mut output,
            scratch.0,
            scratch.1,
        );
        reduce_stretches::<T, R>::launch(stream, config, policy, arguments)?;
        let mut results = (&mut output).sink();
        results.rewrite(if segments.ranges.is_exact() { count } else { 0 });
        join_parts::<T, R>::launch(
            stream,
            config,
            policy.sharing.group,
            (&parts, &joins, start, &op, results),
        )
    })
}
