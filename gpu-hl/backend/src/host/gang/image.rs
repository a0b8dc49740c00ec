//! Image accesses, one lane after another. They index slices, so a bad coordinate panics and
//! touches nothing.

use super::Gang;
use crate::host::code::Reg;
use crate::host::image::OwnedImage;
use crate::host::sample::sample;
use crate::host::word::{Bits, Slot, Word, with_bits};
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
        let shape = image.shape;
        let registers = &mut self.registers;
        let (position, values) = reads.split_at(shape.ty.axes());
        with_bits!(shape.ty.channel().stored(), W => {
            // SAFETY: if the image is written, only this launch touches it, and always through
            // atomics of a channel's size.
            let slots = unsafe { image.pixels.view().slots::<<W as Bits>::Atomic>() };
            for lane in self.active.runs().flatten() {
                let at = [0, 1, 2].map(|axis| position.get(axis).map_or(0, |&reg| registers.lane(reg, lane) as u32));
                let pixel = || {
                    let [x, y, z] = at.map(|coordinate| coordinate as usize);
                    let [width, height, _] = shape.size;
                    &slots[((z * height + y) * width + x) * shape.ty.channels()..][..shape.ty.channels()]
                };
                match usage {
                    ImageUse::Load => for (slot, &result) in pixel().iter().zip(results) {
                        registers.write(result).0[lane] = slot.read();
                    },
                    ImageUse::Store => for (slot, &value) in pixel().iter().zip(values) {
                        slot.write(W::from_raw(registers.lane(value, lane)));
                    },
                    ImageUse::Sample => {
                        let sampler = image.sampler.expect("a texture's argument has a sampler");
                        let channels = sample(shape, sampler, at.map(f32::from_bits), |index| slots[index].read().raw());
                        results.iter().zip(channels).for_each(|(&result, bits)| registers.write(result).0[lane] = bits);
                    }
                }
            }
        });
    }
}
