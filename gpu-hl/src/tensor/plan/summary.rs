//! What a user is told of a plan.

use std::fmt;
use std::panic::Location;

use super::CompiledPlan;
use crate::Device;
use crate::generator::Place;

/// The kernels that compute some tensors, in order. Its `Display` has a line for each.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    kernels: Vec<PlannedKernel>,
}

/// One kernel of a [`Plan`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PlannedKernel {
    /// Where the last of its results was made. Profiles name it by this too.
    pub location: &'static Location<'static>,
    /// How many operations are fused in it. Views are not counted.
    pub operations: usize,
    /// 2 for a long reduction on a device that needs a second launch to finish it, and otherwise 1.
    pub launches: usize,
    /// The size of what it reads. An element that is read several times counts once.
    pub bytes_read: usize,
    /// The size of what it writes.
    pub bytes_written: usize,
}

impl Plan {
    /// The kernels. There are none for a tensor that is in memory already.
    pub fn kernels(&self) -> &[PlannedKernel] {
        &self.kernels
    }

    /// All that they read and write.
    pub fn bytes_moved(&self) -> usize {
        let each = self
            .kernels
            .iter()
            .map(|kernel| kernel.bytes_read.saturating_add(kernel.bytes_written));
        each.fold(0, usize::saturating_add)
    }

    pub(in crate::tensor) fn append(&mut self, later: Self) {
        self.kernels.extend(later.kernels);
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "kernels: {}, bytes moved: {}",
            self.kernels.len(),
            self.bytes_moved()
        )?;
        for PlannedKernel {
            location,
            operations,
            bytes_read,
            bytes_written,
            ..
        } in &self.kernels
        {
            let file = location.file();
            let line = location.line();
            write!(
                f,
                "\n  {file}:{line}: operations: {operations}, read: {bytes_read}, written: {bytes_written}"
            )?;
        }
        Ok(())
    }
}

impl CompiledPlan {
    pub(in crate::tensor) fn describe(
        &self,
        device: &Device,
        place_of: &dyn Fn(usize) -> Place,
    ) -> Plan {
        let kernels = self.steps.iter().map(|step| PlannedKernel {
            location: place_of(step.last_output),
            operations: step.operations,
            launches: step.launcher.launches(device),
            bytes_read: step.bytes_read,
            bytes_written: step.bytes_written,
        });
        Plan {
            kernels: kernels.collect(),
        }
    }
}
