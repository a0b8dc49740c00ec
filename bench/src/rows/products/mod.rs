//! Single matrix products, against cuBLAS. The row of fused ones and that of the host are with the
//! other programs of tensors.

mod cublas;
mod peer;
mod problem;
pub(crate) mod survey;

use anyhow::Result;
use gpu_hl::DType::{self, BF16, F32, F64};

use self::peer::Peer;
pub(crate) use self::problem::Problem;
use super::{Row, Setup, rows};
use crate::timing::{Times, Work};

pub(super) const ROWS: &[Row] = rows![setup:
    "matmul-bf16-4096x4096x4096" => time(setup, BF16, 1, [4096; 3]),
    "matmul-bf16-8192x8192x8192" => time(setup, BF16, 1, [8192; 3]),
    "matmul-bf16-16x14336x4096" => time(setup, BF16, 1, [16, 14336, 4096]),
    "matmul-bf16-3000x5000x1000" => time(setup, BF16, 1, [3000, 5000, 1000]),
    "matmul-bf16-1001x1001x1001" => time(setup, BF16, 1, [1001; 3]),
    "matmul-f32-4096" => time(setup, F32, 1, [4096; 3]),
    "matmul-f64-4096" => time(setup, F64, 1, [4096; 3]),
    "matmul-batched-f32-16" => time(setup, F32, 1 << 18, [16; 3]),
];

fn time(setup: &Setup, dtype: DType, batch: usize, sizes: [usize; 3]) -> Result<Times> {
    let mut problem = Problem::new(dtype, batch, sizes);
    if setup.small {
        problem = problem.shrunk();
    }
    let factors = problem.factors(&setup.stream)?;
    let peer = Peer::new(setup, &problem, &factors)?;
    problem.check(&problem.solve(&factors), &peer.expected)?;
    let ours = || problem.solve(&factors).evaluate();
    peer.compare(Work::on(&setup.stream, ours))
}
