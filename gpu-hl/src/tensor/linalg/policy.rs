//! How many lanes share a job, and where its workspace lies.

use super::entry;
use super::stack::Stack;
use crate::lang::Target;
use crate::lang::dynamic::{DynBuffer, DynViewMut, Types};
use crate::runtime::with_fitting_groups;
use crate::tensor::rows::item_type;
use crate::{LaunchConfig, Result};

/// The sizes of a team on a GPU. Each is a kernel of its own.
const TEAM_SIZES: [usize; 5] = [8, 16, 32, 128, 512];
/// The most lanes of a team on a GPU that has no shuffles, where each reads the sums of all others.
const MOST_LANES_WITHOUT_SHUFFLES: usize = 64;
/// The fewest lanes of a group on a GPU, and those that read a long column side by side.
const WARP: usize = 32;
/// The lanes of a group on a processor, which share vector instructions.
const VECTOR_LANES: usize = 16;
/// The largest workspace that one lane of a GPU has to itself.
const LANE_BYTES: usize = 256;
/// The most shared memory for a group on a processor, which its second-level cache should hold.
const CACHE_BYTES: usize = 512 << 10;
/// The shared memory that is left for reductions.
const RESERVED_BYTES: usize = 8 << 10;
/// Positions in a workspace have 32 bits.
const MOST_ENTRIES: usize = 1 << 31;

/// Work of one kind, on one matrix or a part of one each.
#[derive(Clone, Copy)]
pub(super) struct Jobs {
    pub count: usize,
    /// The rows and the columns of a job's workspace.
    pub workspace: [usize; 2],
    /// How many lanes a job can keep busy down a column, and across the columns.
    pub lanes: [usize; 2],
}

/// What a kernel is built for. All the counts are powers of two.
#[derive(Clone, Copy, Debug, Hash)]
pub(super) struct Policy {
    pub types: Types,
    /// The lanes of a team that share a column.
    pub down: usize,
    /// The columns that a team works on at once.
    pub across: usize,
    /// The teams in a group.
    pub teams: usize,
    /// Whether workspaces are in shared memory, and not in a buffer. If not, a group is one team.
    pub is_shared: bool,
}

/// Starts a kernel, which is given a buffer for the workspaces that are not in shared memory.
type Launch<'a> = &'a mut dyn FnMut(LaunchConfig, Policy, &mut DynViewMut<'_>) -> Result<()>;

impl Policy {
    pub(super) fn group(self) -> usize {
        self.down * self.across * self.teams
    }

    pub(super) fn grid(self, jobs: usize) -> LaunchConfig {
        LaunchConfig::grid(jobs.div_ceil(self.teams))
    }
}

impl Jobs {
    /// Starts `kernel` for matrices of the type and the stream of `matrices`.
    pub(super) fn launch(self, matrices: &Stack, kernel: Launch<'_>) -> Result<()> {
        if self.count == 0 || self.workspace.contains(&0) {
            return Ok(());
        }
        with_fitting_groups(|| {
            let policy = self.policy(matrices);
            let mut config = policy.grid(self.count);
            let mut spill = match policy.is_shared {
                true => Self { count: 0, ..self }.workspaces(matrices)?,
                false => self.workspaces(matrices)?,
            };
            if policy.is_shared {
                config = config.shared_bytes(policy.teams * self.shared_bytes(matrices));
            }
            kernel(config, policy, &mut spill.view_mut())
        })
    }

    /// A buffer for the workspaces of all jobs.
    pub(super) fn workspaces(self, matrices: &Stack) -> Result<DynBuffer> {
        let [rows, columns] = self.workspace;
        let entries = rows.saturating_mul(columns);
        if entries > MOST_ENTRIES {
            let reason = format_args!("a matrix of {rows} rows is too large for it");
            return Err(matrices.site.refuse(reason));
        }
        let len = entries.saturating_mul(self.count);
        DynBuffer::zeros(matrices.stream(), item_type(matrices.dtype()), len)
    }

    /// The size of a workspace in shared memory, where a column has an odd length.
    fn shared_bytes(self, matrices: &Stack) -> usize {
        let [rows, columns] = self.workspace;
        (rows | 1)
            .saturating_mul(columns)
            .saturating_mul(matrices.dtype().size())
    }

    /// The policy that keeps workspaces in shared memory, if they fit there.
    pub(super) fn policy(self, matrices: &Stack) -> Policy {
        let target = matrices.stream().device().target();
        let bytes = self.shared_bytes(matrices);
        let mut room = (target.max_shared_bytes as usize).saturating_sub(RESERVED_BYTES);
        let least_group = least_group(target);
        let has_a_lane_each = if target.is_processor() {
            room = room.min(CACHE_BYTES);
            self.count >= least_group / 2
        } else {
            bytes <= LANE_BYTES
        };

        let one_team = self.policy_in_buffer(matrices);
        let shared_by = |down: usize, across: usize| Policy {
            down,
            across,
            teams: (least_group / (down * across)).max(1),
            is_shared: true,
            ..one_team
        };
        let [down, across] = self.team(target, 1);
        let choices = [
            has_a_lane_each.then(|| shared_by(1, 1)),
            Some(shared_by(down, across)),
        ];
        let fits = |policy: &Policy| bytes.saturating_mul(policy.teams) <= room;
        choices.into_iter().flatten().find(fits).unwrap_or(one_team)
    }

    /// The policy for workspaces that are in a buffer.
    pub(super) fn policy_in_buffer(self, matrices: &Stack) -> Policy {
        let target = matrices.stream().device().target();
        let [down, across] = self.team(target, least_group(target));
        Policy {
            types: entry::types(matrices.dtype()),
            down,
            across,
            teams: 1,
            is_shared: false,
        }
    }

    /// The lanes down and across of a team that has at least `least` lanes.
    fn team(self, target: &Target, least: usize) -> [usize; 2] {
        if target.is_processor() {
            return [least_group(target), 1];
        }
        let largest = match target.subgroup_width as usize {
            VECTOR_LANES.. => TEAM_SIZES[TEAM_SIZES.len() - 1],
            _ => MOST_LANES_WITHOUT_SHUFFLES,
        };
        let most = 1 << target.fit_group(largest).ilog2();
        let [down, across] = self.lanes.map(|lanes| lanes.min(most).next_power_of_two());
        let size = TEAM_SIZES.into_iter().find(|&size| size >= down * across);
        let lanes = size.unwrap_or(most).max(least).min(most);
        let across = across.min(lanes / down.min(WARP)).max(1);
        [lanes / across, across]
    }
}

/// The lanes of the smallest group that wastes none of the device's.
fn least_group(target: &Target) -> usize {
    let lanes = match target.is_processor() {
        true => target.fit_group(VECTOR_LANES).min(VECTOR_LANES),
        false => target.fit_group(WARP),
    };
    1 << lanes.ilog2()
}
