//! Jacobi's method, for eigenvalues and for singular values.
//!
//! It keeps a unitary V, which starts as the identity, and `G = A V`. A step rotates the same two
//! columns of both. For singular values it makes those of G orthogonal (Hestenes's one-sided
//! method). For eigenvalues it clears their entry of `Vᴴ G`, which is never stored. Steps touch
//! only their own columns, so all the pairs of a *round* are rotated at once.

mod kernels;
mod steps;

use super::policy::{Jobs, Policy};
use super::stack::{Output, PANEL, Stack};
use super::team::Defect;
use crate::Result;
use crate::lang::dynamic::DynViewMut;
use crate::runtime::with_fitting_groups;

/// About ten are usual.
const MOST_SWEEPS: u32 = 100;
/// The rows that are worth a lane, where a team has a whole matrix.
const ROWS_PER_LANE: usize = 16;
/// The most lanes for one pair of columns, where it is a job of its own.
const LANES_PER_PAIR: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Problem {
    /// A is the Hermitian matrix that has the given lower triangle. Its values ascend.
    Eigen,
    /// A is the adjoint of the given matrix. Its values descend.
    Singular,
    /// The same, without V and G.
    SingularValues,
}

impl Problem {
    /// How many of G and V are in a workspace.
    fn matrices(self) -> usize {
        match self {
            Self::Eigen | Self::Singular => 2,
            Self::SingularValues => 1,
        }
    }
}

/// What the method gives. A part that the problem does not ask for has no rows.
pub(super) struct Spectrum<S = Stack> {
    /// One row of real numbers.
    pub values: S,
    /// V.
    pub vectors: S,
    /// A multiple of G.
    pub images: S,
}

impl Spectrum {
    /// The matrices are square. One that is not finite is a fault.
    pub(super) fn new(matrices: &Stack, problem: Problem) -> Result<Self> {
        let size = matrices.rows();
        let dtype = matrices.dtype();
        let square_if = |is_wanted| matrices.output(dtype, if is_wanted { size } else { 0 }, size);
        let mut outputs = Spectrum {
            values: matrices.output(dtype.real(), 1, size)?,
            vectors: square_if(problem != Problem::SingularValues)?,
            images: square_if(problem == Problem::Singular)?,
        };
        let jobs = Jobs {
            count: matrices.count(),
            workspace: [size, size * problem.matrices() + 2],
            lanes: [size.div_ceil(ROWS_PER_LANE), size / 2],
        };
        if size <= PANEL || matrices.is_empty() || jobs.policy(matrices).is_shared {
            in_one_launch(matrices, problem, jobs, &mut outputs)?;
        } else {
            with_fitting_groups(|| round_by_round(matrices, problem, jobs, &mut outputs))?;
        }
        Ok(Self {
            values: outputs.values.finish()?,
            vectors: outputs.vectors.finish()?,
            images: outputs.images.finish()?,
        })
    }
}

fn in_one_launch(
    matrices: &Stack,
    problem: Problem,
    jobs: Jobs,
    outputs: &mut Spectrum<Output<'_>>,
) -> Result<()> {
    jobs.launch(matrices, &mut |config, policy, spill| {
        let arguments = (
            jobs.count,
            matrices.rows() as u32,
            matrices.items()?,
            &mut outputs.values.view_mut(),
            &mut outputs.vectors.view_mut(),
            &mut outputs.images.view_mut(),
            spill,
        );
        kernels::jacobi::launch(matrices.stream(), config, policy, problem, arguments)
    })
}

fn round_by_round(
    matrices: &Stack,
    problem: Problem,
    jobs: Jobs,
    outputs: &mut Spectrum<Output<'_>>,
) -> Result<()> {
    let stream = matrices.stream();
    let size = matrices.rows() as u32;
    let policy_for = |lanes| Jobs { lanes, ..jobs }.policy_in_buffer(matrices);
    let policy = policy_for([matrices.rows(); 2]);
    let config = policy.grid(jobs.count);
    let mut workspaces = jobs.workspaces(matrices)?;
    let mut workspaces = workspaces.view_mut();

    let mut units = matrices.output(matrices.dtype().real(), 1, 1)?;
    let mut units = units.view_mut();
    let arguments = (size, matrices.items()?, &mut units, &mut workspaces);
    kernels::start_jacobi::launch(stream, config, policy, problem, arguments)?;

    let pair_policy = policy_for([matrices.rows().min(LANES_PER_PAIR), 1]);
    converge(matrices, problem, pair_policy, &mut workspaces)?;

    let arguments = (
        size,
        units.view(),
        &mut outputs.values.view_mut(),
        &mut outputs.vectors.view_mut(),
        &mut outputs.images.view_mut(),
        &mut workspaces,
    );
    kernels::finish_jacobi::launch(stream, config, policy, problem, arguments)
}

/// Sweeps until no matrix needs it. It waits for each sweep, to learn that.
fn converge(
    matrices: &Stack,
    problem: Problem,
    policy: Policy,
    workspaces: &mut DynViewMut<'_>,
) -> Result<()> {
    let stream = matrices.stream();
    let size = matrices.rows() as u32;
    let config = policy.grid(matrices.count() * (matrices.rows() / 2));
    let mut active = stream.upload(&vec![1u32; matrices.count()])?;
    let mut sweeps = 0;
    loop {
        let mut unsettled = stream.zeros::<u32>(matrices.count())?;
        for round in 0..(size - 1) | 1 {
            let arguments = (size, round, &active, &mut unsettled, &mut *workspaces);
            kernels::jacobi_round::launch(stream, config, policy, problem, arguments)?;
        }
        active = unsettled;
        sweeps += 1;
        let Some(index) = stream.download(&active)?.iter().position(|&flag| flag != 0) else {
            return Ok(());
        };
        if sweeps == MOST_SWEEPS {
            let defect = Defect::NotConverging.text();
            return Err(matrices
                .site
                .refuse(format_args!("matrix {index} of the batch {defect}")));
        }
    }
}
