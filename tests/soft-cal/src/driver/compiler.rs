//! The compiler's functions, and images.
//!
//! Objects and images are pointers to C, but handles here. A saved image holds the IL, and a
//! checksum.

use std::ffi::{CString, c_char, c_void};
use std::ptr;
use std::sync::{Arc, LazyLock, Mutex};

use cal_sys::*;

use super::{
    Handles, Library, Out, Result, cleared, ensure, failure, list, lock, present, runtime, text,
    version, with_driver,
};
use crate::il::{self, Shader};

const MAGIC: &[u8] = b"soft-cal image 1";

#[derive(Clone)]
pub(super) struct Object {
    pub(super) target: CALtarget,
    pub(super) shader: Arc<Shader>,
    source: Arc<str>,
}

static OBJECTS: LazyLock<Mutex<Handles<Object>>> =
    LazyLock::new(|| Mutex::new(Handles::new("object")));
static IMAGES: LazyLock<Mutex<Handles<Vec<Object>>>> =
    LazyLock::new(|| Mutex::new(Handles::new("image")));

fn handle<T>(pointer: *mut T) -> u32 {
    pointer.addr().try_into().unwrap_or(0)
}

fn pointer<T>(handle: u32) -> *mut T {
    ptr::without_provenance_mut(handle as usize)
}

pub(super) fn image(image: CALimage) -> Result<Vec<Object>> {
    lock(&IMAGES).get(handle(image)).cloned()
}

fn object(object: CALobject) -> Result<Object> {
    lock(&OBJECTS).get(handle(object)).cloned()
}

fn compile(source: &str, target: CALtarget) -> Result<Object> {
    ensure!(
        target.name().is_some(),
        CAL_RESULT_INVALID_PARAMETER,
        "{target:?} is not a target"
    );
    let shader = il::compile(source).map_err(|error| failure!(CAL_RESULT_ERROR, "{error}"))?;
    Ok(Object {
        target,
        shader: Arc::new(shader),
        source: source.into(),
    })
}

/// FNV-1a.
fn checksum(bytes: &[u8]) -> [u8; 4] {
    bytes
        .iter()
        .fold(0x811C_9DC5, |hash: u32, byte| {
            (hash ^ u32::from(*byte)).wrapping_mul(0x0100_0193)
        })
        .to_le_bytes()
}

fn save(objects: &[Object]) -> Vec<u8> {
    let mut bytes = MAGIC.to_vec();
    for Object { target, source, .. } in objects {
        bytes.extend(
            target
                .0
                .to_le_bytes()
                .iter()
                .chain(source.as_bytes())
                .chain(&[0]),
        );
    }
    bytes.extend(checksum(&bytes));
    bytes
}

fn restore(bytes: &[u8]) -> Result<Vec<Object>> {
    let damaged = || failure!(CAL_RESULT_ERROR, "this is not a whole image of soft-cal's");
    let (body, _) = bytes
        .split_last_chunk()
        .filter(|(body, sum)| checksum(body) == **sum)
        .ok_or_else(damaged)?;
    let mut rest = body.strip_prefix(MAGIC).ok_or_else(damaged)?;
    let mut objects = Vec::new();
    while let Some((target, after)) = rest.split_first_chunk() {
        let length = after
            .iter()
            .position(|byte| *byte == 0)
            .ok_or_else(damaged)?;
        objects.push(compile(
            &String::from_utf8_lossy(&after[..length]),
            CALtarget(u32::from_le_bytes(*target)),
        )?);
        rest = &after[length + 1..];
    }
    Ok(objects)
}

/// There is no machine code, so the listing is the IL under a heading.
fn disassemble(objects: &[Object], log: CALLogFunction) -> Result {
    let log = present(log)?;
    for Object {
        target,
        shader,
        source,
    } in objects
    {
        let heading = format!(
            "; soft-cal, a software device: {target:?}, {} operations",
            shader.ops.len()
        );
        for line in [heading.as_str()].into_iter().chain(source.lines()) {
            let line = CString::new(format!("{line}\n")).unwrap_or_default();
            // SAFETY: the function takes a C string, which outlives the call.
            unsafe { log(line.as_ptr()) };
        }
    }
    Ok(())
}

