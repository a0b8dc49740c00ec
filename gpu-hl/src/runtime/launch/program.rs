//! A kernel on a device.

use std::borrow::Cow;
use std::fmt;
use std::mem::discriminant;
use std::sync::{Arc, Mutex, OnceLock};

use super::arguments::Bound;
use super::launchable::sealed::{Sealed, Setting, Usual};
use super::repeat::{self, Recent};
use super::{Arg, Arguments, Compiled, LaunchConfig, Launchable};
use crate::backend::CacheSetting;
use crate::ir::{Kernel, Variant};
use crate::lru::Lru;
use crate::runtime::command::{Command, Dispatch};
use crate::runtime::profile::{self, ActivityKind};
use crate::runtime::{Device, Stream, closure};
use crate::sync::lock;
use crate::{Error, Result};

/// A kernel that is compiled for one device.
///
/// A launch with a buffer of 2^31 scalars or more, or with a view that does not start on a multiple
/// of 16 bytes, compiles another variant the first time. [`Launchable`] tells of the usual one.
/// Clones share the variants and their settings.
#[derive(Clone)]
pub struct CompiledKernel {
    variants: Arc<Variants>,
    device: Device,
}

/// All of a compiled kernel but its device, so that the device can keep it.
pub(in crate::runtime) struct Variants {
    kernel: Kernel,
    common: OnceLock<Arc<Compiled>>,
    recent: Recent,
    /// All but `common`. Held while compiling, so that threads do not all compile the same.
    others: Mutex<Lru<Variant, Arc<Compiled>>>,
    /// The latest of each kind, for variants still to be compiled. It is locked after `others`.
    settings: Mutex<Vec<CacheSetting>>,
}

impl Device {
    /// Compiles a kernel that was built with [`ir::Builder`](crate::ir::Builder).
    ///
    /// # Errors
    /// [`Error::Unsupported`] if the kernel needs what the device lacks, and [`Error::Compile`] if
    /// its compiler fails.
    pub fn compile(&self, kernel: &Kernel) -> Result<CompiledKernel> {
        let program =
            CompiledKernel::lazy(self.clone(), crate::ir::with_deep_stack(|| kernel.clone()));
        program.variant(Variant::COMMON)?;
        Ok(program)
    }

    /// The kernel that `build` gave the first time for `key`. The device keeps those that were used
    /// last.
    pub(crate) fn kept_program(
        &self,
        key: &[u64],
        build: &dyn Fn() -> Result<Kernel>,
    ) -> Result<CompiledKernel> {
        let found = lock(&self.0.programs).get(key);
        let variants = match found {
            Some(variants) => variants,
            None => self.keep_program(key, build()?),
        };
        Ok(CompiledKernel {
            variants,
            device: self.clone(),
        })
    }

    /// Whether [`kept_program`](Self::kept_program) would build nothing.
    pub(crate) fn keeps_program(&self, key: &[u64]) -> bool {
        lock(&self.0.programs).get(key).is_some()
    }

    #[cold]
    fn keep_program(&self, key: &[u64], kernel: Kernel) -> Arc<Variants> {
        // The key holds the text of operators in C, which can be long.
        let size = kernel.size() + key.len();
        let variants = CompiledKernel::lazy(self.clone(), kernel).variants;
        Lru::share(&self.0.programs, key.into(), variants, size)
    }
}

impl CompiledKernel {
    /// Compiles nothing until a launch shows which variant is needed.
    pub(crate) fn lazy(device: Device, kernel: Kernel) -> Self {
        let variants = Variants {
            kernel,
            common: OnceLock::new(),
            recent: Recent::default(),
            others: Mutex::default(),
            settings: Mutex::default(),
        };
        Self {
            variants: Arc::new(variants),
            device,
        }
    }

