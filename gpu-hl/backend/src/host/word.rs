//! The Rust types that hold scalars, in registers and in memory.

use std::cell::Cell;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering};

/// A scalar in a register. `Bool` is a `u8` that is 0 or 1.
pub(super) trait Word: bytemuck::Pod + Send + Sync {
    /// The value whose representation is the low bits.
    fn from_raw(bits: u64) -> Self;
    /// The representation, with zeros above it.
    fn raw(self) -> u64;
}

macro_rules! words {
    ($($word:ty as $bits:ty),*) => {$(
        impl Word for $word {
            #[inline(always)]
            fn from_raw(bits: u64) -> Self {
                Self::from_ne_bytes((bits as $bits).to_ne_bytes())
            }

            #[inline(always)]
            fn raw(self) -> u64 {
                <$bits>::from_ne_bytes(self.to_ne_bytes()).into()
            }
        }
    )*};
}
words!(
    i8 as u8, u8 as u8, i16 as u16, u16 as u16, i32 as u32, u32 as u32, i64 as u64, u64 as u64
);
words!(f32 as u32, f64 as u64);

/// A scalar in memory: a [`Cell`] where no other thread writes, and an atomic elsewhere.
///
/// # Safety
/// The type has the size of its word, an alignment of at most that size, no invalid bit pattern,
/// and interior mutability.
pub(super) unsafe trait Slot: Sized {
    type Word: Word;
    fn read(&self) -> Self::Word;
    fn write(&self, word: Self::Word);
}

// SAFETY: a `Cell` has the representation of its content, which is a plain number.
unsafe impl<W: Word> Slot for Cell<W> {
    type Word = W;

    #[inline(always)]
    fn read(&self) -> W {
        self.get()
    }

    #[inline(always)]
    fn write(&self, word: W) {
        self.set(word);
    }
}

/// The unsigned integer that stands for every scalar of its size where values are only moved.
pub(super) trait Bits: Word {
    type Atomic: Slot<Word = Self>;

    /// Replaces the value in `slot` with what `change` makes of it, indivisibly. `change` may run
    /// more than once.
    fn update(slot: &Self::Atomic, order: Ordering, change: impl FnMut(Self) -> Self);
}

macro_rules! atomic_slots {
    ($($word:ty: $atomic:ty),*) => {$(
        impl Bits for $word {
            type Atomic = $atomic;

            #[inline]
            fn update(slot: &$atomic, order: Ordering, mut change: impl FnMut(Self) -> Self) {
                // It fails only where the closure gives `None`.
                _ = slot.fetch_update(order, order, |old| Some(change(old)));
            }
        }

        // SAFETY: an atomic integer has its integer's size and bit patterns, and is aligned to its
        // size.
        unsafe impl Slot for $atomic {
            type Word = $word;

            #[inline(always)]
            fn read(&self) -> $word {
                self.load(Ordering::Relaxed)
            }

            #[inline(always)]
            fn write(&self, word: $word) {
                self.store(word, Ordering::Relaxed);
            }
        }
    )*};
}
atomic_slots!(u8: AtomicU8, u16: AtomicU16, u32: AtomicU32, u64: AtomicU64);

/// Evaluates `$body` with `$bits` naming the unsigned integer of a scalar's size.
macro_rules! with_bits {
    ($scalar:expr, $bits:ident => $body:expr) => {
        match $scalar.size() {
            1 => with_bits!(@ $bits = u8, $body),
            2 => with_bits!(@ $bits = u16, $body),
            4 => with_bits!(@ $bits = u32, $body),
            _ => with_bits!(@ $bits = u64, $body),
        }
    };
    (@ $name:ident = $word:ty, $body:expr) => {{
        type $name = $word;
        $body
    }};
}
pub(super) use with_bits;
