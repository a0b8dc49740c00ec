//! cuFFT, out of place, with its plan and its scratch memory made beforehand.

use std::ffi::c_int;

use anyhow::{Result, bail};
use cudarc::cufft::sys::cufftType;
use cudarc::cufft::{CudaFft, FftDirection, result, sys};
use gpu_hl::prelude::*;

use super::problem::{Kind, Problem};
use crate::cuda::CudaPeer;
use crate::foreign::Foreign;
use crate::rows::{Setup, Skip};
use crate::timing::Work;

pub(super) struct Cufft {
    peer: CudaPeer,
    plan: CudaFft,
    kind: cufftType,
    /// A copy of our input, since a real inverse overwrites its own.
    input: Foreign,
    output: Foreign,
}

impl Cufft {
    pub(super) fn new(setup: &Setup, problem: &Problem, input: &AnyTensor) -> Result<Self> {
        let peer = CudaPeer::new(setup)?;
        // SAFETY: it only looks for the library.
        if !unsafe { sys::is_culib_present() } {
            bail!(Skip("its peer needs cuFFT"));
        }
        let kind = match (problem.kind, problem.is_double) {
            (Kind::Complex, false) => cufftType::CUFFT_C2C,
            (Kind::Complex, true) => cufftType::CUFFT_Z2Z,
            (Kind::Real, false) => cufftType::CUFFT_R2C,
            (Kind::Real, true) => cufftType::CUFFT_D2Z,
            (Kind::RealInverse, false) => cufftType::CUFFT_C2R,
            (Kind::RealInverse, true) => cufftType::CUFFT_Z2D,
        };
        let zeros = Tensor::<f32>::zeros(&setup.stream, problem.output_shape());
        Ok(Self {
            plan: plan(&peer, problem, kind)?,
            peer,
            kind,
            input: Foreign::new(input)?,
            output: Foreign::new(&zeros.cast_to(problem.output_type()))?,
        })
    }

    /// Runs it once. The result is only valid until it runs again.
    pub(super) fn result(&self) -> Result<AnyTensor> {
        self.work().sample(1)?;
        Ok(self.output.tensor.clone())
    }

    pub(super) fn work(&self) -> Work<'_> {
        self.peer.work(|| self.start())
    }

    fn start(&self) -> Result<()> {
        let plan = self.plan.handle();
        let from = self.input.address;
        let to = self.output.address;
        let forward = FftDirection::Forward as c_int;
        // SAFETY: both arrays are live, and have the types and the shapes that the plan is for.
        unsafe {
            match self.kind {
                cufftType::CUFFT_C2C => result::exec_c2c(plan, from as _, to as _, forward),
                cufftType::CUFFT_Z2Z => result::exec_z2z(plan, from as _, to as _, forward),
                cufftType::CUFFT_R2C => result::exec_r2c(plan, from as _, to as _),
                cufftType::CUFFT_D2Z => result::exec_d2z(plan, from as _, to as _),
                cufftType::CUFFT_C2R => result::exec_c2r(plan, from as _, to as _),
                cufftType::CUFFT_Z2D => result::exec_z2d(plan, from as _, to as _),
            }
        }?;
        Ok(())
    }
}

fn plan(peer: &CudaPeer, problem: &Problem, kind: cufftType) -> Result<CudaFft> {
    let count = |extents: &[usize]| c_int::try_from(extents.iter().product::<usize>());
    let lengths = problem.lengths().iter().map(|&len| c_int::try_from(len));
    let lengths: Vec<_> = lengths.collect::<Result<_, _>>()?;
    let outer = count(&problem.shape[..problem.axes.start])?;
    let inner = count(&problem.shape[problem.axes.end..])?;
    // With no layout, each transform follows the one before. Columns are interleaved instead.
    let layout = (inner > 1).then_some(&lengths[..]);
    let stream = peer.stream.clone();
    let batch = outer * inner;
    Ok(CudaFft::plan_many(
        &lengths, layout, inner, 1, layout, inner, 1, kind, batch, stream,
    )?)
}
