//! What lanes compute together.

mod kit;
mod look_back;
mod scans;

use crate::harness::Case;

pub(crate) const CASES: &[Case] = &[
    Case::new("scans", |context| scans::check(&context.device)),
    Case::new("scans_at_other_widths", |_| kit::at_other_widths(scans::check)).once(),
    Case::new("look_back", look_back::on_the_device),
    Case::new("look_back_interleaved", look_back::interleaved).once(),
    Case::new("look_back_refusals", look_back::refusals).once(),
];
