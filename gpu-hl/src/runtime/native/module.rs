//! A native program on a device.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use rangemap::RangeSet;

use super::{Binary, Code, Global, Kernel, Signature};
use crate::backend::native::{self, Toolchain};
use crate::runtime::memory::OwnedSpan;
use crate::runtime::profile::{self, ActivityKind};
use crate::runtime::{Device, Mode, closure};
use crate::{Backend, Element, Error, Feature, Result};

/// A native program that is loaded on one device. A clone is the same program, with the same
/// variables.
///
/// It can be dropped at any time: its kernels, its variables and their work keep what they need.
#[derive(Clone)]
pub struct Module(pub(in crate::runtime) Arc<Loaded>);

pub(in crate::runtime) struct Loaded {
    banks: Vec<OwnedSpan>,
    /// What each launch does to the variables, of which it may use any. The padding between them is
    /// left out, since nobody could overwrite it to get rid of a taint.
    pub uses: Vec<(OwnedSpan, Mode)>,
    variables: Vec<Variable>,
    pub raw: Box<dyn native::Module>,
    /// Each of its compiled kernels has a clone.
    pub token: Arc<()>,
    pub binary: Binary,
    pub device: Device,
}

impl Loaded {
    /// Whether a kernel, a variable or a graph that uses one is alive.
    pub(in crate::runtime) fn is_in_use(&self) -> bool {
        let owners: usize = self.banks.iter().map(|bank| bank.borrow().owners()).sum();
        Arc::strong_count(&self.token) > 1
            || owners > self.banks.len() + self.uses.len() + self.variables.len()
    }
}

struct Variable {
    symbol: String,
    span: OwnedSpan,
    taken: Arc<AtomicBool>,
}

impl Device {
    /// Compiles native code and loads it. What was compiled before comes from the [disk
    /// cache](crate::cache).
    ///
    /// # Errors
    /// [`Error::Compile`] with the compiler's log. [`Error::Unsupported`] without
    /// [`Feature::CudaPrograms`], [`Feature::OpenClPrograms`] or [`Feature::IlPrograms`], whichever
    /// the code needs.
    pub fn compile_native(&self, code: &Code) -> Result<Module> {
        let toolchain = self.toolchain(code.backend(), &code.language())?;
        profile::on_host(ActivityKind::Compile, &code.title(), 0, || {
            code.cached(
                toolchain.identity()?,
                || toolchain.compile(code),
                |binary| Module::load(self, toolchain, binary),
            )
        })
    }

    /// Loads a native program that was compiled before. Each module has its own variables.
    ///
    /// # Errors
    /// [`Error::Unsupported`] if it was compiled for another kind of device, or with OpenCL, by
    /// another driver.
    pub fn load_native(&self, binary: &Binary) -> Result<Module> {
        let what = format!(
            "`{}`, which is compiled for {}",
            binary.name(),
            binary.target()
        );
        Module::load(
            self,
            self.toolchain(binary.backend(), &what)?,
            binary.clone(),
        )
    }

    fn toolchain(&self, language: Backend, what: &dyn fmt::Display) -> Result<&dyn Toolchain> {
        closure::may_wait()?;
        let toolchain = self
            .0
            .raw
            .toolchain()
            .filter(|_| self.info().backend == language);
        toolchain.ok_or_else(|| self.unsupported(what.to_string()))
    }
}

impl Module {
    fn load(device: &Device, toolchain: &dyn Toolchain, binary: Binary) -> Result<Self> {
        Self::around(device, toolchain.load(&binary)?, binary)
    }

    pub(in crate::runtime) fn around(
        device: &Device,
        raw: Box<dyn native::Module>,
        binary: Binary,
    ) -> Result<Self> {
        let mut banks = Vec::new();
        let mut uses = Vec::new();
        let mut variables = Vec::new();
        for bank in raw.banks()? {
            let bytes = bank
                .variables
                .iter()
                .map(|(_, range)| range.end)
                .max()
                .unwrap_or(0);
            let whole = OwnedSpan::unpooled(device, bank.memory, crate::MemoryKind::Device, bytes);
            let mode = if bank.writable {
                Mode::Write
            } else {
                Mode::Read
            };
            let ranges = bank.variables.iter().map(|(_, range)| range.clone());
            let runs = RangeSet::from_iter(ranges.filter(|range| !range.is_empty()));
            uses.extend(
                runs.iter()
                    .map(|run| (whole.borrow().part(run.start, run.len()).keep(), mode)),
            );
            variables.extend(bank.variables.into_iter().map(|(symbol, range)| Variable {
                symbol,
                span: whole.borrow().part(range.start, range.len()).keep(),
                taken: Arc::default(),
            }));
            banks.push(whole);
        }
        Ok(Self(Arc::new(Loaded {
            banks,
            uses,
            variables,
            raw,
            token: Arc::default(),
            binary,
            device: device.clone(),
        })))
    }

