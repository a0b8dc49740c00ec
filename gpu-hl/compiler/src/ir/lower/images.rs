//! Takes out of image accesses all that devices do differently, or leave undefined.
//!
//! Coordinates are checked or bounded here. Loads and stores become moves of a pixel's bits, with
//! the conversions spelt out in arithmetic that is the same everywhere.

use super::range::Range;
use super::rewrite::Rewriter;
use crate::ir::stmt::Values;
use crate::ir::{
    BinaryOp, Channel, Expr, Extent, Image, ImageAccess, ImageFact, ImageUse, MAX_IMAGE_EXTENT,
    Scalar, SiteKind, Stmt, UnaryOp, Value,
};

impl Rewriter<'_> {
    pub(super) fn image_fact(&mut self, image: Image, fact: ImageFact) -> Value {
        let (scalar, range) = match fact {
            ImageFact::Extent(_) => (Scalar::U32, Range::new(1, MAX_IMAGE_EXTENT.into())),
            ImageFact::Step(_) | ImageFact::Reach => (Scalar::F32, Range::all(Scalar::F32)),
        };
        self.emit(scalar, Expr::Image(image, fact), range)
    }

    pub(super) fn image_access(&mut self, old: &ImageAccess) {
        let channel = self.old.images[old.image].ty.channel;
        let new = |position, pixel| {
            Stmt::Image(Box::new(ImageAccess {
                position,
                offset: Values::new(),
                pixel,
                ..*old
            }))
        };
        match old.usage {
            ImageUse::Sample => {
                let position = (0..old.position.len())
                    .map(|axis| self.bounded(old, axis))
                    .collect();
                let pixel = old
                    .pixel
                    .iter()
                    .map(|&result| self.unknown(result))
                    .collect();
                self.push(new(position, pixel));
            }
            ImageUse::Load => {
                let (position, ok) = self.checked_position(old);
                // No image is empty, so a lane that is out of range can read the first pixel.
                let position = position
                    .into_iter()
                    .map(|coordinate| self.or_zero(ok, coordinate))
                    .collect();
                let stored = channel.stored();
                let pixel: Values = old
                    .pixel
                    .iter()
                    .map(|_| self.fresh(stored, Range::all(stored), None))
                    .collect();
                self.push(new(position, pixel.clone()));
                for (&result, bits) in old.pixel.iter().zip(pixel) {
                    let value = self.decode(channel, bits);
                    let value = self.or_zero(ok, value);
                    self.bind(result, value);
                }
            }
            ImageUse::Store => {
                let (position, ok) = self.checked_position(old);
                let pixel = old
                    .pixel
                    .iter()
                    .map(|&value| self.encode(channel, self.get(value)))
                    .collect();
                let store = new(position, pixel);
                self.push(match self.facts.range(ok).single() {
                    Some(1) => store,
                    _ => Stmt::If {
                        condition: ok,
                        then: vec![store],
                        otherwise: Vec::new(),
                    },
                });
            }
        }
    }

    /// A sample's coordinate, with its offset. OpenCL leaves a NaN or an infinity undefined, and a
    /// driver for processors may overflow on anything large.
    fn bounded(&mut self, old: &ImageAccess, axis: usize) -> Value {
        let mut coordinate = self.get(old.position[axis]);
        let offset = old.offset.get(axis).map(|&offset| self.get(offset));
        if let Some(offset) = offset.filter(|&offset| self.facts.range(offset).single() != Some(0))
        {
            let pixels = self.cast(offset, Scalar::F32);
            let step = self.image_fact(old.image, ImageFact::Step(axis as u8));
            let distance = self.binary(BinaryOp::Mul, pixels, step);
            coordinate = self.binary(BinaryOp::Add, coordinate, distance);
        }
        let high = self.image_fact(old.image, ImageFact::Reach);
        let low = self.unary(UnaryOp::Neg, high);
        let below = self.binary(BinaryOp::Min, coordinate, high);
        self.binary(BinaryOp::Max, below, low)
    }

    /// The coordinates as `U32`, and whether all are in range.
    fn checked_position(&mut self, old: &ImageAccess) -> (Values, Value) {
        let mut position = Values::new();
        let mut all = self.int(Scalar::Bool, 1);
        for (&index, axis) in old.position.iter().zip(0..) {
            let index = self.get(index);
            let extent = self.image_fact(old.image, ImageFact::Extent(axis));
            // A negative index becomes at least 2^31, which is beyond any extent.
            let compared = self
                .narrowest(Scalar::U64, &[self.facts.range(index)])
                .unsigned();
            let [unsigned, extent] = [index, extent].map(|value| self.cast(value, compared));
            let ok = self.binary(BinaryOp::Lt, unsigned, extent);
            let array = format!(
                "{}.{}",
                self.old.images[old.image].name,
                char::from(b'x' + axis)
            )
            .into();
            let length = Extent::Image(old.image, axis);
            let signed = self.new.scalar(index).is_signed();
            if let Some(ok) = self.check(
                ok,
                SiteKind::Index {
                    array,
                    length,
                    signed,
                    stride: 1,
                    width: 1,
                },
                index,
            ) {
                all = self.binary(BinaryOp::And, all, ok);
            }
            position.push(self.cast(unsigned, Scalar::U32));
        }
        (position, all)
    }

    fn or_zero(&mut self, ok: Value, value: Value) -> Value {
        let zero = self.int(self.new.scalar(value), 0);
        self.select(ok, value, zero)
    }

    fn decode(&mut self, channel: Channel, bits: Value) -> Value {
        match channel.full_scale() {
            Some(scale) => {
                let bits = self.symmetric(bits);
                let whole = self.cast(bits, Scalar::F32);
                let scale = self.constant(scale.into());
                self.binary(BinaryOp::Div, whole, scale)
            }
            None if channel == Channel::F16 => self.unary(UnaryOp::HalfToFloat, bits),
            None => self.cast(bits, channel.scalar()),
        }
    }

    fn encode(&mut self, channel: Channel, value: Value) -> Value {
        let stored = channel.stored();
        match channel.full_scale() {
            Some(scale) => {
                let scale = self.constant(scale.into());
                let scaled = self.binary(BinaryOp::Mul, value, scale);
                let whole = self.unary(UnaryOp::RoundTiesEven, scaled);
                let bits = self.cast(whole, stored);
                self.symmetric(bits)
            }
            None if channel == Channel::F16 => self.unary(UnaryOp::FloatToHalf, value),
            None if stored == channel.scalar() => value,
            None => {
                let [least, greatest] =
                    <[_; 2]>::from(stored.bounds()).map(|bound| self.int(channel.scalar(), bound));
                let below = self.binary(BinaryOp::Min, value, greatest);
                let within = if stored.is_signed() {
                    self.binary(BinaryOp::Max, below, least)
                } else {
                    below
                };
                self.cast(within, stored)
            }
        }
    }

    /// The least signed integer stands for -1, as the one after it does.
    fn symmetric(&mut self, bits: Value) -> Value {
        let scalar = self.new.scalar(bits);
        if !scalar.is_signed() {
            return bits;
        }
        let least = self.int(scalar, -scalar.bounds().1);
        self.binary(BinaryOp::Max, bits, least)
    }
}
