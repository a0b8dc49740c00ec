//! Where each lane is in its launch.

use super::Gang;
use super::ramp::Ramp;
use super::registers::write_ramp;
use crate::host::code::Reg;
use crate::host::launch::OwnedLaunch;
use crate::ir::Builtin;

/// The length of a stretch that lasts to the gang's end.
const ALL: u32 = u32::MAX;

impl Gang {
    pub(super) fn builtin(&mut self, launch: &OwnedLaunch, builtin: Builtin, result: Reg) {
        let lanes = self.active.span();
        let mut start = lanes.start;
        while start < lanes.end {
            let (value, step, length) = self.stretch(launch, builtin, (self.first + start) as u32);
            let ramp = Ramp::through(start, value, step);
            let end = lanes.end.min(start.saturating_add(length as usize));
            if (start..end) == lanes {
                return self.registers.set(result, ramp);
            }
            write_ramp(self.registers.write(result).0, result, ramp, start..end);
            start = end;
        }
    }

    /// The value in a lane of the batch, the step to the next lane's, and for how many lanes that
    /// step holds.
    fn stretch(&self, launch: &OwnedLaunch, builtin: Builtin, lane: u32) -> (u64, u64, u32) {
        let [width, height, _] = launch.group;
        let lanes = launch.group_lanes() as u32;
        let subgroup = launch.code.subgroup_width as u32;
        let group = lane / lanes;
        let index = lane % lanes;
        let axis = usize::from(builtin.axis().unwrap_or(0));
        let group_id = self.batch.first[axis] + if axis == 0 { group } else { 0 };
        let local_id = || match axis {
            _ if launch.group[axis] == 1 => (0, 0, lanes - index),
            0 => (index % width, 1, width - index % width),
            1 => (index / width % height, 0, width - index % width),
            _ => (
                index / (width * height),
                0,
                width * height - index % (width * height),
            ),
        };
        let rest_of_subgroup = || (subgroup - index % subgroup).min(lanes - index);
        let (value, step, length) = match builtin {
            Builtin::GlobalId(_) => {
                let (local, step, length) = local_id();
                let value = u64::from(group_id) * u64::from(launch.group[axis]) + u64::from(local);
                return match axis {
                    0 if width == lanes => (value, 1, ALL),
                    1 | 2 if launch.group[axis] == 1 => (value, 0, ALL),
                    _ => (value, step, length),
                };
            }
            Builtin::GlobalSize(_) => {
                return (
                    u64::from(launch.grid[axis]) * u64::from(launch.group[axis]),
                    0,
                    ALL,
                );
            }
            Builtin::LocalId(_) => local_id(),
            Builtin::GroupSize(_) => (launch.group[axis], 0, ALL),
            Builtin::GroupId(_) => (group_id, 0, if axis == 0 { lanes - index } else { ALL }),
            Builtin::GroupCount(_) => (launch.grid[axis], 0, ALL),
            Builtin::LocalIndex => (index, 1, lanes - index),
            Builtin::SubgroupWidth => (subgroup, 0, ALL),
            Builtin::SubgroupId => (index / subgroup, 0, rest_of_subgroup()),
            Builtin::Lane => (index % subgroup, 1, rest_of_subgroup()),
            _ => unreachable!("the host lacks {builtin:?}"),
        };
        (value.into(), step, length)
    }
}
