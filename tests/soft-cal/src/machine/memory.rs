//! A wavefront's accesses to memory. Lanes take their turns from the lowest.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use super::Launch;
use super::wave::{Wave, lanes};
use crate::alu::Row;
use crate::il::{Access, Op, Space};
use crate::surface::{self, Layout};

/// The words that an access can reach, and how many bytes of them count.
fn extent<'a>(space: Space, launch: &'a Launch, lds: &'a [AtomicU32]) -> (&'a [AtomicU32], usize) {
    match space {
        Space::Buffer(name) => {
            let words = launch.surface(name).words();
            (words, words.len() * 4)
        }
        Space::Lds { start, bytes } => (&lds[start as usize / 4..], bytes as usize),
        Space::Private { bytes, .. } => (&[], bytes as usize),
    }
}

#[cold]
fn out_of_bounds(access: Access, byte: u64, bytes: usize) -> Result<(), String> {
    let size = u64::from(access.bits / 8);
    let space = match access.space {
        _ if byte & (size - 1) != 0 => {
            return Err(format!("the address {byte} is not a multiple of {size}"));
        }
        Space::Buffer(_) => return Ok(()),
        Space::Lds { .. } => "the LDS",
        Space::Private { .. } => "the indexed temporary",
    };
    Err(format!(
        "byte {byte} is outside the {bytes} bytes of {space}"
    ))
}

/// Calls `visit` with each active lane whose access is in bounds, and its address.
#[inline(always)]
fn each(
    active: u64,
    indices: &Row,
    access: Access,
    bytes: usize,
    mut visit: impl FnMut(usize, usize),
) -> Result<(), String> {
    let size = u64::from(access.bits / 8);
    for lane in lanes(active) {
        let byte = u64::from(indices.0[lane]) * u64::from(access.scale) + u64::from(access.offset);
        if byte & (size - 1) == 0 && byte + size <= bytes as u64 {
            visit(lane, byte as usize);
        } else {
            out_of_bounds(access, byte, bytes)?;
        }
    }
    Ok(())
}

impl Wave {
    pub(super) fn access(
        &mut self,
        op: &Op,
        launch: &Launch,
        lds: &[AtomicU32],
    ) -> Result<(), String> {
        let active = self.active;
        let mut result = Row::splat(0);
        match *op {
            Op::Load { access, to } => {
                let (words, bytes) = extent(access.space, launch, lds);
                let indices = self.row(access.index);
                match access.space {
                    Space::Private { start, .. } => {
                        each(active, indices, access, bytes, |lane, byte| {
                            result.0[lane] = self.private[(start as usize + byte) / 4].0[lane];
                        })
                    }
                    _ => each(active, indices, access, bytes, |lane, byte| {
                        result.0[lane] = surface::load(&words[byte / 4], byte, access.bits);
                    }),
                }?;
                self.set(to, &result);
            }
            Op::Store { access, from } => {
                let (words, bytes) = extent(access.space, launch, lds);
                let indices = &self.rows[access.index as usize];
                let values = &self.rows[from as usize];
                match access.space {
                    Space::Private { start, .. } => {
                        each(active, indices, access, bytes, |lane, byte| {
                            self.private[(start as usize + byte) / 4].0[lane] = values.0[lane];
                        })
                    }
                    _ => each(active, indices, access, bytes, |lane, byte| {
                        surface::store(&words[byte / 4], byte, access.bits, values.0[lane]);
                    }),
                }?;
            }
            Op::Atomic {
                access,
                update,
                to,
                from: [a, b],
            } => {
                let (words, bytes) = extent(access.space, launch, lds);
                let a = self.row(a);
                let b = self.row(b);
                each(
                    active,
                    self.row(access.index),
                    access,
                    bytes,
                    |lane, byte| {
                        let (Ok(old) | Err(old)) =
                            words[byte / 4].fetch_update(SeqCst, SeqCst, |old| {
                                Some(update(old, a.0[lane], b.0[lane]))
                            });
                        result.0[lane] = old;
                    },
                )?;
                self.set(to, &result);
            }
            Op::Locate {
                name,
                to,
                at: [x, y],
            } => {
                let layout = launch.surface(name).layout;
                if (layout.format.bits, layout.format.count) != (32, 1) {
                    return Err(format!(
                        "an atomic needs elements of one word, not {:?}",
                        layout.format.id
                    ));
                }
                for lane in lanes(active) {
                    result.0[lane] = layout
                        .offset(self.row(x).0[lane], self.row(y).0[lane])
                        .map_or(!3, |byte| byte as u32);
                }
                self.set(to, &result);
            }
            Op::Fetch {
                name,
                sampling,
                to,
                at: [x, y],
            } => {
                let surface = launch.surface(name);
                let mut results = [result; 4];
                for lane in lanes(active) {
                    let x = self.row(x).0[lane];
                    let y = self.row(y).0[lane];
                    let element = match sampling {
                        Some(how) => launch.arguments[how.sampler].sampler.sample(
                            surface,
                            how,
                            [f32::from_bits(x), f32::from_bits(y)],
                        ),
                        None => surface.read(x, y).unwrap_or_default(),
                    };
                    for (row, component) in results.iter_mut().zip(element) {
                        row.0[lane] = component;
                    }
                }
                for (to, row) in to.into_iter().zip(&results) {
                    self.set(to, row);
                }
            }
            Op::StoreElement {
                name,
                at: [x, y],
                from,
            } => {
                for lane in lanes(active) {
                    let value = |slot| self.row(slot).0[lane];
                    launch
                        .surface(name)
                        .write(value(x), value(y), from.map(value));
                }
            }
            Op::Size { name, to } => {
                let Layout { width, height, .. } = launch.surface(name).layout;
                self.set(to[0], &Row::splat(width));
                self.set(to[1], &Row::splat(height));
            }
            _ => {}
        }
        Ok(())
    }
}
