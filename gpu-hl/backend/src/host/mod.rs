//! The host device: it runs lowered kernels on this process's own threads, and needs no driver.
//!
//! `native` compiles a kernel to the processor's instructions. `launch` cuts its grid into batches,
//! which `threads` shares among the cores.
//!
//! The interpreter runs what `native` cannot, and all that is checked for races (`check`) or run by
//! the seeded scheduler (`interleave`). `code` flattens a kernel into its instructions. A `gang` is
//! some lanes that run them in lock step, one instruction over all its lanes at a time. A `team` is
//! the gangs that share memory and barriers. It touches writable buffers only through atomics, and
//! checks the bounds of every access again.
//!
//! As on a GPU that runs a subgroup in lock step, a lane may wait for another subgroup or for an
//! earlier group, but not for a lane of its own subgroup.

mod check;
mod code;
mod functions;
mod gang;
mod image;
mod interleave;
mod launch;
mod layout;
mod memory;
#[cfg_attr(
    not(all(
        feature = "jit",
        any(
            target_arch = "x86_64",
            all(
                target_arch = "aarch64",
                any(target_os = "linux", target_os = "macos", windows)
            )
        )
    )),
    path = "native/absent.rs"
)]
mod native;
mod options;
mod print;
mod properties;
mod queue;
mod sample;
mod subgroup;
mod team;
#[cfg(test)]
mod tests;
mod threads;
mod word;

use std::any::Any;
use std::ptr::NonNull;
use std::sync::{Arc, LazyLock, Mutex};

pub use check::is_check_requested;
pub use options::HostOptions;

use self::code::Code;
use self::memory::{Budget, HostMemory};
use self::native::Native;
use self::queue::HostQueue;
use self::threads::Threads;
use super::cuda::Compiler;
use super::{
    Adapter, Device, DeviceInfo, FaultRecord, FaultReport, Feature, Images, Memory, MemoryKind,
    PeerLink, Peers, Program, Queue, RawFault,
};
use crate::Result;
use crate::codegen::Tag;
use crate::ir::{Lowered, Target};
use crate::sync::lock;

/// The device's name.
const NAME: &str = "host";

/// Whether the host device with the default options compiles kernels to native code.
pub fn is_native() -> bool {
    HostOptions::default().why_interpreted().is_none()
}

/// The host device. Its options are checked when it is opened.
pub fn adapter(options: HostOptions) -> Arc<dyn Adapter> {
    Arc::new(HostAdapter {
        info: properties::describe(options.why_interpreted()),
        options,
    })
}

#[derive(Debug)]
struct HostAdapter {
    info: DeviceInfo,
    options: HostOptions,
}

impl Adapter for HostAdapter {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn open(&self) -> Result<Box<dyn Device>> {
        Ok(Box::new(HostDevice {
            target: self.options.target()?,
            kernel_group_limit: self.options.kernel_group_limit,
            seed: self.options.seed,
            is_native: self.options.why_interpreted().is_none(),
            checks: is_check_requested()? || self.options.checks,
            nvrtc: self
                .options
                .cuda_capability
                .map(Compiler::offline)
                .transpose()?,
            budget: Budget::new(self.info.total_memory),
            threads: Arc::new(Threads::new(self.info.compute_units as usize)),
        }))
    }
}

#[derive(Debug)]
struct HostDevice {
    target: Target,
    kernel_group_limit: u32,
    seed: Option<u64>,
    is_native: bool,
    checks: bool,
    nvrtc: Option<Compiler>,
    budget: Arc<Budget>,
    threads: Arc<Threads>,
}

impl Device for HostDevice {
    fn target(&self) -> &Target {
        &self.target
    }

    fn supports(&self, feature: Feature) -> bool {
        matches!(feature, Feature::ManagedMemory | Feature::FreeMemory)
    }

    fn allocate(&self, _: MemoryKind, bytes: usize) -> Result<Box<dyn Memory>> {
        Ok(Box::new(HostMemory::new(bytes, &self.budget)?))
    }

    unsafe fn register(&self, start: NonNull<u8>, bytes: usize) -> Result<Box<dyn Memory>> {
        // SAFETY: the caller vouches for the bytes, and no command outlives the memory that it
        // uses.
        Ok(Box::new(unsafe { HostMemory::borrow(start, bytes) }))
    }

