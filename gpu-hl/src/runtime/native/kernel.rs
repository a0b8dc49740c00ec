//! A native kernel with a declared signature.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use super::check::{Paired, pair};
use super::images::with_samplers;
use super::signature::sealed::{Packed, Parameters};
use super::signature::{Declared, Role};
use super::{Arguments, Module, Signature};
use crate::backend::native::{ParamKind, Slot};
use crate::ir::ImageUse;
use crate::runtime::command::{Command, Dispatch};
use crate::runtime::launch::sealed::{Sealed, Setting, Usual};
use crate::runtime::launch::{Compiled, GroupRules};
use crate::runtime::{LaunchConfig, Launchable, Mode, Span, Stream, closure};
use crate::{Error, KernelAttributes, Result};

/// A kernel of a native [`Module`], whose parameters are `S`. A clone is the same kernel.
///
/// The lifetimes in `S` mean nothing: to keep it in a struct, write `&'static [T]`.
pub struct Kernel<S> {
    untyped: Arc<Untyped>,
    signature: PhantomData<fn() -> S>,
}

struct Untyped {
    compiled: Arc<Compiled>,
    /// One for each buffer or image in the signature.
    buffers: Vec<BufferRules>,
    /// The most that its `Shared` arguments can come to.
    shared_room: u32,
    /// The name of the parameter that points at the dynamic shared memory, if one does.
    dynamic_shared: Option<String>,
    module: Module,
}

struct BufferRules {
    label: String,
    /// A power of two.
    alignment: usize,
    max_bytes: usize,
}

impl<S: Signature> Kernel<S> {
    /// # Safety
    /// As for [`Module::kernel`].
    pub(super) unsafe fn declare(module: &Module, name: &str) -> Result<Self> {
        let mut parameters = Parameters::default();
        S::declare(&mut parameters);
        Ok(Self {
            untyped: Arc::new(Untyped::new(module, name, &parameters.0)?),
            signature: PhantomData,
        })
    }

    /// Starts the kernel after the stream's earlier work. A launch of no lanes does nothing.
    ///
    /// ```compile_fail,E0277
    /// # use gpu_hl::prelude::*;
    /// fn run(scale: gpu_hl::native::Kernel<(f32, &mut [f32])>, stream: &Stream, x: &mut Buffer<f32>) {
    ///     scale.launch(stream, LaunchConfig::linear(1), (2.0f64, x)); // not an `f32`
    /// }
    /// ```
    ///
    /// ```compile_fail,E0277
    /// # use gpu_hl::prelude::*;
    /// fn run(scale: gpu_hl::native::Kernel<(f32, &mut [f32])>, stream: &Stream, x: &Buffer<f32>) {
    ///     scale.launch(stream, LaunchConfig::linear(1), (2.0f32, x)); // not `&mut`
    /// }
    /// ```
    ///
    /// # Errors
    /// [`Error::InvalidArgument`], with nothing done, if `config` breaks a limit or the kernel
    /// cannot reach a buffer, as when a view does not start on a multiple of
    /// [`Module::view_alignment`].
    #[inline]
    pub fn launch<'a>(
        &'a self,
        stream: &Stream,
        config: LaunchConfig,
        args: impl Arguments<'a, S>,
    ) -> Result<()> {
        let mut packed = Packed::default();
        args.pass(&mut packed);
        self.untyped.launch(stream, &config, &mut packed)
    }
}

impl Untyped {
    fn new(module: &Module, name: &str, declared: &[Declared]) -> Result<Self> {
        closure::may_wait()?;
        let loaded = &*module.0.raw;
        let binary = module.binary();
        let device = module.device();
        let refuse =
            |why: String| Error::invalid(format!("cannot declare the kernel `{name}`: {why}"));
        let info = binary.kernel_info(name);
        let info = info.ok_or_else(|| refuse(module.has_only(binary.kernels())))?;
        let declared = if loaded.takes_samplers() {
            with_samplers(declared)
        } else {
            declared.to_vec()
        };
        let params = pair(
            &declared,
            info.params.as_deref(),
            loaded.parameter_sizes(info)?.as_deref(),
        )
        .map_err(refuse)?;
        let raw = loaded.kernel(info, params.iter().map(Paired::slot).collect())?;

        let target = device.target();
        let mut attributes = KernelAttributes::default();
        raw.describe(&mut attributes)?;
        let Some(shared_room) = target.max_shared_bytes.checked_sub(attributes.shared_bytes) else {
            let needed = attributes.shared_bytes;
            let most = target.max_shared_bytes;
            let lack = format!(
                "{needed} bytes of shared memory (it has {most}), which the kernel `{name}` needs"
            );
            return Err(device.unsupported(lack));
        };
        let dynamic_shared = params
            .iter()
            .find(|param| param.declared.is_none())
            .map(|param| param.label.clone());
        let takes_shared = dynamic_shared.is_some() || loaded.has_dynamic_shared();
        let groups = GroupRules {
            fixed: info.fixed_group,
            most: raw.max_group_size().min(target.max_group_size),
            step: 1,
            shared_room: if takes_shared { shared_room } else { 0 },
        };
        let buffers = (0..params.len())
            .filter_map(|position| BufferRules::new(module, &params[position..]))
            .collect();
        let compiled = Arc::new(Compiled::native(name, raw, groups, module.0.token.clone()));
        Ok(Self {
            compiled,
            buffers,
            shared_room,
            dynamic_shared,
            module: module.clone(),
        })
    }

