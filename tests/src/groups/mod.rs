//! The cases, one module a group.

mod arrays;
mod c;
mod cache;
mod collectives;
mod copies;
mod devices;
mod failures;
mod filters;
mod fourier;
mod graphs;
mod images;
mod info;
mod ipc;
mod ir;
mod kernels;
mod launch;
mod library;
mod limits;
mod math;
mod memory;
mod native;
mod nccl;
mod peers;
mod products;
mod profiles;
mod properties;
mod races;
mod random;
mod raw;
mod scans;
mod segments;
mod snippets;
mod sort;
mod streams;
mod sums;
mod tensors;
mod tiles;
mod tuning;
mod waiting;

use crate::harness::Group;

/// The columns of the matrix, in the order in which they run.
pub(crate) const ALL: &[Group] = &[
    Group {
        name: "snippets",
        cases: snippets::CASES,
    },
    Group {
        name: "c",
        cases: c::CASES,
    },
    Group {
        name: "properties",
        cases: properties::CASES,
    },
    Group {
        name: "ir",
        cases: ir::CASES,
    },
    Group {
        name: "races",
        cases: races::CASES,
    },
    Group {
        name: "kernels",
        cases: kernels::CASES,
    },
    Group {
        name: "library",
        cases: library::CASES,
    },
    Group {
        name: "random",
        cases: random::CASES,
    },
    Group {
        name: "collectives",
        cases: collectives::CASES,
    },
    Group {
        name: "tiles",
        cases: tiles::CASES,
    },
    Group {
        name: "segments",
        cases: segments::CASES,
    },
    Group {
        name: "sort",
        cases: sort::CASES,
    },
    Group {
        name: "scans",
        cases: scans::CASES,
    },
    Group {
        name: "tensors",
        cases: tensors::CASES,
    },
    Group {
        name: "fourier",
        cases: fourier::CASES,
    },
    Group {
        name: "filters",
        cases: filters::CASES,
    },
    Group {
        name: "products",
        cases: products::CASES,
    },
    Group {
        name: "sums",
        cases: sums::CASES,
    },
    Group {
        name: "tuning",
        cases: tuning::CASES,
    },
    Group {
        name: "images",
        cases: images::CASES,
    },
    Group {
        name: "memory",
        cases: memory::CASES,
    },
    Group {
        name: "streams",
        cases: streams::CASES,
    },
    Group {
        name: "devices",
        cases: devices::CASES,
    },
    Group {
        name: "copies",
        cases: copies::CASES,
    },
    Group {
        name: "arrays",
        cases: arrays::CASES,
    },
    Group {
        name: "waiting",
        cases: waiting::CASES,
    },
    Group {
        name: "graphs",
        cases: graphs::CASES,
    },
    Group {
        name: "profiles",
        cases: profiles::CASES,
    },
    Group {
        name: "failures",
        cases: failures::CASES,
    },
    Group {
        name: "info",
        cases: info::CASES,
    },
    Group {
        name: "cache",
        cases: cache::CASES,
    },
    Group {
        name: "math",
        cases: math::CASES,
    },
    Group {
        name: "launch",
        cases: launch::CASES,
    },
    Group {
        name: "limits",
        cases: limits::CASES,
    },
    Group {
        name: "native",
        cases: native::CASES,
    },
    Group {
        name: "raw",
        cases: raw::CASES,
    },
    Group {
        name: "peers",
        cases: peers::CASES,
    },
    Group {
        name: "ipc",
        cases: ipc::CASES,
    },
    Group {
        name: "nccl",
        cases: nccl::CASES,
    },
];
