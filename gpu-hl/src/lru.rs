//! A map of bounded size that drops the entries used longest ago, for the kernels that are kept in
//! memory.

use std::borrow::Borrow;
use std::hash::Hash;
use std::sync::Mutex;

use rustc_hash::FxHashMap;

use crate::sync::lock;

/// The most kernels that a device, a snippet or a kernel's list of variants keeps.
const MAX_ENTRIES: usize = 256;

/// The most IR instructions in all the kernels of one map, since a single kernel can take as much
/// memory as thousands.
const MAX_SIZE: usize = 1 << 20;

/// A hit is one look-up and one store. The search for the oldest entry is left to a miss, which
/// compiles a kernel anyway.
pub(crate) struct Lru<K, V> {
    entries: FxHashMap<K, Entry<V>>,
    /// Counts the uses of all entries.
    clock: u64,
}

struct Entry<V> {
    value: V,
    size: usize,
    last_use: u64,
}

impl<K, V> Default for Lru<K, V> {
    fn default() -> Self {
        Self {
            entries: FxHashMap::default(),
            clock: 0,
        }
    }
}

impl<K: Hash + Eq, V: Clone> Lru<K, V> {
    #[inline]
    pub(crate) fn get<Q: Hash + Eq + ?Sized>(&mut self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        let entry = self.entries.get_mut(key)?;
        self.clock += 1;
        entry.last_use = self.clock;
        Some(entry.value.clone())
    }

    /// Adds `value` to a shared map and returns it, or returns the value that another thread has
    /// added for `key` meanwhile.
    pub(crate) fn share(map: &Mutex<Self>, key: K, value: V, size: usize) -> V {
        let mut map = lock(map);
        if let Some(earlier) = map.get(&key) {
            return earlier;
        }
        let evicted = map.insert(key, value.clone(), size);
        // Dropping a kernel calls the driver, which other threads should not have to wait for.
        drop(map);
        drop(evicted);
        value
    }

    /// Adds an entry of `size` instructions, even if that alone is over the limit. Returns the
    /// values that had to go.
    pub(crate) fn insert(&mut self, key: K, value: V, size: usize) -> Vec<V> {
        let mut evicted = Vec::from_iter(self.entries.remove(&key).map(|old| old.value));
        while self.entries.len() >= MAX_ENTRIES || self.size() + size > MAX_SIZE {
            let Some(oldest) = self.entries.values().map(|entry| entry.last_use).min() else {
                break;
            };
            evicted.extend(
                self.entries
                    .extract_if(|_, entry| entry.last_use == oldest)
                    .map(|(_, old)| old.value),
            );
        }
        self.clock += 1;
        self.entries.insert(
            key,
            Entry {
                value,
                size,
                last_use: self.clock,
            },
        );
        evicted
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = &V> {
        self.entries.values().map(|entry| &entry.value)
    }

    fn size(&self) -> usize {
        self.entries.values().map(|entry| entry.size).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_entry_used_longest_ago_goes_first() {
        let mut map = Lru::default();
        for key in 0..MAX_ENTRIES {
            assert!(map.insert(key, key, 1).is_empty());
        }
        assert_eq!(map.get(&0), Some(0));
        assert_eq!(map.insert(1000, 1000, 1), [1]);
        assert_eq!(map.insert(1001, 1001, 1), [2]);
        assert_eq!([map.get(&0), map.get(&1)], [Some(0), None]);
    }

    #[test]
    fn large_entries_take_the_room_of_many() {
        let mut map = Lru::default();
        for key in 0..4 {
            assert!(map.insert(key, key, MAX_SIZE / 4).is_empty());
        }
        assert_eq!(map.insert(4, 4, MAX_SIZE / 2), [0, 1]);
        assert_eq!(map.insert(5, 5, 2 * MAX_SIZE), [2, 3, 4]);
        assert_eq!(map.get(&5), Some(5));
    }
}
