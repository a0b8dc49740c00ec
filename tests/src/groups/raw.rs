//! Raw handles, out and in. The other library is the bare driver.

use std::ptr::{null, null_mut};

use anyhow::{Result, bail, ensure};
use cal_sys::{CALdeviceinfo, CALdomain3D, CALlanguage, CALprogramGrid, CALresult};
use cuda_sys::driver::{CUresult, Driver};
use gpu_hl::native::Code;
use gpu_hl::prelude::*;
use gpu_hl::raw::{AsRaw, Handle, IntoRaw, Ownership};
use gpu_hl::{Backend, Error, MemoryKind};
use opencl_sys::{CL_SUCCESS, OpenCl};

use crate::groups::streams::brake::{Brake, large};
use crate::harness::{Case, Context, Selector, child, refused, same, skip};

pub(crate) const CASES: &[Case] = &[
    Case::new("foreign_work_is_ordered", foreign_work_is_ordered),
    Case::new("buffers_and_images", buffers_and_images),
    Case::new("streams", streams),
    Case::new(
        "exit_after_giving_a_stream_away",
        exit_after_giving_a_stream_away,
    ),
    Case::child("give_a_stream_away", give_a_stream_away),
    Case::new("events", events),
    Case::new("modules", modules),
    Case::new("devices", devices),
    Case::new("a_context_of_two_devices", a_context_of_two_devices),
    Case::child("share_a_context", share_a_context),
    Case::new("parts_of_foreign_buffers", parts_of_foreign_buffers),
    Case::new("pointers", pointers),
];

fn stream(context: &Context) -> Result<Stream> {
    if !context.device.supports(Feature::RawHandles) {
        ensure!(matches!(
            refused(context.device.as_raw(), &["raw handles"])?,
            Error::Unsupported { .. }
        ));
        return Err(skip("it has no driver"));
    }
    Ok(context.device.stream()?)
}

fn give<T: IntoRaw>(object: T) -> gpu_hl::Result<Handle> {
    object.into_raw().map_err(|(error, _)| error)
}

/// # Safety
/// Both have `bytes`, and `to` may be written.
unsafe fn bare_copy(
    device: &Device,
    stream: Handle,
    [from, to]: [Handle; 2],
    bytes: usize,
) -> Result<()> {
    // SAFETY: the caller vouches for the handles.
    let copied = unsafe {
        match (stream, from, to) {
            (Handle::CudaStream(stream), Handle::CudaMemory(from), Handle::CudaMemory(to)) => {
                Driver::load()?.cuMemcpyAsync(to, from, bytes, stream.cast())?
                    == CUresult::CUDA_SUCCESS
            }
            (
                Handle::OpenClQueue(queue),
                Handle::OpenClMemory(from, start),
                Handle::OpenClMemory(to, offset),
            ) => {
                let (cl, queue, from, to) = (OpenCl::load()?, queue.cast(), from.cast(), to.cast());
                cl.clEnqueueCopyBuffer(
                    queue,
                    from,
                    to,
                    start,
                    offset,
                    bytes,
                    0,
                    null(),
                    null_mut(),
                )? == CL_SUCCESS
            }
            (
                Handle::CalContext(context),
                Handle::CalMemory(from, start),
                Handle::CalMemory(to, offset),
            ) => {
                return cal_copy(device, context, [from, to], [start, offset, bytes]);
            }
            other => bail!("these do not go together: {other:?}"),
        }
    };
    ensure!(copied, "the driver refused the copy");
    Ok(())
}

