//! Single Fourier transforms, against cuFFT. The two rows of fused ones are with the other programs
//! of tensors.

mod cufft;
pub(crate) mod first_call;
mod on_the_host;
mod peer;
mod problem;
pub(crate) mod survey;

use anyhow::Result;

use self::peer::Peer;
use self::problem::{Kind, Problem};
use super::{Row, Setup, rows};
use crate::timing::{Times, Work};

pub(super) const ROWS: &[Row] = rows![setup:
    "fft-1d-1024" => batch(setup, 1024),
    "fft-1d-1000" => batch(setup, 1000),
    "fft-1d-1009" => batch(setup, 1009),
    "fft-1d-1048576" => batch(setup, setup.size(1 << 20)),
    "fft-2d" => time(setup, &Problem::whole(Kind::Complex, &[setup.size(1 << 24).isqrt(); 2])),
    "fft-3d-real" => {
        let side = if setup.small { 16 } else { 512 };
        time(setup, &Problem::whole(Kind::Real, &[side; 3]))
    },
];

pub(super) const HOST_ROWS: &[Row] = rows! { on "host", setup:
    "host-fft" => on_the_host::plane(setup),
};

/// About 2^26 items, in rows of `len`.
fn batch(setup: &Setup, len: usize) -> Result<Times> {
    let problem = Problem::rows(Kind::Complex, setup.size(1 << 26), len);
    time(setup, &problem)
}

fn time(setup: &Setup, problem: &Problem) -> Result<Times> {
    let input = problem.input(&setup.stream)?;
    let peer = Peer::new(setup, problem, &input)?;
    peer.check(&problem.solve(&input))?;
    peer.compare(Work::on(&setup.stream, || problem.solve(&input).evaluate()))
}
