//! The parameters of images and textures, and accesses to them. The call that makes an access is
//! printed by `cuda::image` or `opencl::image`.

use super::code::Code;
use super::{Dialect, Printer, Slot};
use crate::ir::{Image, ImageAccess, ImageFact, ImageInfo, ImageUse};

pub(crate) const FIELDS: [char; 4] = ['x', 'y', 'z', 'w'];

/// What an image's parameters are called.
#[derive(Default)]
pub(crate) struct ImageNames {
    pub image: String,
    pub sampler: String,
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
}
