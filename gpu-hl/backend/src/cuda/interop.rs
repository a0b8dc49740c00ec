//! Handles out of this back end's objects, and objects around the handles of others.

use std::any::Any;
use std::ffi::{CStr, c_void};
use std::ptr::{null, null_mut};
use std::sync::Arc;

use cuda_sys::driver::{
    CU_STREAM_PER_THREAD, CUcontext, CUmemorytype, CUpointer_attribute as Attribute,
};

use super::device::Device;
use super::function::Module;
use super::graph::Graph;
use super::image::Image;
use super::library::call;
use super::memory::Memory;
use super::native;
use super::program::Program;
use super::queue::Queue;
use super::signal::Signal;
use crate::Result;
use crate::helpers::Raw;
use crate::native::Binary;
use crate::{Handle, ImageShape, Interop, MemoryKind, Ownership, PointerInfo};

impl Interop for Device {
    fn context(&self) -> Handle {
        Handle::CudaContext(self.context.raw.0.cast(), self.context.device)
    }

    fn handle(&self, object: &dyn Any, offset: usize) -> Option<Handle> {
        None.or(object
            .downcast_ref()
            .map(|queue: &Queue| Handle::CudaStream(queue.stream.0.cast())))
            .or(object
                .downcast_ref()
                .map(|signal: &Signal| Handle::CudaEvent(signal.event.0.cast())))
            .or(object
                .downcast_ref()
                .map(|memory: &Memory| Handle::CudaMemory(memory.address + offset as u64)))
            .or(object
                .downcast_ref()
                .map(|image: &Image| Handle::CudaArray(image.array.0.cast())))
            .or(object
                .downcast_ref()
                .map(|graph: &Graph| Handle::CudaGraph(graph.executable.0.cast())))
            .or(object
                .downcast_ref()
                .map(|module: &native::Module| Handle::CudaModule(module.loaded.raw.0.cast())))
            .or(object
                .downcast_ref()
                .map(|kernel: &native::Kernel| Handle::CudaKernel(kernel.function.raw.0.cast())))
            .or(object
                .downcast_ref()
                .map(|program: &Program| Handle::CudaKernel(program.function.raw.0.cast())))
    }

    fn enter(&self) -> Result<()> {
        self.context.current().map(drop)
    }

    fn synchronize(&self) -> Result<()> {
        let cu = self.context.current()?;
        // SAFETY: it takes no arguments, and the context is current.
        unsafe { call!(cu.cuCtxSynchronize()) }
    }

    fn pointer_info(&self, address: u64) -> Result<Option<PointerInfo>> {
        let mut space = 0u32;
        let mut managed = 0u32;
        let mut ordinal = -1i32;
        let mut start = 0u64;
        let mut bytes = 0usize;
        let mut attributes = [
            Attribute::CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
            Attribute::CU_POINTER_ATTRIBUTE_IS_MANAGED,
            Attribute::CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
            Attribute::CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
            Attribute::CU_POINTER_ATTRIBUTE_RANGE_SIZE,
        ];
        let mut values: [*mut c_void; 5] = [
            (&raw mut space).cast(),
            (&raw mut managed).cast(),
            (&raw mut ordinal).cast(),
            (&raw mut start).cast(),
            (&raw mut bytes).cast(),
        ];
        let cu = self.context.current()?;
        // SAFETY: each value has its attribute's type. The driver takes any address, and does not
        // touch it.
        unsafe {
            call!(cu.cuPointerGetAttributes(
                5,
                attributes.as_mut_ptr(),
                values.as_mut_ptr(),
                address
            ))
        }?;
        let kind = match CUmemorytype(space) {
            _ if managed != 0 => MemoryKind::Managed,
            CUmemorytype::CU_MEMORYTYPE_DEVICE => MemoryKind::Device,
            CUmemorytype::CU_MEMORYTYPE_HOST if bytes > 0 => MemoryKind::Pinned,
            _ => return Ok(None),
        };
        Ok(Some(PointerInfo {
            kind,
            start,
            bytes,
            is_own: ordinal == self.context.device,
        }))
    }

    unsafe fn adopt_queue(
        &self,
        handle: Handle,
        ownership: Ownership,
    ) -> Result<Box<dyn crate::Queue>> {
        let Handle::CudaStream(stream) = handle else {
            return Err(handle.refusal("it is no `CudaStream`"));
        };
        if stream.cast() == CU_STREAM_PER_THREAD {
            return Err(handle.refusal("it names another stream on each thread"));
        }
        let (cu, mut context): (_, CUcontext) = (self.context.current()?, null_mut());
        // SAFETY: the stream is live, and the other pointer is to a live handle.
        unsafe { call!(cu.cuStreamGetCtx(stream.cast(), &mut context)) }?;
        if context != self.context.raw.0 {
            return Err(handle.refusal("it is of another context"));
        }
        let owned = ownership == Ownership::Owned;
        Ok(Box::new(Queue {
            context: self.context.clone(),
            stream: Raw(stream.cast()),
            owned,
        }))
    }

