//! A context on the device, and short ways to run IL in it.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::ffi::{CStr, CString, c_char};
use std::path::PathBuf;
use std::ptr::null_mut;
use std::sync::LazyLock;

use cal_sys::*;

pub(crate) const OK: CALresult = CALresult::CAL_RESULT_OK;
pub(crate) const WORD: CALformat = CALformat::CAL_FORMAT_UNSIGNED_INT32_1;
pub(crate) const GLOBAL: u32 = CALresallocflags::CAL_RESALLOC_GLOBAL_BUFFER.0;

pub(crate) fn library() -> PathBuf {
    std::env::current_exe()
        .unwrap()
        .with_file_name(format!("{DLL_PREFIX}soft_cal{DLL_SUFFIX}"))
}

// SAFETY: the library is soft-cal.
pub(crate) static RT: LazyLock<Runtime> =
    LazyLock::new(|| unsafe { Runtime::open(library()) }.unwrap());
// SAFETY: as above.
pub(crate) static CL: LazyLock<Compiler> =
    LazyLock::new(|| unsafe { Compiler::open(library()) }.unwrap());

pub(crate) static DEVICE: LazyLock<CALdevice> = LazyLock::new(|| {
    let mut device = 0;
    ok!(RT.calInit());
    ok!(RT.calDeviceOpen(&mut device, 0));
    device
});

pub(crate) static EXT: LazyLock<Extensions> = LazyLock::new(|| {
    LazyLock::force(&DEVICE);
    // SAFETY: `calInit` is over, and this copy of the library is never shut down.
    unsafe { RT.extensions() }
});

pub(crate) fn text(text: *const c_char) -> String {
    // SAFETY: the driver's strings last until the thread's next error.
    unsafe { CStr::from_ptr(text) }
        .to_string_lossy()
        .into_owned()
}

/// The error is the code and the driver's message.
pub(crate) fn outcome(code: CALresult) -> Result<(), String> {
    if code == OK {
        Ok(())
    } else {
        Err(format!("{code:?}: {}", text(call!(RT.calGetErrorString()))))
    }
}

#[track_caller]
pub(crate) fn refused<T>(result: Result<T, String>, reason: &str) {
    let error = result
        .err()
        .unwrap_or_else(|| panic!("it succeeded, but should have said: {reason}"));
    assert!(error.contains(reason), "`{error}` does not say: {reason}");
}

pub(crate) fn compile(source: &str) -> Result<CALimage, String> {
    let (source, mut object, mut image) = (CString::new(source).unwrap(), null_mut(), null_mut());
    let target = CALtarget::CAL_TARGET_CYPRESS;
    if call!(CL.calclCompile(
        &mut object,
        CALlanguage::CAL_LANGUAGE_IL,
        source.as_ptr(),
        target
    )) != OK
    {
        return Err(text(call!(CL.calclGetErrorString())));
    }
    ok!(CL.calclLink(&mut image, &mut object, 1));
    ok!(CL.calclFreeObject(object));
    Ok(image)
}

/// A compute shader in which `lN` is the integer N in every component, for N up to 16.
pub(crate) fn shader(threads: u32, body: &str) -> String {
    let literals: String = (0..=16)
        .map(|n| format!("dcl_literal l{n}, {n}, {n}, {n}, {n}\n"))
        .collect();
    format!("il_cs_2_0\ndcl_num_thread_per_group {threads}\n{body}\n{literals}end\n")
}

/// Runs a compute shader on buffers, and gives back the first.
pub(crate) fn run(
    threads: u32,
    groups: u32,
    body: &str,
    buffers: &[(&str, &[u32])],
) -> Result<Vec<u32>, String> {
    let context = Context::new();
    let module = context.load(compile(&shader(threads, body))?);
    let memories: Vec<_> = buffers
        .iter()
        .map(|(name, words)| context.bind(module, name, context.buffer(words)))
        .collect();
    context.wait(context.launch(module, [threads, 1, 1], [groups, 1, 1])?)?;
    Ok(memories[0].read(buffers[0].1.len()))
}

#[derive(Clone, Copy)]
pub(crate) struct Memory {
    pub(crate) resource: CALresource,
    pub(crate) handle: CALmem,
}

