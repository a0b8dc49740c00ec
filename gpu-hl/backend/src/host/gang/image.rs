//! Image accesses, one lane after another.

use smallvec::SmallVec;

use super::Gang;
use crate::host::code::Reg;
use crate::host::image::OwnedImage;
use crate::host::word::{Word, with_bits};
use crate::ir::ImageUse;

impl Gang {
    /// `reads` are the position, and then the channels of a store.
    pub(super) fn image(
        &mut self,
        image: &OwnedImage,
        usage: ImageUse,
        reads: &[Reg],
        results: &[Reg],
    ) {
        let registers = &mut self.registers;
        for lane in self.active.runs().flatten() {
            let operands = reads.iter().map(|&reg| registers.lane(reg, lane));
            let pixel = image.access(usage, &operands.collect::<SmallVec<[u64; 8]>>());
            for (&result, bits) in results.iter().zip(pixel) {
                with_bits!(result.scalar, W => registers.write(result).0[lane] = W::from_raw(bits));
            }
        }
    }
}
