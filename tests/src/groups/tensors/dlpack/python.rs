//! Round trips with Python's libraries, in a child process that loads the interpreter.

use std::ffi::{CString, c_char, c_int, c_void};
use std::path::Path;
use std::ptr::{NonNull, null_mut};

use anyhow::{Context as _, Result, ensure};
use gpu_hl::Backend;
use gpu_hl::prelude::*;
use gpu_hl::raw::{AsRaw, Handle};
use gpu_hl::tensor::AnyTensor;
use gpu_hl::tensor::dlpack::{DLDevice, DLManagedTensor, DLManagedTensorVersioned, Managed};

use crate::harness::{Context, Selector, child, emulator, python_with_numpy, skip};

pub(crate) fn with_numpy(context: &Context) -> Result<()> {
    round_trip(context, Backend::Host, "numpy")
}

pub(crate) fn with_cupy(context: &Context) -> Result<()> {
    round_trip(context, Backend::Cuda, "cupy")
}

pub(crate) fn with_pytorch(context: &Context) -> Result<()> {
    round_trip(context, Backend::Cuda, "torch")
}

fn round_trip(context: &Context, backend: Backend, module: &str) -> Result<()> {
    /// Prints what another process needs to be the same Python, if that has the module.
    const PROBE: &str = "import importlib.util, os, sys, sysconfig
assert importlib.util.find_spec(sys.argv[1])
print(os.path.join(*map(str, sysconfig.get_config_vars('LIBDIR', 'INSTSONAME'))))
print(sys.base_prefix)
print(os.pathsep.join(filter(None, sys.path)))";

    if context.device.info().backend != backend {
        return Err(skip(format_args!("{module} has no memory on this device")));
    }
    if emulator().is_some() {
        return Err(skip("Python's library is for another processor"));
    }
    let probe = python_with_numpy()
        .map_err(skip)?
        .args(["-c", PROBE, module])
        .output()?;
    let answer = String::from_utf8(probe.stdout)?;
    let [library, home, path] = answer.lines().collect::<Vec<_>>()[..] else {
        return Err(skip(format_args!("Python has no {module}")));
    };
    if !cfg!(unix) || !library.contains(".so") || !Path::new(library).exists() {
        return Err(skip("Python has no shared library"));
    }
    let process = child(context, "tensors::embed_python")
        .env("PYTHONHOME", home)
        .env("PYTHONPATH", path);
    process
        .env("PYTHON_LIBRARY", library)
        .env("PEER_MODULE", module)
        .run()
        .map(drop)
}

/// Imports a tensor, and exports either its transpose or twice its value. Null after an error.
///
/// # Safety
/// As for [`Tensor::from_dlpack`].
unsafe extern "C" fn answer<M: Managed>(
    stream: &Stream,
    managed: NonNull<M>,
    doubles: bool,
) -> *mut c_void {
    // SAFETY: the caller vouches for it.
    let imported = unsafe { AnyTensor::from_dlpack(stream, managed) };
    let result = imported.map(|x| if doubles { &x + &x } else { x.t() });
    match result.and_then(Tensor::into_dlpack::<M>) {
        Ok(managed) => managed.as_ptr().cast(),
        Err(error) => {
            eprintln!("{error}");
            null_mut()
        }
    }
}

pub(crate) fn embed_python(selector: &Selector) -> Result<()> {
    let stream = selector.open()?.stream()?;
    let DLDevice {
        device_type,
        device_id,
    } = DLDevice::of(stream.device())?;
    let handle = match stream.as_raw() {
        Ok(Handle::CudaStream(handle)) => handle.addr().to_string(),
        _ => "None".into(),
    };
    let module = std::env::var("PEER_MODULE")?;
    let legacy = answer::<DLManagedTensor> as *const ();
    let versioned = answer::<DLManagedTensorVersioned> as *const ();
    let device = format!("({device_type}, {device_id})");
    let peer = format!(
        "Peer({:p}, {handle}, {device}, {legacy:p}, {versioned:p})",
        &stream
    );
    let script = CString::new(format!(
        "{}\nmain({module:?}, {peer})",
        include_str!("peer.py")
    ))?;

    let python = load(&std::env::var("PYTHON_LIBRARY")?)?;
    // SAFETY: these are the functions' types, and the stream outlives the script.
    let status = unsafe {
        python.get::<unsafe extern "C" fn(c_int)>("Py_InitializeEx")?(0);
        python.get::<unsafe extern "C" fn(*const c_char) -> c_int>("PyRun_SimpleString")?(
            script.as_ptr(),
        )
    };
    // The libraries' threads still run its code.
    std::mem::forget(python);
    ensure!(status == 0, "the script failed");
    Ok(())
}

/// Extension modules look for the interpreter's symbols among the global ones.
#[cfg(unix)]
fn load(path: &str) -> Result<libloading::Library> {
    use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};

    // SAFETY: loading the interpreter does not start it.
    let library = unsafe { Library::open(Some(path), RTLD_NOW | RTLD_GLOBAL) };
    library.map(Into::into).context("Python does not load")
}

#[cfg(not(unix))]
fn load(_: &str) -> Result<libloading::Library> {
    None.context("Python is loaded only on Unix")
}