impl Memory {
    fn mapped<T>(self, words: usize, body: impl FnOnce(&mut [u32]) -> T) -> T {
        let (mut address, mut pitch) = (null_mut(), 0);
        ok!(RT.calResMap(&mut address, &mut pitch, self.resource, 0));
        // SAFETY: the tests ask for no more words than they allocated, and no work is in flight.
        let result = body(unsafe { std::slice::from_raw_parts_mut(address.cast(), words) });
        ok!(RT.calResUnmap(self.resource));
        result
    }

    pub(crate) fn read(self, words: usize) -> Vec<u32> {
        self.mapped(words, |words| words.to_vec())
    }

    pub(crate) fn write(self, words: &[u32]) -> Self {
        self.mapped(words.len(), |mapped| mapped.copy_from_slice(words));
        self
    }
}

pub(crate) struct Context(pub(crate) CALcontext);

impl Context {
    pub(crate) fn new() -> Self {
        let mut context = 0;
        ok!(RT.calCtxCreate(&mut context, *DEVICE));
        Self(context)
    }

    pub(crate) fn attach(&self, resource: CALresource) -> Memory {
        let mut handle = 0;
        ok!(RT.calCtxGetMem(&mut handle, self.0, resource));
        Memory { resource, handle }
    }

    pub(crate) fn buffer(&self, words: &[u32]) -> Memory {
        let mut resource = 0;
        ok!(RT.calResAllocLocal1D(&mut resource, *DEVICE, words.len() as u32, WORD, GLOBAL));
        self.attach(resource).write(words)
    }

    /// Its pitch is 64 elements.
    pub(crate) fn image(&self, width: u32, height: u32, format: CALformat) -> Memory {
        let mut resource = 0;
        ok!(RT.calResAllocLocal2D(&mut resource, *DEVICE, width, height, format, 0));
        self.attach(resource)
    }

    /// Frees the image.
    pub(crate) fn load(&self, image: CALimage) -> CALmodule {
        let mut module = 0;
        ok!(RT.calModuleLoad(&mut module, self.0, image));
        ok!(RT.calImageFree(image));
        module
    }

    pub(crate) fn name(&self, module: CALmodule, text: &str) -> Result<CALname, String> {
        let (text, mut name) = (CString::new(text).unwrap(), 0);
        outcome(call!(RT.calModuleGetName(
            &mut name,
            self.0,
            module,
            text.as_ptr()
        )))
        .map(|()| name)
    }

    pub(crate) fn bind(&self, module: CALmodule, name: &str, memory: Memory) -> Memory {
        ok!(RT.calCtxSetMem(self.0, self.name(module, name).unwrap(), memory.handle));
        memory
    }

    pub(crate) fn function(&self, module: CALmodule) -> CALfunc {
        let mut function = 0;
        ok!(RT.calModuleGetEntry(&mut function, self.0, module, c"main".as_ptr()));
        function
    }

    pub(crate) fn launch(
        &self,
        module: CALmodule,
        group: [u32; 3],
        groups: [u32; 3],
    ) -> Result<CALevent, String> {
        let [group, groups] = [group, groups].map(|[width, height, depth]| CALdomain3D {
            width,
            height,
            depth,
        });
        let mut grid = CALprogramGrid {
            func: self.function(module),
            gridBlock: group,
            gridSize: groups,
            flags: 0,
        };
        let mut event = 0;
        outcome(call!(
            RT.calCtxRunProgramGrid(&mut event, self.0, &mut grid)
        ))
        .map(|()| event)
    }

    pub(crate) fn draw(
        &self,
        module: CALmodule,
        [x, y, width, height]: [u32; 4],
    ) -> Result<CALevent, String> {
        let (domain, mut event) = (
            CALdomain {
                x,
                y,
                width,
                height,
            },
            0,
        );
        outcome(call!(RT.calCtxRunProgram(
            &mut event,
            self.0,
            self.function(module),
            &domain
        )))
        .map(|()| event)
    }

    pub(crate) fn wait(&self, mut event: CALevent) -> Result<(), String> {
        outcome(call!(EXT.calCtxWaitForEvents(self.0, &mut event, 1, 0)))
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        ok!(RT.calCtxDestroy(self.0));
    }
}

/// The same numbers on every run.
pub(crate) struct Random(pub(crate) u64);

impl Random {
    pub(crate) fn below(&mut self, limit: usize) -> usize {
        self.0 = self
            .0
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % limit
    }
}
