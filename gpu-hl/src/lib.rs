//! Safe, fast GPU computing: write a kernel once, and run it on CUDA, OpenCL, AMD's CAL or the
//! processor.
//!
//! ```
//! use gpu_hl::prelude::*;
//!
//! let stream = Device::best()?.stream()?;
//! let x = Tensor::from_slice(&stream, &[1.0f32, 2.0, 6.0]);
//! let deviations = &x - x.mean(..);
//! assert_eq!(deviations.to_vec()?, [-2.0, -1.0, 3.0]);
//!
//! // What operators cannot say is a kernel, here as a snippet of C.
//! let snippet = Snippet::unary("c[idx] = a[idx] * a[N - 1 - idx];")?;
//! let products = snippet.run(&stream, &x.view()?)?;
//! assert_eq!(stream.download(&products)?, [6.0, 4.0, 6.0]);
//! # Ok::<(), gpu_hl::Error>(())
//! ```
//!
//! | To | Start at |
//! |---|---|
//! | Choose where to run | [`Device`] |
//! | Compute with arrays, as in NumPy | [`tensor`] |
//! | Move data, and start and await work | [`Stream`], [`Event`] |
//! | Hold data | [`Buffer`], [`Array`], [`View`] |
//! | Sample pictures and volumes | [`Image`], [`Texture`] |
//! | Write a kernel in a few lines of C | [`Snippet`] |
//! | Write a kernel in Rust | [`lang`], [`collective`] |
//! | Scan, select, sort and count | [`primitives`], [`lazy`], [`tuning`] |
//! | Build a kernel at run time | [`lang::build`], [`ir`], [`CompiledKernel`] |
//! | Run CUDA C++, PTX, OpenCL C or IL | [`native`] |
//! | Work across processes and machines | [`cluster`], [`SharedEvent`] |
//!
//! Safe code cannot crash a device. A kernel's bad index or division by zero comes back as
//! [`Error::Fault`] from the next wait or download, and work on different streams that touches the
//! same bytes is ordered without being asked.

// What the macros write names this crate, also within it.
extern crate self as gpu_hl;

pub mod cache;
pub mod collective;
mod element;
mod fourier;
mod generator;
pub mod ir;
pub mod lang;
pub mod lazy;
mod lru;
#[cfg(feature = "npy")]
pub mod npy;
pub mod primitives;
pub mod random;
mod runtime;
pub mod snippet;
pub mod tensor;
pub mod tuning;

use gpu_hl_backend::{self as backend, folders, fork, sync, threads};
use gpu_hl_compiler::{codegen, error, math};

pub use backend::host::HostOptions;
pub use backend::{AddressMode, Sampler};
pub use backend::{
    Advice, Backend, DeviceInfo, DeviceKind, Feature, Location, MemoryKind, PeerLink,
};
pub use backend::{
    Attribute, AttributeValue, Limit, Maker, PciAddress, Platform, Version, WaitPolicy,
};
pub use backend::{CachePreference, KernelAttributes};
pub use codegen::Language;
pub use element::{Element, Number, Promote};
pub use error::{Error, Result};
pub use gpu_hl_compiler::{AccessKind, DType, Fault, FaultKind, RacingAccess};
/// Makes a plain struct an [`Element`](trait@Element), and implements bytemuck's `Pod` and
/// `Zeroable` for it.
///
/// ```
/// use gpu_hl::prelude::*;
///
/// #[derive(Clone, Copy, Debug, PartialEq, Element)]
/// #[repr(C)]
/// struct Particle {
///     position: [f32; 3],
///     id: u32,
/// }
///
/// let stream = Device::best()?.stream()?;
/// let particles = stream.zeros::<Particle>(100)?;
/// assert_eq!(stream.get(&particles, 99)?, Particle { position: [0.0; 3], id: 0 });
/// # Ok::<(), gpu_hl::Error>(())
/// ```
pub use gpu_hl_macros::Element;
pub use half::{bf16, f16};
pub use num_complex::Complex;
pub use runtime::native;
pub use runtime::{
    AnyArray, Arg, Arguments, Array, AsView, AsViewMut, Buffer, CompiledKernel, Destination,
    Device, Dims, Download, Event, Graph, HostBuffer, HostView, HostViewMut, LaunchConfig,
    LaunchShape, Launchable, Occupancy, Order, Pool, PoolStats, ReadOnly, Source, Stream, View,
    ViewMut, Window, WindowMut, WriteOnly,
};
pub use runtime::{Image, Norm, Pixel, SharedEvent, Texture};
pub use runtime::{cluster, profile, raw};
pub use snippet::Snippet;
pub use tensor::Tensor;

/// What the macros' output refers to. It is no part of the API.
#[doc(hidden)]
pub mod __private {
    pub use bytemuck::{Pod, Zeroable};

    pub use crate::element::struct_layout;
    pub use crate::lang::expansion::*;
}

/// What most programs need: `use gpu_hl::prelude::*;`.
pub mod prelude {
    pub use crate::lang::{
        Arithmetic, Data, Float, Integer, Items, NdSlice, Op, Packed, Real, Shared, Storable,
        TypedKernel, Vec2, Vec3, Vec4, barrier, device, global_id, global_id_along, global_size,
        global_size_along, group_count, group_count_along, group_id, group_id_along, group_lanes,
        group_size, group_size_along, kernel, local_id, local_id_along, local_index, matrix_tile,
        op, select, subgroup, vec2, vec3, vec4,
    };
    pub use crate::lazy::{InPlace, Input, Output, constant, counting, discard, unzip, zip};
    pub use crate::primitives::{Bins, Scan, Segments, SortOrder};
    pub use crate::tensor::{AnyTensor, Fft, FftNorm, KeepDims, NewAxis, Tensor};
    #[doc(no_inline)]
    pub use crate::{
        AddressMode, Array, AsView, AsViewMut, Buffer, Complex, DType, Destination, Device,
        Element, Event, Feature, Image, LaunchConfig, Launchable, Norm, Order, Sampler, Snippet,
        Source, Stream, Texture, View, ViewMut, bf16, f16, s,
    };
}