/// CAL itself copies only whole resources, so this runs a shader.
///
/// # Safety
/// As for [`bare_copy`], with whole words.
unsafe fn cal_copy(
    device: &Device,
    context: u32,
    resources: [u32; 2],
    [from, to, bytes]: [usize; 3],
) -> Result<()> {
    let source = std::ffi::CString::new(format!(
        "il_cs_2_0
        dcl_num_thread_per_group 64
        dcl_raw_uav_id(0)
        dcl_raw_uav_id(1)
        dcl_literal l0, {from}, {to}, {bytes}, 2
        ishl r0, vAbsTidFlat.x, l0.w
        ult r1.x___, r0.x, l0.z
        iadd r0, r0, l0
        if_logicalnz r1.x
            uav_raw_load_id(0) r1.x___, r0.x
            uav_raw_store_id(1) mem.x___, r0.y, r1.x
        endif
        end"
    ))?;
    let (cal, compiler) = (cal_sys::Runtime::load()?, cal_sys::Compiler::load()?);
    let check = |code| {
        ensure!(code == CALresult::CAL_RESULT_OK, "the driver gave {code:?}");
        Ok(())
    };
    let [group, groups] = [64, bytes.div_ceil(256) as u32].map(|width| CALdomain3D {
        width,
        height: 1,
        depth: 1,
    });
    let mut grid = CALprogramGrid {
        gridBlock: group,
        gridSize: groups,
        ..Default::default()
    };
    let (mut info, mut object, mut image) = (CALdeviceinfo::default(), null_mut(), null_mut());
    let ([mut module, mut name, mut event], mut memories) = ([0; 3], [0; 2]);
    // SAFETY: every pointer is to a live value or a C string, and the caller vouches for the
    // handles.
    unsafe {
        check(cal.calDeviceGetInfo(
            &mut info,
            device.info().selector.trim_start_matches("cal:").parse()?,
        )?)?;
        check(compiler.calclCompile(
            &mut object,
            CALlanguage::CAL_LANGUAGE_IL,
            source.as_ptr(),
            info.target,
        )?)?;
        check(compiler.calclLink(&mut image, &mut object, 1)?)?;
        check(cal.calModuleLoad(&mut module, context, image)?)?;
        for ((memory, resource), text) in memories.iter_mut().zip(resources).zip([c"uav0", c"uav1"])
        {
            check(cal.calCtxGetMem(memory, context, resource)?)?;
            check(cal.calModuleGetName(&mut name, context, module, text.as_ptr())?)?;
            check(cal.calCtxSetMem(context, name, *memory)?)?;
        }
        check(cal.calModuleGetEntry(&mut grid.func, context, module, c"main".as_ptr())?)?;
        check(cal.calCtxRunProgramGrid(&mut event, context, &mut grid)?)?;
        while cal.calCtxIsEventDone(context, event)? == CALresult::CAL_RESULT_PENDING {}
        check(cal.calCtxIsEventDone(context, event)?)?;
        memories
            .into_iter()
            .try_for_each(|memory| check(cal.calCtxReleaseMem(context, memory)?))?;
        check(cal.calModuleUnload(context, module)?)?;
        check(compiler.calclFreeImage(image)?).and(check(compiler.calclFreeObject(object)?))
    }
}

fn foreign_work_is_ordered(context: &Context) -> Result<()> {
    let ([before, own, after], len) = (
        [stream(context)?, stream(context)?, stream(context)?],
        large(context),
    );
    drop(own.upload(&vec![9u32; len])?);
    let (brake, mut to, mut from) = (
        Brake::new(&context.device)?,
        own.zeros::<u32>(len)?,
        own.zeros::<u32>(len)?,
    );
    brake.apply(&before)?;
    before.fill(&mut from.slice_mut(3..)?, 5)?;
    own.with_raw(
        [(&from.slice(2..)?).into(), (&mut to.slice_mut(1..)?).into()],
        |raw, memory| {
            refused(own.wait(), &["cannot start work"])?;
            // SAFETY: both views have this many bytes.
            unsafe { bare_copy(&context.device, raw, memory, 4 * (len - 2)) }
        },
    )??;
    same(
        &after.download(&to)?,
        &[&[0, 0], &*vec![5; len - 3], &[0]].concat(),
    )?;
    refused(
        context
            .device
            .record(|stream| stream.with_raw([], |_, []| ())),
        &["cannot be recorded"],
    )
    .map(drop)
}

