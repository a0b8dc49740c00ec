//! The launches of a job.

use super::policy::{Demand, MOST_SPANS, Phase, Policy};
use crate::collective::look_back_state_len;
use crate::primitives::scratch::Scratch;
use crate::runtime::Zeros;
use crate::runtime::with_fitting_groups;
use crate::{Buffer, LaunchConfig, Result, Stream};

/// How a job is spread over a device.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PrefixPlan {
    policy: Policy,
    groups: usize,
    state_len: usize,
    /// What it was made from, in case it must be made again.
    demand: Demand,
    len: usize,
}

/// Launches a job's kernel with that state, and with words that it clears for a later launch.
type Launch<'a> =
    dyn FnMut(LaunchConfig, Policy, &mut Buffer<u64>, Scratch<'_, u64>) -> Result<()> + 'a;

/// A device with few compute units may still run many groups at once.
const LEAST_GROUPS: usize = 64;

/// The items that are worth a span on a processor.
const PROCESSOR_SPAN: usize = 1 << 14;
/// Several spans take a second launch, and read the input twice. Fewer than these gain nothing.
const LEAST_PROCESSOR_SPANS: usize = 4;

impl PrefixPlan {
    /// For up to `len` items.
    pub(crate) fn new(stream: &Stream, demand: Demand, len: usize) -> Self {
        let policy = Policy::choose(stream, demand, len);
        let tiles = len.div_ceil(policy.tile_len());
        let resident =
            stream.device().info().compute_units.max(1) as usize * policy.groups_per_unit;
        let groups = tiles.min(if policy.is_processor {
            match len / PROCESSOR_SPAN {
                ..LEAST_PROCESSOR_SPANS => 1,
                spans => spans.min(MOST_SPANS),
            }
        } else if policy.phase == Phase::Spans {
            MOST_SPANS
        } else {
            resident.max(LEAST_GROUPS)
        });
        let state_len = match policy.phase {
            Phase::LookBack => look_back_state_len(demand.sum_bytes, tiles),
            Phase::Totals | Phase::Spans => groups.saturating_sub(1) * demand.sum_bytes.div_ceil(8),
        };
        Self {
            policy,
            groups,
            state_len,
            demand,
            len,
        }
    }

    /// Whether the first launch is the one that writes the outputs.
    pub(crate) fn is_one_launch(self) -> bool {
        self.policy.phase != Phase::Spans || self.groups <= 1
    }

    pub(crate) fn is_processor(self) -> bool {
        self.policy.is_processor
    }

    pub(crate) fn launch(self, stream: &Stream, launch: &mut Launch<'_>) -> Result<()> {
        let mut first = Some(self);
        with_fitting_groups(|| {
            first
                .take()
                .unwrap_or_else(|| self.refitted(stream))
                .launch_passes(stream, launch)
        })
    }

    /// The plan for smaller groups. Callers rely on [`is_one_launch`](Self::is_one_launch), so that
    /// stays true.
    fn refitted(self, stream: &Stream) -> Self {
        let mut plan = Self::new(stream, self.demand, self.len);
        if self.is_one_launch() && !plan.is_one_launch() {
            plan.groups = 1;
        }
        plan
    }

    fn launch_passes(self, stream: &Stream, launch: &mut Launch<'_>) -> Result<()> {
        let mut launch = |policy, state: &mut _, next_len| {
            let mut next_state = stream.zeros(next_len)?;
            // SAFETY: the launch has a group if there are any words, and its last group writes them
            // all.
            let words = unsafe { Scratch::new(&mut next_state) };
            launch(LaunchConfig::grid(self.groups), policy, state, words).map(|()| next_state)
        };
        if self.policy.phase == Phase::LookBack && self.groups > 0 {
            let mut state = Zeros::take(stream, self.state_len)?;
            let next_len = Zeros::to_leave(stream, self.state_len);
            return launch(self.policy, &mut state, next_len)
                .map(|next_state| Zeros::leave(stream, next_state));
        }
        let mut state = stream.zeros(self.state_len)?;
        if !self.is_one_launch() {
            launch(
                Policy {
                    phase: Phase::Totals,
                    ..self.policy
                },
                &mut state,
                0,
            )?;
        }
        launch(self.policy, &mut state, 0).map(drop)
    }
}
