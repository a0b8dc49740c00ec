//! Four primitives on 2^10 to 2^30 random `u32`. Each call starts on an idle device and is waited
//! for, on both sides.

use super::reductions::sum;
use super::scans::{scan, selection};
use super::sorts::keys;
use super::{Row, rows};
use crate::items::Values::Random;
use crate::timing::compare_latency;

macro_rules! sizes {
    ($($log:literal)*) => {
        rows![setup:
            $(concat!("size-sum-", $log) => sum::<u32>(setup, 1 << $log, compare_latency),)*
            $(concat!("size-scan-", $log) => scan::<u32>(setup, 1 << $log, compare_latency),)*
            $(concat!("size-select-", $log) => selection::<u32>(setup, 1 << $log, Random, compare_latency),)*
            $(concat!("size-sort-", $log) => keys::<u32>(setup, 1 << $log, Random),)*
        ]
    };
}

pub(super) const ROWS: &[Row] = sizes!(10 12 14 16 18 20 22 24 26 28 30);
