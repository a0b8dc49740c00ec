//! Compiles IL, or takes its image from the cache.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::mem::ManuallyDrop;
use std::ptr::null_mut;
use std::sync::Arc;

use cal_sys::*;

use super::device::Gpu;
use super::library::{Library, call, text};
use super::memory::{Heap, Resource};
use crate::cache::Key;
use crate::codegen::il::{self, Binding, Format, Parameter};
use crate::helpers::{Raw, c_string, log_failure};
use crate::ir::Lowered;
use crate::sync::lock;
use crate::{Error, KernelAttributes, Result};

/// A compiled shader, which CAL calls an image. It belongs to no device or context.
#[derive(Debug)]
pub(super) struct Executable {
    library: &'static Library,
    pub raw: Raw<CALimage>,
    /// Whether the compiler made it, and not the runtime. Each frees its own.
    is_linked: bool,
}

/// All that affects an executable, apart from its text.
pub(super) fn environment(gpu: &Gpu) -> Key {
    let properties = &gpu.properties;
    Key::new("cal image").with_all([
        &properties.info.name,
        &properties.chip,
        &properties.compiler_version,
    ])
}

impl Executable {
    /// `name` is for errors.
    pub(super) fn compile(gpu: &Gpu, name: &str, source: &str) -> Result<Self> {
        let library = gpu.library;
        let source = c_string(source)?;
        let target = gpu.properties.attributes.target;
        let compiler = lock(&library.compiler);
        let mut object = null_mut();
        let mut image = null_mut();
        // SAFETY: the pointers are live, the source ends in NUL, and the object is freed once,
        // after its last use.
        let linked = unsafe {
            call!(compiler.calclCompile(
                &mut object,
                CALlanguage::CAL_LANGUAGE_IL,
                source.as_ptr(),
                target
            ))
            .and_then(|()| {
                let linked = call!(compiler.calclLink(&mut image, &mut object, 1));
                log_failure(call!(compiler.calclFreeObject(object)));
                linked
            })
        };
        linked.map_err(|error| Error::compile(name, error.to_string()))?;
        Ok(Self {
            library,
            raw: Raw(image),
            is_linked: true,
        })
    }

    /// # Safety
    /// `bytes` came from [`save`](Self::save).
    pub(super) unsafe fn open(library: &'static Library, bytes: &[u8]) -> Result<Self> {
        let mut image = null_mut();
        // SAFETY: the caller vouches for the bytes, whose number fitted 32 bits when they were
        // saved.
        unsafe {
            call!(library.runtime.calImageRead(
                &mut image,
                bytes.as_ptr().cast(),
                bytes.len() as u32
            ))
        }?;
        Ok(Self {
            library,
            raw: Raw(image),
            is_linked: false,
        })
    }

    /// # Safety
    /// `image` is live. If the result is dropped, it came from `calImageRead` and nothing else
    /// frees it.
    pub(super) unsafe fn around(library: &'static Library, image: CALimage) -> ManuallyDrop<Self> {
        ManuallyDrop::new(Self {
            library,
            raw: Raw(image),
            is_linked: false,
        })
    }

    pub(super) fn save(&self) -> Result<Vec<u8>> {
        let compiler = lock(&self.library.compiler);
        let mut size = 0;
        // SAFETY: the image is live, and there is as much room as the compiler asked for.
        unsafe {
            call!(compiler.calclImageGetSize(&mut size, self.raw.0))?;
            let mut bytes = vec![0u8; size as usize];
            call!(compiler.calclImageWrite(bytes.as_mut_ptr().cast(), size, self.raw.0))
                .map(|()| bytes)
        }
    }