fn buffers_and_images(context: &Context) -> Result<()> {
    let (stream, device) = (stream(context)?, &context.device);
    let in_use = device.pool().stats().in_use;
    let mut buffer = stream.zeros::<i32>(4)?;
    let (graph, ()) = device.record(|stream| stream.set(&mut buffer, 1, 7))?;
    stream.replay(&graph)?;
    let Err((_, buffer)) = buffer.into_raw() else {
        bail!("a graph's buffer was given away")
    };
    drop(graph);
    let handle = give(buffer)?;
    ensure!(
        device.pool().stats().in_use == in_use,
        "the pool still counts the buffer"
    );
    // SAFETY: the memory is ours, is written, and is in one buffer at a time.
    unsafe {
        refused(
            device.buffer_from_raw::<i32>(handle, 1 << 30, Ownership::Owned),
            &["are needed"],
        )?;
        refused(
            device.buffer_from_raw::<i32>(stream.as_raw()?, 1, Ownership::Owned),
            &["Memory`"],
        )?;
        for (ownership, expected) in [
            (Ownership::Borrowed, [1, 8, 1, 1]),
            (Ownership::Owned, [2, 9, 2, 2]),
        ] {
            let mut buffer = device.buffer_from_raw::<i32>(handle, 4, ownership)?;
            Snippet::unary("c[idx] = a[idx] + 1;")?.run_in_place(&stream, &mut buffer)?;
            same(&stream.download(&buffer)?, &expected)?;
        }
    }

    let pixels = [[1f32; 4], [2.0; 4], [3.0; 4], [4.0; 4], [5.0; 4], [6.0; 4]];
    let handle = give(stream.upload_image([3, 2], &pixels)?)?;
    // SAFETY: as above.
    unsafe {
        refused(
            device.image_from_raw::<[f32; 4], 2>(stream.as_raw()?, [3, 2], Ownership::Owned),
            &["cannot take"],
        )?;
        // CAL has no call that tells a resource's size or format.
        if device.info().backend != Backend::Cal {
            refused(
                device.image_from_raw::<[f32; 4], 2>(handle, [2, 3], Ownership::Owned),
                &["cannot take"],
            )?;
            refused(
                device.image_from_raw::<[u32; 4], 2>(handle, [3, 2], Ownership::Owned),
                &["cannot take"],
            )?;
        }
        [Ownership::Borrowed, Ownership::Owned]
            .into_iter()
            .try_for_each(|ownership| {
                same(
                    &stream.download(&device.image_from_raw::<[f32; 4], 2>(
                        handle,
                        [3, 2],
                        ownership,
                    )?)?,
                    &pixels,
                )
            })
    }
}

fn streams(context: &Context) -> Result<()> {
    let (handle, device) = (give(stream(context)?)?, &context.device);
    for ownership in [Ownership::Borrowed, Ownership::Owned] {
        // SAFETY: the queue is ours, and is freed only by the last stream.
        let stream = unsafe { device.stream_from_raw(handle, ownership) }?;
        ensure!(stream.as_raw()? == handle && stream.get(&stream.upload(&[3u8])?, 0)? == 3);
    }
    Ok(())
}

/// The C library fills what is freed with junk, so that a use of the released queue shows.
fn exit_after_giving_a_stream_away(context: &Context) -> Result<()> {
    stream(context)?;
    child(context, "raw::give_a_stream_away")
        .env("MALLOC_PERTURB_", "165")
        .run()
        .map(drop)
}

fn give_a_stream_away(selector: &Selector) -> Result<()> {
    streams(&Context {
        device: selector.open()?,
        full: false,
        selector: selector.clone(),
    })
}

fn events(context: &Context) -> Result<()> {
    let (own, device) = (stream(context)?, &context.device);
    if device.info().backend == Backend::Cal {
        ensure!(matches!(
            refused(own.event()?.as_raw(), &["an event"])?,
            Error::Unsupported { .. }
        ));
        return Err(skip(
            "CAL has no call that records an event, or that makes a context wait for another's",
        ));
    }
    let (brake, other) = (Brake::new(device)?, device.stream()?);
    // SAFETY: the stream outlives the one that borrows its queue.
    let stream = unsafe { device.stream_from_raw(own.as_raw()?, Ownership::Borrowed) }?;
    brake.apply(&stream)?;
    let event = stream.event()?;
    refused(give(event.clone()), &["something else holds it"])?;
    // SAFETY: the event is recorded, and outlives the one that borrows it.
    let borrowed = unsafe { device.event_from_raw(event.as_raw()?, Ownership::Borrowed) }?;
    other.after(&borrowed)?;
    other.wait()?;
    ensure!(
        borrowed.is_complete()?,
        "a stream did not wait for a foreign event"
    );
    drop(borrowed);
    // SAFETY: the event has been given to us.
    unsafe { device.event_from_raw(give(event)?, Ownership::Owned) }?.wait()?;
    Ok(())
}

const COUNT: &str = "il_cs_2_0
dcl_num_thread_per_group 1
dcl_raw_uav_id(0)
dcl_literal l0, 0, 1, 0, 0
uav_read_add_id(0) r0.x___, l0.x, l0.y
end";

