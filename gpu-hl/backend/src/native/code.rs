//! What a native program is built from.

use std::fmt;
use std::path::{Component, Path};

use super::{Binary, includes};
use crate::cache::Key;
use crate::cuda::Compiler;
use crate::{Backend, Error, Result, ir};

/// Source code or a cubin, with the settings of its build.
///
/// ```
/// use gpu_hl::native::Code;
///
/// let code = Code::cuda("#include \"size.h\"\ntemplate <class T> __global__ void clear(T* x) { x[SIZE] = 0; }")
///     .name("clear.cu")
///     .header("size.h", "#define SIZE 4")
///     .option("--use_fast_math")
///     .instantiate("clear<float>");
/// ```
#[derive(Clone)]
#[must_use]
pub struct Code {
    pub(crate) form: Form,
    pub(crate) name: String,
    pub(crate) options: Vec<String>,
    /// Each a name and a text.
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) instances: Vec<String>,
}

#[derive(Clone)]
pub(crate) enum Form {
    Cuda(String),
    OpenCl(String),
    Ptx(String),
    Il(String),
    Cubin(Vec<u8>),
}

impl Code {
    /// CUDA C++, as NVRTC takes it.
    pub fn cuda(source: impl Into<String>) -> Self {
        Self::new(Form::Cuda(source.into()), "program.cu")
    }

    /// OpenCL C.
    pub fn opencl(source: impl Into<String>) -> Self {
        Self::new(Form::OpenCl(source.into()), "program.cl")
    }

    /// PTX, which the driver compiles.
    pub fn ptx(source: impl Into<String>) -> Self {
        Self::new(Form::Ptx(source.into()), "program.ptx")
    }

    /// A compute shader or a pixel shader in AMD's Intermediate Language. Its one kernel is called
    /// `main`.
    pub fn il(source: impl Into<String>) -> Self {
        Self::new(Form::Il(source.into()), "program.il")
    }

    /// A cubin, such as `nvcc -cubin` writes.
    pub fn cubin(bytes: impl Into<Vec<u8>>) -> Self {
        Self::new(Form::Cubin(bytes.into()), "program.cubin")
    }

    fn new(form: Form, name: &str) -> Self {
        Self {
            form,
            name: name.into(),
            options: Vec::new(),
            headers: Vec::new(),
            instances: Vec::new(),
        }
    }

