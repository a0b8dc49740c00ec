//! Programs from CUDA C++, PTX and cubins. Each becomes a cubin, whose symbols tell what it holds.

mod cpp;
mod cubin;
mod kernel;
mod link;
mod module;
#[cfg(test)]
mod tests;

use cuda_sys::driver::CUresult;

pub(super) use self::kernel::Kernel;
pub(super) use self::module::Module;
use super::device::Device;
use super::library::call;
use crate::cache::Key;
use crate::native::{self, Binary, Code, Form, Toolchain};
use crate::{Error, Result};

impl Toolchain for Device {
    fn identity(&self) -> Result<Key> {
        let cu = self.context.current()?;
        let mut version = 0;
        // SAFETY: the pointer is to a live integer.
        unsafe { call!(cu.cuDriverGetVersion(&mut version)) }?;
        Ok(self
            .compiler
            .native_identity()
            .with(version.to_le_bytes())
            .with(&self.context.name))
    }

    fn compile(&self, code: &Code) -> Result<Binary> {
        let link = |ptx: &str| link::compile_ptx(&self.context, &code.name, ptx);
        match &code.form {
            Form::Cuda(text) => self
                .compiler
                .compile_native(code, text, |ptx| Ok(link(ptx)?.0)),
            Form::Ptx(ptx) => {
                let (cubin, log) = link(ptx)?;
                Ok(Binary {
                    ptx: ptx.clone(),
                    log,
                    ..cubin::describe(&code.name, cubin)?
                })
            }
            Form::Cubin(cubin) => cubin::describe(&code.name, cubin.clone()),
            form @ (Form::OpenCl(_) | Form::Il(_)) => {
                Err(Error::invalid(format!("a CUDA device takes no {form}")))
            }
        }
    }

    fn load(&self, binary: &Binary) -> Result<Box<dyn native::Module>> {
        const OTHER_GPU: i32 = CUresult::CUDA_ERROR_NO_BINARY_FOR_GPU.0 as i32;
        let load = |cubin: &[u8]| {
            Module::load(
                &self.context,
                &binary.name,
                cubin,
                self.target.max_shared_bytes,
            )
        };
        let module = match (load(&binary.code), binary.ptx()) {
            (
                Err(Error::Driver {
                    code: OTHER_GPU, ..
                }),
                Some(ptx),
            ) => load(&link::compile_ptx(&self.context, &binary.name, ptx)?.0),
            (
                Err(Error::Driver {
                    code: OTHER_GPU, ..
                }),
                None,
            ) => Err(Error::unsupported(
                self.context.name.clone(),
                format!(
                    "`{}`, which is compiled for {} and has no PTX",
                    binary.name, binary.target
                ),
            )),
            (loaded, _) => loaded,
        };
        Ok(Box::new(module?))
    }
}
