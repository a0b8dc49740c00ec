//! The rules of the C interface.

use std::ffi::c_char;
use std::ptr::null_mut;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use cal_sys::*;

use crate::harness::*;

#[test]
fn every_function_is_there_and_the_device_says_what_it_is() {
    assert!(
        Runtime::FUNCTIONS.iter().all(|name| RT.has(name)),
        "{:?}",
        *RT
    );
    assert!(
        Compiler::FUNCTIONS.iter().all(|name| CL.has(name)),
        "{:?}",
        *CL
    );
    assert!(
        Extensions::FUNCTIONS.iter().all(|name| EXT.has(name)),
        "{:?}",
        *EXT
    );
    assert_eq!(
        text(call!(EXT.calSoftwareDeviceName())),
        "soft-cal (software device)"
    );
    assert_eq!(
        call!(RT.calExtSupported(CALextid::CAL_EXT_D3D9)),
        CALresult::CAL_RESULT_NOT_SUPPORTED
    );

    let mut attributes = CALdeviceattribs::default();
    refused(
        outcome(call!(RT.calDeviceGetAttribs(&mut attributes, 0))),
        "struct_size is 0",
    );
    // An older program's struct ends after the size of a wavefront.
    attributes.struct_size = 32;
    ok!(RT.calDeviceGetAttribs(&mut attributes, 0));
    assert_eq!(
        (
            attributes.struct_size,
            attributes.wavefrontSize,
            attributes.numberOfSIMD
        ),
        (32, 64, 0)
    );
    refused(
        outcome(call!(RT.calDeviceGetAttribs(&mut attributes, 1))),
        "no device 1",
    );
    refused(
        outcome(call!(RT.calDeviceGetCount(null_mut()))),
        "INVALID_PARAMETER",
    );
}

#[test]
fn calls_come_in_their_order() {
    // A copy of the library has a state of its own, which this test may shut down.
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join(format!("soft-cal-{}", std::process::id()));
    std::fs::copy(library(), &path).unwrap();
    let cal = call!(Runtime::open(&path));
    let _ = std::fs::remove_file(path);
    let [mut device, mut other, mut context] = [0; 3];
    assert_eq!(
        call!(cal.calDeviceOpen(&mut device, 0)),
        CALresult::CAL_RESULT_NOT_INITIALIZED
    );
    ok!(cal.calInit());
    assert_eq!(call!(cal.calInit()), CALresult::CAL_RESULT_ALREADY);
    ok!(cal.calDeviceOpen(&mut device, 0));
    assert_eq!(
        call!(cal.calDeviceOpen(&mut other, 0)),
        CALresult::CAL_RESULT_ALREADY
    );

    let mut status = CALdevicestatus {
        struct_size: size_of::<CALdevicestatus>() as u32,
        ..Default::default()
    };
    let mut free = || {
        (
            call!(cal.calDeviceGetStatus(&mut status, device)),
            status.availLocalRAM,
        )
    };
    ok!(cal.calResAllocLocal2D(&mut other, device, 512, 512, WORD, 0));
    assert_eq!(free(), (OK, 1023));
    ok!(cal.calResFree(other));
    assert_eq!(free(), (OK, 1024));

    ok!(cal.calCtxCreate(&mut context, device));
    assert_eq!(
        call!(cal.calDeviceClose(device)),
        CALresult::CAL_RESULT_BUSY
    );
    ok!(cal.calShutdown());
    assert_eq!(
        call!(cal.calShutdown()),
        CALresult::CAL_RESULT_NOT_INITIALIZED
    );
    ok!(cal.calInit());
    assert_eq!(
        call!(cal.calCtxFlush(context)),
        CALresult::CAL_RESULT_BAD_HANDLE
    );
    assert_eq!(
        call!(cal.calCtxCreate(&mut context, device)),
        CALresult::CAL_RESULT_BAD_HANDLE
    );
}

