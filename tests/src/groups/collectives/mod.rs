//! What lanes compute together.

mod kit;
mod look_back;
mod runs;
mod scans;
mod sorts;
mod sources;

use crate::harness::Case;

pub(crate) const CASES: &[Case] = &[
    Case::new("scans", |context| kit::on_the_device(context, scans::check)),
    Case::new("scans_at_other_widths", |_| {
        kit::at_other_widths(scans::check)
    })
    .once(),
    Case::new("ranks_and_exchanges", |context| {
        kit::on_the_device(context, sorts::ranks)
    }),
    Case::new("ranks_at_other_widths", |_| {
        kit::at_other_widths(sorts::ranks)
    })
    .once(),
    Case::new("sorts", |context| kit::on_the_device(context, sorts::sorts)),
    Case::new("sorts_at_other_widths", |_| {
        kit::at_other_widths(sorts::sorts)
    })
    .once(),
    Case::new("sorts_of_nans", |context| {
        kit::on_the_device(context, sorts::nans)
    }),
    Case::new("radix_keys", sorts::radix_keys),
    Case::new("runs", |context| kit::on_the_device(context, runs::check)),
    Case::new("runs_at_other_widths", |_| {
        kit::at_other_widths(runs::check)
    })
    .once(),
    Case::new("cuda_source", sources::cuda).once(),
    Case::new("refusals", sources::refusals).once(),
    Case::new("look_back", look_back::on_the_device),
    Case::new("look_back_interleaved", look_back::interleaved).once(),
    Case::new("look_back_refusals", look_back::refusals).once(),
];
