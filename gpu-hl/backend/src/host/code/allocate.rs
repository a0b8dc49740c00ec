//! Lets values share registers, so that a gang's state stays small however long its kernel is.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{Listing, Op};

/// Renumbers the registers. One is free once the last instruction that needs it has run.
pub(super) fn allocate(listing: &mut Listing) {
    let last_needed = last_needed(listing);
    let mut assigned = vec![None; listing.registers];
    let mut busy = BinaryHeap::new();
    let mut free = Vec::new();
    let mut count = 0;
    for (at, instruction) in listing.instructions.iter_mut().enumerate() {
        if let Op::Enter = instruction.op {
            busy.clear();
            free.clear();
        }
        while let Some(&Reverse((until, number))) = busy.peek()
            && until < at
        {
            busy.pop();
            free.push(number);
        }
        for reg in instruction.reads.iter_mut().chain(&mut instruction.writes) {
            let old = reg.number as usize;
            reg.number = *assigned[old].get_or_insert_with(|| {
                // The one that was freed last is the likeliest to be in the cache.
                let number = free.pop().unwrap_or(count);
                count = count.max(number + 1);
                busy.push(Reverse((last_needed[old], number)));
                number
            });
        }
    }
    listing.registers = count as usize;
}

/// For each register, its last use, or the end of the outermost loop around that use which it is
/// defined outside.
fn last_needed(listing: &Listing) -> Vec<usize> {
    let mut loop_ends = vec![None; listing.instructions.len()];
    for (at, instruction) in listing.instructions.iter().enumerate() {
        if let Op::Repeat(top) = instruction.op {
            loop_ends[top] = Some(at);
        }
    }
    let mut defined = vec![None; listing.registers];
    let mut last = vec![0; listing.registers];
    let mut loops: Vec<(usize, usize)> = Vec::new();
    for (at, instruction) in listing.instructions.iter().enumerate() {
        loops.pop_if(|&mut (_, end)| end < at);
        loops.extend(loop_ends[at].map(|end| (at, end)));
        for reg in instruction.reads.iter().chain(&instruction.writes) {
            let number = reg.number as usize;
            let defined = *defined[number].get_or_insert(at);
            let outermost = loops.get(loops.partition_point(|&(top, _)| top <= defined));
            last[number] = last[number].max(outermost.map_or(at, |&(_, end)| end));
        }
    }
    last
}
