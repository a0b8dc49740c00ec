//! Which rank of how many a process is.

use crate::error::unavailable;
use crate::{Error, Result};

/// Each launcher's variables for the rank, the size and the rank on the machine. An inner launcher
/// comes before the one that may have started it.
const LAUNCHERS: [(&str, [&str; 3]); 4] = [
    ("torchrun", ["RANK", "WORLD_SIZE", "LOCAL_RANK"]),
    (
        "Open MPI",
        [
            "OMPI_COMM_WORLD_RANK",
            "OMPI_COMM_WORLD_SIZE",
            "OMPI_COMM_WORLD_LOCAL_RANK",
        ],
    ),
    ("MPICH", ["PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID"]),
    // `SLURM_NTASKS` is also set for a batch script, which is one process.
    (
        "srun",
        ["SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"],
    ),
];

/// Meeting and joining take memory and time for each rank before any time-out, so a wild size must
/// not get that far.
const MAX_SIZE: usize = 1 << 20;

/// A process's place among those that work together: its rank, from 0, and their number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placement {
    pub(super) rank: usize,
    pub(super) size: usize,
    local_rank: Option<usize>,
}

impl Placement {
    /// Number `rank` of `size`.
    ///
    /// # Errors
    /// Unless `rank` is below `size`, and that is at most 2^20.
    pub fn new(rank: usize, size: usize) -> Result<Self> {
        match rank < size && size <= MAX_SIZE {
            true => Ok(Self {
                rank,
                size,
                local_rank: None,
            }),
            false => Err(Error::invalid(format!(
                "there is no rank {rank} of {size}: ranks count from 0, and there are at most {MAX_SIZE}"
            ))),
        }
    }

    /// What `torchrun`, `mpirun` or `srun` has told this process.
    ///
    /// # Errors
    /// [`Error::Unavailable`] if none of them started it, and [`Error::InvalidArgument`] for a
    /// variable that makes no sense.
    pub fn from_environment() -> Result<Self> {
        Self::from_variables(|name| {
            std::env::var_os(name).map(|value| value.to_string_lossy().into())
        })
    }

    pub(super) fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let number = |name: &str| {
            let refuse = |text: &str| {
                Error::invalid(format!(
                    "{name} is `{}`, which is no count",
                    text.escape_debug()
                ))
            };
            let text = variable(name).filter(|text| !text.is_empty());
            text.map(|text| text.trim().parse::<usize>().map_err(|_| refuse(&text)))
                .transpose()
        };
        for (position, (launcher, [rank_name, size_name, local_name])) in
            LAUNCHERS.into_iter().enumerate()
        {
            let Some(rank) = number(rank_name)? else {
                continue;
            };
            let size = number(size_name)?.ok_or_else(|| {
                Error::invalid(format!(
                    "{rank_name} is set but not {size_name}; did {launcher} start this process?"
                ))
            })?;
            let placement = Self::new(rank, size).map_err(|error| {
                Error::invalid(format!("by {rank_name} and {size_name}, {error}"))
            })?;
            let mut local_rank = number(local_name)?;
            // `srun` sets MPICH's rank and size too, but only its own local rank.
            for (_, [outer_rank, outer_size, outer_local]) in &LAUNCHERS[position + 1..] {
                if local_rank.is_none()
                    && (number(outer_rank)?, number(outer_size)?) == (Some(rank), Some(size))
                {
                    local_rank = number(outer_local)?;
                }
            }
            return Ok(Self {
                local_rank,
                ..placement
            });
        }
        let names = LAUNCHERS
            .map(|(launcher, [rank, ..])| format!("{rank} ({launcher})"))
            .join(", ");
        Err(unavailable(
            "this process's rank",
            format!("none of {names} is set"),
        ))
    }

    /// This process's number, from 0.
    pub fn rank(self) -> usize {
        self.rank
    }

    /// The number of processes.
    pub fn size(self) -> usize {
        self.size
    }

    /// Its number among those on its machine, for choosing a GPU, if a launcher has told it.
    pub fn local_rank(self) -> Option<usize> {
        self.local_rank
    }

    pub(super) fn failure(self, reason: impl Into<String>) -> Error {
        Error::communication(self.rank, self.size, reason)
    }
}
