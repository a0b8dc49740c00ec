//! The memory that native code shares with the Rust that runs it.

/// The most lanes in a gang.
pub(super) const MAX_WIDTH: usize = 16;

/// The start of a gang's frame. Its private arrays follow, and then what it keeps while it is
/// suspended and what it passes to subroutines.
#[repr(C, align(16))]
pub(super) struct Header {
    /// Each lane's value for a subgroup operation, and then its result.
    pub values: [u64; MAX_WIDTH],
    /// Each lane's operand for a shuffle.
    pub operands: [u64; MAX_WIDTH],
    /// The group's shared memory.
    pub shared: *mut u8,
    pub group: [u32; 3],
    /// Code that never suspends runs one row of lanes in each group from `group[0]` up to this.
    pub end_group: u32,
    /// The position of the gang's first lane in its group.
    pub local: [u32; 3],
    /// Code that never suspends runs the lanes from `local[0]` up to this.
    pub end_lane: u32,
    /// The `LocalIndex` of the first lane in the gang's row.
    pub row_start: u32,
    /// The site of the first failed check plus one, or zero.
    pub fault_site: u32,
    pub fault_index: u64,
}

/// A kernel or a subroutine, given the launch's table of words and a frame.
///
/// A kernel's third argument says where it goes on, and its result where it has stopped. Both count
/// its suspensions from 1, and zero is its start or its end. A subroutine's is the active lanes.
pub(super) type Entry = unsafe extern "C" fn(*const u64, *mut Header, u32) -> u32;

/// An entry of the table that code is given, which is the same throughout a launch.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Word {
    Uniform(crate::host::layout::Uniform),
    /// The address of the buffer that is this argument.
    Buffer(usize),
    /// The address of the constant arrays.
    Constants,
    /// The address of the launch itself, which callbacks are given.
    Launch,
    GroupSize(usize),
    GroupCount(usize),
}
