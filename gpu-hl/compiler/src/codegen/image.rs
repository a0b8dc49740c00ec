//! Images and textures.
//!
//! CUDA loads and stores through a surface object and samples through a texture object, in inline
//! PTX: NVRTC's `--minimal` leaves out their functions. OpenCL has no access to a pixel's bits, so
//! they are converted to and from what its functions take, in a way that loses nothing.

use super::code::{Code, ptx_register, ptx_type, type_name};
use super::prelude::function;
use super::{Dialect, Printer, Slot};
use crate::ir::{Channel, Image, ImageAccess, ImageFact, ImageInfo, ImageType, ImageUse, Scalar};

const FIELDS: [char; 4] = ['x', 'y', 'z', 'w'];

/// What an image's parameters are called.
#[derive(Default)]
pub(super) struct ImageNames {
    image: String,
    sampler: String,
    facts: Vec<(ImageFact, String)>,
}

impl Printer<'_> {
    pub(super) fn image_params(
        &mut self,
        image: Image,
        argument: usize,
        params: &mut Vec<(String, Slot)>,
    ) {
        let ImageInfo { name, ty, usage } = &self.kernel.images[image];
        let mut names = ImageNames {
            image: self.names.user(name),
            ..ImageNames::default()
        };
        let access = if *usage == ImageUse::Store {
            "__write_only"
        } else {
            "__read_only"
        };
        let declared = self
            .dialect
            .pick("u64".into(), format!("{access} image{}d_t", ty.axes));
        params.push((
            format!("{declared} {}", names.image),
            Slot::Image { argument },
        ));
        if *usage == ImageUse::Sample {
            names.sampler = self.names.user(&format!(
                "{name}_{}",
                self.dialect.pick("texture", "sampler")
            ));
            let declared = self.dialect.pick("u64", "sampler_t");
            params.push((
                format!("{declared} {}", names.sampler),
                Slot::Sampler { argument },
            ));
        }
        for &fact in &self.plan.image_facts[image] {
            let (declared, part) = match fact {
                ImageFact::Extent(axis) => (
                    "u32",
                    ["width", "height", "depth"][usize::from(axis)].into(),
                ),
                ImageFact::Step(axis) => ("float", format!("step_{}", FIELDS[usize::from(axis)])),
                ImageFact::Reach => ("float", "reach".into()),
            };
            let part = self.names.user(&format!("{name}_{part}"));
            params.push((
                format!("{declared} {part}"),
                Slot::ImageFact { argument, fact },
            ));
            names.facts.push((fact, part));
        }
        self.images[image] = names;
    }

    pub(super) fn image_fact(&self, image: Image, fact: ImageFact) -> Code {
        let found = self.images[image]
            .facts
            .iter()
            .find(|(known, _)| *known == fact);
        Code::atom(&found.expect("the plan lists each fact that is used").1)
    }

    pub(super) fn image_access(&mut self, access: &ImageAccess) {
        let ty = self.kernel.images[access.image].ty;
        let position = access
            .position
            .iter()
            .map(|&value| self.value(value))
            .collect();
        let mut stored = Vec::new();
        if access.usage == ImageUse::Store {
            stored.extend(access.pixel.iter().map(|&value| self.value(value)));
        }
        let (result_type, call) = match self.dialect {
            Dialect::Cuda => self.cuda_call(access, ty, position, stored),
            Dialect::OpenCl { .. } => self.opencl_call(access, ty, position, stored),
        };
        if access.usage == ImageUse::Store {
            return self.line(format!("{call};"));
        }
        let pixel = self.names.temporary("p");
        self.declare(&result_type, &pixel, call);
        for (&result, field) in access.pixel.iter().zip(FIELDS) {
            if !self.plan.is_used(result) {
                continue;
            }
            let channel = Code::atom(format!("{pixel}.{field}"));
            let value = match (access.usage, self.dialect) {
                (ImageUse::Sample, _) => channel,
                (_, Dialect::Cuda) => channel.narrowed(ty.channel.stored()),
                (_, Dialect::OpenCl { .. }) => self.opencl_to_bits(ty.channel, channel),
            };
            self.define(result, value);
        }
    }

    /// The type of the result, and the call.
    fn cuda_call(
        &mut self,
        access: &ImageAccess,
        ty: ImageType,
        position: Vec<Code>,
        stored: Vec<Code>,
    ) -> (String, Code) {
        let usage = access.usage;
        let axes = ty.axes();
        let names = &self.images[access.image];
        let samples = usage == ImageUse::Sample;
        let object = Code::atom(if samples {
            &names.sampler
        } else {
            &names.image
        });
        // A sample always has four channels, and no register is narrower than 16 bits.
        let (scalar, channels) = if samples {
            (ty.channel.scalar(), 4)
        } else {
            (ty.channel.stored(), ty.channels())
        };
        let (part, register) = if scalar.size() < 4 {
            (Scalar::U16, 'h')
        } else {
            (scalar, ptx_register(scalar))
        };
        let part_type = type_name(part);
        let pixel_type = format!("{part}_pixel");
        let fields = &FIELDS[..channels];

        let mut params = vec!["u64 image".to_owned()];
        params.extend(
            FIELDS[..axes]
                .iter()
                .map(|axis| format!("{} {axis}", if samples { "float" } else { "u32" })),
        );
        let mut inputs = vec![r#""l"(image)"#.to_owned()];
        inputs.extend(FIELDS[..axes].iter().map(|&axis| match axis {
            _ if samples => format!(r#""f"({axis})"#),
            'x' => format!(r#""r"(x * {})"#, ty.pixel_bytes()),
            _ => format!(r#""r"({axis})"#),
        }));
        // Outputs are numbered before inputs. Three coordinates take a list of four.
        let (image, first) = if usage == ImageUse::Store {
            (0, 1 + axes)
        } else {
            (channels, 0)
        };
        let coordinates = (0..axes.next_power_of_two()).map(|axis| image + 1 + axis.min(axes - 1));
        let place = format!("[%{image}, {}]", ptx_list(coordinates));
        let values = ptx_list(first..first + channels);
        let vector = if channels == 1 {
            String::new()
        } else {
            format!(".v{channels}")
        };
        let surface = format!("b.{axes}d{vector}.b{}.zero", scalar.bits());

        let definition = if usage == ImageUse::Store {
            params.extend((0..channels).map(|channel| format!("{part_type} c{channel}")));
            inputs.extend((0..channels).map(|channel| format!(r#""{register}"(c{channel})"#)));
            let store = format!(
                r#"asm volatile("sust.{surface} {place}, {values};" :: {});"#,
                inputs.join(", ")
            );
            function(&format!("void $NAME({})", params.join(", ")), &[&store])
        } else {
            self.prelude.add_type(
                &pixel_type,
                &format!("struct {pixel_type} {{ {part_type} x, y, z, w; }};"),
            );
            let instruction = match samples {
                true => format!("tex.{axes}d.v4.{}.f32", ptx_type(scalar)),
                false => format!("suld.{surface}"),
            };
            let outputs: Vec<_> = fields
                .iter()
                .map(|field| format!(r#""={register}"(pixel.{field})"#))
                .collect();
            let read = format!(
                r#"asm("{instruction} {values}, {place};" : {} : {});"#,
                outputs.join(", "),
                inputs.join(", ")
            );
            let heading = format!("{pixel_type} $NAME({})", params.join(", "));
            function(
                &heading,
                &[
                    &format!("{pixel_type} pixel = {{}};"),
                    &read,
                    "return pixel;",
                ],
            )
        };
        let stem = format!("{usage:?}{axes}d_{channels}").to_lowercase();
        (
            pixel_type,
            self.helper(
                &stem,
                scalar,
                &definition,
                [object].into_iter().chain(position).chain(stored),
            ),
        )
    }

    /// The type of the result, and the call.
    fn opencl_call(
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

    fn opencl_to_bits(&mut self, channel: Channel, value: Code) -> Code {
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

fn ptx_list(numbers: impl Iterator<Item = usize>) -> String {
    format!(
        "{{{}}}",
        Code::list(numbers.map(|number| Code::atom(format!("%{number}"))))
    )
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
