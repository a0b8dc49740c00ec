//! For each piece of memory, the earlier accesses that a later one could race with.
//!
//! As in Flanagan and Freund's FastTrack, that is nearly always the last write and one other
//! access. An access is forgotten once another stands for it: whatever races with the one races
//! with the other.

use rustc_hash::FxHashMap;

use super::order::{Group, Released};

const PAGE: usize = 256;

/// One lane's access.
#[derive(Clone, Copy)]
pub(super) struct Stamp {
    pub group: u32,
    /// Its group's.
    pub time: u32,
    pub site: u32,
    pub lane: u16,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Read,
    AtomicRead,
    AtomicWrite,
    Write,
}

impl Kind {
    fn conflicts(self, other: Self) -> bool {
        use Kind::{AtomicWrite, Read, Write};
        matches!(
            (self, other),
            (Write, _) | (_, Write) | (Read, AtomicWrite) | (AtomicWrite, Read)
        )
    }
}

/// The record of one memory. Its pages are made as they are touched.
#[derive(Default)]
pub(super) struct Shadow {
    pages: Vec<Option<Box<[Cell; PAGE]>>>,
    pub bytes: usize,
    /// By the cell at which an atomic scalar starts.
    pub released: FxHashMap<usize, Released>,
}

impl Shadow {
    #[inline]
    pub(super) fn cell(&mut self, at: usize) -> &mut Cell {
        if at / PAGE >= self.pages.len() {
            self.pages.resize_with(at / PAGE + 1, || None);
        }
        let page = self.pages[at / PAGE].get_or_insert_with(|| {
            self.bytes += size_of::<[Cell; PAGE]>();
            Box::new(
                [const {
                    Cell {
                        write: None,
                        others: Others::None,
                    }
                }; PAGE],
            )
        });
        &mut page[at % PAGE]
    }
}

pub(super) struct Cell {
    /// The last plain write, or without any the first atomic one.
    write: Option<Stamp>,
    /// The accesses since.
    others: Others,
}

enum Others {
    None,
    One(Stamp),
    /// By kind, each from the oldest.
    Many(Box<[Vec<Stamp>; 3]>),
}

impl Cell {
    pub(super) fn is_written(&self) -> bool {
        self.write.is_some()
    }

    /// Forgets the other accesses if they came before `time`. It suits memory that only one group
    /// has, if it is called before each access with the time of the last barrier.
    #[inline]
    pub(super) fn settle(&mut self, time: u32) {
        match &mut self.others {
            Others::One(only) if only.time < time => self.others = Others::None,
            Others::Many(lists) => {
                lists
                    .iter_mut()
                    .filter(|list| list.last().is_some_and(|last| last.time < time))
                    .for_each(Vec::clear);
            }
            _ => {}
        }
    }

    /// Records the access of a lane of `group`, or gives an earlier one that it races with.
    #[inline]
    pub(super) fn touch(&mut self, group: &Group, new: Stamp) -> Result<(), Stamp> {
        let unseen = |old: &Stamp| !group.sees(new.lane.into(), *old);
        let races = |old: &Stamp| old.kind.conflicts(new.kind) && unseen(old);
        match (&self.write, &self.others) {
            (Some(old), _) if races(old) => return Err(*old),
            (_, Others::One(old)) if races(old) => return Err(*old),
            (_, Others::Many(lists)) => {
                for list in lists
                    .iter()
                    .filter(|list| list.first().is_some_and(|old| old.kind.conflicts(new.kind)))
                {
                    if let Some(old) = list.iter().find(|old| unseen(old)) {
                        return Err(*old);
                    }
                }
            }
            _ => {}
        }
        match (&mut self.others, new.kind) {
            (_, Kind::Write) => {
                *self = Self {
                    write: Some(new),
                    others: Others::None,
                }
            }
            (_, Kind::AtomicWrite) if self.write.is_none() => self.write = Some(new),
            (Others::None, _) => self.others = Others::One(new),
            (Others::One(only), kind) if only.kind == kind && !unseen(only) => *only = new,
            (Others::One(only), _) => {
                let mut lists = Box::<[Vec<Stamp>; 3]>::default();
                [*only, new]
                    .into_iter()
                    .for_each(|stamp| lists[stamp.kind as usize].push(stamp));
                self.others = Others::Many(lists);
            }
            (Others::Many(lists), kind) => add(&mut lists[kind as usize], group, new),
        }
        Ok(())
    }
}

/// Adds to the accesses of one kind, and thins them out before they would need more room.
fn add(list: &mut Vec<Stamp>, group: &Group, new: Stamp) {
    if list.len() == list.capacity() {
        match list
            .iter()
            .copied()
            .find(|old| !group.orders() && old.group != new.group)
        {
            // Any later access is in another group than one of these two, and nothing orders
            // groups.
            Some(foreign) => {
                list.clear();
                list.push(foreign);
            }
            None => list.retain(|&old| !group.sees(new.lane.into(), old)),
        }
        list.reserve(list.len());
    }
    list.push(new);
}
