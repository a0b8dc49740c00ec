//! A context, which one thread at a time gives shader runs, and all that its work in flight uses.

use std::ffi::CStr;
use std::sync::{Arc, PoisonError, Weak};

use cal_sys::*;
use smallvec::SmallVec;

use super::device::Gpu;
use super::library::call;
use super::memory::{Heap, Resource};
use super::program::{Executable, Program};
use crate::Result;
use crate::helpers::log_failure;
use crate::sync::lock;
use crate::{INLINE_ARGUMENTS, Ownership, Sampler, WaitPolicy};

/// How many shader runs can be in flight. Each has a constant buffer to itself.
const DEPTH: usize = 32;

/// One run of a shader.
pub(super) struct ShaderRun {
    pub program: Arc<Program>,
    pub grid: [u32; 3],
    pub group: [u32; 3],
    /// The words of `cb0`.
    pub parameters: SmallVec<[u32; 4 * INLINE_ARGUMENTS]>,
    /// One for each of the program's names.
    pub bound: SmallVec<[Bound; 16]>,
}

pub(super) enum Bound {
    Memory(Arc<Resource>),
    Image(Arc<Resource>),
    Sampler(Sampler),
}

/// A program in this context.
struct Loaded {
    program: Weak<Program>,
    module: CALmodule,
    _executable: Arc<Executable>,
}

pub(super) struct Context {
    pub gpu: Arc<Gpu>,
    pub handle: CALcontext,
    ownership: Ownership,
    modules: Vec<Loaded>,
    constants: [Option<Arc<Resource>>; DEPTH],
    /// The shader runs in flight, and their memory.
    running: Vec<(CALevent, Arc<Program>)>,
    held: Vec<(CALmem, Arc<Resource>)>,
    /// For copies with the host's own memory.
    pub staging: Option<Arc<Resource>>,
}

impl Context {
    pub(super) fn new(gpu: &Arc<Gpu>) -> Result<Self> {
        let library = gpu.library;
        let mut handle = 0;
        // SAFETY: the device is open.
        unsafe { call!(library.runtime.calCtxCreate(&mut handle, gpu.handle)) }?;
        Ok(Self::around(gpu, handle, Ownership::Owned))
    }

    pub(super) fn around(gpu: &Arc<Gpu>, handle: CALcontext, ownership: Ownership) -> Self {
        let (modules, constants, running, held, staging) = Default::default();
        Self {
            gpu: gpu.clone(),
            handle,
            ownership,
            modules,
            constants,
            running,
            held,
            staging,
        }
    }

    /// The module of `program`, which is loaded if this is its first use, and its entry point.
    pub(super) fn load(&mut self, program: &Arc<Program>) -> Result<(CALmodule, CALfunc)> {
        let library = self.gpu.library;
        let context = self.handle;
        let mut module = 0;
        let mut function = 0;
        match self
            .modules
            .iter()
            .find(|loaded| loaded.program.as_ptr() == Arc::as_ptr(program))
        {
            Some(loaded) => module = loaded.module,
            None => {
                self.unload(|loaded| loaded.program.strong_count() == 0);
                // SAFETY: the context and the image are live, and the image is kept for as long as
                // the module.
                unsafe {
                    call!(library.runtime.calModuleLoad(
                        &mut module,
                        context,
                        program.executable.raw.0
                    ))
                }?;
                self.modules.push(Loaded {
                    program: Arc::downgrade(program),
                    module,
                    _executable: program.executable.clone(),
                });
            }
        }
        // SAFETY: the module is this context's, and the name is a C string.
        unsafe {
            call!(library.runtime.calModuleGetEntry(
                &mut function,
                context,
                module,
                c"main".as_ptr()
            ))
        }?;
        Ok((module, function))
    }

    fn unload(&mut self, is_unused: impl Fn(&Loaded) -> bool) {
        let library = self.gpu.library;
        for loaded in self.modules.extract_if(.., |loaded| is_unused(loaded)) {
            // SAFETY: the module is this context's, and no work in flight uses it.
            log_failure(unsafe {
                call!(library.runtime.calModuleUnload(self.handle, loaded.module))
            });
        }
    }

    pub(super) fn name(&self, module: CALmodule, text: &CStr) -> Result<CALname> {
        let library = self.gpu.library;
        let mut name = 0;
        // SAFETY: the driver checks the handles, and the text is a C string.
        unsafe {
            call!(
                library
                    .runtime
                    .calModuleGetName(&mut name, self.handle, module, text.as_ptr())
            )
        }
        .map(|()| name)
    }

    pub(super) fn describe(&self, (module, function): (CALmodule, CALfunc)) -> Result<CALfuncInfo> {
        let library = self.gpu.library;
        let mut info = CALfuncInfo::default();
        // SAFETY: the driver checks the handles, and the struct is live.
        unsafe {
            call!(
                library
                    .runtime
                    .calModuleGetFuncInfo(&mut info, self.handle, module, function)
            )
        }
        .map(|()| info)
    }

    fn bind(&mut self, name: CALname, resource: &Arc<Resource>) -> Result<()> {
        let library = self.gpu.library;
        let context = self.handle;
        let known = self
            .held
            .iter()
            .find(|(_, held)| Arc::ptr_eq(held, resource))
            .map(|&(memory, _)| memory);
        let mut memory = known.unwrap_or(0);
        // SAFETY: the resource is live, and is held until its handle in this context has been
        // released.
        unsafe {
            if known.is_none() {
                call!(
                    library
                        .runtime
                        .calCtxGetMem(&mut memory, context, resource.handle)
                )?;
                self.held.push((memory, resource.clone()));
            }
            call!(library.runtime.calCtxSetMem(context, name, memory))
        }
    }

