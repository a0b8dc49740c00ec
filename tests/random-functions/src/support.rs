//! The types that all programs share. Each program adds random methods to them.

use std::ops::{Add, AddAssign, Mul, Neg};

use gpu_hl::prelude::*;

/// A hash of the values that a program records, which depends on their order too.
#[derive(Clone, Copy, Data)]
pub(crate) struct Log {
    pub hash: u64,
}

#[device]
impl Log {
    pub(crate) fn new() -> Self {
        Self { hash: 1 }
    }

    pub(crate) fn record(&mut self, value: u64) {
        self.hash = (self.hash.rotate_left(23) ^ value) * 0x9e37_79b9_7f4a_7c15 + 1;
    }

    /// All NaNs count as one, because their other bits differ between devices.
    pub(crate) fn record_float(&mut self, value: f64) {
        self.record(if value.is_nan() { 1 } else { value.to_bits() });
    }
}

#[derive(Clone, Copy, Data)]
pub(crate) struct Point {
    pub x: i32,
    pub y: u8,
}

#[device]
impl Add for Point {
    type Output = Self;

    /// It does not commute, so that swapped operands show.
    fn add(self, other: Self) -> Self {
        Self {
            x: self.x + other.x,
            y: self.y - other.y,
        }
    }
}

#[device]
impl AddAssign for Point {
    /// It differs from `add`, so that a call of the wrong one shows.
    fn add_assign(&mut self, other: Self) {
        self.x -= other.x;
        self.y ^= other.y;
    }
}

#[device]
impl Mul<i32> for Point {
    type Output = Self;

    fn mul(self, factor: i32) -> Self {
        Self {
            x: self.x * factor,
            ..self
        }
    }
}

#[device]
impl Neg for Point {
    type Output = Self;

    fn neg(self) -> Self {
        Self {
            x: -self.x,
            y: !self.y,
        }
    }
}

#[device]
impl PartialEq for Point {
    /// It differs from a comparison of the fields, so that ignoring it shows.
    fn eq(&self, other: &Self) -> bool {
        self.y % 2 == other.y % 2
    }
}

#[device]
impl From<u16> for Point {
    fn from(bits: u16) -> Self {
        Self {
            x: i32::from(bits >> 4),
            y: bits as u8,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Data)]
pub(crate) enum Shape {
    Empty,
    Disc(u16),
    Square { corner: Point, filled: bool },
    Tagged(Option<i8>, i64),
}

#[device]
pub(crate) trait Measure {
    fn size(&self) -> u64;

    fn exceeds(&self, limit: u64) -> bool {
        self.size() > limit
    }
}

#[device]
impl Measure for Point {
    fn size(&self) -> u64 {
        (self.x as u64) << 8 | u64::from(self.y)
    }
}

#[device]
impl Measure for Shape {
    fn size(&self) -> u64 {
        match *self {
            Self::Empty => 0,
            Self::Disc(radius) => u64::from(radius) * 4 + 1,
            Self::Square { corner, filled } => corner.size() * 8 + u64::from(filled) * 4 + 2,
            Self::Tagged(tag, number) => {
                (number as u64 * 513 + tag.map_or(256, |tag| tag as u64)) * 4 + 3
            }
        }
    }
}
