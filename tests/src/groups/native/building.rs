//! From text to a module.

use anyhow::{Result, ensure};
use gpu_hl::Error;
use gpu_hl::native::Code;
use gpu_hl::prelude::*;

use super::kit::{beyond_il, declare, either, il, module_with, one, takes_il};
use crate::harness::{Context, refused, same};

pub(super) fn other_languages_are_unsupported(context: &Context) -> Result<()> {
    let forms = [
        (Feature::CudaPrograms, Code::cuda(""), "CUDA C++"),
        (Feature::CudaPrograms, Code::ptx(""), "PTX"),
        (Feature::CudaPrograms, Code::cubin([]), "cubin"),
        (Feature::OpenClPrograms, Code::opencl(""), "OpenCL C"),
        (Feature::IlPrograms, Code::il(""), "IL"),
    ];
    let lacking: Vec<_> = forms
        .iter()
        .filter(|(feature, ..)| !context.device.supports(*feature))
        .collect();
    ensure!(!lacking.is_empty(), "it claims every language");
    for (_, code, word) in lacking {
        let error = refused(context.device.compile_native(code), &[word])?;
        ensure!(matches!(error, Error::Unsupported { .. }), "{error:?}");
    }
    Ok(())
}

pub(super) fn options_and_headers(context: &Context) -> Result<()> {
    let (device, stream) = (&context.device, context.device.stream()?);
    beyond_il(device, "preprocessor, and its compiler no options")?;
    let body = "{ *out = FROM_OPTION + FROM_OUTER + FROM_INNER; }\n#warning mind the gap\n";
    let [cuda, opencl] = [
        "__global__ void sum(int* out)",
        "kernel void sum(global int* out)",
    ]
    .map(|heading| format!("#include \"lib/outer.h\"\n{heading} {body}"));
    let code = either(device, &cuda, &opencl)?
        .option("-DFROM_OPTION=1")
        .header("lib/outer.h", "#include \"inner.h\"\n#define FROM_OUTER 20")
        .header("inner.h", "#error it was not replaced")
        .header("inner.h", "#define FROM_INNER 300");
    let (module, mut out) = (device.compile_native(&code)?, stream.zeros::<i32>(1)?);
    declare::<(&mut [i32],)>(&module, "sum")?.launch(&stream, one(), (&mut out,))?;
    same(&stream.download(&out)?, &[321])?;
    ensure!(
        module.binary().log().contains("mind the gap"),
        "the log is {:?}",
        module.binary().log()
    );

    for name in ["../outer.h", "/outer.h", ""] {
        refused(
            device.compile_native(&code.clone().header(name, "")),
            &["header's name"],
        )?;
    }
    refused(device.compile_native(&code.option("-D\0")), &["NUL"]).map(drop)
}

pub(super) fn a_failed_build_has_its_log(context: &Context) -> Result<()> {
    let device = &context.device;
    let code = match takes_il(device) {
        true => Code::il("il_cs_2_0\ndcl_num_thread_per_group 1\nmisspelt r0, r1\nend"),
        false => either(
            device,
            "\n\n__global__ void f() { misspelt = 1; }",
            "\n\nkernel void f() { misspelt = 1; }",
        )?,
    };
    let error = refused(
        device.compile_native(&code.name("broken.c")),
        &["`broken.c`"],
    )?;
    let Error::Compile { log, .. } = &error else {
        anyhow::bail!("{error:?}")
    };
    let places = [":3:", "broken.c(3)", "line 3:"];
    ensure!(
        log.contains("misspelt") && places.iter().any(|place| log.contains(place)),
        "{log}"
    );

    if takes_il(device) {
        return refused(
            device.compile_native(&Code::il(il("nothing")?).option("-O3")),
            &["IL takes no options"],
        )
        .map(drop);
    }
    let empty = either(device, "__global__ void f() {}", "kernel void f() {}")?;
    let error = refused(
        device.compile_native(&empty.clone().option("--no-such-option")),
        &[],
    )?;
    ensure!(matches!(error, Error::Compile { .. }), "{error:?}");
    same(
        &device
            .compile_native(&empty)?
            .binary()
            .kernels()
            .collect::<Vec<_>>(),
        &["f"],
    )
}

pub(super) fn kernels_are_found_by_name(context: &Context) -> Result<()> {
    let ((module, nothing), stream) = (module_with(context, "nothing")?, context.device.stream()?);
    let mut names: Vec<_> = module.binary().kernels().collect();
    names.sort_unstable();
    let (all, listed) = match takes_il(&context.device) {
        true => ("main", "`main`"),
        false => (
            "census first_vector length_of named_types nothing reverse reverse_32 saxpy slow values",
            "`saxpy`",
        ),
    };
    same(&names, &all.split(' ').collect::<Vec<_>>())?;
    refused(
        declare::<()>(&module, "saxpi"),
        &["`saxpi`", "`kernels` has only", listed],
    )?;
    declare::<()>(&module, nothing)?.launch(&stream, one(), ())?;
    Ok(stream.wait()?)
}
