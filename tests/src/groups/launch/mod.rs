//! Launch configurations, and what a kernel tells of itself.

mod occupancy;
mod shared;
mod sizes;

use anyhow::Result;
use gpu_hl::CompiledKernel;
use gpu_hl::ir::{AtomicOp, BinaryOp, Builtin, Ordering, Scalar};

use super::ir::kit::{Shorthand, compile};
use crate::harness::{Case, Context};

pub(crate) const CASES: &[Case] = &[
    Case::new("sizes_round_up", sizes::round_up),
    Case::new("native_sizes_round_up", sizes::round_up_for_native_kernels),
    Case::new("limits_are_named", sizes::limits_are_named),
    Case::new(
        "a_native_kernel_limits_its_group",
        sizes::a_native_kernel_limits_its_group,
    ),
    Case::new(
        "a_native_kernel_tells_its_shared_memory",
        sizes::a_native_kernel_tells_its_shared_memory,
    ),
    Case::new("dynamic_shared_memory", shared::up_to_all_of_it),
    Case::new("shared_memory_per_lane", shared::per_lane),
    Case::new("shared_memory_needs_a_taker", shared::needs_a_taker),
    Case::new("attributes", occupancy::attributes),
    Case::new("occupancy", occupancy::occupancy),
    Case::new(
        "the_best_group_fills_the_device",
        occupancy::the_best_group_fills_the_device,
    ),
    Case::new("cache_preferences", occupancy::cache_preferences),
    Case::new("cooperative", occupancy::cooperative),
];

/// The same as the native `census`: it writes the grid, the group, and the number of lanes that
/// ran.
fn census(context: &Context) -> Result<CompiledKernel> {
    Ok(compile(&context.device, "census", |b| {
        let (out, last, one) = (
            b.buffer_mut("out", Scalar::U32),
            b.constant(6u32),
            b.constant(1u32),
        );
        let ticket = b.atomic(AtomicOp::Add, out, last, &[one], Ordering::Relaxed);
        let is_first = b.with(BinaryOp::Eq, ticket, 0);
        b.when(is_first, |b| {
            let sizes = [0, 1, 2]
                .map(Builtin::GroupCount)
                .into_iter()
                .chain([0, 1, 2].map(Builtin::GroupSize));
            for (size, position) in sizes.zip(0u32..) {
                let (size, position) = (b.builtin(size), b.constant(position));
                b.store(out, position, size);
            }
        });
    })?)
}
