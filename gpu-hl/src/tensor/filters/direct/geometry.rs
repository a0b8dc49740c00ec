//! Where the elements and the weights of a window lie in memory, as the kernels see it.
//!
//! Positions are of an unsigned type `U`, which has 32 bits where that is enough. They wrap, so a
//! position before an axis is a very large one.

use super::super::Boundary;
use super::super::window::Reach;
use crate::prelude::*;

/// One axis of the input, the output and the weights. Strides count elements.
#[derive(Clone, Copy, Debug, Data)]
pub(super) struct Axis<U> {
    /// Of the input.
    pub extent: U,
    pub stride: U,
    pub outputs: U,
    pub output_stride: U,
    pub taps: U,
    pub weight_stride: U,
    /// How far the first tap lies before its output.
    pub before: U,
    /// After how many positions the extended input repeats, or 0 if it does not.
    period: U,
    /// The first tap of the first output, as a position within the period.
    first_phase: U,
    /// The sum of a position within the period and its mirror image.
    mirror: U,
    /// Whether a constant surrounds the input.
    is_filled: bool,
}

/// The axes of a correlation. One that it does not have has one element and one tap.
#[derive(Clone, Copy, Debug, Data)]
pub(super) struct Geometry<U> {
    pub slowest: Axis<U>,
    pub deep: Axis<U>,
    pub down: Axis<U>,
    /// Its elements follow each other in memory, each with all its channels.
    pub across: Axis<U>,
    pub channels: U,
    /// The index of the weight for the first tap of every axis.
    pub first_weight: U,
}

impl Axis<u64> {
    /// `strides` are those of the input, the output and the weights.
    pub(super) fn new(extent: usize, reach: Reach, boundary: Boundary, strides: [i64; 3]) -> Self {
        let period = boundary.period(extent).unwrap_or(0) as i64;
        let mirror = match boundary {
            Boundary::Reflect => 2 * extent - 1,
            Boundary::Mirror => 2 * extent - 2,
            // No position is greater than its image in this mirror.
            _ => 2 * extent,
        };
        let [stride, output_stride, weight_stride] = strides.map(|stride| stride as u64);
        Self {
            extent: extent as u64,
            stride,
            outputs: reach.outputs as u64,
            output_stride,
            taps: reach.taps as u64,
            weight_stride,
            before: reach.before as u64,
            period: period as u64,
            first_phase: (-reach.before).checked_rem_euclid(period).unwrap_or(0) as u64,
            mirror: mirror as u64,
            is_filled: matches!(boundary, Boundary::Constant(_)),
        }
    }

    /// An axis of one element, which is `len` adjacent channels.
    pub(super) fn unit(len: usize) -> Self {
        let strides = [len as i64, len as i64, 0];
        Self::new(1, Reach::none(1), Boundary::Nearest, strides)
    }

    /// Whether a window along it is more than the output's own element.
    pub(super) fn has_window(&self) -> bool {
        self.taps > 1 || self.before != 0 || self.outputs != self.extent
    }

    fn narrowed<U>(self, narrow: fn(u64) -> U) -> Axis<U> {
        Axis {
            extent: narrow(self.extent),
            stride: narrow(self.stride),
            outputs: narrow(self.outputs),
            output_stride: narrow(self.output_stride),
            taps: narrow(self.taps),
            weight_stride: narrow(self.weight_stride),
            before: narrow(self.before),
            period: narrow(self.period),
            first_phase: narrow(self.first_phase),
            mirror: narrow(self.mirror),
            is_filled: self.is_filled,
        }
    }
}

impl Geometry<u64> {
    pub(super) fn narrowed<U>(self, narrow: fn(u64) -> U) -> Geometry<U> {
        Geometry {
            slowest: self.slowest.narrowed(narrow),
            deep: self.deep.narrowed(narrow),
            down: self.down.narrowed(narrow),
            across: self.across.narrowed(narrow),
            channels: narrow(self.channels),
            first_weight: narrow(self.first_weight),
        }
    }