fn modules(context: &Context) -> Result<()> {
    type Count<'a> = (&'a mut [i32],);
    let (stream, device) = (stream(context)?, &context.device);
    let (code, name) = match device.info().backend {
        Backend::Cuda => (
            Code::cuda("__global__ void count(int* x) { x[0] += 1; }"),
            "count",
        ),
        Backend::Cal => (Code::il(COUNT), "main"),
        _ => (
            Code::opencl("kernel void count(global int* x) { x[0] += 1; }"),
            "count",
        ),
    };
    let module = device.compile_native(&code)?;
    let mut counter = stream.zeros::<i32>(1)?;
    // SAFETY: the kernel writes one element, in one lane. Each handle outlives the modules that
    // borrow it.
    unsafe {
        let mut count = |handle, ownership| {
            let kernel = device
                .module_from_raw(handle, ownership)?
                .kernel::<Count<'_>>(name)?;
            kernel
                .launch(&stream, LaunchConfig::grid(1).group(1), (&mut counter,))
                .and(stream.wait())
        };
        count(module.as_raw()?, Ownership::Borrowed)?;
        let kernel = module.kernel::<Count<'_>>(name)?;
        count(kernel.as_raw()?, Ownership::Borrowed)?;
        let (config, mut other) = (LaunchConfig::grid(1).group(1), stream.zeros::<i32>(1)?);
        let (graph, ()) = device.record(|stream| kernel.launch(stream, config, (&mut other,)))?;
        drop(kernel);
        let Err((_, module)) = module.into_raw() else {
            bail!("a graph's module was given away")
        };
        drop(graph);
        count(give(module)?, Ownership::Owned)?;
    }
    same(&stream.download(&counter)?, &[3])
}

fn devices(context: &Context) -> Result<()> {
    let (stream, own) = (stream(context)?, context.device.as_raw()?);
    // SAFETY: the handles are live, and the new context is released once, after gpu-hl has taken
    // its own reference.
    unsafe {
        ensure!(Device::from_raw(own)? == context.device);
        refused(Device::from_raw(stream.as_raw()?), &["no context"])?;
        let Handle::OpenClContext(_, id) = own else {
            return Ok(());
        };
        let cl = OpenCl::load()?;
        let raw = cl.clCreateContext(null(), 1, &id.cast(), None, null_mut(), null_mut())?;
        ensure!(!raw.is_null(), "no second context could be made");
        let device = Device::from_raw(Handle::OpenClContext(raw.cast(), id))?;
        cl.clReleaseContext(raw)?;
        refused(
            device.stream_from_raw(stream.as_raw()?, Ownership::Borrowed),
            &["another context"],
        )?;
        let stream = device.stream()?;
        same(
            &stream.download(
                &Snippet::unary("c[idx] = -a[idx];")?.run(&stream, &stream.upload(&[4])?)?,
            )?,
            &[-4],
        )
    }
}

const POCL: &str = "Portable Computing Language";

fn a_context_of_two_devices(context: &Context) -> Result<()> {
    if context.device.info().platform.name != POCL {
        return Err(skip("only PoCL can be told to have two devices"));
    }
    child(context, "raw::share_a_context")
        .env("POCL_DEVICES", "pthread pthread")
        .run()
        .map(drop)
}

fn share_a_context(_: &Selector) -> Result<()> {
    let mut ids = Vec::new();
    for info in Backend::OpenCl
        .devices()?
        .iter()
        .filter(|info| info.platform.name == POCL)
    {
        let Handle::OpenClContext(_, id) = Device::open(&info.selector)?.as_raw()? else {
            bail!("no context")
        };
        ids.push(id);
    }
    ensure!(ids.len() == 2, "there are {} devices", ids.len());
    // SAFETY: the handles are live, the context is never released, and the kernel writes one
    // element in one lane.
    unsafe {
        let raw = OpenCl::load()?.clCreateContext(
            null(),
            2,
            ids.as_ptr().cast(),
            None,
            null_mut(),
            null_mut(),
        )?;
        ensure!(!raw.is_null(), "no context could be made");
        ids.iter().try_for_each(|&id| {
            let device = Device::from_raw(Handle::OpenClContext(raw.cast(), id))?;
            ensure!(
                Device::from_raw(device.as_raw()?)? == device,
                "one context gave two devices"
            );
            let module = device.compile_native(&Code::opencl(
                "kernel void set(global int* x) { x[0] = 7; }",
            ))?;
            let stream = device.stream()?;
            let mut x = stream.zeros::<i32>(1)?;
            module.kernel::<(&mut [i32],)>("set")?.launch(
                &stream,
                LaunchConfig::grid(1).group(1),
                (&mut x,),
            )?;
            same(&stream.download(&x)?, &[7])
        })
    }
}

