//! Images in CUDA C.
//!
//! CUDA loads and stores through a surface object and samples through a texture object. Both are
//! inline PTX, because NVRTC's `--minimal` leaves out their functions.

use crate::codegen::c::Printer;
use crate::codegen::c::code::{Code, ptx_register, ptx_type, type_name};
use crate::codegen::c::image::FIELDS;
use crate::codegen::c::prelude::function;
use crate::ir::{ImageAccess, ImageType, ImageUse, Scalar};

impl Printer<'_> {
    /// The type of the result, and the call.
    pub(crate) fn cuda_call(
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
}

fn ptx_list(numbers: impl Iterator<Item = usize>) -> String {
    format!(
        "{{{}}}",
        Code::list(numbers.map(|number| Code::atom(format!("%{number}"))))
    )
}
