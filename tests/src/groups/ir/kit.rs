//! What the cases that build their own kernels share.

use gpu_hl::ir::{BinaryOp, Builder, Builtin, Value};
use gpu_hl::{CompiledKernel, Device};

pub(crate) use crate::harness::{refused, same};

/// Shorter ways to say common things to a [`Builder`].
pub(crate) trait Shorthand {
    /// `x op constant`, with the constant in `x`'s type.
    fn with(&mut self, op: BinaryOp, x: Value, constant: impl Into<i128>) -> Value;

    /// The lane's position along x in the whole grid.
    fn id(&mut self) -> Value;
}

impl Shorthand for Builder {
    fn with(&mut self, op: BinaryOp, x: Value, constant: impl Into<i128>) -> Value {
        let y = self.int(self.scalar(x), constant.into());
        self.binary(op, x, y)
    }

    fn id(&mut self) -> Value {
        self.builtin(Builtin::GlobalId(0))
    }
}

/// Compiles the kernel that `build` makes.
pub(crate) fn compile(
    device: &Device,
    name: &str,
    build: impl FnOnce(&mut Builder),
) -> gpu_hl::Result<CompiledKernel> {
    let mut builder = Builder::new(name);
    build(&mut builder);
    device.compile(&builder.finish()?)
}

/// Bits that look random, and are the same for the same `seed` (SplitMix64's output function).
pub(crate) fn scramble(seed: u64) -> u64 {
    let z = seed.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}
