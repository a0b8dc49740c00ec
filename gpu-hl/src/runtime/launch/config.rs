//! How many lanes a launch has, and how they are grouped.

use super::group_limit;
use crate::ir::{Target, Variant};
use crate::runtime::Device;
use crate::{Error, Result};

/// The lanes in a group when nothing decides otherwise.
const DEFAULT_GROUP: u32 = 256;

/// Sizes along x, y and z, made from a number or an array of one to three.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dims(pub(crate) [u64; 3]);

impl From<usize> for Dims {
    fn from(x: usize) -> Self {
        [x].into()
    }
}

impl<const N: usize> From<[usize; N]> for Dims {
    fn from(sizes: [usize; N]) -> Self {
        const { assert!(N >= 1 && N <= 3, "a launch has one to three axes") };
        Self(std::array::from_fn(|axis| {
            sizes.get(axis).map_or(1, |&size| size as u64)
        }))
    }
}

/// The size of a launch.
///
/// ```
/// use gpu_hl::LaunchConfig;
///
/// let row = LaunchConfig::linear(1000).group(256); // 4 groups
/// let image = LaunchConfig::lanes([1920, 1080]); // groups of a size that suits the device
/// let tiles = LaunchConfig::grid([8, 8]).group([16, 16]);
/// let sums = LaunchConfig::linear(1 << 20).best_group().shared_bytes_per_lane(4);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct LaunchConfig {
    size: [u64; 3],
    /// Whether `size` counts groups, not lanes.
    counts_groups: bool,
    group: Option<[u64; 3]>,
    /// Whether occupancy decides the group, if nothing else does.
    best_group: bool,
    shared: Shared,
    cooperative: bool,
}

/// What a [`LaunchConfig`] comes to for one kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LaunchShape {
    /// The groups along each axis.
    pub grid: [u32; 3],
    /// The lanes along each axis of a group.
    pub group: [u32; 3],
    /// The dynamic shared memory of each group.
    pub shared_bytes: u32,
    /// Whether all groups run at once.
    pub cooperative: bool,
}

/// Bytes of dynamic shared memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Shared {
    per_group: u64,
    per_lane: u64,
}

impl Shared {
    pub(super) fn bytes(self, lanes: u64) -> u64 {
        self.per_group
            .saturating_add(self.per_lane.saturating_mul(lanes))
    }
}

/// What a compiled kernel allows of its groups.
#[derive(Debug)]
pub(in crate::runtime) struct GroupRules {
    pub fixed: Option<[u32; 3]>,
    pub most: u32,
    /// What the number of lanes must be a multiple of.
    pub step: u32,
    /// The most dynamic shared memory.
    pub shared_room: u32,
}

impl GroupRules {
    /// The most lanes in a row that have room for `shared`.
    pub(super) fn most_with(&self, shared: Shared, target: &Target) -> u32 {
        let Some(room) = u64::from(self.shared_room).checked_sub(shared.per_group) else {
            return 0;
        };
        let most = self.most.min(target.max_group_extent[0]);
        room.checked_div(shared.per_lane)
            .map_or(most, |lanes| most.min(lanes as u32))
    }
}

impl LaunchConfig {
    /// At least `lanes` lanes along x. The last group is filled up, so the kernel must test its
    /// index.
    pub fn linear(lanes: usize) -> Self {
        Self::lanes(lanes)
    }

    /// At least `size` lanes along each axis, rounded up to whole groups.
    pub fn lanes(size: impl Into<Dims>) -> Self {
        let size = size.into().0;
        let shared = Shared::default();
        Self {
            size,
            counts_groups: false,
            group: None,
            best_group: false,
            shared,
            cooperative: false,
        }
    }

    /// Exactly `groups` groups along each axis.
    pub fn grid(groups: impl Into<Dims>) -> Self {
        Self {
            counts_groups: true,
            ..Self::lanes(groups)
        }
    }

    /// Sets the lanes in a group. Without it, that is the kernel's own size, or else one that suits
    /// the device.
    pub fn group(self, size: impl Into<Dims>) -> Self {
        Self {
            group: Some(size.into().0),
            best_group: false,
            ..self
        }
    }

    /// Chooses the group size that keeps the most lanes at work, given the kernel's registers and
    /// shared memory. Without [`Feature::Occupancy`](crate::Feature::Occupancy), that is the size
    /// that a launch has by default.
    pub fn best_group(self) -> Self {
        Self {
            group: None,
            best_group: true,
            ..self
        }
    }

    /// Gives each group `bytes` of dynamic shared memory, up to all that the device has, for a
    /// kernel that takes any.
    pub fn shared_bytes(self, bytes: usize) -> Self {
        Self {
            shared: Shared {
                per_group: bytes as u64,
                ..self.shared
            },
            ..self
        }
    }

    /// Adds `bytes` of dynamic shared memory for each lane of a group. A group size that is not
    /// given is chosen to fit.
    pub fn shared_bytes_per_lane(self, bytes: usize) -> Self {
        Self {
            shared: Shared {
                per_lane: bytes as u64,
                ..self.shared
            },
            ..self
        }
    }