    pub(super) fn disassembly(&self) -> Option<String> {
        // The compiler calls back on this thread, and passes nothing of ours along.
        thread_local!(static LISTING: RefCell<String> = const { RefCell::new(String::new()) });
        unsafe extern "system" fn append(piece: *const c_char) {
            // SAFETY: the compiler passes a C string.
            LISTING.with_borrow_mut(|listing| listing.extend(unsafe { text(piece) }));
        }
        // SAFETY: the image is live, and the function does not unwind.
        unsafe { lock(&self.library.compiler).calclDisassembleImage(self.raw.0, Some(append)) }
            .ok()?;
        Some(LISTING.take())
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        let library = self.library;
        let compiler = lock(&self.library.compiler);
        // SAFETY: the modules that were loaded from it have held it.
        log_failure(unsafe {
            match self.is_linked {
                true => call!(compiler.calclFreeImage(self.raw.0)),
                false => call!(library.runtime.calImageFree(self.raw.0)),
            }
        });
    }
}

/// What a context needs to run a shader.
#[derive(Debug)]
pub(super) struct Program {
    pub executable: Arc<Executable>,
    /// Those that a shader run binds, in order. It also has `cb0` if the shader run has parameters.
    pub names: Vec<CString>,
    pub is_pixel_shader: bool,
}

/// A program, with how a launch's arguments reach it.
#[derive(Debug)]
pub(super) struct Kernel {
    pub program: Arc<Program>,
    pub parameters: Vec<Parameter>,
    /// One for each of the program's names.
    pub bindings: Vec<Binding>,
    pub table: Option<Arc<Resource>>,
    pub formats: Arc<[Format]>,
    pub max_group_size: u32,
    /// What the driver tells of a native kernel.
    pub native: Option<CALfuncInfo>,
}

impl Kernel {
    pub(super) fn compile(gpu: &Gpu, lowered: &Lowered) -> Result<Self> {
        let name = &lowered.kernel.name;
        let il::Shader {
            text,
            parameters,
            bindings,
            formats,
            lack,
        } = il::print(lowered);
        if let Some(lack) = lack {
            return Err(gpu.unsupported(format!("{lack}, which the kernel `{name}` needs")));
        }
        let key = environment(gpu).with(&text);
        // SAFETY: the cache gives back only what it was given.
        let executable = match key.load(|bytes| unsafe { Executable::open(gpu.library, bytes) }) {
            Some(executable) => executable,
            None => Executable::compile(gpu, name, &text)
                .inspect(|executable| key.store(|| executable.save()))?,
        };
        let mut kernel = Self::new(Arc::new(executable), false, parameters, bindings)?;
        let most = gpu.target.max_group_size;
        for binding in &mut kernel.bindings {
            if let Binding::Table(bytes) = binding {
                kernel
                    .table
                    .insert(Resource::linear(gpu, Heap::Constants, bytes.len())?)
                    .write(&std::mem::take(bytes))?;
            }
        }
        Ok(Self {
            formats: formats.into(),
            max_group_size: most,
            ..kernel
        })
    }

    pub(super) fn new(
        executable: Arc<Executable>,
        is_pixel_shader: bool,
        parameters: Vec<Parameter>,
        bindings: Vec<(String, Binding)>,
    ) -> Result<Self> {
        let names = bindings
            .iter()
            .map(|(name, _)| c_string(name))
            .collect::<Result<_>>()?;
        Ok(Self {
            program: Arc::new(Program {
                executable,
                names,
                is_pixel_shader,
            }),
            parameters,
            bindings: bindings.into_iter().map(|(_, binding)| binding).collect(),
            table: None,
            formats: Arc::default(),
            max_group_size: 1,
            native: None,
        })
    }
}

impl crate::Program for Kernel {
    fn max_group_size(&self) -> u32 {
        self.max_group_size
    }

    fn describe(&self, attributes: &mut KernelAttributes) -> Result<()> {
        if let Some(info) = self.native {
            attributes.shared_bytes = info.LDSSizeUsed;
            attributes.private_bytes = 16 * u64::from(info.maxScratchRegsNeeded);
            attributes.registers = Some(info.numGPRsUsed);
            attributes.preferred_group_multiple = info.wavefrontSize.max(1);
        }
        Ok(())
    }
}