    /// Starts the kernel after the stream's earlier work. A launch of no lanes does nothing.
    ///
    /// # Errors
    /// [`Error::InvalidArgument`], with nothing done, if an argument does not fit its parameter or
    /// `config` breaks a limit. A fault in the kernel comes from a later wait, and from reading
    /// what it wrote.
    pub fn launch<'a>(
        &self,
        stream: &Stream,
        config: LaunchConfig,
        args: impl Arguments<'a>,
    ) -> Result<()> {
        self.launch_args(stream, config, args.into_args().as_ref())
    }

    pub(crate) fn launch_args(
        &self,
        stream: &Stream,
        config: LaunchConfig,
        args: &[Arg<'_>],
    ) -> Result<()> {
        // The fast path, for a launch that the open epoch has made before: see `repeat`.
        let may_repeat = |_: &&Arc<Compiled>| {
            self.device.0.packs
                && self.variants.recent.had(args)
                && stream.recording.is_none()
                && !profile::is_on()
        };
        let Some(common) = self.variants.common.get().filter(may_repeat) else {
            return self.launch_anew(stream, config, args, false);
        };
        closure::may_wait()?;
        let repeated = repeat::repeat(&mut stream.timeline.submitter(), common, &config, args);
        repeated.unwrap_or_else(|| self.launch_anew(stream, config, args, true))
    }

    /// Checks the arguments, picks the variant and submits the launch.
    ///
    /// With `keep`, the stream is not recording, and the launch is kept to be repeated.
    #[inline(never)]
    fn launch_anew(
        &self,
        stream: &Stream,
        config: LaunchConfig,
        args: &[Arg<'_>],
        keep: bool,
    ) -> Result<()> {
        let refuse = |why: String| {
            Error::invalid(format!(
                "cannot launch `{}`: {why}",
                self.variants.kernel.name
            ))
        };
        stream.device().must_own("the kernel", &self.device)?;
        let mut bound = Bound::default();
        let target = self.device.target();
        let mut variant = bound.bind(&self.variants.kernel, args).map_err(refuse)?;
        variant.narrow &= config.is_narrow(target);
        let kernel = match self.variants.common.get() {
            Some(common) if variant == Variant::COMMON => Cow::Borrowed(common),
            _ => Cow::Owned(self.variant(variant)?),
        };
        for &position in &bound.write_only {
            if let Some(name) = &kernel.reads[position] {
                return Err(refuse(format!("it reads `{name}`, which is write-only")));
            }
        }
        let shape = kernel.shape(&self.device, &config)?;
        if shape.grid.contains(&0) {
            return Ok(());
        }
        for coverage in &kernel.coverage {
            bound.cover(coverage, args, &shape);
        }
        let command = Command::Launch(Dispatch {
            kernel,
            shape,
            operands: Cow::Borrowed(&bound.operands),
        });
        // SAFETY: `bind` and `shape` held the arguments and sizes against this variant. What is
        // written came from `&mut`, so overlaps nothing.
        unsafe { stream.run(&command, &bound.uses) }?;
        if keep
            && variant == Variant::COMMON
            && let Command::Launch(dispatch) = &command
        {
            // The launch is made, so a failure here only costs the next one time.
            _ = stream.timeline.submit(&bound.uses, |submitter| {
                // SAFETY: as above, and `submit` admits the uses.
                unsafe { repeat::keep(submitter, dispatch, &bound.uses, config, args) }
            });
        }
        Ok(())
    }

    /// Compiles the variant that most launches need.
    pub(crate) fn compile_common(&self) -> Result<()> {
        self.variant(Variant::COMMON).map(drop)
    }

    /// Compiles the variant that a launch with `config` and `args` would.
    pub(crate) fn compile_for(&self, config: LaunchConfig, args: &[Arg<'_>]) -> Result<()> {
        let mut variant = Bound::default()
            .bind(&self.variants.kernel, args)
            .map_err(Error::invalid)?;
        variant.narrow &= config.is_narrow(self.device.target());
        self.variant(variant).map(drop)
    }

    fn variant(&self, variant: Variant) -> Result<Arc<Compiled>> {
        closure::may_wait()?;
        let mut others = lock(&self.variants.others);
        let common = self
            .variants
            .common
            .get()
            .filter(|_| variant == Variant::COMMON);
        if let Some(compiled) = common.cloned().or_else(|| others.get(&variant)) {
            return Ok(compiled);
        }
        let compile = || Compiled::new(&self.device, &self.variants.kernel, variant);
        let compiled = Arc::new(profile::on_host(
            ActivityKind::Compile,
            &self.variants.kernel.name,
            0,
            compile,
        )?);
        lock(&self.variants.settings)
            .iter()
            .try_for_each(|&setting| compiled.set_cache(setting))?;
        if variant == Variant::COMMON {
            self.variants.common.get_or_init(|| compiled.clone());
        } else {
            drop(others.insert(variant, compiled.clone(), self.variants.kernel.size()));
        }
        Ok(compiled)
    }
}

impl Launchable for CompiledKernel {}

impl Sealed for CompiledKernel {
    fn usual(&self) -> Result<Usual<'_>> {
        Ok(Usual(self.variant(Variant::COMMON)?, &self.device))
    }

    fn apply(&self, Setting(setting): Setting) -> Result<()> {
        let others = lock(&self.variants.others);
        self.variants
            .common
            .get()
            .into_iter()
            .chain(others.values())
            .try_for_each(|compiled| compiled.set_cache(setting))?;
        let mut settings = lock(&self.variants.settings);
        settings.retain(|old| discriminant(old) != discriminant(&setting));
        settings.push(setting);
        Ok(())
    }
}

impl fmt::Debug for CompiledKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "CompiledKernel(`{}` on {})",
            self.variants.kernel.name, self.device
        )
    }
}
