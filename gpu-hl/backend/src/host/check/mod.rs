//! The checking mode: finds the accesses of a launch that race, whatever order its lanes happened
//! to run in.
//!
//! Gangs tell a [`Checker`] of each access, barrier and fence, one lane at a time and on one
//! thread. `order` works out what happens before what, and `shadow` keeps the accesses that still
//! matter. Lock step counts for nothing.

mod clock;
mod order;
mod shadow;
mod sites;

use std::sync::Arc;

use rustc_hash::FxHashMap;

pub(super) use self::sites::SiteTable;

use self::order::Group;
use self::shadow::{Kind, Shadow, Stamp};
use self::sites::{Action, Site};
use super::memory::out_of_memory;
use crate::ir::{AtomicOp, Line, Ordering, Scope};
use crate::{AccessKind, Error, Fault, FaultKind, RacingAccess, Result};

/// Turns the checking mode on for every host device.
const VARIABLE: &str = "GPU_HL_CHECK";

/// Whether the environment asks for the checking mode.
pub fn is_check_requested() -> Result<bool> {
    match std::env::var_os(VARIABLE)
        .unwrap_or_default()
        .to_string_lossy()
        .trim()
    {
        "" | "0" => Ok(false),
        "1" => Ok(true),
        other => Err(Error::invalid(format!(
            "{VARIABLE} must be 0 or 1, not `{}`",
            other.escape_debug()
        ))),
    }
}

/// The state of one launch.
pub(super) struct Checker {
    site_table: Arc<SiteTable>,
    grid: [u32; 3],
    group_lanes: usize,
    subgroup_width: usize,
    /// The bytes that the buffers' shadows may still take.
    room: usize,
    /// By memory. Those of shared arrays are with their group.
    buffers: Vec<Shadow>,
    running: FxHashMap<[u32; 3], (Group, Vec<Shadow>)>,
}

/// One lane's part in an access.
#[derive(Clone, Copy)]
pub(super) struct Touch {
    /// In its group.
    pub lane: usize,
    /// The first scalar of the array that it touches.
    pub position: usize,
    /// Whether it is a compare-exchange that failed, and so only read.
    pub failed: bool,
}

enum Finding {
    Race(Stamp, Stamp),
    Unwritten,
}

impl Checker {
    pub(super) fn new(
        site_table: Arc<SiteTable>,
        grid: [u32; 3],
        group_lanes: usize,
        subgroup_width: usize,
        room: usize,
    ) -> Self {
        let buffers = site_table
            .memories
            .iter()
            .map(|_| Shadow::default())
            .collect();
        Self {
            site_table,
            grid,
            group_lanes,
            subgroup_width,
            room,
            buffers,
            running: FxHashMap::default(),
        }
    }

    pub(super) fn start(&mut self, id: [u32; 3]) {
        let number = (0..3).rev().fold(0u32, |number, axis| {
            number.wrapping_mul(self.grid[axis]).wrapping_add(id[axis])
        });
        let group = Group::new(
            number,
            self.group_lanes,
            self.subgroup_width,
            !self.site_table.scopes.is_empty(),
        );
        self.running.insert(
            id,
            (
                group,
                self.site_table
                    .memories
                    .iter()
                    .map(|_| Shadow::default())
                    .collect(),
            ),
        );
    }

    pub(super) fn end(&mut self, id: [u32; 3]) {
        self.running.remove(&id);
    }

    fn group(&mut self, id: [u32; 3]) -> &mut Group {
        &mut self
            .running
            .get_mut(&id)
            .expect("a group that runs has started")
            .0
    }

    pub(super) fn barrier(&mut self, id: [u32; 3]) {
        self.group(id).barrier();
    }

    /// `lanes` are whole subgroups.
    pub(super) fn subgroup_barrier(&mut self, id: [u32; 3], lanes: impl Iterator<Item = usize>) {
        let width = self.subgroup_width;
        let group = self.group(id);
        lanes
            .step_by(width)
            .for_each(|first| group.subgroup_barrier(first));
    }

    pub(super) fn fence(&mut self, id: [u32; 3], lanes: impl Iterator<Item = usize>, scope: Scope) {
        let group = self.group(id);
        lanes.for_each(|lane| group.fence(lane, scope));
    }