    /// The planes of the output, each of which spans `down` and `across`.
    pub(super) fn planes(&self) -> u64 {
        self.slowest.outputs * self.deep.outputs
    }

    /// The items in a row of the output.
    pub(super) fn columns(&self) -> u64 {
        self.across.outputs * self.channels
    }

    /// The start and the end of the columns whose windows lie within their rows.
    pub(super) fn interior(&self) -> [u64; 2] {
        let across = self.across;
        let start = across.before as i64;
        let end = start + across.extent as i64 - across.taps as i64 + 1;
        [start, end].map(|pixel| pixel.clamp(0, across.outputs as i64) as u64 * self.channels)
    }
}

/// The offset of what lies in a constant border. It is beyond every input, and stays so when two
/// more offsets are added to it.
#[device(only)]
pub(super) fn outside<U: Integer>() -> U {
    U::GREATEST / (4 as U) + U::ONE
}

/// The offset along `axis` of the element at `place`, which is an output's position plus a tap's.
#[device(only)]
pub(super) fn offset<U: Integer>(axis: Axis<U>, place: U) -> U {
    let position = place - axis.before;
    let mut offset = position * axis.stride;
    if position >= axis.extent {
        if axis.period > U::ZERO {
            let phase = place + axis.first_phase;
            let mut phase = phase.min(phase - axis.period);
            // A division is slow, and most windows end within the next period.
            if phase >= axis.period {
                phase %= axis.period;
            }
            offset = phase.min(axis.mirror - phase) * axis.stride;
        } else {
            let is_before = position > U::GREATEST / (2 as U);
            let nearest = select(is_before, U::ZERO, axis.extent - U::ONE);
            offset = select(axis.is_filled, outside::<U>(), nearest * axis.stride);
        }
    }
    offset
}

/// Whether the places from `first` to `last` all lie within the input.
#[device(only)]
fn is_inside<U: Integer>(axis: Axis<U>, first: U, last: U) -> bool {
    (first - axis.before < axis.extent) & (last - axis.before < axis.extent)
}

/// The [`offset`]s of `count` places that are `step` apart.
#[device]
pub(super) fn offsets<U: Integer>(axis: Axis<U>, first: U, step: usize, count: usize) -> Items<U> {
    let place = |index: usize| first + (index * step) as U;
    let start = (first - axis.before) * axis.stride;
    let mut all = Items::from_fn(count, |index| start + (index * step) as U * axis.stride);
    if !is_inside(axis, first, place(count - 1)) {
        #[unroll]
        for index in 0..count {
            all[index] = offset(axis, place(index));
        }
    }
    all
}

/// The index in the output at which `plane` starts.
#[device(only)]
pub(super) fn plane_start<U: Integer>(geometry: Geometry<U>, plane: U) -> U {
    let Geometry { slowest, deep, .. } = geometry;
    plane / deep.outputs * slowest.output_stride + plane % deep.outputs * deep.output_stride
}

/// Calls `each` for every plane of the input that the output's `plane` needs, with its offset and
/// the index of its first weight.
#[device(only)]
pub(super) fn for_each_source<U: Integer>(
    geometry: Geometry<U>,
    plane: U,
    each: &mut dyn FnMut(U, U),
) {
    let Geometry { slowest, deep, .. } = geometry;
    let slowest_output = plane / deep.outputs;
    let deep_output = plane % deep.outputs;
    for slowest_tap in U::ZERO..slowest.taps {
        let volume = offset(slowest, slowest_output + slowest_tap);
        let first_weight = geometry.first_weight + slowest_tap * slowest.weight_stride;
        for deep_tap in U::ZERO..deep.taps {
            let source = volume + offset(deep, deep_output + deep_tap);
            let weight = first_weight + deep_tap * deep.weight_stride;
            each(source.min(outside::<U>()), weight);
        }
    }
}