    unsafe fn adopt_signal(
        &self,
        handle: Handle,
        ownership: Ownership,
    ) -> Result<Arc<dyn crate::Signal>> {
        let Handle::CudaEvent(event) = handle else {
            return Err(handle.refusal("it is no `CudaEvent`"));
        };
        let owned = ownership == Ownership::Owned;
        Ok(Arc::new(Signal {
            context: self.context.clone(),
            event: Raw(event.cast()),
            owned,
        }))
    }

    unsafe fn adopt_memory(
        &self,
        handle: Handle,
        bytes: usize,
        ownership: Ownership,
    ) -> Result<Box<dyn crate::Memory>> {
        let Handle::CudaMemory(address) = handle else {
            return Err(handle.refusal("it is no `CudaMemory`"));
        };
        let info = self
            .pointer_info(address)?
            .ok_or_else(|| handle.refusal("the driver does not know the address"))?;
        let room = (info.start + info.bytes as u64).saturating_sub(address);
        let owned = ownership == Ownership::Owned;
        Err(handle.refusal(match () {
            _ if !matches!(info.kind, MemoryKind::Device | MemoryKind::Managed) => {
                "it is the host's memory".into()
            }
            _ if !info.is_own => "it is another device's memory".into(),
            _ if !address.is_multiple_of(16) => {
                "it is not a multiple of 16; take more, and slice that".into()
            }
            _ if bytes as u64 > room => {
                format!("its allocation ends after {room} bytes, and {bytes} are needed")
            }
            _ if owned && address != info.start => {
                "only the start of an allocation can be owned".into()
            }
            _ => return Ok(Box::new(Memory::foreign(&self.context, address, owned))),
        }))
    }

    unsafe fn adopt_image(
        &self,
        handle: Handle,
        shape: ImageShape,
        ownership: Ownership,
    ) -> Result<Box<dyn crate::Memory>> {
        let Handle::CudaArray(array) = handle else {
            return Err(handle.refusal("it is no `CudaArray`"));
        };
        let cu = self.context.current()?;
        let wanted = Image::descriptor(shape);
        let mut found = Default::default();
        // SAFETY: the array is live, and the other pointer is to a live descriptor.
        unsafe { call!(cu.cuArray3DGetDescriptor_v2(&mut found, array.cast())) }?;
        if format!("{found:?}") != format!("{wanted:?}") {
            return Err(handle.refusal(format!("it is {found:?}, and must be {wanted:?}")));
        }
        // SAFETY: the array is live and of this shape.
        let mut image = unsafe { Image::around(&self.context, shape, array.cast(), false) }?;
        image.owned = ownership == Ownership::Owned;
        Ok(Box::new(image))
    }

    unsafe fn adopt_module(
        &self,
        handle: Handle,
        ownership: Ownership,
    ) -> Result<(Box<dyn crate::native::Module>, Binary)> {
        let cu = self.context.current()?;
        let mut raw = null_mut();
        let mut count = 0;
        // SAFETY: the handle is live, the list has as much room as the driver is told, and a name
        // lives with its module.
        let symbols = unsafe {
            match handle {
                Handle::CudaModule(module) => raw = module.cast(),
                Handle::CudaKernel(kernel) if ownership == Ownership::Borrowed => {
                    call!(cu.cuFuncGetModule(&mut raw, kernel.cast()))?;
                }
                _ => {
                    return Err(
                        handle.refusal("it is no `CudaModule`, nor a borrowed `CudaKernel`")
                    );
                }
            }
            call!(cu.cuModuleGetFunctionCount(&mut count, raw))?;
            let mut functions = vec![null_mut(); count as usize];
            if count > 0 {
                call!(cu.cuModuleEnumerateFunctions(functions.as_mut_ptr(), count, raw))?;
            }
            let symbol = |function| {
                let mut name = null();
                call!(cu.cuFuncGetName(&mut name, function))
                    .map(|()| CStr::from_ptr(name).to_string_lossy().into())
            };
            functions
                .into_iter()
                .map(symbol)
                .collect::<Result<Vec<String>>>()?
        };
        let loaded = Module {
            context: self.context.clone(),
            raw: Raw(raw),
            owned: ownership == Ownership::Owned,
        };
        let (module, binary) =
            native::Module::foreign(loaded, symbols, self.target.max_shared_bytes);
        Ok((Box::new(module), binary))
    }
}
