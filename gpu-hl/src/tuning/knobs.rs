//! Every knob, and the values that it takes.
//!
//! Stored tunings must keep opening, so a knob's values can only grow, and a name that goes is
//! never used again.

use std::sync::LazyLock;

/// One number that tunes a primitive. The manual's page on tuning says what each means.
#[derive(Clone, Debug)]
pub struct Knob {
    name: String,
    values: &'static [u32],
    /// For a device that no table ships for. It keeps kernels small, since many such devices
    /// compile slowly.
    pub(super) modest: u32,
}

impl Knob {
    /// Its family, a dot, and what it sets, as in `scan.group`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The values that it takes, from the least.
    pub fn values(&self) -> &'static [u32] {
        self.values
    }
}

/// What a knob sets, its values, and its modest value.
type Row = (&'static str, &'static [u32], u32);

const SWITCH: &[u32] = &[0, 1];
const GROUPS: &[u32] = &[64, 128, 256, 384, 512, 768, 1024];
const POWERS: &[u32] = &[64, 128, 256, 512, 1024];
const RESIDENT: &[u32] = &[1, 2, 3, 4, 5, 6, 8, 10, 12, 16];
const WAVES: &[u32] = &[1, 2, 4, 8, 16, 32];
const VECTOR: Row = ("vector_bytes", &[4, 8, 16], 16);
const DELAYS: &[u32] = &[0, 32, 128, 256, 512, 1024];

const REDUCE: &[Row] = &[
    ("group", POWERS, 64),
    ("items", &[4, 8, 16, 32, 64], 4),
    ("resident", RESIDENT, 1),
    ("waves", WAVES, 4),
    VECTOR,
    ("streaming", SWITCH, 0),
];
const PREFIX: &[Row] = &[
    ("group", GROUPS, 128),
    (
        "items",
        &[4, 8, 12, 16, 20, 24, 28, 32, 40, 48, 56, 64, 80, 96],
        8,
    ),
    ("resident", RESIDENT, 1),
    VECTOR,
    ("poll_delay", DELAYS, 128),
    ("streaming", SWITCH, 0),
];
const RADIX: &[Row] = &[
    ("group", GROUPS, 128),
    ("items", &[2, 4, 8, 12, 16, 20, 24, 28, 32, 40, 48], 4),
    ("resident", RESIDENT, 1),
    ("digit_bits", &[6, 7, 8], 8),
    ("batch", &[4, 7, 8, 12, 16, 48], 48),
    ("early", SWITCH, 0),
    ("window", &[1, 2, 4, 8, 16], 2),
    ("poll_delay", DELAYS, 32),
];
const ODD_ITEMS: &[u32] = &[3, 5, 7, 9, 11, 13, 15, 17, 19, 23, 27, 31];
const MERGE: &[Row] = &[
    ("group", POWERS, 128),
    ("items", ODD_ITEMS, 5),
    ("resident", RESIDENT, 1),
];

const MATMUL: &[Row] = &[
    ("group", &[64, 128, 256], 64),
    ("bands", &[1, 2, 4], 1),
    ("columns", &[32, 64, 128, 256], 32),
    ("depth_bytes", &[32, 64, 128, 256], 64),
    ("resident", &[1, 2, 3, 4], 1),
];

const FAMILIES: &[(&str, &[Row])] = &[
    ("matmul_hopper", MATMUL),
    ("matmul_narrow", MATMUL),
    ("matmul_f32", MATMUL),
    ("matmul_f64", MATMUL),
    ("reduce", REDUCE),
    ("reduce_small", REDUCE),
    ("reduce_small", &[("below_log2", &[18, 20, 22, 24], 20)]),
    ("scan", PREFIX),
    ("select", PREFIX),
    ("reduce_by_key", PREFIX),
    ("run_length", PREFIX),
    ("scan_small", PREFIX),
    (
        "scan_small",
        &[("below_log2", &[18, 20, 21, 22, 23, 24], 20)],
    ),
    ("sort", RADIX),
    ("sort_pairs", RADIX),
    ("sort_wide", RADIX),
    (
        "sort_wide",
        &[("ties_log2", &[10, 20, 22, 23, 24, 25, 26, 30], 24)],
    ),
    ("sort_small", RADIX),
    (
        "sort_small",
        &[("below_log2", &[17, 18, 19, 20, 21, 22], 20)],
    ),
    ("sort_long_segments", RADIX),
    ("sort_tiny", MERGE),
    ("sort_by", MERGE),
    ("sort_by", &[("first_tiles", &[1, 2, 4], 1)]),
    ("sort_segments", MERGE),
    (
        "sort_segments",
        &[
            ("short_group", POWERS, 128),
            ("short_resident", RESIDENT, 1),
        ],
    ),
    ("merge", &[("group", POWERS, 128), ("items", ODD_ITEMS, 11)]),
    ("histogram", &[("waves", WAVES, 1)]),
    (
        "histogram",
        &[
            ("group", POWERS, 256),
            ("resident", RESIDENT, 4),
            ("chunks", &[1, 2, 4], 1),
        ],
    ),
    (
        "columns",
        &[
            ("group", POWERS, 256),
            ("resident", RESIDENT, 4),
            ("items", &[1, 8, 16, 32, 64], 1),
        ],
    ),
    (
        "reduce_segments",
        &[("rows", &[1, 2, 3, 4], 1), ("waves", WAVES, 1)],
    ),
    (
        "reduce_segments",
        &[
            ("group", POWERS, 64),
            ("resident", RESIDENT, 8),
            ("items", &[4, 8, 16, 32], 4),
        ],
    ),
    (
        "copy_ranges",
        &[
            ("group", POWERS, 64),
            ("resident", RESIDENT, 4),
            ("waves", WAVES, 2),
            ("items", &[1, 4, 8, 16], 1),
        ],
    ),
];

/// All knobs, in the order of their names.
pub fn knobs() -> &'static [Knob] {
    static KNOBS: LazyLock<Vec<Knob>> = LazyLock::new(|| {
        let of_family = |&(family, rows): &(&'static str, &'static [Row])| {
            rows.iter().map(move |&(name, values, modest)| Knob {
                name: format!("{family}.{name}"),
                values,
                modest,
            })
        };
        let mut knobs = Vec::from_iter(FAMILIES.iter().flat_map(of_family));
        knobs.sort_unstable_by(|x, y| x.name.cmp(&y.name));
        knobs
    });
    &KNOBS
}

pub(super) fn find(name: &str) -> Option<&'static Knob> {
    knobs()
        .binary_search_by(|knob| knob.name().cmp(name))
        .ok()
        .map(|index| &knobs()[index])
}
