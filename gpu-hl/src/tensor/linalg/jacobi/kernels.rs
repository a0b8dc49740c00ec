//! Jacobi's method in one kernel, and the same in a kernel for each round.

use super::steps::{Jacobi, rounds};
use super::{MOST_SWEEPS, Problem};
use crate::lang::Ordering::Relaxed;
use crate::lang::dynamic::Item;
use crate::prelude::*;
use crate::tensor::linalg::entry::Part;
use crate::tensor::linalg::policy::Policy;
use crate::tensor::linalg::team::{Defect, Team, require};

/// A job does all the work on one matrix.
#[kernel(types = policy.types, group = policy.group())]
pub(super) fn jacobi(
    #[host] policy: Policy,
    #[host] problem: Problem,
    jobs: usize,
    size: u32,
    matrices: &[Item],
    values: &mut [Part],
    vectors: &mut [Item],
    images: &mut [Item],
    spill: &mut [Item],
) {
    let team = Team::new(policy, jobs);
    let across = team.across();
    let method = Jacobi::new(team, problem, spill, team.job(), size);
    let unit = method.start(matrices);

    // A matrix that is done rests, so its result does not depend on the others of its group.
    let mut is_active = true;
    for _ in 0..MOST_SWEEPS {
        let mut is_unsettled = false;
        for round in 0..rounds(size) {
            for turn in 0..(size / 2).div_ceil(across.width()) {
                let pair = turn * across.width() + across.own();
                is_unsettled |= method.rotate(round, pair, is_active);
            }
            team.synchronize();
        }
        is_active = across.any(is_unsettled);
        if !team.in_any_team(is_active) {
            break;
        }
    }
    require(!is_active, team.job(), Defect::NotConverging);
    method.finish(unit, values, vectors, images);
}

/// A job fills the workspace of one matrix.
#[kernel(types = policy.types, group = policy.group())]
pub(super) fn start_jacobi(
    #[host] policy: Policy,
    #[host] problem: Problem,
    size: u32,
    matrices: &[Item],
    units: &mut [Part],
    workspaces: &mut [Item],
) {
    let team = Team::new(policy, group_count());
    let unit = Jacobi::new(team, problem, workspaces, team.job(), size).start(matrices);
    if team.is_leader() {
        units[team.job()] = unit;
    }
}

/// A job rotates one pair of columns, if its matrix is `active`. Each matrix has a flag there and
/// in `unsettled`.
#[kernel(types = policy.types, group = policy.group())]
pub(super) fn jacobi_round(
    #[host] policy: Policy,
    #[host] problem: Problem,
    size: u32,
    round: u32,
    active: &[u32],
    unsettled: &mut [u32],
    workspaces: &mut [Item],
) {
    let team = Team::new(policy, group_count());
    let pairs = (size / 2) as usize;
    let index = team.job() / pairs;
    let pair = (team.job() - index * pairs) as u32;
    let method = Jacobi::new(team, problem, workspaces, index, size);
    let is_unsettled = method.rotate(round, pair, active[index] != 0);
    if is_unsettled & team.is_leader() {
        unsettled[index].store(1, Relaxed);
    }
}

/// A job writes the results for one matrix.
#[kernel(types = policy.types, group = policy.group())]
pub(super) fn finish_jacobi(
    #[host] policy: Policy,
    #[host] problem: Problem,
    size: u32,
    units: &[Part],
    values: &mut [Part],
    vectors: &mut [Item],
    images: &mut [Item],
    workspaces: &mut [Item],
) {
    let team = Team::new(policy, group_count());
    let method = Jacobi::new(team, problem, workspaces, team.job(), size);
    method.finish(units[team.job()], values, vectors, images);
}
