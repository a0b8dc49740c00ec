//! Whether a device can order memory between groups. OpenCL 1.2 cannot: its `mem_fence` works only
//! within a group.

use opencl_sys::{CL_DEVICE_ATOMIC_ORDER_ACQ_REL, CL_DEVICE_ATOMIC_SCOPE_DEVICE};

use crate::Version;

const NEEDED: u64 = CL_DEVICE_ATOMIC_ORDER_ACQ_REL | CL_DEVICE_ATOMIC_SCOPE_DEVICE;

/// The version of OpenCL C, as `-cl-std` names it, in which the device has a fence for the whole
/// device.
///
/// OpenCL C 2.0 always has such a fence. OpenCL 3.0 made it optional, and added
/// `CL_DEVICE_ATOMIC_FENCE_CAPABILITIES`, to which `capabilities` is the answer.
pub(super) fn language_with_device_fence(
    opencl_c: Version,
    capabilities: Option<u64>,
) -> Option<&'static str> {
    match capabilities {
        Some(bits) => (bits & NEEDED == NEEDED).then_some("CL3.0"),
        None => (opencl_c.major >= 2).then_some("CL2.0"),
    }
}

#[test]
fn a_device_fence_needs_opencl_c_2_or_the_capability() {
    let language = |major, minor, capabilities| {
        language_with_device_fence(Version::new(major, minor), capabilities)
    };
    assert_eq!(language(1, 2, None), None);
    assert_eq!(language(2, 0, None), Some("CL2.0"));
    // A device with OpenCL 3.0 may give 1.2 as its version of OpenCL C.
    assert_eq!(language(1, 2, Some(NEEDED)), Some("CL3.0"));
    assert_eq!(language(3, 0, Some(CL_DEVICE_ATOMIC_ORDER_ACQ_REL)), None);
    assert_eq!(language(3, 0, Some(CL_DEVICE_ATOMIC_SCOPE_DEVICE)), None);
}
