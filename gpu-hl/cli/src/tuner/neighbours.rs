//! The tunings that a search tries next: those a step or two from the best so far.

use gpu_hl::tuning::{Knob, Tuning};

/// A change of one or more knobs, each by so many places along its list of values.
type Move<'a> = Vec<(&'a Knob, isize)>;

/// Steps for the group's size, the items of a lane and the resident groups. These three compete for
/// registers and shared memory, so it may pay to raise one only if another falls.
const TRADE_OFFS: [[isize; 3]; 8] = [
    [1, 0, -1],
    [0, 1, -1],
    [1, -1, 0],
    [0, 2, -1],
    [2, 0, -1],
    [2, 0, -2],
    [1, 1, -1],
    [1, -2, 0],
];

/// The neighbours of `tuning` in `knobs`, in the order in which to try them.
pub(super) fn neighbours(tuning: &Tuning, knobs: &[&Knob]) -> Vec<Tuning> {
    let moves = [
        single_moves(knobs, 1),
        trade_offs(knobs),
        single_moves(knobs, 2),
    ];
    moves
        .iter()
        .flatten()
        .filter_map(|steps| moved(tuning, steps))
        .collect()
}

/// Each knob alone, down and up by `distance`.
fn single_moves<'a>(knobs: &[&'a Knob], distance: isize) -> Vec<Move<'a>> {
    let mut moves = Vec::new();
    for &knob in knobs {
        moves.push(vec![(knob, -distance)]);
        moves.push(vec![(knob, distance)]);
    }
    moves
}

/// Each of [`TRADE_OFFS`] in both directions, if the family has all three of their knobs.
fn trade_offs<'a>(knobs: &[&'a Knob]) -> Vec<Move<'a>> {
    let ending_in = |end| {
        knobs
            .iter()
            .copied()
            .find(|knob| knob.name().ends_with(end))
    };
    let [Some(group), Some(items), Some(resident)] =
        [".group", ".items", ".resident"].map(ending_in)
    else {
        return Vec::new();
    };
    let mut moves = Vec::new();
    for [group_step, items_step, resident_step] in TRADE_OFFS {
        for sign in [1, -1] {
            moves.push(vec![
                (group, sign * group_step),
                (items, sign * items_step),
                (resident, sign * resident_step),
            ]);
        }
    }
    moves
}

/// `tuning` after `steps`, or `None` if one of them leads off its knob's list of values.
fn moved(tuning: &Tuning, steps: &Move<'_>) -> Option<Tuning> {
    let mut tuning = tuning.clone();
    for &(knob, step) in steps {
        let present = tuning.get(knob.name())?;
        let index = knob.values().iter().position(|&value| value == present)?;
        let value = *knob.values().get(index.checked_add_signed(step)?)?;
        tuning = tuning.with(knob.name(), value).ok()?;
    }
    Some(tuning)
}
