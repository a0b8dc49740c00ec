//! Packs a shader's slots.
//!
//! Generators use a new register for every value, and a row each would not fit a processor's cache.
//! Most are written and read between two branches. Those share a few scratch rows.

use super::{Op, Result, Shader, Slot, ensure};

/// At 256 bytes a row, this keeps a wavefront to 16 MiB.
const MAX_SLOTS: Slot = 1 << 16;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Life {
    Unused,
    /// First written in the run of operations that follows `branch`, and never seen outside it.
    Scratch {
        branch: usize,
        last: usize,
    },
    Lasting,
}

pub(super) fn allocate(mut shader: Shader, slots: Slot) -> Result<Shader> {
    let lives = lives(&mut shader, slots);
    let mut places = vec![None; lives.len()];
    let mut count = 0;
    for (place, _) in places
        .iter_mut()
        .zip(&lives)
        .filter(|(_, life)| **life == Life::Lasting)
    {
        *place = Some(count);
        count += 1;
    }
    shader.first_scratch = count;

    let mut free = Vec::new();
    let mut ending = Vec::new();
    for (index, op) in shader.ops.iter_mut().enumerate() {
        let (reads, writes) = op.slots();
        for slot in reads.into_iter().chain(writes) {
            let old = *slot as usize;
            *slot = *places[old].get_or_insert_with(|| {
                free.pop().unwrap_or_else(|| {
                    count += 1;
                    count - 1
                })
            });
            if matches!(lives[old], Life::Scratch { last, .. } if last == index) {
                ending.push(old);
            }
        }
        free.extend(ending.drain(..).filter_map(|old| places[old].take()));
    }
    ensure!(
        count <= MAX_SLOTS,
        "the shader needs more than {MAX_SLOTS} components of registers at once"
    );
    shader.slots = count;

    let place = |slot: Slot| places[slot as usize];
    shader.presets = shader
        .presets
        .iter()
        .filter_map(|&(slot, preset)| Some((place(slot)?, preset)))
        .collect();
    for slot in shader.outputs.iter_mut().flat_map(|(_, slots)| slots) {
        *slot = place(*slot).unwrap_or_default();
    }
    Ok(shader)
}

fn lives(shader: &mut Shader, slots: Slot) -> Vec<Life> {
    let mut lives = vec![Life::Unused; slots as usize];
    for slot in shader.outputs.iter().flat_map(|(_, slots)| slots) {
        lives[*slot as usize] = Life::Lasting;
    }
    let mut branches = 0;
    for (index, op) in shader.ops.iter_mut().enumerate() {
        let (reads, writes) = op.slots();
        let reads = reads.into_iter().map(|slot| (*slot, false));
        for (slot, is_written) in reads.chain(writes.iter().map(|slot| (*slot, true))) {
            let life = &mut lives[slot as usize];
            let is_scratch = match *life {
                Life::Unused => is_written,
                Life::Scratch { branch, .. } => branch == branches,
                Life::Lasting => false,
            };
            *life = if is_scratch {
                Life::Scratch {
                    branch: branches,
                    last: index,
                }
            } else {
                Life::Lasting
            };
        }
        branches += usize::from(matches!(op, Op::Flow { .. }));
    }
    lives
}
