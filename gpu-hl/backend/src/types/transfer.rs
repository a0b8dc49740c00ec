//! How data moves between devices: the links between peers, and the collectives of ranks.

use crate::DType;
use crate::Region;

/// How one device reaches another's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PeerLink {
    /// Whether bytes go straight from one to the other. If not, the driver passes them through the
    /// host.
    pub direct: bool,
    /// Whether all atomics work across it.
    pub atomics: bool,
    /// The driver's grade for it, to compare with other links. Lower is faster.
    pub performance_rank: u32,
}

/// How the ranks' numbers are combined, element by element.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reduction {
    /// Their sum. As in a sum on one device, an integer that does not fit its type is a fault, and
    /// 16-bit floats are added as `f32`. For that, those types travel at a greater width.
    Sum,
    /// Their product.
    Product,
    /// The least.
    Min,
    /// The greatest.
    Max,
    /// Their [`Sum`](Self::Sum), which need not fit, divided by the number of ranks. Integers round
    /// toward zero.
    Mean,
    /// NCCL's own sum, in the items' type: integers wrap, and 16-bit floats are rounded at each
    /// step. It moves the fewest bytes, and is what ranks that do not use gpu-hl compute.
    NativeSum,
}

/// A reduction of real numbers that are not 16-bit integers.
pub type Combine = (Reduction, DType);

/// One rank's part in moving data. A number is a rank, and is within the communicator.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "internal")]
pub enum Transfer<'a> {
    AllReduce(Region<'a>, Combine),
    Reduce(Region<'a>, Combine, usize),
    Broadcast(Region<'a>, usize),
    /// `to` has as many bytes as `from` for each rank.
    AllGather {
        from: Region<'a>,
        to: Region<'a>,
    },
    /// `from` has as many bytes as `to` for each rank.
    ReduceScatter {
        from: Region<'a>,
        to: Region<'a>,
        combine: Combine,
    },
    /// One to its own rank goes with a `Receive` of as many bytes.
    Send(Region<'a>, usize),
    Receive(Region<'a>, usize),
}
