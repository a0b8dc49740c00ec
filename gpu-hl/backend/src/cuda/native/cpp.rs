//! Compiles CUDA C++, and asks the compiler for its kernels' parameters: the driver knows only
//! their sizes.

use super::cubin;
use crate::Result;
use crate::cache::Key;
use crate::cuda::compiler::{Compiler, Unit};
use crate::native::{Binary, Class, Code, ParamInfo, ParamKind, TypeInfo};

const PROBE: &str = include_str!("probe.cuh");

impl Compiler {
    /// All that affects [`compile_native`](Self::compile_native), apart from the code.
    pub(crate) fn native_identity(&self) -> Key {
        self.identity.with(self.arch.to_le_bytes()).with(PROBE)
    }

    /// `text` is the code's. If its options ask for PTX alone, `link` makes the cubin.
    pub(crate) fn compile_native(
        &self,
        code: &Code,
        text: &str,
        link: impl FnOnce(&str) -> Result<Vec<u8>>,
    ) -> Result<Binary> {
        let mut options = code.options.clone();
        if !options
            .iter()
            .any(|option| option.starts_with("-arch") || option.starts_with("--gpu-architecture"))
        {
            options.push(format!("--gpu-architecture=sm_{}", self.arch));
        }
        let unit = Unit {
            file: &code.name,
            text,
            options: &options,
            headers: &code.headers,
            names: &code.instances,
        };
        let program = self.translate(&code.name, unit)?;
        let cubin = program.cubin()?;
        let ptx = program.ptx()?;
        let cubin = if cubin.is_empty() { link(&ptx)? } else { cubin };
        let mut binary = Binary {
            ptx,
            log: program.log()?,
            ..cubin::describe(&code.name, cubin)?
        };
        for instance in &code.instances {
            let name = instance.trim().trim_start_matches('&');
            binary
                .aliases
                .insert(0, (name.into(), program.lowered_name(instance)?));
        }
        if let Err(error) = self.find_parameters(unit, &mut binary) {
            tracing::warn!(%error, "could not find the parameters of native kernels");
            binary.log += "\nnote: the types of the kernels' parameters could not be found, so only their sizes are checked";
        }
        Ok(binary)
    }

    fn find_parameters(&self, unit: Unit<'_>, binary: &mut Binary) -> Result<()> {
        let named = binary
            .kernels()
            .enumerate()
            .filter(|(_, name)| !name.starts_with("_Z"));
        let (positions, names): (Vec<_>, Vec<_>) = named
            .map(|(position, name)| {
                (
                    position,
                    format!("gpu_hl_name<decltype(gpu_hl_of({name}))>"),
                )
            })
            .unzip();
        if names.is_empty() {
            return Ok(());
        }
        let text = format!("{}\n{PROBE}", unit.text);
        let mut options = unit.options.to_vec();
        options.push("-w".into());
        options.extend((self.version >= (13, 0)).then(|| "--fdevice-syntax-only".into()));
        let probe = self.translate(
            unit.file,
            Unit {
                text: &text,
                options: &options,
                names: &names,
                ..unit
            },
        )?;
        for (position, name) in positions.into_iter().zip(&names) {
            // Each number is mangled as `Ly`, its digits and `E`.
            let mangled = probe.lowered_name(name)?;
            let codes = mangled
                .split("Ly")
                .skip(1)
                .map(|rest| rest.split_once('E')?.0.parse().ok());
            binary.kernels[position].params = codes.map(|code| parameter(code?)).collect();
        }
        Ok(())
    }
}

/// Undoes the probe's packing.
fn parameter(code: u64) -> Option<ParamInfo> {
    let field = |shift: u32, bits: u32| (code >> shift & ((1 << bits) - 1)) as u32;
    let class = Class::from_number(field(4, 4))?;
    Some(ParamInfo {
        kind: if field(0, 1) == 1 {
            ParamKind::Global
        } else {
            ParamKind::Value
        },
        is_const: field(1, 1) == 1,
        ty: TypeInfo {
            class,
            scalar_bytes: field(8, 8),
            align: field(16, 16),
            bytes: field(32, 32),
        },
        ..ParamInfo::default()
    })
}
