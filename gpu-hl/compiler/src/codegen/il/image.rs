//! Images and textures. The hardware has no access to a pixel's bits, so they are converted to and
//! from what it gives and takes, in a way that loses nothing.

use super::Printer;
use super::convert::to_half;
use super::interface::{Binding, Parameter, SAMPLERS};
use super::text::{assign, plain};
use super::word::Word;
use crate::ir::{Channel, Image, ImageAccess, ImageFact, ImageInfo, ImageUse, Param, Scalar};

impl<'a> Printer<'a> {
    pub(super) fn declare_image(&mut self, image: Image) {
        let ImageInfo { name, ty, usage } = &self.kernel.images[image];
        let argument = self.argument(Param::Image(image));
        if ty.axes() == 3 {
            self.lacks("3D images");
        }
        let format = match ty.channel.scalar() {
            Scalar::U32 => "uint",
            Scalar::I32 => "sint",
            _ => "float",
        };
        let (prefix, kind, components) = if *usage == ImageUse::Store {
            ("uav", "uav", "x")
        } else {
            ("i", "resource", "xyzw")
        };
        let formats: String = components
            .chars()
            .map(|component| format!("_fmt{component}({format})"))
            .collect();
        let id = self.bind(prefix, Binding::Image(argument));
        self.text.declare(format_args!(
            "dcl_{kind}_id({id})_type({}d){formats} ; {}",
            ty.axes(),
            plain(name)
        ));
        self.images[image] = (id, None);
    }

    pub(super) fn image_fact(&mut self, image: Image, fact: ImageFact) -> Word<'a> {
        self.parameter(Parameter::ImageFact(
            self.argument(Param::Image(image)),
            fact,
        ))
    }

    pub(super) fn image_access(&mut self, access: &ImageAccess) {
        let text = self.text;
        let (id, sampler) = self.images[access.image];
        let channel = self.kernel.images[access.image].ty.channel;
        let count = access.pixel.len();
        let position = text.vector(&self.words(&access.position));
        let pixel = match access.usage {
            ImageUse::Store => {
                let encode = |bits: Word<'a>| match channel.full_scale() {
                    Some(scale) => bits.apply("itof").with("mul_ieee", scale.recip().to_bits()),
                    None if channel == Channel::F16 => bits.apply("f162f"),
                    None => bits,
                };
                let mut pixel: Vec<_> = self.words(&access.pixel).into_iter().map(encode).collect();
                pixel.resize(4, text.literal(0));
                return text.line(format!(
                    "uav_store_id({id}) {position}, {}",
                    text.vector(&pixel)
                ));
            }
            ImageUse::Load => {
                let decode = |value: Word<'a>| match channel.full_scale() {
                    Some(scale) => value
                        .with("mul_ieee", scale.to_bits())
                        .apply("round_nearest")
                        .apply("ftoi"),
                    None if channel == Channel::F16 => to_half(value),
                    None => value,
                };
                text.compute_many(format_args!("load_resource({id})"), count, position)
                    .into_iter()
                    .map(decode)
                    .collect()
            }
            // The kind of coordinates is part of the instruction, and a sampler is an argument.
            ImageUse::Sample => {
                let pixel = text.variables(count);
                let argument = self.argument(Param::Image(access.image));
                let sampler = sampler.unwrap_or_else(|| self.bind("s", Binding::Sampler(argument)));
                if sampler >= SAMPLERS {
                    self.lacks(format!("more than {SAMPLERS} textures"));
                }
                self.images[access.image].1 = Some(sampler);
                let sample = |kind| {
                    let name =
                        format!("sample_resource({id})_sampler({sampler})_coordtype({kind})");
                    assign(&pixel, &text.compute_many(name, count, &position));
                };
                self.parameter(Parameter::Normalised(argument)).then(|| {
                    sample("normalized");
                    text.otherwise();
                    sample("unnormalized");
                });
                pixel
            }
        };
        access
            .pixel
            .iter()
            .zip(pixel)
            .for_each(|(&result, word)| self.define(result, word));
    }
}
