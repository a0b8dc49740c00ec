//! The engine of every primitive in which a tile needs the total of all tiles before it.
//!
//! A primitive is a [`Job`], which can total a tile, stage one in shared memory, and write that
//! out. A [`Plan`] chooses the tiles and how totals get from one to the next, and [`run`] is the
//! body of the kernel that does so.

mod dispatch;
mod kernels;
mod part;
mod policy;

pub(super) use dispatch::Plan;
pub(super) use kernels::{Job, Tally, run};
pub(super) use part::Part;
pub(super) use policy::{Demand, Family, Policy};