    /// Takes note of what the lanes of a group have just done at a site, in the order in which they
    /// did it.
    pub(super) fn access(&mut self, id: [u32; 3], number: u32, touches: &[Touch]) -> Result<()> {
        let site_table = &*self.site_table;
        let site = &self.site_table.sites[number as usize];
        let (group, shared) = self
            .running
            .get_mut(&id)
            .expect("a group that runs has started");
        let is_shared = site_table.memories[site.memory].is_shared;
        let granule = site_table.memories[site.memory].granule;
        let shadow = &mut if is_shared { shared } else { &mut self.buffers }[site.memory];
        let before = shadow.bytes;
        let mut visit = Visit {
            scopes: &site_table.scopes,
            site,
            number,
            is_shared,
            cells: site.size / granule,
            group,
            shadow,
        };
        if let Err((position, finding)) = touches.iter().try_for_each(|&touch| visit.lane(touch)) {
            return Err(self.explain(site, position, finding));
        }
        if !is_shared {
            let name = &site.array;
            let kernel = &site_table.kernel;
            let full = || {
                out_of_memory(
                    shadow.bytes,
                    format!("`{name}` is too large to check `{kernel}` for races"),
                )
            };
            self.room = self
                .room
                .checked_sub(shadow.bytes - before)
                .ok_or_else(full)?;
        }
        Ok(())
    }

    fn explain(&self, site: &Site, position: usize, finding: Finding) -> Error {
        let describe = |stamp: Stamp| {
            let (file, line) =
                Line::parts(self.site_table.sites[stamp.site as usize].line.as_ref());
            let kind = match stamp.kind {
                Kind::Read => AccessKind::Read,
                Kind::Write => AccessKind::Write,
                Kind::AtomicRead | Kind::AtomicWrite => AccessKind::Atomic,
            };
            let [width, height, _] = self.grid;
            let number = stamp.group;
            let group = [
                number % width,
                number / width % height,
                number / width / height,
            ];
            RacingAccess::new(kind, stamp.lane.into(), group, file, line)
        };
        let array = site.array.clone();
        let index = (position * site.size / site.element_bytes) as u64;
        let kind = match finding {
            Finding::Race(old, new) => {
                FaultKind::data_race(array, index, describe(old), describe(new))
            }
            Finding::Unwritten => FaultKind::unwritten(array, index),
        };
        let (file, line) = Line::parts(site.line.as_ref());
        Box::new(Fault::new(self.site_table.kernel.clone(), file, line, kind)).into()
    }
}

/// A group at a site.
struct Visit<'a> {
    scopes: &'a [Scope],
    site: &'a Site,
    number: u32,
    is_shared: bool,
    /// For each scalar.
    cells: usize,
    group: &'a mut Group,
    shadow: &'a mut Shadow,
}

/// A finding comes with the scalar of the array that it is about.
type Visited = Result<(), (usize, Finding)>;

impl Visit<'_> {
    #[inline]
    fn lane(&mut self, touch: Touch) -> Visited {
        match self.site.action {
            Action::Load => self.stamp(touch, Kind::Read, true),
            Action::Store => self.stamp(touch, Kind::Write, false),
            Action::Atomic(op, ordering) => self.atomic(touch, op, ordering),
        }
    }

    #[inline]
    fn stamp(&mut self, Touch { lane, position, .. }: Touch, kind: Kind, reads: bool) -> Visited {
        let stamp = Stamp {
            group: self.group.number,
            time: self.group.now,
            site: self.number,
            lane: lane as u16,
            kind,
        };
        let scalar = |at: usize| at / self.cells;
        for at in position * self.cells..(position + self.site.count) * self.cells {
            let cell = self.shadow.cell(at);
            if self.is_shared {
                if reads && !cell.is_written() {
                    return Err((scalar(at), Finding::Unwritten));
                }
                cell.settle(self.group.last_barrier());
            }
            cell.touch(self.group, stamp)
                .map_err(|rival| (scalar(at), Finding::Race(rival, stamp)))?;
        }
        Ok(())
    }

    /// The atomic itself comes after what it acquires, and is a part of what it releases.
    fn atomic(&mut self, touch: Touch, op: AtomicOp, ordering: Ordering) -> Visited {
        let reads = op != AtomicOp::Store;
        let writes = op != AtomicOp::Load && !touch.failed;
        let lane = touch.lane;
        let at = touch.position * self.cells;
        let scopes = self.scopes;
        if !reads {
            // A store ends what earlier releases passed on; any other write carries it further.
            self.shadow.released.remove(&at);
        } else if let Some(released) = self.shadow.released.get(&at) {
            self.group.read(
                lane,
                released,
                scopes,
                matches!(ordering, Ordering::Acquire | Ordering::AcqRel),
            );
        }
        self.stamp(
            touch,
            if writes {
                Kind::AtomicWrite
            } else {
                Kind::AtomicRead
            },
            reads,
        )?;
        let releases = matches!(ordering, Ordering::Release | Ordering::AcqRel);
        if writes && self.group.orders() && (releases || self.group.has_fenced(lane)) {
            self.group.write(
                lane,
                self.shadow.released.entry(at).or_default(),
                scopes,
                releases,
            );
        }
        Ok(())
    }
}
