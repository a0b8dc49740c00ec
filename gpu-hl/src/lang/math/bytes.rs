//! Numbers as bytes, and bytes as ASCII.

use half::{bf16, f16};

use crate::lang::expansion::{array, array_items, eq, le};
use crate::lang::val::reinterpret;
use crate::lang::{Data, Integer, Real, Val, select};

/// A number of `N` bytes.
pub trait Bytes<const N: usize>: Real {}

macro_rules! bytes {
    ($($len:literal: $($rust:ty)*;)*) => { $($(impl Bytes<$len> for $rust {})*)* };
}
bytes! { 1: i8 u8; 2: i16 u16 f16 bf16; 4: i32 u32 f32; 8: i64 u64 isize usize f64; }

fn reversed<const N: usize>(bytes: Val<[u8; N]>) -> Val<[u8; N]> {
    let mut bytes = array_items(bytes.get());
    bytes.reverse();
    array(bytes)
}

/// Devices are little-endian.
impl<T: Real> Val<T> {
    /// Its bytes, from the lowest.
    #[doc(alias = "to_ne_bytes")]
    pub fn to_le_bytes<const N: usize>(self) -> Val<[u8; N]>
    where
        T: Bytes<N>,
    {
        Val::from_node(reinterpret(self.node(), <[u8; N]>::SHAPE))
    }

    /// Its bytes, from the highest.
    pub fn to_be_bytes<const N: usize>(self) -> Val<[u8; N]>
    where
        T: Bytes<N>,
    {
        reversed(self.to_le_bytes())
    }

    /// The same as [`to_le_bytes`](Self::to_le_bytes).
    pub fn to_ne_bytes<const N: usize>(self) -> Val<[u8; N]>
    where
        T: Bytes<N>,
    {
        self.to_le_bytes()
    }

    /// The number that has these bytes, from the lowest.
    pub fn from_le_bytes<const N: usize>(bytes: Val<[u8; N]>) -> Self
    where
        T: Bytes<N>,
    {
        Self::from_words(&bytes)
    }

    /// The number that has these bytes, from the highest.
    pub fn from_be_bytes<const N: usize>(bytes: Val<[u8; N]>) -> Self
    where
        T: Bytes<N>,
    {
        Self::from_le_bytes(reversed(bytes))
    }

    /// The same as [`from_le_bytes`](Self::from_le_bytes).
    pub fn from_ne_bytes<const N: usize>(bytes: Val<[u8; N]>) -> Self
    where
        T: Bytes<N>,
    {
        Self::from_le_bytes(bytes)
    }
}

impl<T: Integer> Val<T> {
    /// It in big-endian order.
    pub fn to_be(self) -> Self {
        self.swap_bytes()
    }

    /// It in little-endian order, which it is in already.
    pub fn to_le(self) -> Self {
        self.get()
    }

    /// The integer that `x` is in big-endian order.
    pub fn from_be(x: Self) -> Self {
        x.to_be()
    }

    /// The integer that `x` is in little-endian order.
    pub fn from_le(x: Self) -> Self {
        x.to_le()
    }
}

macro_rules! classes {
    ($($(#[$doc:meta])* $method:ident: $($first:literal..=$last:literal),*;)*) => {$(
        $(#[$doc])*
        pub fn $method(self) -> Val<bool> {
            let byte = self.get();
            // A byte below the first wraps to one beyond the last.
            $(le(byte - Val::from($first), Val::from($last - $first)))|*
        }
    )*};
}

/// The bit in which a capital differs from its small letter.
const CASE: u8 = 0x20;

impl Val<u8> {
    classes! {
        /// Whether it is below 128.
        is_ascii: 0u8..=0x7f;
        /// Whether it is a letter.
        is_ascii_alphabetic: b'A'..=b'Z', b'a'..=b'z';
        /// Whether it is a letter or a digit.
        is_ascii_alphanumeric: b'0'..=b'9', b'A'..=b'Z', b'a'..=b'z';
        /// Whether it is a control character.
        is_ascii_control: 0u8..=0x1f, 0x7fu8..=0x7f;
        /// Whether it is a decimal digit.
        is_ascii_digit: b'0'..=b'9';
        /// Whether it is a letter, a digit or punctuation.
        is_ascii_graphic: b'!'..=b'~';
        /// Whether it is a hexadecimal digit, in either case.
        is_ascii_hexdigit: b'0'..=b'9', b'A'..=b'F', b'a'..=b'f';
        /// Whether it is a small letter.
        is_ascii_lowercase: b'a'..=b'z';
        /// Whether it is punctuation.
        is_ascii_punctuation: b'!'..=b'/', b':'..=b'@', b'['..=b'`', b'{'..=b'~';
        /// Whether it is a capital.
        is_ascii_uppercase: b'A'..=b'Z';
        /// Whether it is a space, a tab, a line feed, a form feed or a carriage return.
        is_ascii_whitespace: b'\t'..=b'\n', 0x0cu8..=b'\r', b' '..=b' ';
    }

    /// The small letter for a capital, and any other byte as it is.
    pub fn to_ascii_lowercase(self) -> Self {
        let byte = self.get();
        select(byte.is_ascii_uppercase(), byte ^ Val::from(CASE), byte)
    }

    /// The capital for a small letter, and any other byte as it is.
    pub fn to_ascii_uppercase(self) -> Self {
        let byte = self.get();
        select(byte.is_ascii_lowercase(), byte ^ Val::from(CASE), byte)
    }

    /// Whether the two differ at most in case.
    pub fn eq_ignore_ascii_case(self, other: &Self) -> Val<bool> {
        eq(self.to_ascii_lowercase(), other.to_ascii_lowercase())
    }
}
