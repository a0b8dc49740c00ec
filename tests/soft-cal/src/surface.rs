//! The memory of a resource.
//!
//! It is only ever accessed as atomic words, so a race between shaders is never a race in Rust.

use std::ptr::NonNull;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::JUNK;
use crate::format::Format;

const PAGE: usize = 4096;

/// Sizes in elements.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub(crate) width: u32,
    pub(crate) height: u32,
    pub(crate) pitch: u32,
    pub(crate) format: Format,
}

impl Layout {
    /// From the first element to the end of the last, in whole words.
    pub(crate) fn bytes(&self) -> u64 {
        let elements = u64::from(self.pitch) * u64::from(self.height - 1) + u64::from(self.width);
        (elements * self.format.bytes() as u64).next_multiple_of(4)
    }

    /// Where an element starts, in bytes, if there is one at that place.
    pub(crate) fn offset(&self, x: u32, y: u32) -> Option<usize> {
        (x < self.width && y < self.height)
            .then(|| (y as usize * self.pitch as usize + x as usize) * self.format.bytes())
    }
}

pub(crate) struct Surface {
    pub(crate) layout: Layout,
    start: NonNull<AtomicU32>,
    words: usize,
    _owned: Vec<AtomicU32>,
}

// SAFETY: the pointer is to atomic words, which outlive the surface.
unsafe impl Send for Surface {}
// SAFETY: as for `Send`.
unsafe impl Sync for Surface {}

impl Surface {
    /// Memory full of junk that starts on a page, with a whole pitch for its last row too.
    pub(crate) fn new(layout: Layout) -> Option<Self> {
        let room = usize::try_from(
            Layout {
                width: layout.pitch,
                ..layout
            }
            .bytes(),
        )
        .ok()?
        .checked_add(PAGE)?
            / 4;
        let mut owned = Vec::new();
        owned.try_reserve_exact(room).ok()?;
        owned.resize_with(room, || AtomicU32::new(JUNK));
        let skipped = owned.as_ptr().addr().wrapping_neg() % PAGE / 4;
        let start = NonNull::from(&owned[skipped..]).cast();
        Some(Self {
            layout,
            start,
            words: layout.bytes() as usize / 4,
            _owned: owned,
        })
    }

    /// # Safety
    /// `start` must be aligned, and valid for `layout.bytes()` whenever the surface is accessed.
    pub(crate) unsafe fn over(start: NonNull<AtomicU32>, layout: Layout) -> Self {
        Self {
            layout,
            start,
            words: layout.bytes() as usize / 4,
            _owned: Vec::new(),
        }
    }

    pub(crate) fn start(&self) -> *mut AtomicU32 {
        self.start.as_ptr()
    }

    pub(crate) fn words(&self) -> &[AtomicU32] {
        // SAFETY: both constructors see to it that there are this many words.
        unsafe { std::slice::from_raw_parts(self.start(), self.words) }
    }

    /// The components that a shader sees at a place, if that is inside.
    #[inline(always)]
    pub(crate) fn read(&self, x: u32, y: u32) -> Option<[u32; 4]> {
        let offset = self.layout.offset(x, y)?;
        let format = self.layout.format;
        let mut components = format.defaults();
        if format.bits == 32 {
            for (component, word) in components
                .iter_mut()
                .zip(&self.words()[offset / 4..][..format.count])
            {
                *component = word.load(Relaxed);
            }
            return Some(components);
        }
        for (channel, component) in components.iter_mut().enumerate().take(format.count) {
            let byte = offset + channel * format.bits as usize / 8;
            *component = format.decode(load(&self.words()[byte / 4], byte, format.bits));
        }
        Some(components)
    }

    /// Does nothing outside the surface.
    pub(crate) fn write(&self, x: u32, y: u32, components: [u32; 4]) {
        let (Some(offset), format) = (self.layout.offset(x, y), self.layout.format) else {
            return;
        };
        for (channel, component) in components.into_iter().enumerate().take(format.count) {
            let byte = offset + channel * format.bits as usize / 8;
            store(
                &self.words()[byte / 4],
                byte,
                format.bits,
                format.encode(component),
            );
        }
    }

    /// Copies every row to `other`, which has the same format and is no smaller.
    pub(crate) fn copy_to(&self, other: &Self) {
        let bytes = self.layout.width as usize * self.layout.format.bytes();
        for y in 0..self.layout.height {
            let [from, to] = [self, other]
                .map(|surface| &surface.words()[surface.layout.offset(0, y).unwrap_or(0) / 4..]);
            for (from, to) in from[..bytes / 4].iter().zip(to) {
                to.store(from.load(Relaxed), Relaxed);
            }
            for byte in bytes / 4 * 4..bytes {
                store(&to[byte / 4], byte, 8, load(&from[byte / 4], byte, 8));
            }
        }
    }
}

/// The `bits` at the address `byte`, which lie in `word`.
#[inline]
pub(crate) fn load(word: &AtomicU32, byte: usize, bits: u32) -> u32 {
    word.load(Relaxed) >> (byte % 4 * 8) & u32::MAX >> (32 - bits)
}

/// Writes the `bits` at the address `byte`, and keeps the rest of `word`.
#[inline]
pub(crate) fn store(word: &AtomicU32, byte: usize, bits: u32, value: u32) {
    if bits == 32 {
        return word.store(value, Relaxed);
    }
    let shift = byte % 4 * 8;
    let mask = ((1 << bits) - 1) << shift;
    let _ = word.fetch_update(Relaxed, Relaxed, |old| {
        Some(old & !mask | value << shift & mask)
    });
}
