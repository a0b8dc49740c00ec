//! Enums in buffers.

use anyhow::Result;
use gpu_hl::prelude::*;

use crate::harness::{Context, refused, same};

#[derive(Clone, Copy, Debug, PartialEq, Data)]
enum Side {
    Left,
    Right,
}

/// Its fields are unaligned, and have tags and `bool`s of their own.
#[derive(Clone, Copy, Debug, PartialEq, Data)]
enum Move {
    Stay,
    Turn(Side),
    Walk {
        steps: i8,
        speed: f64,
        limit: Option<u16>,
    },
    Try(Result<bool, i32>),
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C)]
struct Robot {
    number: u32,
    next: Packed<Move>,
}

const MOVES: [Move; 7] = [
    Move::Stay,
    Move::Turn(Side::Left),
    Move::Turn(Side::Right),
    Move::Walk {
        steps: -3,
        speed: 0.1,
        limit: Some(60_000),
    },
    Move::Walk {
        steps: 4,
        speed: -2.5,
        limit: None,
    },
    Move::Try(Ok(true)),
    Move::Try(Err(-7)),
];

#[device]
fn advance(robot: &mut Robot) {
    let next = match robot.next.unpack() {
        Move::Stay => Move::Turn(Side::Right),
        Move::Turn(side) => Move::Try(Ok(side == Side::Left)),
        Move::Walk {
            steps,
            speed,
            limit,
        } => Move::Walk {
            steps: -steps,
            speed: speed * 3.0,
            limit: limit.xor(Some(1)),
        },
        Move::Try(outcome) => Move::Try(outcome.map_err(|code| code * 2)),
    };
    robot.number += (robot.next == Packed::new(next)) as u32;
    robot.next = next.into();
}

#[kernel]
fn advance_all(robots: &mut [Robot]) {
    advance(&mut robots[global_id()]);
}

pub(super) fn enums_in_buffers(context: &Context) -> Result<()> {
    same(&MOVES.map(|next| Packed::new(next).unpack()), &MOVES)?;
    let stream = context.device.stream()?;
    let mut expected = MOVES.map(|next| Robot {
        number: 5,
        next: next.into(),
    });
    let mut robots = stream.upload(&expected)?;
    advance_all::launch(
        &stream,
        LaunchConfig::grid(1).group(MOVES.len()),
        (&mut robots,),
    )?;
    expected.iter_mut().for_each(advance);
    same(&stream.download(&robots)?, &expected)
}

const WORDS: usize = size_of::<Packed<Move>>() / 4;

#[kernel]
fn forge(words: [u32; WORDS], insists: bool, moves: &mut [Packed<Move>], is_valid: &mut [bool]) {
    moves[0] = words.bit_cast();
    is_valid[0] = moves[0].try_unpack().is_some();
    if insists {
        moves[0].unpack();
    }
}

pub(super) fn an_invalid_tag_is_a_fault(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    // The first word is the tag of the `Move`, and the second that of the `Side`.
    for (tags, expected) in [
        ([1, 1], Some(Move::Turn(Side::Right))),
        ([4, 0], None),
        ([1, 2], None),
    ] {
        let mut words = [0; WORDS];
        words[..2].copy_from_slice(&tags);
        let run = |insists: bool| -> gpu_hl::Result<_> {
            let mut moves = stream.zeros::<Packed<Move>>(1)?;
            let mut is_valid = stream.zeros::<u8>(1)?;
            forge::launch(
                &stream,
                LaunchConfig::grid(1).group(1),
                (words, insists, &mut moves, &mut is_valid),
            )?;
            Ok((
                stream.get(&moves, 0)?.try_unpack(),
                stream.get(&is_valid, 0)? == 1,
            ))
        };
        same(&[run(false)?], &[(expected, expected.is_some())])?;
        if expected.is_some() {
            same(&[run(true)?], &[(expected, true)])?;
        } else {
            refused(run(true), &["tag is that of no variant", "packed.rs"])?;
        }
    }
    Ok(())
}
