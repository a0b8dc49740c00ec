//! Reductions of segments and axes, copies of ranges, sparse products and histograms, against the
//! standard library.

mod axes;
mod copies;
mod exact_bins;
mod histograms;
mod huge;
mod kit;
mod reductions;

use anyhow::{Context as _, Result};
use gpu_hl::{Device, HostOptions};

use crate::harness::{Case, Context};

pub(crate) const CASES: &[Case] = &[
    Case::new("reduce_in_order", reductions::in_order),
    Case::new("reduce_bad_offsets", reductions::bad_offsets),
    Case::new(
        "reduce_lengths_on_the_device",
        reductions::lengths_on_the_device,
    ),
    Case::new("float_sums", reductions::float_sums),
    Case::new("sparse_product", reductions::sparse_product),
    Case::new("generated_products", reductions::generated_products),
    Case::new("axes_in_order", axes::in_order),
    Case::new("axes_on_a_processor", axes::on_a_processor),
    Case::new("axes_refused", axes::refusals).once(),
    Case::new("copy", copies::any_ranges),
    Case::new("copy_bad_ranges", copies::bad_ranges).racy(),
    Case::new("histogram_of_integers", histograms::integers),
    Case::new("histogram_of_floats", histograms::floats),
    Case::new("histogram_of_pixels", histograms::pixels),
    Case::new("histogram_of_many_channels", histograms::many_channels),
    Case::new("histogram_of_a_large_region", histograms::large_region),
    Case::new("generated_histograms", histograms::generated),
    Case::new("histogram_of_exact_even_bins", exact_bins::even_bins),
    Case::new("histogram_of_other_edges", exact_bins::edges_of_other_types),
    Case::new(
        "histogram_of_edges_out_of_order",
        exact_bins::edges_out_of_order,
    ),
    Case::new(
        "histogram_of_every_even_type",
        exact_bins::even_bins_of_every_type,
    )
    .once(),
    Case::new(
        "histogram_of_every_edge_type",
        exact_bins::edges_of_every_type,
    )
    .once(),
    Case::new("histogram_arithmetic", histograms::arithmetic).once(),
    Case::new("histogram_refused", histograms::refusals).once(),
    Case::new("every_width", every_width).once(),
    Case::new("reduce_other_types", reductions::other_types).full(),
    Case::new("copy_lazy_items", copies::lazy_items).full(),
    Case::new("many_segments", huge::many_segments).full(),
    Case::new("segments_beyond_32_bits", huge::segments).full(),
    Case::new("histogram_beyond_32_bits", huge::histogram).full(),
];

fn every_width(context: &Context) -> Result<()> {
    let host = HostOptions::default;
    for options in [
        host().subgroup_width(1),
        host(),
        host().subgroup_width(32),
        host().subgroup_width(64),
        host().like_h100().interleave(5),
    ] {
        let device = Device::host(options.clone().check())?;
        let context = Context {
            device,
            full: context.full,
            selector: context.selector.clone(),
        };
        for case in [
            reductions::generated,
            reductions::generated_products,
            axes::generated,
            copies::generated,
            histograms::of_bytes,
            histograms::generated,
        ] {
            case(&context).with_context(|| format!("with {options:?}"))?;
        }
    }
    Ok(())
}