    fn launch<'a>(
        &'a self,
        stream: &Stream,
        config: &LaunchConfig,
        packed: &mut Packed<'a>,
    ) -> Result<()> {
        let kernel = &self.compiled;
        let device = self.module.device();
        stream.device().must_own("the kernel", device)?;
        packed
            .orders
            .require_one()
            .map_err(|why| kernel.refuse(why.into()))?;
        for (rules, &(span, mode)) in self.buffers.iter().zip(&packed.uses) {
            rules
                .check(span, mode)
                .map_err(|why| kernel.refuse(format!("{} {why}", rules.label)))?;
        }
        if packed.shared_bytes > self.shared_room.into() {
            let asked = packed.shared_bytes;
            let room = self.shared_room;
            return Err(kernel.refuse(format!(
                "its arguments ask for {asked} bytes of shared memory, and it can have {room}"
            )));
        }
        let shape = kernel.shape(device, config)?;
        if shape.grid.contains(&0) {
            return Ok(());
        }
        if let Some(label) = self
            .dynamic_shared
            .as_ref()
            .filter(|_| shape.shared_bytes == 0)
        {
            return Err(kernel.refuse(format!(
                "{label} needs a size; give one with `LaunchConfig::shared_bytes`"
            )));
        }
        packed.uses.extend(
            self.module
                .0
                .uses
                .iter()
                .map(|(span, mode)| (span.borrow(), *mode)),
        );
        let command = Command::Launch(Dispatch {
            kernel: Cow::Borrowed(kernel),
            shape,
            operands: Cow::Borrowed(&packed.operands),
        });
        // SAFETY: the arguments have the types of the signature, and whoever declared that vouches
        // for the kernel. What is written came from `&mut`, and so overlaps no other argument; the
        // driver never sees the banks.
        unsafe { stream.run(&command, &packed.uses) }
    }
}

impl Paired {
    fn slot(&self) -> Slot {
        let Some(declared) = self.declared else {
            return Slot::DynamicShared;
        };
        match declared.role {
            Role::Value | Role::Length => Slot::Value {
                bytes: declared.layout.size(),
            },
            Role::Buffer(_) if self.known.kind == ParamKind::Constant => Slot::Constant,
            Role::Buffer(mode) => Slot::Buffer {
                writes: mode != Mode::Read,
            },
            Role::Shared => Slot::Shared,
            Role::Image(_, usage) => Slot::Image {
                writes: usage == ImageUse::Store,
            },
            Role::Sampler => Slot::Sampler,
        }
    }
}

impl BufferRules {
    /// For the first of `params`, if that is a buffer or an image.
    fn new(module: &Module, params: &[Paired]) -> Option<Self> {
        let (param, rest) = params.split_first()?;
        if matches!(param.slot(), Slot::Image { .. }) {
            return Some(Self {
                label: param.label.clone(),
                alignment: 1,
                max_bytes: usize::MAX,
            });
        }
        let element = param
            .declared
            .filter(|declared| matches!(declared.role, Role::Buffer(_)))?
            .layout;
        let mut max_bytes = if param.slot() == Slot::Constant {
            module.0.raw.max_constant_bytes()
        } else {
            usize::MAX
        };
        if let Some(length) = rest
            .iter()
            .find_map(|next| next.declared)
            .filter(|next| next.role == Role::Length)
        {
            let count = length.layout.scalar();
            let most = u64::MAX >> (64 - count.bits() + u32::from(count.is_signed()));
            max_bytes = max_bytes.min(
                usize::try_from(most)
                    .unwrap_or(usize::MAX)
                    .saturating_mul(element.size()),
            );
        }
        let alignment = module
            .view_alignment()
            .max(param.known.ty.align as usize)
            .next_power_of_two();
        Some(Self {
            label: param.label.clone(),
            alignment,
            max_bytes,
        })
    }

    #[inline]
    fn check(&self, span: Span<'_>, mode: Mode) -> Result<(), String> {
        let offset = span.offset;
        let bytes = span.bytes;
        let kind = span.kind();
        if offset & (self.alignment - 1) != 0 && bytes > 0 {
            let alignment = self.alignment;
            Err(format!(
                "starts {offset} bytes into its buffer, and must start on a multiple of {alignment}; copy it first"
            ))
        } else if bytes > self.max_bytes {
            Err(format!(
                "has {bytes} bytes, and the kernel takes up to {}",
                self.max_bytes
            ))
        } else if !kind.suits_kernels() {
            Err(format!(
                "is {kind} memory, which is for copies; use mapped memory"
            ))
        } else if mode == Mode::Read && span.is_write_only() {
            Err("is read, and is write-only".into())
        } else {
            Ok(())
        }
    }
}

impl<S> Launchable for Kernel<S> {}

impl<S> Sealed for Kernel<S> {
    fn usual(&self) -> Result<Usual<'_>> {
        Ok(Usual(
            self.untyped.compiled.clone(),
            self.untyped.module.device(),
        ))
    }

    fn apply(&self, Setting(setting): Setting) -> Result<()> {
        self.untyped.compiled.set_cache(setting)
    }
}

impl<S> Clone for Kernel<S> {
    fn clone(&self) -> Self {
        Self {
            untyped: self.untyped.clone(),
            signature: PhantomData,
        }
    }
}

impl<S> fmt::Debug for Kernel<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Kernel(`{}` on {})",
            self.untyped.compiled.name,
            self.untyped.module.device()
        )
    }
}