#[unsafe(no_mangle)]
extern "system" fn calclGetVersion(major: Out<u32>, minor: Out<u32>, build: Out<u32>) -> CALresult {
    Library::Compiler.call(|| version([major, minor, build]))
}

#[unsafe(no_mangle)]
extern "system" fn calclGetErrorString() -> *const c_char {
    Library::Compiler.error()
}

#[unsafe(no_mangle)]
unsafe extern "system" fn calclCompile(
    out: Out<CALobject>,
    language: CALlanguage,
    source: *const c_char,
    target: CALtarget,
) -> CALresult {
    Library::Compiler.call(|| {
        let out = present(out)?.write(ptr::null_mut());
        ensure!(
            language == CALlanguage::CAL_LANGUAGE_IL,
            CAL_RESULT_INVALID_PARAMETER,
            "{language:?} is not IL"
        );
        // SAFETY: the caller vouches for the string.
        let object = compile(&unsafe { text(source) }?, target)?;
        *out = pointer(lock(&OBJECTS).add(object));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "system" fn calclAssembleObject(
    out: Out<CALobject>,
    _: CALCLprogramType,
    _: *const c_char,
    _: CALtarget,
) -> CALresult {
    Library::Compiler.call(|| {
        present(out)?.write(ptr::null_mut());
        Err(failure!(
            CAL_RESULT_NOT_SUPPORTED,
            "soft-cal reads IL, not a chip's assembly language"
        ))
    })
}

#[unsafe(no_mangle)]
unsafe extern "system" fn calclLink(
    out: Out<CALimage>,
    objects: *const CALobject,
    count: u32,
) -> CALresult {
    Library::Compiler.call(|| {
        let out = present(out)?.write(ptr::null_mut());
        // SAFETY: the caller vouches for the list.
        let objects = unsafe { list(objects, count) }?
            .iter()
            .copied()
            .map(object)
            .collect::<Result<_>>()?;
        *out = pointer(lock(&IMAGES).add(objects));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "system" fn calclFreeObject(object: CALobject) -> CALresult {
    Library::Compiler.call(|| lock(&OBJECTS).remove(handle(object)).map(drop))
}

#[unsafe(no_mangle)]
extern "system" fn calclFreeImage(image: CALimage) -> CALresult {
    Library::Compiler.call(|| lock(&IMAGES).remove(handle(image)).map(drop))
}

#[unsafe(no_mangle)]
extern "system" fn calclDisassembleObject(which: Option<&CALobject>, log: CALLogFunction) {
    Library::Compiler.call(|| disassemble(&[object(*present(which)?)?], log));
}

#[unsafe(no_mangle)]
extern "system" fn calclDisassembleImage(which: CALimage, log: CALLogFunction) {
    Library::Compiler.call(|| disassemble(&image(which)?, log));
}

#[unsafe(no_mangle)]
extern "system" fn calclImageGetSize(out: Out<u32>, which: CALimage) -> CALresult {
    Library::Compiler.call(|| {
        let out = cleared(out)?;
        *out = save(&image(which)?)
            .len()
            .try_into()
            .map_err(|_| failure!(CAL_RESULT_ERROR, "the image is too large"))?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "system" fn calclImageWrite(
    buffer: *mut c_void,
    size: u32,
    which: CALimage,
) -> CALresult {
    Library::Compiler.call(|| {
        let buffer = present(ptr::NonNull::new(buffer))?;
        let bytes = save(&image(which)?);
        ensure!(
            bytes.len() <= size as usize,
            CAL_RESULT_ERROR,
            "the image has {} bytes, not {size}",
            bytes.len()
        );
        // SAFETY: the caller vouches for `size` bytes.
        unsafe {
            buffer
                .cast::<u8>()
                .as_ptr()
                .copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
        };
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "system" fn calImageRead(
    out: Out<CALimage>,
    bytes: *const c_void,
    size: u32,
) -> CALresult {
    Library::Runtime.call(|| {
        let out = present(out)?.write(ptr::null_mut());
        with_driver(|_| Ok(()))?;
        // SAFETY: the caller vouches for `size` bytes.
        let objects = restore(unsafe { list(bytes.cast(), size) }?)?;
        *out = pointer(lock(&IMAGES).add(objects));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "system" fn calImageFree(image: CALimage) -> CALresult {
    runtime(|_| lock(&IMAGES).remove(handle(image)).map(drop))
}
