//! A loaded native program.

use std::sync::Arc;

use cuda_sys::driver::CUresult;

use super::cubin::{self, Symbols};
use super::kernel::Kernel;
use crate::cuda::context::Context;
use crate::cuda::function::{self, Function};
use crate::cuda::library::{call, check};
use crate::cuda::memory::Memory;
use crate::helpers::c_string;
use crate::native::{self, Bank, KernelInfo, Slot};
use crate::{Error, Result};
use crate::{KernelAttributes, Program};

/// A bank starts on a multiple of this, as an allocation does, so that an offset into it tells an
/// address's alignment.
const BANK_ALIGNMENT: u64 = 256;

#[derive(Debug)]
pub(in crate::cuda) struct Module {
    pub loaded: Arc<function::Module>,
    symbols: Symbols,
    max_shared_bytes: u32,
}

impl Module {
    pub(super) fn load(
        context: &Arc<Context>,
        name: &str,
        cubin: &[u8],
        max_shared_bytes: u32,
    ) -> Result<Self> {
        let symbols = cubin::symbols(name, cubin)?;
        // SAFETY: its headers and all of its sections have just been found within it.
        let loaded = unsafe { function::Module::load(context, cubin) }?;
        Ok(Self {
            loaded,
            symbols,
            max_shared_bytes,
        })
    }

    /// Around one that another library loaded, whose kernels are `symbols`.
    pub(in crate::cuda) fn foreign(
        loaded: function::Module,
        symbols: Vec<String>,
        max_shared_bytes: u32,
    ) -> (Self, native::Binary) {
        let aliases = symbols
            .iter()
            .filter_map(|symbol| Some((cubin::demangle(symbol)?, symbol.clone())));
        let aliases: Vec<_> = aliases.collect();
        let is_alone = |(name, _): &&(String, String)| {
            aliases.iter().filter(|(other, _)| other == name).count() == 1
        };
        let kernels = symbols.iter().map(|symbol| KernelInfo {
            symbol: symbol.clone(),
            fixed_group: None,
            params: None,
        });
        let mut binary = native::Binary::foreign(crate::Backend::Cuda, kernels.collect());
        binary.aliases = aliases
            .iter()
            .filter(is_alone)
            .filter(|(name, _)| !symbols.contains(name))
            .cloned()
            .collect();
        (
            Self {
                loaded: Arc::new(loaded),
                symbols: Symbols::default(),
                max_shared_bytes,
            },
            binary,
        )
    }

    /// A variable's address and size, unless the driver keeps it to itself.
    fn locate(&self, symbol: &str) -> Result<Option<(u64, usize)>> {
        let cu = self.loaded.context.current()?;
        let symbol = c_string(symbol)?;
        let mut address = 0;
        let mut bytes = 0;
        // SAFETY: the module is live, the name ends in NUL, and the other pointers are to live
        // integers.
        match unsafe {
            call!(cu.cuModuleGetGlobal_v2(
                &mut address,
                &mut bytes,
                self.loaded.raw.0,
                symbol.as_ptr()
            ))
        } {
            Err(Error::Driver { code, .. }) if code as u32 == CUresult::CUDA_ERROR_NOT_FOUND.0 => {
                Ok(None)
            }
            found => found.map(|()| Some((address, bytes))),
        }
    }

    fn bank(&self, writable: bool) -> Result<Option<Bank>> {
        let mut found = Vec::new();
        for (symbol, _) in self
            .symbols
            .variables
            .iter()
            .filter(|(_, writes)| *writes == writable)
        {
            found.extend(
                self.locate(symbol)?
                    .map(|(address, bytes)| (symbol, address, bytes)),
            );
        }
        let Some(lowest) = found.iter().map(|&(_, address, _)| address).min() else {
            return Ok(None);
        };
        let start = lowest - lowest % BANK_ALIGNMENT;
        let variables = found.into_iter().map(|(symbol, address, bytes)| {
            let offset = (address - start) as usize;
            (symbol.clone(), offset..offset + bytes)
        });
        let memory = Box::new(Memory::within(&self.loaded, start));
        Ok(Some(Bank {
            memory,
            writable,
            variables: variables.collect(),
        }))
    }
}

impl native::Module for Module {
    fn banks(&self) -> Result<Vec<Bank>> {
        [false, true]
            .into_iter()
            .filter_map(|writable| self.bank(writable).transpose())
            .collect()
    }

    fn has_dynamic_shared(&self) -> bool {
        true
    }

    fn parameter_sizes(&self, kernel: &KernelInfo) -> Result<Option<Vec<usize>>> {
        let function = Function::new(self.loaded.clone(), &kernel.symbol, 0)?;
        let cu = self.loaded.context.current()?;
        let mut sizes = Vec::new();
        loop {
            let mut offset = 0;
            let mut size = 0;
            // SAFETY: the function is live, and the pointers are to live sizes.
            match unsafe {
                cu.cuFuncGetParamInfo(function.raw.0, sizes.len(), &mut offset, &mut size)
            } {
                // Drivers before 12.4 lack it.
                Err(_) | Ok(CUresult::CUDA_ERROR_NOT_SUPPORTED) => return Ok(None),
                Ok(CUresult::CUDA_ERROR_INVALID_VALUE) => return Ok(Some(sizes)),
                outcome => check(cu, "cuFuncGetParamInfo", outcome)?,
            }
            sizes.push(size);
        }
    }

    fn kernel(&self, kernel: &KernelInfo, slots: Vec<Slot>) -> Result<Box<dyn Program>> {
        if slots.contains(&Slot::Shared) {
            return Err(Error::invalid(
                "CUDA has no `Shared` parameters; use `LaunchConfig::shared_bytes`",
            ));
        }
        let function = Function::new(self.loaded.clone(), &kernel.symbol, 0)?;
        let mut attributes = KernelAttributes::default();
        function.describe(&mut attributes)?;
        // This is a limit and no more: each launch takes what it asks for.
        function.allow_shared(
            self.max_shared_bytes
                .saturating_sub(attributes.shared_bytes),
        )?;
        Ok(Box::new(Kernel { function, slots }))
    }
}
