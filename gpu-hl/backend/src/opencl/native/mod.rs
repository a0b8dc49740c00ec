//! Programs from OpenCL C.
//!
//! Drivers tell of parameters only after a build from source, so that is asked then and kept.
//! Kernels always come from the binary, so a program that was saved or cached behaves as a new one
//! does.

mod inspect;
mod kernel;
mod parts;

use std::sync::Arc;
use std::{fs, io};

use opencl_sys::*;
use tempfile::TempDir;

pub(super) use self::kernel::Kernel;
pub(super) use self::parts::Parts;
use super::build;
use super::context::Context;
use super::device::Device;
use super::library::{Owned, query};
use crate::cache::Key;
use crate::error::unavailable;
use crate::native::{self, Binary, Code, Form, KernelInfo, Slot, Toolchain};
use crate::{Backend, DeviceKind, Program};
use crate::{Error, Result};

const ARGUMENT_INFO: &str = "-cl-kernel-arg-info";

impl Toolchain for Device {
    fn identity(&self) -> Result<Key> {
        Ok(build::environment(&self.context))
    }

    fn compile(&self, code: &Code) -> Result<Binary> {
        let Form::OpenCl(text) = &code.form else {
            return Err(Error::invalid("an OpenCL device takes only OpenCL C"));
        };
        let context = &*self.context;
        let info = &self.context.properties.info;
        let mut options = code.options.join(" ");
        if info.kind == DeviceKind::Simulator {
            // Oclgrind cannot run all that its own optimiser makes.
            options += " -cl-opt-disable";
        }
        let headers = write_headers(code, text)
            .map_err(|error| unavailable("a temporary folder for headers", error))?;
        let include = headers.as_ref().map_or(String::new(), |folder| {
            let path = folder.path().display().to_string();
            if path.contains(' ') {
                format!("-I \"{path}\" ")
            } else {
                format!("-I {path} ")
            }
        });
        let build = |[before, after]: [&str; 2], more_options: &str| {
            let text = format!("{before}{text}\n{after}");
            build::from_source(
                context,
                &code.name,
                &text,
                &format!("{include}{options} {more_options}"),
            )
        };
        let (program, mut kernels) = match build([""; 2], ARGUMENT_INFO) {
            Ok(program) => inspect::kernels(context, &program).map(|kernels| (program, kernels))?,
            Err(Error::Compile { .. }) => {
                let program = build([""; 2], "")?;
                let mut kernels = inspect::kernels(context, &program)?;
                if let Err(error) = describe_apart(context, &mut kernels, |macros| {
                    build([macros, ""], ARGUMENT_INFO)
                }) {
                    tracing::warn!(%error, "could not find the types of native kernels' parameters");
                }
                (program, kernels)
            }
            Err(error) => return Err(error),
        };
        let (pragma, option) = build::silence(context);
        if let Err(error) = inspect::measure_types(context, &mut kernels, |probes| {
            build([pragma, probes], option)
        }) {
            tracing::warn!(%error, "could not find the sizes of native kernels' types");
        }
        let library = context.library();
        // SAFETY: the program and its device are live.
        let log = unsafe {
            query!(library.clGetProgramBuildInfo(
                program.raw(),
                context.device.0,
                CL_PROGRAM_BUILD_LOG
            ))
        }?
        .text();
        Ok(Binary {
            name: code.name.clone(),
            backend: Backend::OpenCl,
            target: format!("{} with driver {}", info.name, info.driver_version),
            identity: context.properties.identity.clone(),
            code: build::binary(context, &program)?,
            options,
            ptx: String::new(),
            log,
            kernels,
            aliases: Vec::new(),
        })
    }

    fn load(&self, binary: &Binary) -> Result<Box<dyn native::Module>> {
        let context = &self.context;
        if binary.identity != context.properties.identity {
            let what = format!(
                "`{}`, which is compiled for {}; build it again from source",
                binary.name, binary.target
            );
            return Err(Error::unsupported(
                context.properties.info.name.clone(),
                what,
            ));
        }
        // SAFETY: a binary's bytes are those that its driver gave, and this device has that one's
        // identity.
        self.module(unsafe {
            build::from_binary(context, &binary.name, &binary.code, &binary.options)
        }?)
    }
}

impl Device {
    fn module(&self, program: Owned<cl_program>) -> Result<Box<dyn native::Module>> {
        let context = &self.context;
        let library = self.context.library();
        let ask = |name| {
            // SAFETY: the device is live.
            unsafe { query!(library.clGetDeviceInfo(context.device.0, name)) }
                .map(|answer| answer.number())
        };
        Ok(Box::new(Module {
            view_alignment: (ask(CL_DEVICE_MEM_BASE_ADDR_ALIGN)? as usize / 8).max(1),
            max_constant_bytes: ask(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE)?
                .try_into()
                .unwrap_or(usize::MAX),
            program: Arc::new(program),
            context: context.clone(),
        }))
    }

    /// Around a program that another library built.
    pub(super) fn foreign_module(
        &self,
        program: Owned<cl_program>,
    ) -> Result<(Box<dyn native::Module>, Binary)> {
        let binary = Binary::foreign(Backend::OpenCl, inspect::kernels(&self.context, &program)?);
        Ok((self.module(program)?, binary))
    }
}

/// NVIDIA's compiler fails if it is asked to describe a kernel that has no parameters. This finds
/// the others' in a second program, which `build` makes after some macros that give each such
/// kernel one.
fn describe_apart(
    context: &Context,
    kernels: &mut [KernelInfo],
    build: impl FnOnce(&str) -> Result<Owned<cl_program>>,
) -> Result<()> {
    let is_bare = |kernel: &KernelInfo| kernel.params.as_ref().is_some_and(Vec::is_empty);
    let define =
        |kernel: &KernelInfo| format!("#define {0}(none) {0}(int gpu_hl_unused)\n", kernel.symbol);
    let macros: String = kernels
        .iter()
        .filter(|kernel| is_bare(kernel))
        .map(define)
        .collect();
    for described in inspect::kernels(context, &build(&macros)?)? {
        if let Some(kernel) = kernels
            .iter_mut()
            .find(|kernel| kernel.symbol == described.symbol && !is_bare(kernel))
        {
            kernel.params = described.params;
        }
    }
    Ok(())
}

/// Puts the code's headers where `-I` finds them. OpenCL's own way takes a link, after which
/// drivers need not tell of parameters.
fn write_headers(code: &Code, text: &str) -> io::Result<Option<TempDir>> {
    // A folder with a new name also keeps a driver's own cache from answering for a header on disk
    // that has changed.
    if code.headers.is_empty() && !text.contains("include") {
        return Ok(None);
    }
    let folder = tempfile::Builder::new()
        .prefix("gpu-hl-headers")
        .tempdir()?;
    for (name, text) in &code.headers {
        let path = folder.path().join(name);
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(path, text)?;
    }
    Ok(Some(folder))
}

#[derive(Debug)]
pub(super) struct Module {
    pub program: Arc<Owned<cl_program>>,
    view_alignment: usize,
    max_constant_bytes: usize,
    context: Arc<Context>,
}

impl native::Module for Module {
    fn view_alignment(&self) -> usize {
        self.view_alignment
    }

    fn takes_samplers(&self) -> bool {
        true
    }

    fn max_constant_bytes(&self) -> usize {
        self.max_constant_bytes
    }

    fn kernel(&self, kernel: &KernelInfo, slots: Vec<Slot>) -> Result<Box<dyn Program>> {
        Ok(Box::new(Kernel::new(
            &self.context,
            &self.program,
            kernel,
            slots,
        )?))
    }
}
