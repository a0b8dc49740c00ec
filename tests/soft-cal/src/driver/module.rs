//! Modules, and what their names are bound to.

use std::ffi::c_char;
use std::sync::Arc;

use cal_sys::*;

use super::context::Context;
use super::device::TARGET;
use super::{Out, Result, cleared, compiler, ensure, failure, runtime, text};
use crate::LANES;
use crate::il::{Group, MAX_LDS, Role, Shader};
use crate::machine::Sampler;

pub(super) struct Module {
    pub(super) shader: Arc<Shader>,
    function: CALfunc,
    /// One for each of the shader's names.
    pub(super) bindings: Vec<Binding>,
}

pub(super) struct Binding {
    name: CALname,
    /// Zero if nothing is bound.
    pub(super) memory: CALmem,
    pub(super) sampler: Sampler,
}

impl Context {
    /// The binding of a name that is a sampler's, or of one that is not.
    pub(super) fn binding(&mut self, name: CALname, of_sampler: bool) -> Result<&mut Binding> {
        let (module, index) = *self.names.get(name)?;
        let module = self.modules.get(module)?;
        let name = &module.shader.names[index];
        match (name.role == Role::Sampler, of_sampler) {
            (true, false) => Err(failure!(
                CAL_RESULT_BAD_NAME_TYPE,
                "`{}` is a sampler",
                name.text
            )),
            (false, true) => Err(failure!(
                CAL_RESULT_BAD_HANDLE,
                "`{}` is not a sampler",
                name.text
            )),
            _ => Ok(&mut module.bindings[index]),
        }
    }
}

#[unsafe(no_mangle)]
extern "system" fn calModuleLoad(
    out: Out<CALmodule>,
    context: CALcontext,
    image: CALimage,
) -> CALresult {
    runtime(|driver| {
        let out = cleared(out)?;
        let context = driver.contexts.get(context)?;
        let object = compiler::image(image)?
            .into_iter()
            .find(|object| object.target == TARGET);
        let shader = object
            .ok_or_else(|| failure!(CAL_RESULT_ERROR, "the image has no code for {TARGET:?}"))?
            .shader;
        let count = shader.names.len();
        *out = context.modules.add(Module {
            shader,
            function: 0,
            bindings: Vec::new(),
        });
        let module = context.modules.get(*out)?;
        module.function = context.functions.add(*out);
        let names = (0..count).map(|index| context.names.add((*out, index)));
        module.bindings = names
            .map(|name| Binding {
                name,
                memory: 0,
                sampler: Sampler::default(),
            })
            .collect();
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "system" fn calModuleUnload(context: CALcontext, module: CALmodule) -> CALresult {
    runtime(|driver| {
        let context = driver.contexts.get(context)?;
        let module = context.modules.remove(module)?;
        context.functions.remove(module.function)?;
        module
            .bindings
            .iter()
            .try_for_each(|binding| context.names.remove(binding.name).map(drop))
    })
}

#[unsafe(no_mangle)]
unsafe extern "system" fn calModuleGetEntry(
    out: Out<CALfunc>,
    context: CALcontext,
    module: CALmodule,
    name: *const c_char,
) -> CALresult {
    runtime(|driver| {
        // SAFETY: the caller vouches for the string.
        let (out, name) = (cleared(out)?, unsafe { text(name) }?);
        let module = driver.contexts.get(context)?.modules.get(module)?;
        ensure!(
            name == "main",
            CAL_RESULT_ERROR,
            "the entry point is `main`, not `{name}`"
        );
        *out = module.function;
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "system" fn calModuleGetName(
    out: Out<CALname>,
    context: CALcontext,
    module: CALmodule,
    name: *const c_char,
) -> CALresult {
    runtime(|driver| {
        // SAFETY: the caller vouches for the string.
        let (out, name) = (cleared(out)?, unsafe { text(name) }?);
        let module = driver.contexts.get(context)?.modules.get(module)?;
        let names = || module.shader.names.iter().map(|name| name.text.as_str());
        let unknown = || {
            failure!(
                CAL_RESULT_ERROR,
                "the module has no `{name}`, only {:?}",
                names().collect::<Vec<_>>()
            )
        };
        *out = module.bindings[names()
            .position(|known| known == name)
            .ok_or_else(unknown)?]
        .name;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub(super) extern "system" fn calModuleGetFuncInfo(
    out: Out<CALfuncInfo>,
    context: CALcontext,
    module: CALmodule,
    function: CALfunc,
) -> CALresult {
    runtime(|driver| {
        let out = cleared(out)?;
        let module = driver.contexts.get(context)?.modules.get(module)?;
        ensure!(
            function == module.function,
            CAL_RESULT_BAD_HANDLE,
            "{function} is not this module's function"
        );
        let [x, y, z] = match module.shader.group {
            Some(Group::Exactly(size)) => size,
            Some(Group::AtMost(threads)) => [threads, 1, 1],
            None => [0; 3],
        };
        // Registers are never spilled here, so their use is cut off at what the hardware has.
        const REGISTERS: u32 = 124;
        *out = CALfuncInfo {
            maxScratchRegsNeeded: module.shader.private_bytes / 16,
            numThreadPerGroup: x * y * z,
            numThreadPerGroupX: x,
            numThreadPerGroupY: y,
            numThreadPerGroupZ: z,
            numWavefrontPerSIMD: (x * y * z).div_ceil(LANES as u32),
            wavefrontSize: LANES as u32,
            numGPRsAvailable: REGISTERS,
            numGPRsUsed: module.shader.slots.div_ceil(4).min(REGISTERS),
            LDSSizeAvailable: MAX_LDS,
            LDSSizeUsed: module.shader.lds_bytes,
            ..Default::default()
        };
        Ok(())
    })
}

/// A memory of zero unbinds the name.
#[unsafe(no_mangle)]
extern "system" fn calCtxSetMem(context: CALcontext, name: CALname, memory: CALmem) -> CALresult {
    runtime(|driver| {
        let context = driver.contexts.get(context)?;
        if memory != 0 {
            context.memories.get(memory)?;
        }
        context
            .binding(name, false)
            .map(|binding| binding.memory = memory)
    })
}
