//! The one device, which has the limits of a Radeon HD 5870.

use cal_sys::*;

use super::resource::{HEAP_MIB, Heap};
use super::{Driver, Out, Result, cleared, ensure, new_handle, present, runtime, unknown};
use crate::LANES;
use crate::machine::THREADS;

pub(super) const TARGET: CALtarget = CALtarget::CAL_TARGET_CYPRESS;
/// The most elements along a side of a resource or a domain.
pub(super) const MAX_SIDE: u32 = 16384;
/// For a resource over the user's memory: the multiple of its width in elements, and that of its
/// address.
pub(super) const PITCH_ALIGNMENT: u32 = 256;
pub(super) const SURFACE_ALIGNMENT: u32 = 256;

impl Driver {
    pub(super) fn check_device(&self, device: CALdevice) -> Result {
        if self.device == Some(device) {
            Ok(())
        } else {
            Err(unknown("device", device))
        }
    }
}

fn check_ordinal(ordinal: u32) -> Result {
    ensure!(
        ordinal == 0,
        CAL_RESULT_ERROR,
        "there is no device {ordinal}"
    );
    Ok(())
}

/// Fills a struct that starts with its size, which is smaller in programs built with older headers.
///
/// # Safety
/// `out` must be null, or valid for as many bytes as its first field says.
unsafe fn fill<T>(out: *mut T, value: T) -> Result {
    // SAFETY: the caller vouches for the first field.
    let size = *present(unsafe { out.cast::<u32>().as_ref() })? as usize;
    let is_valid = (8..=size_of::<T>()).contains(&size);
    ensure!(
        is_valid,
        CAL_RESULT_INVALID_PARAMETER,
        "struct_size is {size}, but should be {}",
        size_of::<T>()
    );
    // SAFETY: both structs have `size` bytes. The size itself is left as it is.
    unsafe {
        out.cast::<u8>()
            .add(4)
            .copy_from_nonoverlapping((&raw const value).cast::<u8>().add(4), size - 4)
    };
    Ok(())
}

#[unsafe(no_mangle)]
extern "system" fn calDeviceGetCount(count: Out<u32>) -> CALresult {
    runtime(|_| cleared(count).map(|count| *count = 1))
}

#[unsafe(no_mangle)]
extern "system" fn calDeviceGetInfo(info: Out<CALdeviceinfo>, ordinal: u32) -> CALresult {
    runtime(|_| {
        check_ordinal(ordinal)?;
        *cleared(info)? = CALdeviceinfo {
            target: TARGET,
            maxResource1DWidth: MAX_SIDE,
            maxResource2DWidth: MAX_SIDE,
            maxResource2DHeight: MAX_SIDE,
        };
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "system" fn calDeviceGetAttribs(
    out: *mut CALdeviceattribs,
    ordinal: u32,
) -> CALresult {
    runtime(|_| {
        check_ordinal(ordinal)?;
        let yes = CALboolean::CAL_TRUE;
        let attributes = CALdeviceattribs {
            target: TARGET,
            localRAM: HEAP_MIB,
            uncachedRemoteRAM: HEAP_MIB,
            cachedRemoteRAM: HEAP_MIB,
            engineClock: 850,
            memoryClock: 1200,
            wavefrontSize: LANES as u32,
            numberOfSIMD: *THREADS,
            doublePrecision: yes,
            localDataShare: yes,
            computeShader: yes,
            memExport: yes,
            pitch_alignment: PITCH_ALIGNMENT,
            surface_alignment: SURFACE_ALIGNMENT,
            numberOfUAVs: 12,
            b3dProgramGrid: yes,
            numberOfShaderEngines: 1,
            totalVisibleHeap: HEAP_MIB,
            ..Default::default()
        };
        // SAFETY: the caller vouches for the struct.
        unsafe { fill(out, attributes) }
    })
}

#[unsafe(no_mangle)]
unsafe extern "system" fn calDeviceGetStatus(
    out: *mut CALdevicestatus,
    device: CALdevice,
) -> CALresult {
    runtime(|driver| {
        driver.check_device(device)?;
        let [local, uncached, cached] = [Heap::Local, Heap::Uncached, Heap::Cached]
            .map(|heap| (driver.free(heap) >> 20) as u32);
        let status = CALdevicestatus {
            availLocalRAM: local,
            availUncachedRemoteRAM: uncached,
            availCachedRemoteRAM: cached,
            availVisibleHeap: local,
            largestBlockVisibleHeap: local,
            largestBlockRemoteHeap: uncached,
            largestBlockCachedRemoteHeap: cached,
            ..Default::default()
        };
        // SAFETY: the caller vouches for the struct.
        unsafe { fill(out, status) }
    })
}

#[unsafe(no_mangle)]
extern "system" fn calDeviceOpen(out: Out<CALdevice>, ordinal: u32) -> CALresult {
    runtime(|driver| {
        let out = cleared(out)?;
        check_ordinal(ordinal)?;
        ensure!(
            driver.device.is_none(),
            CAL_RESULT_ALREADY,
            "the device is already open"
        );
        *out = *driver.device.insert(new_handle());
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "system" fn calDeviceClose(device: CALdevice) -> CALresult {
    runtime(|driver| {
        driver.check_device(device)?;
        ensure!(
            driver.contexts.items.is_empty(),
            CAL_RESULT_BUSY,
            "the device still has a context"
        );
        driver.resources.items.clear();
        (driver.device, driver.used) = (None, [0; 4]);
        Ok(())
    })
}