    /// Sets the name that errors and profiles show, such as a file's.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            ..self
        }
    }

    /// Adds one option of the compiler's, such as `-DTILE=16`, `-I/usr/local/cuda/include` or
    /// `-cl-std=CL2.0`.
    pub fn option(mut self, option: impl Into<String>) -> Self {
        self.options.push(option.into());
        self
    }

    /// Gives the text that `#include "name"` finds, in place of any given before.
    pub fn header(mut self, name: impl Into<String>, text: impl Into<String>) -> Self {
        let name = name.into();
        self.headers.retain(|(old, _)| *old != name);
        self.headers.push((name, text.into()));
        self
    }

    /// Instantiates a C++ template, such as `sum<float, 256>` or for a variable `&table<int>`. The
    /// kernel or variable is then found by that text, without the `&`.
    pub fn instantiate(mut self, expression: impl Into<String>) -> Self {
        self.instances.push(expression.into());
        self
    }

    /// Compiles CUDA C++ for a compute capability, such as 90 for 9.0. It needs NVRTC, and no GPU
    /// or driver.
    ///
    /// # Errors
    /// [`Error::Compile`] with the compiler's log, or [`Error::Unavailable`] without NVRTC.
    pub fn compile_for_cuda(&self, capability: u32) -> Result<Binary> {
        let Form::Cuda(text) = &self.form else {
            return Err(Error::invalid(format!(
                "`{}` is {}, and not CUDA C++",
                self.name, self.form
            )));
        };
        let compiler = Compiler::offline(capability)?;
        let link = |_: &str| {
            Err(Error::invalid(
                "only a driver compiles PTX: name a real architecture, such as sm_90",
            ))
        };
        self.cached(
            compiler.native_identity(),
            || compiler.compile_native(self, text, link),
            Ok,
        )
    }

    /// What [`name`](Self::name) has set.
    #[doc(hidden)]
    pub fn title(&self) -> &str {
        &self.name
    }

    /// The name of its language, for errors.
    #[doc(hidden)]
    pub fn language(&self) -> impl fmt::Display {
        &self.form
    }

    /// The back end whose devices take it.
    #[doc(hidden)]
    pub fn backend(&self) -> Backend {
        match self.form {
            Form::OpenCl(_) => Backend::OpenCl,
            Form::Il(_) => Backend::Cal,
            Form::Cuda(_) | Form::Ptx(_) | Form::Cubin(_) => Backend::Cuda,
        }
    }

    /// What `accept` makes of its binary, which comes from the disk cache or else from `compile`.
    #[doc(hidden)]
    pub fn cached<T>(
        &self,
        identity: Key,
        compile: impl FnOnce() -> Result<Binary> + Send,
        accept: impl Fn(Binary) -> Result<T>,
    ) -> Result<T> {
        self.validate()?;
        let key = self.key(identity);
        if let Some(found) =
            key.and_then(|key| key.load(|saved| accept(Binary::from_bytes(saved)?)))
        {
            return Ok(found);
        }
        let binary = ir::with_deep_stack(compile)?;
        // A header that changed during the build may have been read in either state.
        if let Some(key) = key.filter(|&key| self.key(identity) == Some(key)) {
            key.store(|| Ok(binary.to_bytes()));
        }
        accept(binary)
    }

    /// Absent if there is nothing to compile, or if what the compiler will read cannot be told.
    fn key(&self, identity: Key) -> Option<Key> {
        let (Form::Cuda(text) | Form::OpenCl(text) | Form::Ptx(text) | Form::Il(text)) = &self.form
        else {
            return None;
        };
        let key = identity
            .with("native program")
            .with(super::format::VERSION.to_le_bytes());
        let key = key
            .with(self.form.to_string())
            .with(&self.name)
            .with(text)
            .with_all(&self.options);
        let key = key
            .with_all(self.headers.iter().flat_map(|(name, text)| [name, text]))
            .with_all(&self.instances);
        if matches!(self.form, Form::Ptx(_) | Form::Il(_)) {
            Some(key)
        } else {
            includes::add_files(key, self, text)
        }
    }

    fn validate(&self) -> Result<()> {
        let refuse = |why: String| {
            Err(Error::invalid(format!(
                "cannot build `{}`: {why}",
                self.name
            )))
        };
        let is_source = matches!(self.form, Form::Cuda(_) | Form::OpenCl(_));
        if !(is_source || self.options.is_empty() && self.headers.is_empty()) {
            return refuse(format!("{} takes no options or headers", self.form));
        }
        if !(matches!(self.form, Form::Cuda(_)) || self.instances.is_empty()) {
            return refuse(format!("{} has no templates to instantiate", self.form));
        }
        let is_plain = |name: &str| {
            !name.is_empty()
                && Path::new(name)
                    .components()
                    .all(|part| matches!(part, Component::Normal(_)))
        };
        match self.headers.iter().find(|(name, _)| !is_plain(name)) {
            Some((name, _)) => refuse(format!(
                "a header's name must be a relative path without `..`, not `{name}`"
            )),
            None => Ok(()),
        }
    }
}

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Cuda(_) => "CUDA C++",
            Self::OpenCl(_) => "OpenCL C",
            Self::Ptx(_) => "PTX",
            Self::Il(_) => "IL",
            Self::Cubin(_) => "a cubin",
        })
    }
}

impl fmt::Debug for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Code(`{}`, {})", self.name, self.form)
    }
}
