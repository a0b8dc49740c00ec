//! A hash table from keys to row numbers, with open addressing and linear probing.

use gpu_hl::lang::Ordering::Relaxed;
use gpu_hl::prelude::*;

/// The key of an empty slot, which no row may have.
pub(crate) const EMPTY: u32 = 0;

/// The slot to try for `key` after `step` others. `capacity` is a power of two.
#[device]
fn slot_for(key: u32, step: usize, capacity: usize) -> usize {
    // Fibonacci hashing: the high bits of the product depend on every bit of the key.
    let hash = u64::from(key).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
    (hash as usize + step) & (capacity - 1)
}

/// A table that many lanes fill at once.
#[derive(Data)]
pub(crate) struct TableBuilder<'a> {
    pub keys: &'a mut [u32],
    pub rows: &'a mut [u32],
}

#[device]
impl TableBuilder<'_> {
    /// Adds a key that is not yet in the table. This uses an atomic, so only a kernel can call it.
    pub(crate) fn insert(&mut self, key: u32, row: u32) {
        let capacity = self.keys.len();
        for step in 0..capacity {
            let slot = slot_for(key, step, capacity);
            match self.keys[slot].compare_exchange(EMPTY, key, Relaxed, Relaxed) {
                Ok(_) => {
                    self.rows[slot] = row;
                    return;
                }
                Err(occupant) => assert!(occupant != key, "two rows have the same key"),
            }
        }
        panic!("the table is full");
    }
}

/// A finished table. Its slices are buffers in a kernel, and ordinary memory on the CPU.
#[derive(Data)]
pub(crate) struct Table<'a> {
    pub keys: &'a [u32],
    pub rows: &'a [u32],
}

#[device]
impl Table<'_> {
    /// The row that has `key`.
    pub(crate) fn probe(&self, key: u32) -> Option<u32> {
        let capacity = self.keys.len();
        (0..capacity)
            .map(|step| slot_for(key, step, capacity))
            .take_while(|&slot| self.keys[slot] != EMPTY)
            .find(|&slot| self.keys[slot] == key)
            .map(|slot| self.rows[slot])
    }
}
