//! Programs from IL. A shader has names and no parameters, so a signature's parts take those names
//! in order.

use std::collections::VecDeque;
use std::sync::Arc;

use cal_sys::CALfuncInfo;

use super::context::Context;
use super::device::{Device, Gpu};
use super::program::{Executable, Kernel, Program, environment};
use crate::Backend;
use crate::cache::Key;
use crate::codegen::il::{Binding, CONSTANT_BYTES, INPUTS, Parameter, SAMPLERS, UAVS};
use crate::helpers::c_string;
use crate::native::{self, Binary, Code, Form, KernelInfo, Slot, Toolchain};
use crate::{Error, Result};

/// How a pixel shader's text starts. It is kept as its binary's options, since the driver does not
/// tell the kind.
const PIXEL_SHADER: &str = "il_ps";
const OUTPUTS: usize = 8;
const CONSTANT_BUFFERS: usize = 16;

impl Toolchain for Device {
    fn identity(&self) -> Result<Key> {
        Ok(environment(&self.0))
    }

    fn compile(&self, code: &Code) -> Result<Binary> {
        let Form::Il(text) = &code.form else {
            return Err(Error::invalid("a CAL device takes only IL"));
        };
        let has = |start: &str| {
            text.lines()
                .any(|line| line.trim_start().to_lowercase().starts_with(start))
        };
        let module = Module::inspect(
            &self.0,
            Executable::compile(&self.0, &code.name, text)?,
            has(PIXEL_SHADER),
        )?;
        let CALfuncInfo {
            numThreadPerGroupX: x,
            numThreadPerGroupY: y,
            numThreadPerGroupZ: z,
            ..
        } = module.info;
        // A pixel shader has no groups. With one lane in each, a launch's lanes are just its
        // domain.
        let group = if module.is_pixel_shader {
            [1; 3]
        } else {
            [x, y, z]
        };
        let fixed_group = Some(group).filter(|_| !has("dcl_max_thread_per_group"));
        let properties = &self.0.properties;
        Ok(Binary {
            name: code.name.clone(),
            target: format!(
                "{} with {}",
                properties.info.name, properties.compiler_version
            ),
            identity: environment(&self.0).to_string(),
            options: if module.is_pixel_shader {
                PIXEL_SHADER.into()
            } else {
                String::new()
            },
            code: module.executable.save()?,
            ..Binary::foreign(
                Backend::Cal,
                vec![KernelInfo {
                    symbol: "main".into(),
                    fixed_group,
                    params: None,
                }],
            )
        })
    }

    fn load(&self, binary: &Binary) -> Result<Box<dyn native::Module>> {
        if binary.identity != environment(&self.0).to_string() {
            let Binary { name, target, .. } = binary;
            return Err(self.0.unsupported(format!(
                "`{name}`, which is compiled for {target}; build it again from source"
            )));
        }
        // SAFETY: a binary's bytes are those that its driver saved.
        let executable = unsafe { Executable::open(self.0.library, &binary.code) }?;
        Ok(Box::new(Module::inspect(
            &self.0,
            executable,
            binary.options == PIXEL_SHADER,
        )?))
    }
}

#[derive(Debug)]
pub(super) struct Module {
    pub executable: Arc<Executable>,
    is_pixel_shader: bool,
    info: CALfuncInfo,
    /// Those that it has, the kinds in the order in which they are given out.
    names: VecDeque<String>,
}

impl Module {
    /// Loads it in a context of its own, to ask the driver about it.
    pub(super) fn inspect(
        gpu: &Arc<Gpu>,
        executable: Executable,
        is_pixel_shader: bool,
    ) -> Result<Self> {
        let executable = Arc::new(executable);
        let mut context = Context::new(gpu)?;
        let loaded = context.load(&Arc::new(Program {
            executable: executable.clone(),
            names: Vec::new(),
            is_pixel_shader,
        }))?;
        let numbered = |(prefix, count): (&'static str, usize)| {
            (0..count).map(move |n| format!("{prefix}{n}"))
        };
        let names = [
            ("i", INPUTS),
            ("s", SAMPLERS),
            ("o", OUTPUTS),
            ("uav", UAVS),
        ]
        .into_iter()
        .flat_map(numbered);
        let names = names
            .chain(["g[]".into()])
            .chain(numbered(("cb", CONSTANT_BUFFERS)));
        let names = names
            .filter(|name| {
                c_string(name)
                    .and_then(|name| context.name(loaded.0, &name))
                    .is_ok()
            })
            .collect();
        Ok(Self {
            executable,
            is_pixel_shader,
            info: context.describe(loaded)?,
            names,
        })
    }