/// Other libraries' slices and pools are sub-buffers, of which OpenCL makes no sub-buffers.
fn parts_of_foreign_buffers(context: &Context) -> Result<()> {
    let (stream, device) = (stream(context)?, &context.device);
    let Handle::OpenClContext(raw, _) = device.as_raw()? else {
        return Err(skip("only OpenCL has sub-buffers"));
    };
    let module = device.compile_native(&Code::opencl(
        "kernel void copy(constant int* x, global int* y) { *y = *x; }",
    ))?;
    let (cl, step) = (OpenCl::load()?, module.view_alignment().max(16) / 4);
    let mut expected = Vec::from_iter(0..4 * step as i32);
    let whole @ Handle::OpenClMemory(parent, _) = give(stream.upload(&expected)?)? else {
        bail!("no buffer")
    };
    let region = opencl_sys::cl_buffer_region {
        origin: 4 * step,
        size: 12 * step,
    };
    let mut host = [0u128; 2];
    // SAFETY: the handles are live, the memory is written and is in one buffer at a time, `host`
    // outlives the buffer around it, and the kernel touches one element of each argument.
    unsafe {
        let kind = opencl_sys::CL_BUFFER_CREATE_TYPE_REGION;
        let part = cl.clCreateSubBuffer(
            parent.cast(),
            0,
            kind,
            (&raw const region).cast(),
            null_mut(),
        )?;
        ensure!(!part.is_null(), "no sub-buffer could be made");
        let mut part = device.buffer_from_raw::<i32>(
            Handle::OpenClMemory(part.cast(), 0),
            3 * step,
            Ownership::Owned,
        )?;
        let (low, high) = part.split_at_mut(2 * step)?;
        let copy = module.kernel::<(&[i32], &mut [i32])>("copy")?;
        copy.launch(
            &stream,
            LaunchConfig::grid(1).group(1),
            (low.slice(step..)?, high),
        )?;
        drop(part);
        expected[3 * step] = expected[2 * step];
        same(
            &stream.download(&device.buffer_from_raw::<i32>(
                whole,
                4 * step,
                Ownership::Owned,
            )?)?,
            &expected,
        )?;

        let start = host.as_mut_ptr().byte_add(4).cast();
        let askew = cl.clCreateBuffer(
            raw.cast(),
            opencl_sys::CL_MEM_USE_HOST_PTR,
            16,
            start,
            null_mut(),
        )?;
        ensure!(!askew.is_null(), "no buffer could be made");
        let taken = device
            .buffer_from_raw::<i32>(
                Handle::OpenClMemory(askew.cast(), 0),
                4,
                Ownership::Borrowed,
            )
            .map(drop);
        cl.clReleaseMemObject(askew)?;
        refused(taken, &["multiple of 16"]).map(drop)
    }
}

fn pointers(context: &Context) -> Result<()> {
    let device = &context.device;
    if !device.supports(Feature::PointerInfo) {
        ensure!(matches!(
            refused(device.pointer_info(16), &["pointer"])?,
            Error::Unsupported { .. }
        ));
        return Err(skip("its API has no addresses of device memory"));
    }
    let (stream, ordinary) = (device.stream()?, vec![0u8; 64]);
    let (buffer, pinned, managed) = (
        stream.zeros::<u8>(999)?,
        device.pinned::<u8>(999)?,
        device.managed::<u8>(999)?,
    );
    for view in [buffer.slice(5..)?, pinned.slice(5..)?, managed.slice(5..)?] {
        let Handle::CudaMemory(address) =
            stream.with_raw([(&view).into()], |_, [handle]| handle)?
        else {
            bail!("no address")
        };
        let Some(info) = device.pointer_info(address)? else {
            bail!("{view:?} is unknown")
        };
        ensure!(
            info.kind == view.memory_kind() && info.start + 5 == address && info.bytes >= 999,
            "{view:?}: {info:?}"
        );
        ensure!(info.is_own || info.kind != MemoryKind::Device);
    }
    ensure!(
        device
            .pointer_info(ordinary.as_ptr().addr() as u64)?
            .is_none()
            && device.pointer_info(0)?.is_none()
    );
    Ok(())
}
