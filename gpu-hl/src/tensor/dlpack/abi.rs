//! The structures of DLPack's C interface, under the names that `dlpack.h` gives them.

use std::ffi::c_void;

use crate::DType;

/// A version of DLPack. Those with the same major number have the same layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct DLPackVersion {
    /// It is 1 for all that gpu-hl makes or takes.
    pub major: u32,
    /// Later ones add kinds of device and of element.
    pub minor: u32,
}

/// Where a tensor's memory is. Python's `__dlpack_device__` returns the same two numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct DLDevice {
    /// 1 for the processor, and 2 for CUDA.
    pub device_type: i32,
    /// The number of a CUDA device, and 0 for the processor.
    pub device_id: i32,
}

/// The type of a tensor's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct DLDataType {
    /// 0 is signed, 1 unsigned, 2 a float, 4 a bfloat, 5 complex and 6 `bool`.
    pub code: u8,
    /// The size of a whole element.
    pub bits: u8,
    /// It is 1 for all but short vectors.
    pub lanes: u16,
}

/// A strided array that owns nothing.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct DLTensor {
    /// An address on the device. It may be null if there are no elements.
    pub data: *mut c_void,
    /// The device.
    pub device: DLDevice,
    /// The number of axes.
    pub ndim: i32,
    /// The type of the elements.
    pub dtype: DLDataType,
    /// The extent of each axis.
    pub shape: *mut i64,
    /// The step along each axis, in elements. Null stands for row-major order with no gaps.
    pub strides: *mut i64,
    /// How far after `data` the element lies whose coordinates are all 0.
    pub byte_offset: u64,
}

/// A tensor with its owner, in DLPack 1. In Python its capsule is named `dltensor_versioned`.
#[derive(Debug)]
#[repr(C)]
pub struct DLManagedTensorVersioned {
    /// The version that the producer follows.
    pub version: DLPackVersion,
    /// For the producer's own use.
    pub manager_ctx: *mut c_void,
    /// What the consumer calls, once, when it is done with the memory.
    pub deleter: Option<unsafe extern "C" fn(*mut Self)>,
    /// Bit 0 says that it is read-only, and bit 1 that it is a copy.
    pub flags: u64,
    /// The tensor.
    pub dl_tensor: DLTensor,
}

/// A tensor with its owner, from before DLPack 1. In Python its capsule is named `dltensor`.
#[derive(Debug)]
#[repr(C)]
pub struct DLManagedTensor {
    /// The tensor.
    pub dl_tensor: DLTensor,
    /// For the producer's own use.
    pub manager_ctx: *mut c_void,
    /// What the consumer calls, once, when it is done with the memory.
    pub deleter: Option<unsafe extern "C" fn(*mut Self)>,
}

/// [`DLManagedTensorVersioned`], or [`DLManagedTensor`] for libraries that lack it.
pub trait Managed: sealed::Sealed {}

impl Managed for DLManagedTensorVersioned {}
impl Managed for DLManagedTensor {}

pub(super) mod sealed {
    use super::DLTensor;

    pub trait Sealed: Sized + 'static {
        fn new(
            dl_tensor: DLTensor,
            is_copy: bool,
            deleter: unsafe extern "C" fn(*mut Self),
        ) -> Self;

        /// The tensor, or the major version if that has another layout.
        ///
        /// # Safety
        /// `managed` is live. Of another major version, only the fields up to the deleter need be.
        unsafe fn tensor(managed: *mut Self) -> Result<DLTensor, u32>;

        /// # Safety
        /// As for `tensor`.
        unsafe fn deleter(managed: *mut Self) -> Option<unsafe extern "C" fn(*mut Self)>;
    }
}

const VERSION: DLPackVersion = DLPackVersion { major: 1, minor: 0 };
const IS_COPIED: u64 = 1 << 1;

impl sealed::Sealed for DLManagedTensorVersioned {
    fn new(dl_tensor: DLTensor, is_copy: bool, deleter: unsafe extern "C" fn(*mut Self)) -> Self {
        Self {
            version: VERSION,
            manager_ctx: std::ptr::null_mut(),
            deleter: Some(deleter),
            flags: if is_copy { IS_COPIED } else { 0 },
            dl_tensor,
        }
    }

    unsafe fn tensor(managed: *mut Self) -> Result<DLTensor, u32> {
        // SAFETY: every version starts with its number.
        let major = unsafe { (*managed).version.major };
        if major != VERSION.major {
            return Err(major);
        }
        // SAFETY: it is live, and has this layout.
        Ok(unsafe { (*managed).dl_tensor })
    }

    unsafe fn deleter(managed: *mut Self) -> Option<unsafe extern "C" fn(*mut Self)> {
        // SAFETY: every version has its deleter here.
        unsafe { (*managed).deleter }
    }
}

impl sealed::Sealed for DLManagedTensor {
    fn new(dl_tensor: DLTensor, _: bool, deleter: unsafe extern "C" fn(*mut Self)) -> Self {
        Self {
            dl_tensor,
            manager_ctx: std::ptr::null_mut(),
            deleter: Some(deleter),
        }
    }

    unsafe fn tensor(managed: *mut Self) -> Result<DLTensor, u32> {
        // SAFETY: it is live.
        Ok(unsafe { (*managed).dl_tensor })
    }

    unsafe fn deleter(managed: *mut Self) -> Option<unsafe extern "C" fn(*mut Self)> {
        // SAFETY: it is live.
        unsafe { (*managed).deleter }
    }
}

impl DLDevice {
    pub(super) const CPU: i32 = 1;
    pub(super) const CUDA: i32 = 2;
    const CUDA_HOST: i32 = 3;
    const CUDA_MANAGED: i32 = 13;

    /// Whether this device can work on memory that is on `other`.
    pub(super) fn reaches(self, other: Self) -> bool {
        match (self.device_type, other.device_type) {
            (Self::CPU, Self::CPU | Self::CUDA_HOST) => true,
            (Self::CUDA, Self::CUDA | Self::CUDA_MANAGED) => self.device_id == other.device_id,
            _ => false,
        }
    }
}

impl DLDataType {
    pub(super) fn of(dtype: DType) -> Self {
        let code = match dtype {
            DType::I8 | DType::I16 | DType::I32 | DType::I64 => 0,
            DType::U8 | DType::U16 | DType::U32 | DType::U64 => 1,
            DType::BF16 => 4,
            DType::ComplexF32 | DType::ComplexF64 => 5,
            DType::Bool => 6,
            _ => 2,
        };
        Self {
            code,
            bits: (8 * dtype.size()) as u8,
            lanes: 1,
        }
    }

    /// Nothing if no tensor holds it.
    pub(super) fn dtype(self) -> Option<DType> {
        DType::ALL
            .iter()
            .copied()
            .chain([DType::Bool])
            .find(|&dtype| Self::of(dtype) == self)
    }
}