#[test]
fn resources_have_limits_and_pitches() {
    let (mut resource, mut address, mut pitch, mut device) = (0, null_mut(), 0, *DEVICE);
    let mut local = |width, height, format, flags| {
        outcome(call!(RT.calResAllocLocal2D(
            &mut resource,
            *DEVICE,
            width,
            height,
            format,
            flags
        )))
    };
    refused(local(0, 1, WORD, 0), "cannot be empty");
    refused(local(16385, 1, WORD, 0), "more than 16384");
    refused(local(1, 1, CALformat(99), 0), "not a format");
    refused(local(1, 1, WORD, 2), "cannot have the flags");
    refused(
        local(16384, 16384, CALformat::CAL_FORMAT_FLOAT32_4, 0),
        "out of memory",
    );
    refused(
        outcome(call!(RT.calResAllocLocal1D(
            &mut resource,
            device,
            16385,
            WORD,
            0
        ))),
        "more than 16384",
    );

    ok!(RT.calResAllocRemote2D(&mut resource, &mut device, 1, 65, 2, WORD, 2));
    ok!(RT.calResMap(&mut address, &mut pitch, resource, 0));
    assert_eq!((pitch, address.addr() % 4096), (128, 0));
    refused(
        outcome(call!(RT.calResMap(&mut address, &mut pitch, resource, 0))),
        "already mapped",
    );
    refused(outcome(call!(RT.calResFree(resource))), "BUSY");
    ok!(RT.calResUnmap(resource));
    refused(outcome(call!(RT.calResUnmap(resource))), "not mapped");

    let context = Context::new();
    let memory = context.attach(resource);
    assert_eq!(memory.read(1), [0xCDCD_CDCD]);
    refused(outcome(call!(RT.calResFree(resource))), "BUSY");
    refused(outcome(call!(RT.calResFree(memory.handle))), "BAD_HANDLE");
    refused(
        outcome(call!(RT.calCtxReleaseMem(Context::new().0, memory.handle))),
        "BAD_HANDLE",
    );
    ok!(RT.calCtxReleaseMem(context.0, memory.handle));
    ok!(RT.calResFree(resource));
    refused(outcome(call!(RT.calResFree(resource))), "BAD_HANDLE");
}

#[test]
fn a_launch_checks_its_names_and_its_shape() {
    let context = Context::new();
    let body =
        "dcl_cb cb0[2]\ndcl_cb cb1[1]\ndcl_arena_uav_id(8)\ndcl_arena_uav_id(9)\nmov g[0], cb0[1]";
    let module = context.load(compile(&shader(2, body)).unwrap());
    let launch = || context.launch(module, [2, 1, 1], [1; 3]);
    refused(context.name(module, "cb2"), "the module has no `cb2`");
    refused(launch(), "`cb0` is not bound");
    context.bind(module, "cb0", context.buffer(&[0; 7]));
    refused(launch(), "`cb0` is smaller than what the shader reads");
    context.bind(module, "cb0", context.buffer(&[3; 8]));
    context.bind(module, "g[]", context.image(4, 4, WORD));
    refused(launch(), "not allocated as a global buffer");

    let memory = context.bind(module, "g[]", context.buffer(&[0; 4]));
    ok!(RT.calResMap(&mut null_mut(), &mut 0, memory.resource, 0));
    refused(launch(), "`g[]` is mapped");
    ok!(RT.calResUnmap(memory.resource));
    refused(
        context.launch(module, [1, 2, 1], [1; 3]),
        "the shader's groups are [2, 1, 1]",
    );
    refused(
        context.launch(module, [2, 1, 1], [0, 1, 1]),
        "INVALID_PARAMETER",
    );
    refused(
        context.launch(module, [2, 1, 1], [u32::MAX; 3]),
        "INVALID_PARAMETER",
    );
    refused(context.draw(module, [0, 0, 1, 1]), "runs over a grid");
    // Mapping local memory waits.
    launch().unwrap();
    assert_eq!(memory.read(4), [3; 4]);

    ok!(RT.calCtxReleaseMem(context.0, memory.handle));
    refused(launch(), "`g[]` is not bound to live memory");
    context.bind(module, "uav8", context.buffer(&[0]));
    context.bind(module, "uav9", context.buffer(&[0]));
    refused(launch(), "all arena UAVs must be one resource");
    let name = context.name(module, "cb0").unwrap();
    ok!(RT.calModuleUnload(context.0, module));
    refused(
        outcome(call!(RT.calCtxSetMem(context.0, name, 0))),
        "BAD_HANDLE",
    );
}

