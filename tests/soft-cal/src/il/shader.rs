//! A compiled shader: operations on single components, and the names that it needs bound.

use crate::alu::{Double, Single};

/// The place of one component in a wavefront's rows.
pub(crate) type Slot = u32;

/// The bytes of LDS that a group can have.
pub(crate) const MAX_LDS: u32 = 32 << 10;

#[derive(Default)]
pub(crate) struct Shader {
    pub(crate) stage: Option<Stage>,
    pub(crate) group: Option<Group>,
    pub(crate) names: Vec<Name>,
    pub(crate) ops: Vec<Op>,
    /// The line of text that each operation came from.
    pub(crate) lines: Vec<usize>,
    pub(crate) entry: usize,
    /// The slots that are filled before the shader starts, and that it never writes.
    pub(crate) presets: Vec<(Slot, Preset)>,
    /// For a pixel shader: the slots that go to each output when it ends.
    pub(crate) outputs: Vec<(usize, [Slot; 4])>,
    pub(crate) slots: Slot,
    /// Slots from here on are dead at every branch, so writing them in idle lanes does no harm.
    pub(crate) first_scratch: Slot,
    pub(crate) lds_bytes: u32,
    /// The size of a thread's indexed temporaries.
    pub(crate) private_bytes: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    Compute,
    Pixel,
}

#[derive(Clone, Copy)]
pub(crate) enum Group {
    Exactly([u32; 3]),
    AtMost(u32),
}

/// What `calModuleGetName` can find.
pub(crate) struct Name {
    pub(crate) text: String,
    pub(crate) role: Role,
    pub(crate) used: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Constants { registers: u32 },
    Input { is_2d: bool, normalized: bool },
    Sampler,
    Output,
    Global,
    RawUav,
    StructuredUav { stride: u32 },
    ArenaUav,
    TypedUav { is_2d: bool },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Preset {
    Value(u32),
    Constant {
        name: usize,
        word: u32,
    },
    /// A thread's number along an axis, or flattened if the axis is `FLAT`.
    Id(Id, usize),
    /// The centre of the pixel along an axis.
    Position(usize),
}

pub(crate) const FLAT: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Id {
    InGroup,
    OfGroup,
    Absolute,
}

#[derive(Clone, Copy)]
pub(crate) enum Space {
    /// A name. The hardware checks its bounds: outside, reads give zero and writes are dropped.
    Buffer(usize),
    /// Here and below, what lies beyond the bounds belongs to others, so crossing them is a fault.
    Lds {
        start: u32,
        bytes: u32,
    },
    Private {
        start: u32,
        bytes: u32,
    },
}

/// The `bits` at the byte `index * scale + offset` of a space.
#[derive(Clone, Copy)]
pub(crate) struct Access {
    pub(crate) space: Space,
    pub(crate) index: Slot,
    pub(crate) scale: u32,
    pub(crate) offset: u32,
    pub(crate) bits: u32,
}

/// The new value of a word, given the old one and two operands.
pub(crate) type Update = fn(u32, u32, u32) -> u32;

#[derive(Clone, Copy)]
pub(crate) struct Sampling {
    pub(crate) sampler: usize,
    pub(crate) normalized: bool,
    pub(crate) offset: [f32; 2],
}

pub(crate) enum Op {
    Move {
        to: Slot,
        from: Slot,
    },
    Single {
        operation: &'static Single,
        to: Slot,
        from: [Slot; 4],
    },
    Double {
        operation: &'static Double,
        to: [Slot; 2],
        from: [Slot; 6],
    },
    Load {
        access: Access,
        to: Slot,
    },
    Store {
        access: Access,
        from: Slot,
    },
    Atomic {
        access: Access,
        update: Update,
        to: Slot,
        from: [Slot; 2],
    },
    /// Reads an element at integer coordinates, or samples at floats.
    Fetch {
        name: usize,
        sampling: Option<Sampling>,
        to: [Slot; 4],
        at: [Slot; 2],
    },
    StoreElement {
        name: usize,
        at: [Slot; 2],
        from: [Slot; 4],
    },
    /// The address of an element of one word, or one that is out of bounds.
    Locate {
        name: usize,
        to: Slot,
        at: [Slot; 2],
    },
    Size {
        name: usize,
        to: [Slot; 2],
    },
    Fence,
    Barrier,
    /// If no lane is active afterwards, the wavefront goes on at `idle`, where some may join again.
    Flow {
        flow: Flow,
        idle: usize,
    },
}

/// The active lanes in which a slot is zero, or those in which it is not.
#[derive(Clone, Copy)]
pub(crate) struct Test {
    pub(crate) slot: Slot,
    pub(crate) zero: bool,
}

/// Lanes that are not active wait in a stack of masks, each for the end of one construct.
pub(crate) enum Flow {
    /// Pushes the lanes that fail.
    If(Test),
    Else,
    /// Pops so many masks, and wakes their lanes.
    Join(usize),
    /// Pushes a mask for `break`, then one for `continue`.
    Loop,
    EndLoop {
        start: usize,
    },
    /// Pushes a mask for `break`, then the lanes that have not met their case.
    Switch,
    /// Wakes the lanes whose selector is among the values, or for the default those whose is not.
    Case {
        selector: Slot,
        values: Vec<u32>,
        is_default: bool,
    },
    /// `break`, `continue` and `ret`: moves lanes to the mask that is `depth` below the top.
    Leave {
        test: Option<Test>,
        depth: usize,
    },
    /// Pushes a mask for `ret`, which starts with the lanes that do not call.
    Call {
        test: Option<Test>,
        target: usize,
    },
    Return,
    Discard(Test),
}

impl Op {
    /// The slots that the operation reads, and those that it writes.
    pub(super) fn slots(&mut self) -> (Vec<&mut Slot>, &mut [Slot]) {
        use std::slice::from_mut as one;
        match self {
            Self::Move { to, from } => (vec![from], one(to)),
            Self::Single { to, from, .. } => (from.iter_mut().collect(), one(to)),
            Self::Double { to, from, .. } => (from.iter_mut().collect(), to),
            Self::Load { access, to } => (vec![&mut access.index], one(to)),
            Self::Store { access, from } => (vec![&mut access.index, from], &mut []),
            Self::Atomic {
                access,
                to,
                from: [a, b],
                ..
            } => (vec![&mut access.index, a, b], one(to)),
            Self::Fetch { to, at, .. } => (at.iter_mut().collect(), to),
            Self::StoreElement { at, from, .. } => (at.iter_mut().chain(from).collect(), &mut []),
            Self::Locate { to, at, .. } => (at.iter_mut().collect(), one(to)),
            Self::Size { to, .. } => (Vec::new(), to),
            Self::Flow {
                flow:
                    Flow::If(Test { slot, .. })
                    | Flow::Discard(Test { slot, .. })
                    | Flow::Leave {
                        test: Some(Test { slot, .. }),
                        ..
                    }
                    | Flow::Call {
                        test: Some(Test { slot, .. }),
                        ..
                    }
                    | Flow::Case { selector: slot, .. },
                ..
            } => (vec![slot], &mut []),
            Self::Flow { .. } | Self::Fence | Self::Barrier => (Vec::new(), &mut []),
        }
    }
}
