//! What each family of knobs is timed on. Items are integers, so that all tunings must give the
//! same bits.

use gpu_hl::prelude::*;
use gpu_hl::primitives::{Bins, Segments};
use gpu_hl::{Order, Result};

use super::work::Work;

/// The knobs whose names start with `name` and a dot, which are tuned together.
pub(crate) struct Family {
    pub name: &'static str,
    pub(super) jobs: &'static [Job],
}

/// One call of a primitive, on inputs of some size.
#[derive(Clone, Copy)]
pub(super) struct Job {
    pub log2_items: u32,
    pub lengths: Lengths,
    /// Whether it sorts in place, and so needs its outputs filled with random items before each
    /// run.
    pub sorts: bool,
    pub run: fn(&mut Work<'_>) -> Result<()>,
}

/// The lengths of a job's segments.
#[derive(Clone, Copy)]
pub(super) enum Lengths {
    None,
    Even(u32),
    Skewed,
}

impl Job {
    const fn new(run: fn(&mut Work<'_>) -> Result<()>) -> Self {
        Self {
            log2_items: 28,
            lengths: Lengths::None,
            sorts: false,
            run,
        }
    }

    const fn sort(run: fn(&mut Work<'_>) -> Result<()>) -> Self {
        Self {
            sorts: true,
            ..Self::new(run)
        }
    }

    const fn sized(self, log2_items: u32) -> Self {
        Self { log2_items, ..self }
    }

    const fn segmented(self, lengths: Lengths) -> Self {
        Self {
            lengths,
            ..self.sized(26)
        }
    }
}

/// Multiplies a matrix of zeros and ones by itself. Only the first run, which is not timed, makes that
/// and hands its result on.
fn square(work: &mut Work<'_>, dtype: DType) -> Result<()> {
    if let Some(matrix) = &work.matrix {
        return matrix.matmul(matrix).evaluate();
    }
    let side = work.bits.len().isqrt();
    let bits = work.stream.collect(work.bits.slice(..side * side)?)?;
    let bits = Tensor::from_buffer(work.stream, bits).reshape([side, side]);
    // A device without `f64` has no use for its knobs either.
    let is_lacking = dtype == DType::F64 && !work.stream.device().target().f64;
    let matrix = work
        .matrix
        .insert(bits.cast_to(if is_lacking { DType::F32 } else { dtype }));
    matrix.evaluate()?;
    let result = matrix.matmul(&*matrix);
    result.evaluate()?;
    work.stream.copy(
        &result.cast::<u32>().view()?,
        &mut work.first.slice_mut(..side * side)?,
    )
}

const SUM: Job = Job::new(|w| {
    w.stream
        .copy(&w.stream.sum(w.bits)?, &mut w.first.slice_mut(..1)?)
});
const ARGMAX: Job = Job::new(|w| {
    w.stream.copy(
        &w.stream.argmax(w.random)?.position(),
        &mut w.wide.slice_mut(..1)?,
    )
});
const SCAN: Job = Job::new(|w| w.stream.exclusive_sum(w.bits, &mut w.first));
const SELECT: Job = Job::new(|w| {
    w.stream
        .select(w.random, op!(|x: u32| x & 1 == 1), &mut w.first)
        .map(drop)
});
const BY_KEY: Job = Job::new(|w| {
    w.stream
        .reduce_by_key(
            w.runs,
            w.random,
            op!(|x: u32, y: u32| x + y),
            &mut w.first,
            &mut w.second,
        )
        .map(drop)
});
const RUNS: Job = Job::new(|w| {
    w.stream
        .run_length_encode(w.runs, &mut w.first, &mut w.wide)
        .map(drop)
});
const SHORT_BY_KEY: Job = Job::new(|w| {
    w.stream
        .reduce_by_key(
            w.bits,
            w.random,
            op!(|x: u32, y: u32| x + y),
            &mut w.first,
            &mut w.second,
        )
        .map(drop)
});
const SHORT_RUNS: Job = Job::new(|w| {
    w.stream
        .run_length_encode(w.bits, &mut w.first, &mut w.wide)
        .map(drop)
});
const SORT: Job = Job::sort(|w| w.stream.sort(&mut w.first));
const PAIRS: Job = Job::sort(|w| w.stream.sort_pairs(&mut w.first, &mut w.second));
const SORT_WIDE: Job = Job::sort(|w| w.stream.sort(&mut w.wide));
const SORT_BY: Job = Job::sort(|w| w.stream.sort_by(&mut w.first, op!(|x: u32, y: u32| x < y)));
const SORT_SEGMENTS: Job = Job::sort(|w| {
    w.stream
        .sort_segments(&mut w.first, Segments::offsets(&w.offsets))
});
const MERGE: Job = Job::new(|w| w.stream.merge(w.rising[0], w.rising[1], &mut w.first));
const SUM_SEGMENTS: Job = Job::new(|w| {
    w.stream.reduce_segments(
        w.random,
        Segments::offsets(&w.offsets),
        0,
        op!(|x: u32, y: u32| x + y),
        &mut w.first,
    )
});

const HISTOGRAM: Job = Job::new(|w| {
    w.stream.histogram(
        w.bytes,
        Bins::even(256, 0, 256),
        &mut w.first.slice_mut(..256)?,
    )
});
const COLUMNS: Job = Job::new(|w| {
    let columns = 1 << (w.random.len().ilog2() / 2);
    let shape = [w.random.len() / columns, columns];
    let add = op!(|x: u32, y: u32| x + y);
    let sums = w
        .stream
        .reduce_shaped(w.random, &shape, Order::RowMajor, &[0], 0, add)?;
    w.stream.copy(&sums, &mut w.first.slice_mut(..columns)?)
});
/// The ranges change to the opposite order.
const COPY: Job = Job::new(|w| {
    let len = w.random.len() as u32;
    let places = w.offsets.slice(1..)?.map(op!(|end: u32| len - end));
    w.stream.copy_ranges(
        w.random,
        Segments::offsets(&w.offsets),
        places,
        &mut w.first,
    )
});

pub(crate) const FAMILIES: &[Family] = &[
    Family {
        name: "reduce",
        jobs: &[SUM, ARGMAX],
    },
    Family {
        name: "reduce_small",
        jobs: &[
            SUM.sized(14),
            SUM.sized(16),
            SUM.sized(17),
            SUM.sized(19),
            SUM.sized(21),
            SUM.sized(23),
        ],
    },
    Family {
        name: "scan",
        jobs: &[SCAN],
    },
    Family {
        name: "scan_small",
        jobs: &[
            SCAN.sized(16),
            SCAN.sized(20),
            SCAN.sized(22),
            SELECT.sized(18),
            SELECT.sized(23),
        ],
    },
    Family {
        name: "select",
        jobs: &[SELECT],
    },
    Family {
        name: "reduce_by_key",
        jobs: &[BY_KEY, SHORT_BY_KEY.sized(26)],
    },
    Family {
        name: "run_length",
        jobs: &[RUNS, SHORT_RUNS.sized(26)],
    },
    Family {
        name: "histogram",
        jobs: &[HISTOGRAM],
    },
    Family {
        name: "columns",
        jobs: &[COLUMNS],
    },
    Family {
        name: "sort",
        jobs: &[SORT],
    },
    Family {
        name: "sort_pairs",
        jobs: &[PAIRS],
    },
    Family {
        name: "sort_wide",
        jobs: &[SORT_WIDE.sized(27)],
    },
    Family {
        name: "sort_small",
        jobs: &[
            SORT.sized(16),
            SORT.sized(18),
            SORT.sized(20),
            SORT.sized(21),
        ],
    },
    Family {
        name: "sort_tiny",
        jobs: &[
            SORT.sized(8),
            SORT.sized(10),
            SORT.sized(11),
            SORT.sized(12),
        ],
    },
    Family {
        name: "sort_by",
        jobs: &[SORT_BY.sized(27)],
    },
    Family {
        name: "merge",
        jobs: &[MERGE],
    },
    Family {
        name: "sort_segments",
        jobs: &[
            SORT_SEGMENTS.segmented(Lengths::Even(8)),
            SORT_SEGMENTS.segmented(Lengths::Even(256)),
            SORT_SEGMENTS.segmented(Lengths::Skewed),
        ],
    },
    Family {
        name: "sort_long_segments",
        jobs: &[SORT_SEGMENTS.segmented(Lengths::Even(1 << 22))],
    },
    Family {
        name: "reduce_segments",
        jobs: &[
            SUM_SEGMENTS.segmented(Lengths::Even(8)),
            SUM_SEGMENTS.segmented(Lengths::Even(256)),
            SUM_SEGMENTS.segmented(Lengths::Even(1 << 22)),
            SUM_SEGMENTS.segmented(Lengths::Skewed),
        ],
    },
    Family {
        name: "copy_ranges",
        jobs: &[COPY.segmented(Lengths::Skewed)],
    },
    Family {
        name: "matmul_hopper",
        jobs: &[Job::new(|w| square(w, DType::BF16)).sized(24)],
    },
    Family {
        name: "matmul_narrow",
        jobs: &[
            Job::new(|w| square(w, DType::BF16)).sized(24),
            Job::new(|w| square(w, DType::I8)).sized(24),
        ],
    },
    Family {
        name: "matmul_f32",
        jobs: &[Job::new(|w| square(w, DType::F32)).sized(24)],
    },
    Family {
        name: "matmul_f64",
        jobs: &[Job::new(|w| square(w, DType::F64)).sized(22)],
    },
];
