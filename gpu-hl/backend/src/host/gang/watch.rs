//! Tells the checker what a gang has done. In the checking mode a batch is one group.

use super::Gang;
use crate::host::check::Touch;
use crate::host::code::{Reg, Watched};
use crate::host::launch::OwnedLaunch;

impl Gang {
    pub(super) fn watch(&mut self, launch: &OwnedLaunch, watched: Watched, reads: &[Reg]) {
        let group = self.batch.first;
        match watched {
            Watched::Access { address, site } => {
                self.guarded(address, reads, &[], |this, index, compared| {
                    let mut touches = Vec::with_capacity(this.active.count());
                    this.positions(address, index).for_each(
                        &this.active,
                        this.registers.sources(),
                        |lane, position| {
                            touches.push(Touch {
                                lane: this.first + lane,
                                position,
                                failed: false,
                            });
                        },
                    );
                    if let [expected, found] = *compared {
                        let unused_bits = 64 - address.scalar.bits();
                        for touch in &mut touches {
                            let [x, y] = [expected, found]
                                .map(|reg| this.registers.lane(reg, touch.lane - this.first));
                            touch.failed = (x ^ y) << unused_bits != 0;
                        }
                    }
                    launch.check(|checker| checker.access(group, site, &touches));
                })
            }
            Watched::GroupBarrier => launch.tell(|checker| checker.barrier(group)),
            Watched::SubgroupBarrier => {
                launch.tell(|checker| checker.subgroup_barrier(group, self.active_in_group()))
            }
            Watched::Fence(scope) => {
                launch.tell(|checker| checker.fence(group, self.active_in_group(), scope))
            }
        }
    }

    fn active_in_group(&self) -> impl Iterator<Item = usize> {
        self.active.runs().flatten().map(|lane| self.first + lane)
    }
}