    /// Runs all groups at once, so that they can wait for each other. It needs
    /// [`Feature::CooperativeLaunch`](crate::Feature::CooperativeLaunch), and a grid within the
    /// kernel's [`Occupancy::groups`](crate::Occupancy::groups).
    pub fn cooperative(self) -> Self {
        Self {
            cooperative: true,
            ..self
        }
    }

    /// Holds it against a device's limits. A kernel's may be lower:
    /// [`Launchable::shape`](crate::Launchable::shape) tells.
    ///
    /// # Errors
    /// [`Error::InvalidArgument`] with the limit that it breaks, or [`Error::Unsupported`].
    pub fn check(&self, device: &Device) -> Result<()> {
        let target = device.target();
        let rules = GroupRules {
            fixed: None,
            most: target.max_group_size,
            step: 1,
            shared_room: target.max_shared_bytes,
        };
        self.resolve(&rules, target, None)
            .map_err(|why| Error::invalid(format!("a launch does not fit {device}: {why}")))?;
        if self.cooperative {
            device.must_cooperate()
        } else {
            Ok(())
        }
    }

    pub(super) fn wants_best_group(&self) -> bool {
        self.best_group
    }

    pub(super) fn shared(&self) -> Shared {
        self.shared
    }

    /// An ordinary launch of one group with as many lanes.
    pub(super) fn one_group(self) -> Self {
        Self {
            size: [1; 3],
            cooperative: false,
            ..self
        }
    }

    /// Whether ids fit the narrow variant, whichever group size is chosen.
    #[inline]
    pub(super) fn is_narrow(&self, target: &Target) -> bool {
        (0..3).all(|axis| {
            let group = self
                .group
                .map_or(target.max_group_extent[axis].into(), |group| group[axis]);
            let size = self.size[axis];
            let lanes = if self.counts_groups {
                size.saturating_mul(group)
            } else {
                size.saturating_add(group)
            };
            lanes <= Variant::NARROW_LANES
        })
    }

    /// What it comes to, or the limit that it breaks. A group has `best` lanes, if nothing else
    /// decides.
    #[inline(always)]
    pub(super) fn resolve(
        &self,
        rules: &GroupRules,
        target: &Target,
        best: Option<u32>,
    ) -> Result<LaunchShape, String> {
        let fixed = rules.fixed.map(|size| size.map(u64::from));
        let group = self
            .group
            .or(fixed)
            .unwrap_or_else(|| self.default_group(rules, target, best));
        let lanes = group
            .iter()
            .fold(1u64, |lanes, &extent| lanes.saturating_mul(extent));
        if let Some(fixed) = fixed.filter(|&fixed| fixed != group) {
            return Err(format!("its groups must be {fixed:?}, not {group:?}"));
        }
        if lanes == 0 || lanes > rules.most.into() {
            group_limit::note_refusal(rules.most);
            return Err(format!(
                "a group of {group:?} has {lanes} lanes, and it can have 1 to {}",
                rules.most
            ));
        }
        if (0..3).any(|axis| group[axis] > target.max_group_extent[axis].into()) {
            return Err(format!(
                "a group of {group:?} is beyond the device's {:?}",
                target.max_group_extent
            ));
        }
        if rules.step > 1 && !lanes.is_multiple_of(rules.step.into()) {
            return Err(format!(
                "it uses subgroups, so a group must be a multiple of {} lanes, not {lanes}",
                rules.step
            ));
        }
        let shared_bytes = self.shared.bytes(lanes);
        if shared_bytes > rules.shared_room.into() {
            let room = rules.shared_room;
            return Err(format!(
                "a group asks for {shared_bytes} bytes of dynamic shared memory, and it can have {room}"
            ));
        }
        let groups = |axis: usize| {
            if self.counts_groups || group[axis] == 1 {
                self.size[axis]
            } else {
                self.size[axis].div_ceil(group[axis])
            }
        };
        let grid: [u64; 3] = std::array::from_fn(groups);
        if (0..3).any(|axis| grid[axis] > target.max_grid[axis].into()) {
            return Err(format!(
                "a grid of {grid:?} groups is beyond the device's {:?}",
                target.max_grid
            ));
        }
        Ok(LaunchShape {
            grid: grid.map(|groups| groups as u32),
            group: group.map(|lanes| lanes as u32),
            shared_bytes: shared_bytes as u32,
            cooperative: self.cooperative,
        })
    }

    fn default_group(&self, rules: &GroupRules, target: &Target, best: Option<u32>) -> [u64; 3] {
        let usual = || {
            1 << DEFAULT_GROUP
                .min(rules.most_with(self.shared, target))
                .max(rules.step)
                .ilog2()
        };
        let lanes = u64::from(best.unwrap_or_else(usual));
        // Rows of 32 keep accesses along x together. A processor runs a row as one loop, so it does
        // best with the longest.
        let row = match target.is_processor() {
            true => self.size[0].clamp(32, lanes.max(32)).next_power_of_two(),
            false => 32,
        };
        let rows = if self.size[1] > 1 && !self.counts_groups && lanes % row == 0 {
            lanes / row
        } else {
            1
        };
        let rows = if rows <= target.max_group_extent[1].into() {
            rows
        } else {
            1
        };
        [lanes / rows, rows, 1]
    }
}