    /// The next shader run's constant buffer, with `words` in it.
    fn constants(&mut self, words: &[u32]) -> Result<Arc<Resource>> {
        let slot = &mut self.constants[self.running.len()];
        let bytes = bytemuck::cast_slice(words);
        let resource = match slot.take().filter(|resource| resource.bytes >= bytes.len()) {
            Some(resource) => resource,
            None => Resource::linear(
                &self.gpu,
                Heap::Constants,
                bytes.len().next_power_of_two().max(1024),
            )?,
        };
        slot.insert(resource.clone())
            .write(bytes)
            .map(|()| resource)
    }

    /// Starts a shader run.
    ///
    /// # Safety
    /// What it does to its memory conflicts with nothing that the host or another context does
    /// until [`Self::settle`].
    pub(super) unsafe fn run(&mut self, shader_run: &ShaderRun) -> Result<()> {
        if self.running.len() == DEPTH {
            self.settle()?;
        }
        let library = self.gpu.library;
        let context = self.handle;
        let (module, function) = self.load(&shader_run.program)?;
        if !shader_run.parameters.is_empty() {
            let constants = self.constants(&shader_run.parameters)?;
            self.bind(self.name(module, c"cb0")?, &constants)?;
        }
        let mut images = Vec::new();
        for (name, bound) in shader_run.program.names.iter().zip(&shader_run.bound) {
            let name = self.name(module, name)?;
            match bound {
                Bound::Memory(resource) => self.bind(name, resource)?,
                Bound::Image(resource) => {
                    self.bind(name, resource).map(|()| images.push(resource))?
                }
                Bound::Sampler(sampler) => {
                    for (parameter, mut values) in super::image::settings(*sampler) {
                        let values = values.as_mut_ptr().cast();
                        // SAFETY: no parameter takes more than four floats.
                        unsafe {
                            call!(
                                library
                                    .extensions
                                    .calCtxSetSamplerParams(context, name, parameter, values)
                            )
                        }?;
                    }
                }
            }
        }
        // Every thread takes these in one order, and each once.
        images.sort_unstable_by_key(|image| image.handle);
        images.dedup_by_key(|image| image.handle);
        let _unmapped: Vec<_> = images
            .iter()
            .map(|image| image.mapping.read().unwrap_or_else(PoisonError::into_inner))
            .collect();

        let [group, grid] =
            [shader_run.group, shader_run.grid].map(|[width, height, depth]| CALdomain3D {
                width,
                height,
                depth,
            });
        let mut event = 0;
        // SAFETY: the structs are live, every name is bound, and the caller vouches for what the
        // shader does.
        unsafe {
            if shader_run.program.is_pixel_shader {
                let domain = CALdomain {
                    x: 0,
                    y: 0,
                    width: grid.width,
                    height: grid.height,
                };
                call!(
                    library
                        .runtime
                        .calCtxRunProgram(&mut event, context, function, &domain)
                )?;
            } else {
                let mut launch = CALprogramGrid {
                    func: function,
                    gridBlock: group,
                    gridSize: grid,
                    flags: 0,
                };
                call!(
                    library
                        .runtime
                        .calCtxRunProgramGrid(&mut event, context, &mut launch)
                )?;
            }
            self.running.push((event, shader_run.program.clone()));
            call!(library.runtime.calCtxFlush(context))
        }
    }

    /// Waits for the work in flight, and lets go of what it used, after an error too.
    pub(super) fn settle(&mut self) -> Result<()> {
        // An error may be the shader's, and be told only once. Or it may be the wait's, and the
        // shader still runs.
        let wait =
            |&(event, _): &(CALevent, _)| self.wait(event).inspect_err(|_| _ = self.wait(event));
        let outcome = self.running.iter().map(wait).fold(Ok(()), Result::and);
        let library = self.gpu.library;
        for (memory, _resource) in self.held.drain(..) {
            // SAFETY: the handle is this context's, and its work has ended or been given up by the
            // driver.
            log_failure(unsafe { call!(library.runtime.calCtxReleaseMem(self.handle, memory)) });
        }
        self.running.clear();
        if self.ownership == Ownership::Borrowed {
            // Its owner may take it back before this is dropped.
            self.unload(|_| true);
        }
        outcome
    }

    fn wait(&self, mut event: CALevent) -> Result<()> {
        let library = self.gpu.library;
        let policy = *lock(&self.gpu.wait_policy);
        // SAFETY: the event is this context's, and the list is that one.
        unsafe {
            if matches!(policy, WaitPolicy::Auto | WaitPolicy::Block)
                && library.extensions.has("calCtxWaitForEvents")
            {
                return call!(library.extensions.calCtxWaitForEvents(
                    self.handle,
                    &mut event,
                    1,
                    0
                ));
            }
            loop {
                match library.runtime.calCtxIsEventDone(self.handle, event) {
                    Ok(CALresult::CAL_RESULT_PENDING) => match policy {
                        WaitPolicy::Spin => std::hint::spin_loop(),
                        WaitPolicy::Block => {
                            std::thread::sleep(std::time::Duration::from_micros(100))
                        }
                        WaitPolicy::Auto | WaitPolicy::Yield => std::thread::yield_now(),
                    },
                    result => {
                        return super::library::check("calCtxIsEventDone", result, &|| {
                            library.runtime.calGetErrorString()
                        });
                    }
                }
            }
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        let library = self.gpu.library;
        log_failure(self.settle());
        self.unload(|_| true);
        if self.ownership == Ownership::Owned {
            // SAFETY: it is live, and has no work.
            log_failure(unsafe { call!(library.runtime.calCtxDestroy(self.handle)) });
        }
    }
}
