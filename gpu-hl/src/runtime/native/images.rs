//! Images and textures in a native kernel's signature.

use std::any::type_name;

use super::signature::sealed::{Declare, Packed, Parameters, Pass};
use super::signature::{Declared, Role};
use crate::backend::native::{ParamInfo, ParamKind};
use crate::ir::{ImageUse, Scalar};
use crate::runtime::command::Operand;
use crate::runtime::{BoundImage, Image, Pixel, Texture};

macro_rules! image_parameters {
    ($($declared:ty, $passed:ty => $usage:ident;)*) => {$(
        impl<P: Pixel, const N: usize> Declare for $declared {
            fn declare(parameters: &mut Parameters) {
                let role = Role::Image(Image::<P, N>::TYPE, ImageUse::$usage);
                // Where an image is passed by value, that is a handle of 64 bits.
                parameters.0.push(Declared { role, layout: Scalar::U64.into(), type_name: type_name::<Self>() });
            }
        }

        impl<'a, P: Pixel, const N: usize> Pass<'a, $declared> for $passed {
            fn pass(self, packed: &mut Packed<'a>) {
                let BoundImage { span, mode, sampler, .. } = self.into();
                packed.operands.push(Operand::Image(packed.uses.len(), sampler));
                packed.uses.push((span, mode));
            }
        }
    )*};
}
image_parameters! {
    Texture<'_, P, N>, Texture<'a, P, N> => Sample;
    &Image<P, N>, &'a Image<P, N> => Load;
    &mut Image<P, N>, &'a mut Image<P, N> => Store;
}

/// `declared`, with a parameter for its sampler after each texture.
pub(super) fn with_samplers(declared: &[Declared]) -> Vec<Declared> {
    let sampler = |param: Declared| {
        matches!(param.role, Role::Image(_, ImageUse::Sample)).then_some(Declared {
            role: Role::Sampler,
            ..param
        })
    };
    declared
        .iter()
        .flat_map(|&param| [Some(param), sampler(param)])
        .flatten()
        .collect()
}

/// Whether `known`, which is an object of the driver's, can be declared with `role`.
pub(super) fn is_handle(known: &ParamInfo, role: Role) -> bool {
    known.kind == ParamKind::Handle
        && match role {
            Role::Image(ty, _) => known.spelling == format!("image{}d_t", ty.axes()),
            Role::Sampler => known.spelling == "sampler_t",
            _ => false,
        }
}
