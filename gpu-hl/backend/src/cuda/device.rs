//! An open device, which makes all other objects.

use std::ptr::NonNull;
use std::sync::Arc;

use super::compiler::Compiler;
use super::context::Context;
use super::fault::FaultRecord;
use super::graph::Graph;
use super::library::call;
use super::memory::Memory;
use super::nccl::Network;
use super::program::Program;
use super::queue::Queue;
use crate::Result;
use crate::codegen::{self, Dialect};
use crate::ir::{Lowered, Target};
use crate::{Commands, Feature, MemoryKind};

#[derive(Debug)]
pub(super) struct Device {
    pub context: Arc<Context>,
    pub compiler: Compiler,
    pub target: Target,
    /// Whether the host may touch managed memory while a kernel runs. Where it may not, doing so is
    /// a crash.
    pub concurrent_managed_access: bool,
    pub cooperative_launch: bool,
    /// Whether it is part of a system on a chip, as in the Tegra family. Those cannot share memory
    /// between processes.
    pub is_integrated: bool,
    pub max_priority: u32,
}

impl crate::Device for Device {
    fn target(&self) -> &Target {
        &self.target
    }

    fn supports(&self, feature: Feature) -> bool {
        match feature {
            Feature::ManagedMemory => self.concurrent_managed_access,
            Feature::CooperativeLaunch => self.cooperative_launch,
            Feature::CudaPrograms
            | Feature::Occupancy
            | Feature::CachePreference
            | Feature::PointerInfo => true,
            Feature::NativeF16 | Feature::FreeMemory | Feature::Limits | Feature::WaitPolicy => {
                true
            }
            Feature::Ipc => cfg!(target_os = "linux") && !self.is_integrated,
            _ => false,
        }
    }

    fn allocate(&self, kind: MemoryKind, bytes: usize) -> Result<Box<dyn crate::Memory>> {
        Ok(Box::new(Memory::new(&self.context, kind, bytes)?))
    }

    unsafe fn register(&self, start: NonNull<u8>, bytes: usize) -> Result<Box<dyn crate::Memory>> {
        // SAFETY: the caller vouches for the bytes.
        Ok(Box::new(unsafe {
            Memory::register(&self.context, start, bytes)
        }?))
    }

    fn images(&self) -> Option<&dyn crate::Images> {
        Some(self)
    }

    fn max_priority(&self) -> u32 {
        self.max_priority
    }

    fn queue(&self, priority: u32) -> Result<Box<dyn crate::Queue>> {
        Ok(Box::new(Queue::new(&self.context, priority)?))
    }

    fn set_profiling(&self, running: bool) -> Result<()> {
        let cu = self.context.current()?;
        // SAFETY: the functions take no arguments.
        unsafe {
            if running {
                call!(cu.cuProfilerStart())
            } else {
                call!(cu.cuProfilerStop())
            }
        }
    }

    fn capture(&self, commands: Commands<'_>) -> Result<Option<Arc<dyn crate::Graph>>> {
        Ok(Some(Arc::new(Graph::capture(&self.context, commands)?)))
    }

    fn compile(&self, kernel: &Lowered) -> Result<Box<dyn crate::Program>> {
        let source = codegen::print(kernel, Dialect::Cuda);
        let cubin = self.compiler.compile(&kernel.kernel.name, &source)?;
        // SAFETY: NVRTC made the cubin from this source, and the cache gives back only what it was
        // given.
        Ok(Box::new(unsafe {
            Program::load(&self.context, &cubin, source)
        }?))
    }

    fn toolchain(&self) -> Option<&dyn crate::native::Toolchain> {
        Some(self)
    }

    fn packs_launches(&self) -> bool {
        true
    }

    fn interop(&self) -> Option<&dyn crate::Interop> {
        Some(self)
    }

    fn peers(&self) -> Option<&dyn crate::Peers> {
        Some(self)
    }

    fn ipc(&self) -> Option<&dyn crate::Ipc> {
        Some(self)
    }

    fn network(&self) -> Result<Option<Box<dyn crate::Network>>> {
        Ok(Some(Box::new(Network::load(&self.context)?)))
    }

    fn fault_record(&self) -> Result<Box<dyn crate::FaultRecord>> {
        Ok(Box::new(FaultRecord::new(&self.context)?))
    }
}
