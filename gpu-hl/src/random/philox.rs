//! The generator: Philox4x32-10 of Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy
//! as 1, 2, 3".

use crate::lang::device;

const ROUNDS: u32 = 10;
const FIRST_MULTIPLIER: u32 = 0xD251_1F53;
const SECOND_MULTIPLIER: u32 = 0xCD9E_8D57;
/// What each round adds to the key's words: the fractions of the golden ratio and of √3.
const FIRST_INCREMENT: u32 = 0x9E37_79B9;
const SECOND_INCREMENT: u32 = 0xBB67_AE85;

/// The blocks that one position has in one draw, for sampling by rejection. Their number takes the
/// top byte of the counter.
pub(super) const ATTEMPTS: u32 = 256;

/// The block of Philox4x32-10 for this counter and key, as Random123 defines it.
#[device]
pub fn philox(counter: [u32; 4], key: [u32; 2]) -> [u32; 4] {
    let mut words = counter;
    #[unroll]
    for round in 0..ROUNDS {
        // NVIDIA's assembler takes both halves of a product in one instruction, if they are
        // computed one right after the other. A product of `u64`s costs it an addition too.
        let first_high = words[0].mul_high(FIRST_MULTIPLIER);
        let first_low = words[0] * FIRST_MULTIPLIER;
        let second_high = words[2].mul_high(SECOND_MULTIPLIER);
        let second_low = words[2] * SECOND_MULTIPLIER;
        words = [
            second_high ^ words[1] ^ (key[0] + round * FIRST_INCREMENT),
            second_low,
            first_high ^ words[3] ^ (key[1] + round * SECOND_INCREMENT),
            first_low,
        ];
    }
    words
}

/// 128 random bits, which are the same on every device.
///
/// They are the block of [`philox`] whose key is `seed`, and whose counter is `position` and then
/// `draw`. Each has its low word first.
#[device]
pub fn bits(seed: u64, draw: u64, position: u64) -> [u32; 4] {
    attempt_bits(seed, draw, position, 0)
}

/// As [`bits`], for an `attempt` below [`ATTEMPTS`].
#[device]
fn attempt_bits(seed: u64, draw: u64, position: u64, attempt: u32) -> [u32; 4] {
    let counter = [
        position as u32,
        (position >> 32) as u32,
        draw as u32,
        (draw >> 32) as u32 ^ (attempt << 24),
    ];
    philox(counter, [seed as u32, (seed >> 32) as u32])
}

/// As [`attempt_bits`], in words of 64 bits.
#[device]
pub(super) fn wide_bits(seed: u64, draw: u64, position: u64, attempt: u32) -> [u64; 2] {
    let words = attempt_bits(seed, draw, position, attempt);
    [
        words[0] as u64 | (words[1] as u64) << 32,
        words[2] as u64 | (words[3] as u64) << 32,
    ]
}
