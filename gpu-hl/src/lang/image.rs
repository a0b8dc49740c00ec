//! Images and textures, as kernels use them.

use std::marker::PhantomData;

use super::assemble::Parameter;
use super::trace::{self, Node, Stamped};
use super::{Data, Integer, Val, Vec2, Vec4};
use crate::{Norm, Pixel, f16, ir};

/// A pixel, with what kernels see of it: `f32`, `u32` or `i32`, or a vector of those for several
/// channels.
pub trait Texel: Pixel {
    /// What is read and written.
    type Value: Data;
}

macro_rules! texels {
    ($value:ty: $one:ty, $two:ty, $four:ty) => {
        impl Texel for $one {
            type Value = $value;
        }
        impl Texel for $two {
            type Value = Vec2<$value>;
        }
        impl Texel for $four {
            type Value = Vec4<$value>;
        }
    };
}
macro_rules! plain {
    ($($value:ty: $stored:ty),*) => { $(texels!($value: $stored, [$stored; 2], [$stored; 4]);)* };
}
macro_rules! normalized {
    ($($stored:ty),*) => { $(texels!(f32: Norm<$stored>, Norm<[$stored; 2]>, Norm<[$stored; 4]>);)* };
}
plain!(u32: u8, u32: u16, u32: u32, i32: i8, i32: i16, i32: i32, f32: f16, f32: f32);
normalized!(u8, i8, u16, i16);

macro_rules! images {
    ($($(#[$doc:meta])* $name:ident for $parameter:ty, $declare:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $name<P, const N: usize = 2>(Stamped<ir::Image>, PhantomData<*const P>);

        impl<P: Texel, const N: usize> $name<P, N> {
            /// The number of pixels along each axis, beginning with x.
            pub fn size(&self) -> Val<[usize; N]> {
                Val::from_node(size(self.0.get(), N))
            }
        }

        impl<P: Texel, const N: usize> Parameter for $parameter {
            type Handle = $name<P, N>;

            fn declare(name: &str) -> $name<P, N> {
                let image = trace::with(|trace| trace.builder.$declare(name, crate::Image::<P, N>::TYPE));
                $name(Stamped::new(image), PhantomData)
            }
        }
    )*};
}
images! {
    /// What an `&Image` is within a kernel.
    ImageHandle for &crate::Image<P, N>, image;
    /// What an `&mut Image` is within a kernel. It can only be written.
    ImageHandleMut for &mut crate::Image<P, N>, image_mut;
    /// What a `Texture` is within a kernel.
    TextureHandle for crate::Texture<'_, P, N>, texture;
}

impl<P: Texel, const N: usize> ImageHandle<P, N> {
    /// The pixel at `position`. Out of range, it gives zeros and is reported.
    #[track_caller]
    pub fn load<I: Integer>(&self, position: Val<[I; N]>) -> Val<P::Value> {
        read(position.node(), None, &|builder, position, _| {
            builder.load_pixel(self.0.get(), position)
        })
    }
}

impl<P: Texel, const N: usize> ImageHandleMut<P, N> {
    /// Sets the pixel at `position` to the nearest that its format holds. Out of range, it is
    /// skipped and reported.
    #[track_caller]
    pub fn store<I: Integer>(&mut self, position: Val<[I; N]>, value: Val<P::Value>) {
        let position = position.node();
        let value = value.node();
        trace::here(|trace| {
            let position = trace.values(position);
            let channels = trace.values(value);
            trace
                .builder
                .store_pixel(self.0.get(), &position, &channels);
        });
    }
}

impl<P: Texel, const N: usize> TextureHandle<P, N> {
    /// What the sampler gives for `position`. Any position will do.
    #[track_caller]
    pub fn sample(&self, position: Val<[f32; N]>) -> Val<P::Value> {
        read(position.node(), None, &|builder, position, _| {
            builder.sample(self.0.get(), position)
        })
    }

    /// As [`sample`](Self::sample), further on by `offset` pixels, whatever the sampler's
    /// coordinates are.
    #[track_caller]
    pub fn sample_offset(&self, position: Val<[f32; N]>, offset: Val<[i32; N]>) -> Val<P::Value> {
        read(
            position.node(),
            Some(offset.node()),
            &|builder, at, offset| builder.sample_offset(self.0.get(), at, offset),
        )
    }

    /// The pixel at `position`, with no sampler. Out of range, it gives zeros and is reported.
    #[track_caller]
    pub fn load<I: Integer>(&self, position: Val<[I; N]>) -> Val<P::Value> {
        ImageHandle::<P, N>(self.0, PhantomData).load(position)
    }

    /// As [`load`](Self::load), further on by `offset` pixels.
    #[track_caller]
    pub fn load_offset<I: Integer>(
        &self,
        position: Val<[I; N]>,
        offset: Val<[i32; N]>,
    ) -> Val<P::Value> {
        let moved =
            |axis: Val<usize>| position.at(axis).cast::<i64>() + offset.at(axis).cast::<i64>();
        self.load(super::Items::from_fn(N.into(), moved).to_array::<N>())
    }
}

fn size(image: ir::Image, axes: usize) -> Node {
    trace::with(|trace| {
        let extents = (0..axes as u8).map(|axis| {
            let extent = trace.builder.image_size(image, axis);
            trace.cast(extent.into(), ir::Scalar::U64)
        });
        let extents = extents.collect();
        trace.list(extents)
    })
}

type Read<'a> = &'a dyn Fn(&mut ir::Builder, &[ir::Value], &[ir::Value]) -> Vec<ir::Value>;

#[track_caller]
fn read<T: Data>(position: Node, offset: Option<Node>, read: Read<'_>) -> Val<T> {
    Val::from_node(trace::here(|trace| {
        let position = trace.values(position);
        let offset = offset.map_or(Vec::new(), |offset| trace.values(offset));
        let channels = read(&mut trace.builder, &position, &offset);
        trace.with_values(T::SHAPE, channels)
    }))
}