#[test]
fn work_waits_for_a_flush_and_runs_beside_the_caller() {
    #[repr(align(256))]
    struct Aligned([AtomicU32; 64]);
    static USERS: Aligned = Aligned([const { AtomicU32::new(0) }; 64]);
    let (context, address, mut resource) = (Context::new(), USERS.0.as_ptr().cast_mut(), 0);
    let mut create = |address: *mut AtomicU32, width, size| {
        outcome(call!(EXT.calResCreate1D(
            &mut resource,
            *DEVICE,
            address.cast(),
            width,
            WORD,
            size,
            0
        )))
    };
    refused(
        create(address.wrapping_add(1), 4, 16),
        "not a multiple of 256",
    );
    refused(create(address, 4, 12), "16 bytes are needed");
    create(address, 4, 16).unwrap();
    refused(
        outcome(call!(EXT.calResCreate2D(
            &mut 0,
            *DEVICE,
            address.cast(),
            8,
            8,
            WORD,
            256,
            0
        ))),
        "the width",
    );

    let body = "mov g[0].x, l1\nwhileloop\nbreak_logicalnz g[0].y\nendloop";
    let module = context.load(compile(&shader(1, body)).unwrap());
    let memory = context.bind(module, "g[]", context.attach(resource));
    let event = context.launch(module, [1; 3], [1; 3]).unwrap();
    std::thread::sleep(Duration::from_millis(20));
    let early = USERS.0[0].load(SeqCst);
    let polled = call!(RT.calCtxIsEventDone(context.0, event));
    ok!(RT.calCtxReleaseMem(context.0, memory.handle));
    let freed = call!(RT.calResFree(resource));
    USERS.0[1].store(1, SeqCst);
    assert_eq!(
        (early, polled, freed),
        (0, CALresult::CAL_RESULT_PENDING, CALresult::CAL_RESULT_BUSY)
    );
    while call!(RT.calCtxIsEventDone(context.0, event)) == CALresult::CAL_RESULT_PENDING {}
    assert_eq!(USERS.0[0].load(SeqCst), 1);
    ok!(RT.calResFree(resource));
    refused(context.wait(event + 1), "BAD_HANDLE");
}

#[test]
fn a_fault_is_heard_once_by_later_events() {
    let context = Context::new();
    let module = context.load(
        compile(&shader(
            1,
            "dcl_indexed_temp_array x0[1]\nmov x0[vAbsTidFlat.x], l1",
        ))
        .unwrap(),
    );
    let [before, faulty, after] =
        [1, 2, 1].map(|groups| context.launch(module, [1; 3], [groups, 1, 1]).unwrap());
    context.wait(before).unwrap();
    refused(context.wait(after), "in group 1");
    context.wait(after).unwrap();
    refused(context.wait(faulty), "in group 1");
}

#[test]
fn copies_follow_pitches() {
    let (context, bytes) = (Context::new(), CALformat::CAL_FORMAT_UNSIGNED_INT8_1);
    let from = context.image(5, 2, bytes).write(&[0x0403_0201; 32]);
    let to = context.image(65, 2, bytes).write(&[0; 64]);
    let copy = |from: Memory, to: Memory| {
        let mut event = 0;
        outcome(call!(RT.calMemCopy(
            &mut event,
            context.0,
            from.handle,
            to.handle,
            0
        )))?;
        context.wait(event)
    };
    copy(from, to).unwrap();
    assert_eq!(
        to.read(64),
        [&[0x0403_0201, 1][..], &[0; 30]].concat().repeat(2)
    );
    refused(copy(to, from), "cannot copy 65 by 2 elements to 5 by 2");
    refused(
        copy(from, context.image(5, 2, WORD)),
        "cannot copy CAL_FORMAT_UNSIGNED_INT8_1",
    );
    ok!(RT.calResMap(&mut null_mut(), &mut 0, to.resource, 0));
    refused(copy(from, to), "mapped");
}

#[test]
fn images_are_saved_restored_and_listed() {
    static LISTING: Mutex<String> = Mutex::new(String::new());
    extern "system" fn log(line: *const c_char) {
        *LISTING.lock().unwrap() += &text(line);
    }
    let (context, image, mut size) = (
        Context::new(),
        compile(&shader(3, "dcl_lds_id(0) 40")).unwrap(),
        0,
    );
    ok!(CL.calclImageGetSize(&mut size, image));
    let mut bytes = vec![0u8; size as usize];
    assert_eq!(
        call!(CL.calclImageWrite(bytes.as_mut_ptr().cast(), size - 1, image)),
        CALresult::CAL_RESULT_ERROR
    );
    ok!(CL.calclImageWrite(bytes.as_mut_ptr().cast(), size, image));
    ok!(CL.calclFreeImage(image));
    refused(
        outcome(call!(RT.calModuleLoad(&mut 0, context.0, image))),
        "BAD_HANDLE",
    );

    let mut restored = null_mut();
    for length in 0..size {
        assert_ne!(
            call!(RT.calImageRead(&mut restored, bytes.as_ptr().cast(), length)),
            OK
        );
    }
    ok!(RT.calImageRead(&mut restored, bytes.as_ptr().cast(), size));
    call!(CL.calclDisassembleImage(restored, Some(log)));
    let listing = LISTING.lock().unwrap();
    assert!(
        listing.starts_with("; soft-cal, a software device")
            && listing.contains("\ndcl_lds_id(0) 40\n"),
        "{listing}"
    );
    let (module, mut info) = (context.load(restored), CALfuncInfo::default());
    ok!(RT.calModuleGetFuncInfo(&mut info, context.0, module, context.function(module)));
    assert_eq!(
        (info.numThreadPerGroup, info.LDSSizeUsed, info.wavefrontSize),
        (3, 40, 64)
    );
}
