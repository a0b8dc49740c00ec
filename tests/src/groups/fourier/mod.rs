//! Fourier transforms are right at every length, and fuse with the work around them.

mod collective;
mod fusion;
mod inputs;
mod lengths;
mod programs;
mod reference;

use anyhow::Result;
use gpu_hl::{Device, HostOptions};

use crate::harness::Case;

pub(crate) const CASES: &[Case] = &[
    Case::new("each_path", lengths::each_path),
    Case::new("each_path_in_f64", lengths::each_path_in_f64),
    Case::new("sample_of_lengths", lengths::sample).once(),
    Case::new("three_passes", lengths::three_passes).once(),
    Case::new("lengths_to_128", |context| lengths::every(context, 1..=128)).full(),
    Case::new("lengths_to_256", |context| {
        lengths::every(context, 129..=256)
    })
    .full(),
    Case::new("lengths_to_384", |context| {
        lengths::every(context, 257..=384)
    })
    .full(),
    Case::new("lengths_to_512", |context| {
        lengths::every(context, 385..=512)
    })
    .full(),
    Case::new("lengths_around_limits", lengths::around_limits).full(),
    Case::new("lengths_to_2_20", lengths::long).full(),
    Case::new("lengths_to_2_24", lengths::longest).full(),
    Case::new("fast_lengths", lengths::fast_lengths).once(),
    Case::new("views", inputs::views).once(),
    Case::new("a_nan_stays_in_its_line", inputs::a_nan_stays_in_its_line),
    Case::new("no_elements", inputs::no_elements).once(),
    Case::new("constants", inputs::constants).once(),
    Case::new("halves", inputs::halves).once(),
    Case::new("mistakes", inputs::mistakes).once(),
    Case::new("few_kernels", fusion::few_kernels).once(),
    Case::new("fusion_keeps_results", fusion::keeps_results),
    Case::new(
        "dropped_elements_do_not_fault",
        fusion::dropped_elements_do_not_fault,
    )
    .once(),
    Case::new("a_loop_stops_compiling", fusion::a_loop_stops_compiling).once(),
    Case::new("random_programs", programs::on_the_hosts).once(),
    Case::new("random_programs_on_the_device", programs::on_the_device).full(),
    Case::new("collective", collective::on_the_device),
    Case::new("collective_tiles", collective::other_tiles).once(),
    Case::new("collective_refusals", collective::refusals).once(),
];

/// Two devices that compile quickly. One takes the paths for processors, and one those for GPUs.
fn hosts() -> Result<[Device; 2]> {
    Ok([
        Device::host(HostOptions::default())?,
        Device::host(HostOptions::default().like_h100())?,
    ])
}
