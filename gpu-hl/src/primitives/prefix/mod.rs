//! The engine of every primitive in which a tile needs the total of all tiles before it.
//!
//! A primitive is a [`Job`], which can total a tile, stage one in shared memory, and write that
//! out. A [`PrefixPlan`] chooses the tiles and how totals get from one to the next, and [`run`] is
//! the body of the kernel that does so.
//!
//! On a processor, one lane writes the results of a tile from end to end: see [`Walk`].

mod dispatch;
mod kernels;
mod marks;
mod policy;
mod tile;

pub(super) use dispatch::PrefixPlan;
pub(super) use kernels::{ItemCount, Job, Walk, run};
pub(super) use marks::Marks;
pub(super) use policy::{Demand, Family, Policy};
pub(super) use tile::InputTile;
