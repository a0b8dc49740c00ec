//! Images in OpenCL C.
//!
//! OpenCL has no access to a pixel's bits. So they are converted to and from what its functions
//! take, in a way that loses nothing.

use crate::codegen::c::Printer;
use crate::codegen::c::code::Code;
use crate::ir::{Channel, ImageAccess, ImageType, ImageUse, Scalar};

impl Printer<'_> {
    /// The type of the result, and the call.
    pub(crate) fn opencl_call(
        &mut self,
        access: &ImageAccess,
        ty: ImageType,
        position: Vec<Code>,
        stored: Vec<Code>,
    ) -> (String, Code) {
        let (stem, suffix) = match ty.channel.scalar() {
            Scalar::U32 => ("uint", "ui"),
            Scalar::I32 => ("int", "i"),
            _ => ("float", "f"),
        };
        let names = &self.images[access.image];
        let mut args = vec![Code::atom(&names.image)];
        let axes = ty.axes().next_power_of_two();
        if access.usage == ImageUse::Sample {
            args.extend([
                Code::atom(&names.sampler),
                opencl_vector("float", axes, position),
            ]);
        } else {
            args.push(opencl_vector("int", axes, position));
        }
        if access.usage == ImageUse::Store {
            let channels = stored
                .into_iter()
                .map(|bits| self.opencl_from_bits(ty.channel, bits))
                .collect();
            args.push(opencl_vector(stem, 4, channels));
        }
        let verb = if access.usage == ImageUse::Store {
            "write"
        } else {
            "read"
        };
        (
            format!("{stem}4"),
            Code::call(&format!("{verb}_image{suffix}"), args),
        )
    }

    pub(crate) fn opencl_to_bits(&mut self, channel: Channel, value: Code) -> Code {
        match channel.full_scale() {
            Some(scale) => Code::call(
                "rint",
                [value.infix("*", self.dialect.literal(scale.into()))],
            )
            .cast(channel.stored()),
            None if channel == Channel::F16 => self.float_to_half(value),
            None => value.narrowed(channel.stored()),
        }
    }

    fn opencl_from_bits(&mut self, channel: Channel, bits: Code) -> Code {
        match channel.full_scale() {
            Some(scale) => bits.infix("*", self.dialect.literal(scale.recip().into())),
            None if channel == Channel::F16 => self.half_to_float(bits),
            None => bits,
        }
    }
}

/// `parts`, and then zeros up to `length`.
fn opencl_vector(stem: &str, length: usize, mut parts: Vec<Code>) -> Code {
    parts.resize(length, Code::atom("0"));
    let length = if length == 1 {
        String::new()
    } else {
        length.to_string()
    };
    Code::call(&format!("({stem}{length})"), parts)
}
