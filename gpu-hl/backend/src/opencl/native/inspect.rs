//! Asks a program that was built from source about its kernels.

use std::collections::BTreeSet;

use opencl_sys::*;

use super::kernel::create_kernel;
use crate::native::{Class, KernelInfo, ParamInfo, ParamKind, TypeInfo};
use crate::opencl::context::Context;
use crate::opencl::library::{Owned, query};
use crate::{Error, Result};

pub(super) fn kernels(context: &Context, program: &Owned<cl_program>) -> Result<Vec<KernelInfo>> {
    let library = context.library();
    // SAFETY: the program is live.
    let names =
        unsafe { query!(library.clGetProgramInfo(program.raw(), CL_PROGRAM_KERNEL_NAMES)) }?.text();
    let describe = |name: &str| {
        let kernel = create_kernel(program, name)?;
        // SAFETY: the kernel is live.
        let count =
            unsafe { query!(library.clGetKernelInfo(kernel.raw(), CL_KERNEL_NUM_ARGS)) }?.number();
        let params = (0..count as u32).map(|index| match parameter(&kernel, index) {
            Err(Error::Driver {
                code: CL_KERNEL_ARG_INFO_NOT_AVAILABLE,
                ..
            }) => Ok(ParamInfo::default()),
            told => told,
        });
        let params = Some(params.collect::<Result<_>>()?);
        Ok(KernelInfo {
            symbol: name.into(),
            fixed_group: fixed_group(context, &kernel)?,
            params,
        })
    };
    BTreeSet::from_iter(names.split(';').filter(|name| !name.is_empty()))
        .into_iter()
        .map(describe)
        .collect()
}

fn fixed_group(context: &Context, kernel: &Owned<cl_kernel>) -> Result<Option<[u32; 3]>> {
    let library = context.library();
    let device = context.device.0;
    let which = CL_KERNEL_COMPILE_WORK_GROUP_SIZE;
    // SAFETY: the kernel and its device are live.
    let answer = unsafe { query!(library.clGetKernelWorkGroupInfo(kernel.raw(), device, which)) }?;
    let mut sizes = answer.sizes();
    Ok(
        Some([(); 3].map(|()| sizes.next().unwrap_or(0) as u32))
            .filter(|group| !group.contains(&0)),
    )
}

fn parameter(kernel: &Owned<cl_kernel>, index: u32) -> Result<ParamInfo> {
    let library = &kernel.library;
    // SAFETY: the kernel is live, and has that many parameters.
    let ask = |name| unsafe { query!(library.clGetKernelArgInfo(kernel.raw(), index, name)) };
    let spelling = ask(CL_KERNEL_ARG_TYPE_NAME)?.text();
    let is_handle = ["sampler_t", "queue_t"].contains(&spelling.as_str())
        || spelling.starts_with("image") && spelling.ends_with("_t")
        || ask(CL_KERNEL_ARG_TYPE_QUALIFIER)?.number() & CL_KERNEL_ARG_TYPE_PIPE != 0;
    let kind = match ask(CL_KERNEL_ARG_ADDRESS_QUALIFIER)?.number() as u32 {
        _ if is_handle => ParamKind::Handle,
        CL_KERNEL_ARG_ADDRESS_GLOBAL => ParamKind::Global,
        CL_KERNEL_ARG_ADDRESS_CONSTANT => ParamKind::Constant,
        CL_KERNEL_ARG_ADDRESS_LOCAL => ParamKind::Shared,
        _ => ParamKind::Value,
    };
    let is_const = match kind {
        ParamKind::Handle => {
            ask(CL_KERNEL_ARG_ACCESS_QUALIFIER)?.number() as u32 == CL_KERNEL_ARG_ACCESS_READ_ONLY
        }
        _ => ask(CL_KERNEL_ARG_TYPE_QUALIFIER)?.number() & CL_KERNEL_ARG_TYPE_CONST != 0,
    };
    let ty = built_in(base(&spelling)).unwrap_or_default();
    Ok(ParamInfo {
        name: ask(CL_KERNEL_ARG_NAME)?.text(),
        spelling,
        kind,
        is_const,
        ty,
    })
}

/// A type, or what it points at.
fn base(spelling: &str) -> &str {
    spelling.strip_suffix('*').unwrap_or(spelling).trim()
}

/// One of the language's scalars or vectors.
fn built_in(name: &str) -> Option<TypeInfo> {
    let name = name.replace("unsigned ", "u");
    let scalar = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let width = match &name[scalar.len()..] {
        "" => 1,
        "3" => 4,
        digits @ ("2" | "4" | "8" | "16") => digits.parse().ok()?,
        _ => return None,
    };
    let (class, scalar_bytes) = match scalar {
        "char" => (Class::Signed, 1),
        "short" => (Class::Signed, 2),
        "int" => (Class::Signed, 4),
        "long" => (Class::Signed, 8),
        "uchar" => (Class::Unsigned, 1),
        // A buffer of `f16` is one of `u16` to kernels.
        "ushort" | "half" => (Class::Unsigned, 2),
        "uint" => (Class::Unsigned, 4),
        "ulong" => (Class::Unsigned, 8),
        "float" => (Class::Float, 4),
        "double" => (Class::Float, 8),
        _ => return None,
    };
    Some(TypeInfo {
        class,
        scalar_bytes,
        bytes: scalar_bytes * width,
        align: scalar_bytes * width,
    })
}

/// Finds the sizes of structs and `typedef`s, of which drivers tell only the names.
///
/// `build` builds the program with more text at its end. There, each size is the group size of a
/// kernel that never runs.
pub(super) fn measure_types(
    context: &Context,
    kernels: &mut [KernelInfo],
    build: impl FnOnce(&str) -> Result<Owned<cl_program>>,
) -> Result<()> {
    let is_unknown = |param: &&mut ParamInfo| {
        !matches!(param.kind, ParamKind::Unknown | ParamKind::Handle)
            && param.ty.bytes == 0
            && base(&param.spelling) != "void"
    };
    let mut params: Vec<_> = kernels
        .iter_mut()
        .flat_map(|kernel| kernel.params.iter_mut().flatten())
        .filter(is_unknown)
        .collect();
    let types: BTreeSet<_> = params
        .iter()
        .map(|param| base(&param.spelling).to_owned())
        .collect();
    if types.is_empty() {
        return Ok(());
    }
    let probe = |(n, name)| {
        format!(
            "__kernel __attribute__((reqd_work_group_size(sizeof({name}), 1, 1))) void gpu_hl_size_{n}(void) {{}}\n"
        )
    };
    let program = build(&types.iter().enumerate().map(probe).collect::<String>())?;
    for (n, name) in types.iter().enumerate() {
        let [bytes, ..] = fixed_group(
            context,
            &create_kernel(&program, &format!("gpu_hl_size_{n}"))?,
        )?
        .unwrap_or_default();
        params
            .iter_mut()
            .filter(|param| base(&param.spelling) == name)
            .for_each(|param| param.ty.bytes = bytes);
    }
    Ok(())
}