    unsafe fn adopt(
        &self,
        bytes: NonNull<[u8]>,
        owner: Arc<dyn Any + Send + Sync>,
    ) -> Result<Option<Box<dyn Memory>>> {
        // SAFETY: the contract is the same.
        let memory = unsafe { HostMemory::adopt(bytes, owner, &self.budget) }?;
        Ok(Some(Box::new(memory)))
    }

    fn images(&self) -> Option<&dyn Images> {
        Some(self)
    }

    fn queue(&self, _: u32) -> Result<Box<dyn Queue>> {
        Ok(Box::new(HostQueue::new(self.threads.clone())?))
    }

    fn multiplies_matrices(&self) -> bool {
        // Unoptimised, `matrixmultiply` is tens of times slower than a kernel.
        let is_optimised = env!("BACKEND_OPT_LEVEL") != "0";
        // A device that interprets, or has another's shape, is there to test kernels.
        is_optimised && self.is_native && self.target.is_processor()
    }

    fn peers(&self) -> Option<&dyn Peers> {
        Some(self)
    }

    fn checks_everything(&self) -> bool {
        true
    }

    fn finds_races(&self) -> bool {
        self.checks
    }

    fn compile_as_emulated(&self, trusted: &dyn Fn(&Target) -> Lowered) -> Result<()> {
        let Some(nvrtc) = &self.nvrtc else {
            return Ok(());
        };
        let mut target = self.target.clone();
        target.lacking_functions = Target::NVIDIA.lacking_functions;
        nvrtc.compile_kernel(&trusted(&target)).map(drop)
    }

    fn compile(&self, kernel: &Lowered) -> Result<Box<dyn Program>> {
        let data = Arc::new(kernel.kernel.clone());
        let subgroup_width = kernel.target.subgroup_width;
        let code = Arc::new(Code::new(data.clone(), subgroup_width, self.seed));
        let compile = || Native::new(data, subgroup_width, code.layout.clone());
        let native = self.is_native.then(compile).flatten();
        if native.is_none() {
            LazyLock::force(&code.listing);
        }
        let max_group_size = self.target.max_group_size.min(self.kernel_group_limit);
        Ok(Box::new(HostProgram {
            code,
            native: native.map(Arc::new),
            max_group_size,
            budget: self.budget.clone(),
        }))
    }

    fn fault_record(&self) -> Result<Box<dyn FaultRecord>> {
        Ok(Box::<HostRecord>::default())
    }
}

impl Peers for HostDevice {
    fn link(&self, peer: &dyn Device) -> Result<Option<PeerLink>> {
        Ok((peer as &dyn Any).is::<Self>().then_some(PeerLink {
            direct: true,
            atomics: true,
            performance_rank: 0,
        }))
    }
}

#[derive(Debug)]
struct HostProgram {
    code: Arc<Code>,
    native: Option<Arc<Native>>,
    max_group_size: u32,
    budget: Arc<Budget>,
}

impl Program for HostProgram {
    fn max_group_size(&self) -> u32 {
        self.max_group_size
    }
}

#[derive(Clone, Debug, Default)]
struct HostRecord(Arc<Mutex<Vec<FaultReport>>>);

impl HostRecord {
    /// Keeps `fault` if it is the first in its report. A queue's launches run in order, so that is
    /// the last or a new one.
    fn report(&self, tag: Tag, fault: Result<RawFault>) {
        let mut reports = lock(&self.0);
        match reports
            .last_mut()
            .filter(|last| last.position == tag.report())
        {
            Some(last) => last.steps = *last.steps.start()..=tag.step(),
            None => reports.push(FaultReport {
                position: tag.report(),
                steps: tag.step()..=tag.step(),
                fault,
            }),
        }
    }
}

impl FaultRecord for HostRecord {
    fn take(&self, _used: usize) -> Vec<FaultReport> {
        std::mem::take(&mut lock(&self.0))
    }
}

/// The host's own type behind one of the traits' objects.
fn downcast<T: Any>(object: &dyn Any) -> &T {
    object
        .downcast_ref()
        .expect("an object is only passed to the device that made it")
}