    pub(super) fn has_outputs(&self) -> bool {
        self.names.iter().any(|name| name.starts_with('o'))
    }
}

impl native::Module for Module {
    fn takes_samplers(&self) -> bool {
        true
    }

    fn disassembly(&self) -> Option<String> {
        self.executable.disassembly()
    }

    fn kernel(&self, _: &KernelInfo, slots: Vec<Slot>) -> Result<Box<dyn crate::Program>> {
        let all = Vec::from(self.names.clone()).join(", ");
        let refuse = |why: String| {
            Error::invalid(format!(
                "cannot declare the kernel `main`, which has [{all}]: {why}"
            ))
        };
        let mut left = self.names.clone();
        let mut parameters = Vec::new();
        let mut bindings = Vec::new();
        let mut argument = 0;
        let has_constants = left
            .iter()
            .position(|name| name == "cb0")
            .and_then(|at| left.remove(at))
            .is_some();
        for slot in slots {
            let (what, prefixes, binding): (_, &[&str], _) = match slot {
                Slot::Value { .. } if !has_constants => {
                    return Err(refuse("a value needs `cb0`".into()));
                }
                Slot::Value { bytes } => {
                    let word = |n: usize| Parameter::Scalar {
                        argument: argument + n / 2,
                        high: n % 2 == 1,
                    };
                    parameters.extend((0..bytes.div_ceil(4)).map(word));
                    parameters.resize(parameters.len().next_multiple_of(4), Parameter::Padding);
                    argument += bytes.div_ceil(8);
                    continue;
                }
                Slot::Buffer { writes: true } => (
                    "a written buffer",
                    &["uav", "g["],
                    Binding::Buffers(vec![(argument, true)]),
                ),
                Slot::Buffer { .. } | Slot::Constant => (
                    "a buffer",
                    &["uav", "g[", "cb"],
                    Binding::Buffers(vec![(argument, false)]),
                ),
                Slot::Image { writes: true } => {
                    ("a written image", &["o", "uav"], Binding::Image(argument))
                }
                Slot::Image { .. } => ("an image", &["i"], Binding::Image(argument)),
                Slot::Sampler => (
                    "a texture's sampler",
                    &["s"],
                    Binding::Sampler(argument - 1),
                ),
                Slot::Shared | Slot::DynamicShared => {
                    return Err(refuse("IL declares its shared memory itself".into()));
                }
            };
            let at = left
                .iter()
                .position(|name| prefixes.iter().any(|prefix| name.starts_with(prefix)));
            let name = at
                .and_then(|at| left.remove(at))
                .ok_or_else(|| refuse(format!("no name is left for {what}")))?;
            bindings.push((name, binding));
            argument += usize::from(slot != Slot::Sampler);
        }
        left.extend((has_constants && parameters.is_empty()).then(|| "cb0".into()));
        if let Some(name) = left.front() {
            return Err(refuse(format!("the signature has nothing for `{name}`")));
        }
        if 4 * parameters.len() > CONSTANT_BYTES {
            return Err(refuse(format!(
                "its values have more than the {CONSTANT_BYTES} bytes of `cb0`"
            )));
        }
        let kernel = Kernel::new(
            self.executable.clone(),
            self.is_pixel_shader,
            parameters,
            bindings,
        )?;
        Ok(Box::new(Kernel {
            max_group_size: self.info.numThreadPerGroup.max(1),
            native: Some(self.info),
            ..kernel
        }))
    }
}
