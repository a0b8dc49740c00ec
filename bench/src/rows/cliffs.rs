//! Awkward inputs, on which a primitive that is tuned for the usual one could be slow.
//!
//! An `odd` row has a length that is no power of two. In an `offset` row, inputs and outputs start
//! at element 1 of their buffers, on both sides. Items are `u32` unless the name gives their size.

use super::histograms::histogram;
use super::reductions::sum;
use super::scans::{Runs, run_lengths, scan, selection, sums_by_key};
use super::sorts::{by_comparison, keys, pairs};
use super::{Row, rows};
use crate::items::Pair;
use crate::items::Values::{
    Clustered, Constant, FewEven, FewOdd, LowEntropy, Random, Repeated, Sorted,
};
use crate::timing::compare;

const ITEMS: usize = 1 << 26;
const ODD_ITEMS: usize = 70_000_027;

pub(super) const ROWS: &[Row] = rows![setup:
    "cliff-sum-odd" => sum::<u32>(setup, ODD_ITEMS, compare),
    "cliff-sum-offset" => sum::<u32>(&setup.offset()?, ITEMS, compare),
    "cliff-sum-1-byte" => sum::<u8>(setup, ITEMS, compare),
    "cliff-sum-2-bytes" => sum::<u16>(setup, ITEMS, compare),
    "cliff-sum-8-bytes" => sum::<u64>(setup, ITEMS, compare),
    "cliff-sum-16-bytes" => sum::<Pair>(setup, ITEMS, compare),

    "cliff-scan-odd" => scan::<u32>(setup, ODD_ITEMS, compare),
    "cliff-scan-offset" => scan::<u32>(&setup.offset()?, ITEMS, compare),
    "cliff-scan-1-byte" => scan::<u8>(setup, ITEMS, compare),
    "cliff-scan-2-bytes" => scan::<u16>(setup, ITEMS, compare),
    "cliff-scan-8-bytes" => scan::<u64>(setup, ITEMS, compare),
    "cliff-scan-16-bytes" => scan::<Pair>(setup, ITEMS, compare),

    "cliff-select-odd" => selection::<u32>(setup, ODD_ITEMS, Random, compare),
    "cliff-select-offset" => selection::<u32>(&setup.offset()?, ITEMS, Random, compare),
    "cliff-select-1-byte" => selection::<u8>(setup, ITEMS, Random, compare),
    "cliff-select-2-bytes" => selection::<u16>(setup, ITEMS, Random, compare),
    "cliff-select-8-bytes" => selection::<u64>(setup, ITEMS, Random, compare),
    "cliff-select-16-bytes" => selection::<Pair>(setup, ITEMS, Random, compare),
    "cliff-select-nearly-none" => selection::<u32>(setup, ITEMS, FewOdd, compare),
    "cliff-select-nearly-all" => selection::<u32>(setup, ITEMS, FewEven, compare),

    "cliff-sort-odd" => keys::<u32>(setup, ODD_ITEMS, Random),
    "cliff-sort-offset" => keys::<u32>(&setup.offset()?, ITEMS, Random),
    "cliff-sort-1-byte" => keys::<u8>(setup, ITEMS, Random),
    "cliff-sort-2-bytes" => keys::<u16>(setup, ITEMS, Random),
    "cliff-sort-8-bytes" => keys::<u64>(setup, ITEMS, Random),
    "cliff-sort-16-bytes" => pairs::<u64>(setup, ITEMS),
    "cliff-sort-sorted" => keys::<u32>(setup, ITEMS, Sorted),
    "cliff-sort-constant" => keys::<u32>(setup, ITEMS, Constant),
    "cliff-sort-low-entropy" => keys::<u32>(setup, ITEMS, LowEntropy),

    "cliff-sort-u64-sorted" => keys::<u64>(setup, ITEMS, Sorted),
    "cliff-sort-u64-low-entropy" => keys::<u64>(setup, ITEMS, LowEntropy),
    "cliff-sort-u64-repeated" => keys::<u64>(setup, ITEMS, Repeated(256)),
    "cliff-sort-u64-clusters-3" => keys::<u64>(setup, ITEMS, Clustered(3)),
    "cliff-sort-u64-clusters-10" => keys::<u64>(setup, ITEMS, Clustered(10)),
    "cliff-sort-u64-clusters-300" => keys::<u64>(setup, ITEMS, Clustered(300)),
    "cliff-sort-u64-clusters-1200" => keys::<u64>(setup, ITEMS, Clustered(1200)),
    "cliff-sort-u64-clusters-5000" => keys::<u64>(setup, ITEMS, Clustered(5000)),
    "cliff-sort-u64-clusters-100000" => keys::<u64>(setup, ITEMS, Clustered(100_000)),

    "cliff-sort-by-sorted" => by_comparison(setup, ITEMS, Sorted),
    "cliff-sort-by-constant" => by_comparison(setup, ITEMS, Constant),
    "cliff-sort-by-low-entropy" => by_comparison(setup, ITEMS, LowEntropy),

    "cliff-histogram-sorted" => histogram(setup, ITEMS, Sorted),
    "cliff-histogram-constant" => histogram(setup, ITEMS, Constant),
    "cliff-histogram-low-entropy" => histogram(setup, ITEMS, LowEntropy),

    "cliff-run-length-short" => run_lengths(setup, ITEMS, Runs::Short),
    "cliff-reduce-by-key-short" => sums_by_key(setup, ITEMS, Runs::Short),
];
