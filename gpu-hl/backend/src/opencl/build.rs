//! Builds a program from its source, or from the binary that the cache has for that source.

use std::ptr::{null, null_mut};

use opencl_sys::*;

use super::context::Context;
use super::library::{Owned, call, create, query};
use crate::cache::Key;
use crate::helpers::c_string;
use crate::{DeviceInfo, Error, Result};

/// The variables from which drivers add options of their own to every build.
const OPTION_VARIABLES: [&str; 4] = [
    "POCL_EXTRA_BUILD_FLAGS",
    "OCLGRIND_BUILD_OPTIONS",
    "AMD_OCL_BUILD_OPTIONS",
    "AMD_OCL_BUILD_OPTIONS_APPEND",
];

/// The device and the driver that a binary is for. Saved native programs hold it, so a change here
/// makes them unusable.
pub(super) fn identity(info: &DeviceInfo) -> String {
    let DeviceInfo {
        platform,
        vendor,
        name,
        version,
        driver_version,
        ..
    } = info;
    let texts = [
        &platform.name,
        &platform.version,
        vendor,
        name,
        version,
        driver_version,
    ]
    .map(String::as_str);
    format!("{}\n{} bits", texts.join("\n"), usize::BITS)
}

/// All that affects a binary, apart from its text and its options.
pub(super) fn environment(context: &Context) -> Key {
    key(&context.properties.info)
}

fn key(info: &DeviceInfo) -> Key {
    let added = OPTION_VARIABLES.map(|name| {
        std::env::var_os(name)
            .unwrap_or_default()
            .into_encoded_bytes()
    });
    Key::new("opencl binary")
        .with(identity(info))
        .with_all(&info.extensions)
        .with_all(added)
}

/// Text to go first, and an option, that turn warnings off: some drivers count them on the
/// program's standard error. NVIDIA's keeps `-w` for the rest of the process, which would empty the
/// logs of the user's own programs.
pub(super) fn silence(context: &Context) -> (&'static str, &'static str) {
    if context.properties.is_nvidia {
        ("#pragma clang diagnostic ignored \"-Weverything\"\n", "")
    } else {
        ("", "-w")
    }
}

/// `text` includes no file. `name` is for errors.
pub(super) fn build(
    context: &Context,
    name: &str,
    text: &str,
    options: &str,
) -> Result<Owned<cl_program>> {
    let key = environment(context).with(options).with(text);
    // SAFETY: the cache gives back only what it was given, which this driver made for such a
    // device.
    match key.load(|binary| unsafe { from_binary(context, name, binary, options) }) {
        Some(program) => Ok(program),
        None => from_source(context, name, text, options)
            .inspect(|program| key.store(|| binary(context, program))),
    }
}

pub(super) fn from_source(
    context: &Context,
    name: &str,
    text: &str,
    options: &str,
) -> Result<Owned<cl_program>> {
    let library = context.library();
    let text = c_string(text)?;
    // SAFETY: the context is live, the text ends in NUL, and the new program has no other owner.
    let program = unsafe {
        let raw = create!(library.clCreateProgramWithSource(
            context.handle.raw(),
            1,
            &mut text.as_ptr(),
            null()
        ))?;
        Owned::new(library, raw)
    };
    finish(context, name, program, options)
}

/// # Safety
/// `binary` is whole, and came from [`binary`] on a device with this one's identity.
pub(super) unsafe fn from_binary(
    context: &Context,
    name: &str,
    binary: &[u8],
    options: &str,
) -> Result<Owned<cl_program>> {
    let library = context.library();
    let handle = context.handle.raw();
    let device = context.device.0;
    let size = binary.len();
    let mut start = binary.as_ptr();
    // SAFETY: the caller vouches for the bytes, each list has one item, and the new program has no
    // other owner.
    let program = unsafe {
        let raw = create!(library.clCreateProgramWithBinary(
            handle,
            1,
            &device,
            &size,
            &mut start,
            null_mut()
        ))?;
        Owned::new(library, raw)
    };
    finish(context, name, program, options)
}

fn finish(
    context: &Context,
    name: &str,
    program: Owned<cl_program>,
    options: &str,
) -> Result<Owned<cl_program>> {
    let library = context.library();
    let raw = program.raw();
    let device = context.device.0;
    let options = c_string(options)?;
    // SAFETY: the handles are live, and the options end in NUL.
    unsafe {
        if let Err(error) =
            call!(library.clBuildProgram(raw, 1, &device, options.as_ptr(), None, null_mut()))
        {
            let log = query!(library.clGetProgramBuildInfo(raw, device, CL_PROGRAM_BUILD_LOG));
            let log = log.map_or_else(|error| error.to_string(), |log| log.text());
            return Err(Error::compile(name, format!("{error}\n{log}")));
        }
    }
    Ok(program)
}

/// What the driver made of a program that was built for the context's device.
pub(super) fn binary(context: &Context, program: &Owned<cl_program>) -> Result<Vec<u8>> {
    let library = &program.library;
    let raw = program.raw();
    // SAFETY: the program is live.
    let ask = |name| unsafe { query!(library.clGetProgramInfo(raw, name)) };
    // Another library's context can have several devices, and each then has a place in these lists.
    let mut binaries = Vec::from_iter(
        ask(CL_PROGRAM_BINARY_SIZES)?
            .sizes()
            .map(|size| vec![0u8; size]),
    );
    let own = match binaries.len() {
        1 => Some(0),
        _ => ask(CL_PROGRAM_DEVICES)?
            .sizes()
            .position(|device| device == context.device.0.addr()),
    };
    let own = own.filter(|&own| binaries.get(own).is_some_and(|binary| !binary.is_empty()));
    let own = own.ok_or_else(|| Error::invalid("the driver gives no binary"))?;
    let start = |binary: &mut Vec<u8>| {
        if binary.is_empty() {
            null_mut()
        } else {
            binary.as_mut_ptr()
        }
    };
    let mut list = Vec::from_iter(binaries.iter_mut().map(start));
    let room = size_of_val(&*list);
    let to = list.as_mut_ptr().cast();
    // SAFETY: the program is live, and each pointer is to as much room as the driver asked for.
    unsafe { call!(library.clGetProgramInfo(raw, CL_PROGRAM_BINARIES, room, to, null_mut())) }?;
    Ok(binaries.swap_remove(own))
}

#[test]
fn each_thing_that_a_driver_says_of_itself_changes_the_key() {
    let original = &crate::Backend::Host.devices().unwrap()[0];
    let changes: [fn(&mut DeviceInfo); 7] = [
        |info| info.platform.name.push('x'),
        |info| info.platform.version.push('x'),
        |info| info.vendor.push('x'),
        |info| info.name.push('x'),
        |info| info.version.push('x'),
        |info| info.driver_version.push('x'),
        |info| info.extensions.push("x".into()),
    ];
    for change in changes {
        let mut changed = original.clone();
        change(&mut changed);
        assert_ne!(key(&changed), key(original), "{changed:?}");
    }
    assert_eq!(
        key(&DeviceInfo {
            selector: "another".into(),
            ..original.clone()
        }),
        key(original)
    );
}