    /// The compiled program, with its log and its PTX.
    pub fn binary(&self) -> &Binary {
        &self.0.binary
    }

    /// Its machine code as text. Only CAL's compiler gives that.
    pub fn disassembly(&self) -> Option<String> {
        self.0.raw.disassembly()
    }

    /// The device that it is loaded on.
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// What the start of a view that its kernels take must be a multiple of, in bytes from the
    /// start of the buffer.
    pub fn view_alignment(&self) -> usize {
        self.0.raw.view_alignment()
    }

    /// The kernel called `name`, whose parameters are `S`: see [`Signature`].
    ///
    /// # Safety
    /// `S` is the kernel's signature, as far as that cannot be checked: the fields of structs, and
    /// with PTX or a cubin all but the sizes. And in every launch that is made of it, with whatever
    /// arguments, sizes and variables, the kernel:
    /// - touches only its buffers and images within their bounds, the module's variables, and its
    ///   own shared and private memory;
    /// - accesses each image as the type that it is declared with, and writes only those declared
    ///   with `&mut`;
    /// - writes no buffer that is declared as `&[T]`, and reads no memory before it has been
    ///   written;
    /// - fits the device's shared memory, on PoCL 5 and 6, which do not tell how much a kernel has;
    /// - does nothing else that its language leaves undefined, or that ends it early, as a trap or
    ///   a failed `assert` does.
    ///
    /// # Errors
    /// [`Error::InvalidArgument`] if there is no such kernel, or `S` differs from what is known of
    /// its parameters.
    pub unsafe fn kernel<S: Signature>(&self, name: &str) -> Result<Kernel<S>> {
        // SAFETY: the contract is the same.
        unsafe { Kernel::declare(self, name) }
    }

    /// The `__device__` or `__constant__` variable called `name`, as elements of `T`.
    ///
    /// # Errors
    /// If there is none, if it is not a whole number of `T`, or if it was taken before and has not
    /// been dropped. [`Error::Unsupported`] without [`Feature::CudaPrograms`].
    pub fn global<T: Element>(&self, name: &str) -> Result<Global<T>> {
        let Loaded {
            binary,
            variables,
            device,
            ..
        } = &*self.0;
        if !device.supports(Feature::CudaPrograms) {
            return Err(device.unsupported(
                "reaching a program's variables from the host; pass a buffer instead",
            ));
        }
        let refuse =
            |why: String| Error::invalid(format!("cannot take the variable `{name}`: {why}"));
        let Some(variable) = variables
            .iter()
            .find(|variable| variable.symbol == binary.symbol_of(name))
        else {
            return Err(refuse(
                self.has_only(
                    variables
                        .iter()
                        .map(|variable| binary.name_of(&variable.symbol)),
                ),
            ));
        };
        let span = variable.span.borrow();
        let element = std::any::type_name::<T>();
        if !span.bytes.is_multiple_of(size_of::<T>())
            || !span.offset.is_multiple_of(T::LAYOUT.scalar().size())
        {
            return Err(refuse(format!(
                "its {} bytes are not a whole, aligned number of `{element}`",
                span.bytes
            )));
        }
        Global::take(&variable.span, &variable.taken)
            .ok_or_else(|| refuse("it is taken already; drop that first".into()))
    }

    /// Why a name was not found among `names`.
    pub(super) fn has_only<'a>(&self, names: impl Iterator<Item = &'a str>) -> String {
        let names: Vec<_> = names.map(|name| format!("`{name}`")).collect();
        match names.is_empty() {
            true => format!("`{}` has none", self.binary().name()),
            false => format!("`{}` has only {}", self.binary().name(), names.join(", ")),
        }
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Module(`{}` on {})", self.binary().name(), self.device())
    }
}
