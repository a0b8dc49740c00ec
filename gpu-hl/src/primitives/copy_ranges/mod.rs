//! Many copies in one call.

mod kernels;
mod policy;

use self::policy::Policy;
use super::Segments;
use super::load_balancing::lay_out;
use crate::lang::dynamic::{Item, Type};
use crate::lang::{Data, Integer};
use crate::lazy::{Input, Lazy, Output, Sink};
use crate::runtime::with_fitting_groups;
use crate::{Error, Result, Stream};

impl Stream {
    /// Copies each of `segments` of `input` to `output`, from the same of `destinations` on. The
    /// rest of `output` is kept.
    ///
    /// The segments may overlap, and the work is shared out evenly whatever their lengths.
    ///
    /// # Errors
    /// If there are not as many destinations as segments. A segment that runs backwards or past the
    /// end, a copy that does not fit in the output, and two that overlap there are faults, which a
    /// later wait reports.
    pub fn copy_ranges<'a, T: Data>(
        &self,
        input: impl Input<'a, Item = T>,
        segments: Segments<'a>,
        destinations: impl Input<'a, Item: Integer>,
        output: impl Output<'a, Item = T>,
    ) -> Result<()> {
        let input = input.lazy().erased();
        copy(
            self,
            Type::of::<T>(),
            input,
            segments,
            destinations.cast(),
            output.sink().erased(),
        )
    }
}

fn copy<'a>(
    stream: &Stream,
    item: Type,
    input: Lazy<'a, Item>,
    segments: Segments<'a>,
    destinations: Lazy<'a, u64>,
    mut output: Sink<'a, Item>,
) -> Result<()> {
    let len = input.capacity()?;
    let count = segments.ranges.capacity()?;
    let places = destinations.capacity()?;
    if places != count {
        return Err(Error::invalid(format!(
            "{count} ranges need as many destinations, and there are {places}"
        )));
    }
    if count == 0 {
        return Ok(());
    }
    // Nothing overlaps where nothing is kept.
    let is_kept = output.is_kept();
    let offsets = lay_out(stream, &segments, len)?;
    with_fitting_groups(|| {
        let policy = Policy::new(stream, item.bytes(), segments.are_adjacent, is_kept);
        let (config, _) = policy.balance.launch(stream.device(), &segments, len);
        let mut taken = stream.zeros::<u32>(if is_kept {
            output.capacity().div_ceil(32)
        } else {
            0
        })?;
        let arguments = (
            &input,
            &segments.ranges,
            &offsets,
            &destinations,
            &mut output,
            &mut taken,
        );
        kernels::copy_stretches::launch(stream, config, item, policy, arguments)
    })
}
