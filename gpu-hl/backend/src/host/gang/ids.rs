//! Where each lane is in its launch.

use super::Gang;
use crate::host::code::Reg;
use crate::host::launch::OwnedLaunch;
use crate::host::word::{Word, with_bits};
use crate::ir::Builtin;

impl Gang {
    pub(super) fn builtin(&mut self, launch: &OwnedLaunch, builtin: Builtin, result: Reg) {
        let group_lanes = launch.group_lanes();
        with_bits!(result.scalar, W => {
            let (results, _) = self.registers.write(result);
            for lane in self.active.span() {
                let in_batch = self.first + lane;
                let mut group = self.batch.first;
                group[0] += (in_batch / group_lanes) as u32;
                let index = (in_batch % group_lanes) as u32;
                results[lane] = W::from_raw(value(launch, builtin, group, index));
            }
        });
    }
}

/// The value of `builtin` in the lane with this `index` in `group`.
fn value(launch: &OwnedLaunch, builtin: Builtin, group: [u32; 3], index: u32) -> u64 {
    let [width, height, _] = launch.group;
    let subgroup_width = launch.code.subgroup_width as u32;
    let axis = usize::from(builtin.axis().unwrap_or(0));
    let group_size = u64::from(launch.group[axis]);
    let local_id = || match axis {
        0 => u64::from(index % width),
        1 => u64::from(index / width % height),
        _ => u64::from(index / (width * height)),
    };
    match builtin {
        Builtin::GlobalId(_) => u64::from(group[axis]) * group_size + local_id(),
        Builtin::GlobalSize(_) => u64::from(launch.grid[axis]) * group_size,
        Builtin::LocalId(_) => local_id(),
        Builtin::GroupSize(_) => group_size,
        Builtin::GroupId(_) => group[axis].into(),
        Builtin::GroupCount(_) => launch.grid[axis].into(),
        Builtin::LocalIndex => index.into(),
        Builtin::SubgroupWidth => subgroup_width.into(),
        Builtin::SubgroupId => (index / subgroup_width).into(),
        Builtin::Lane => (index % subgroup_width).into(),
        _ => unreachable!("the host lacks {builtin:?}"),
    }
}
