//! A table of totals.

use std::fmt;
use std::sync::Mutex;
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::{Activity, ActivityKind, Hook};
use crate::sync::lock;

/// A hook that adds up the activities of each name. It shows as a table.
#[derive(Debug, Default)]
pub struct Summary(Mutex<FxHashMap<(std::mem::Discriminant<ActivityKind>, String), SummaryRow>>);

/// The total of the activities of one kind and name.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SummaryRow {
    /// The kind of the first of them.
    pub kind: ActivityKind,
    /// Their name.
    pub name: String,
    /// Whether they ran on streams, not threads.
    pub on_device: bool,
    /// How many there were.
    pub calls: u64,
    /// Their time.
    pub time: Duration,
    /// Their bytes.
    pub bytes: u64,
}

impl Summary {
    /// The devices' rows and then the host's, each with the longest first.
    pub fn rows(&self) -> Vec<SummaryRow> {
        let mut rows: Vec<_> = lock(&self.0).values().cloned().collect();
        rows.sort_by(|a, b| (b.on_device, b.time, &a.name).cmp(&(a.on_device, a.time, &b.name)));
        rows
    }
}

impl Hook for Summary {
    fn record(
        &self,
        &Activity {
            kind,
            ref name,
            ref track,
            duration,
            bytes,
            ..
        }: &Activity,
    ) {
        let mut rows = lock(&self.0);
        let on_device = track.device().is_some();
        let new = || SummaryRow {
            kind,
            name: name.clone(),
            on_device,
            calls: 0,
            time: Duration::ZERO,
            bytes: 0,
        };
        let row = rows
            .entry((std::mem::discriminant(&kind), name.clone()))
            .or_insert_with(new);
        (row.calls, row.time, row.bytes) = (
            row.calls + 1,
            row.time + duration,
            row.bytes.saturating_add(bytes),
        );
    }
}

/// The share is of the devices' time.
impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = self.rows();
        let busy: Duration = rows
            .iter()
            .filter(|row| row.on_device)
            .map(|row| row.time)
            .sum();
        let names: Vec<_> = rows
            .iter()
            .map(|row| row.name.replace(char::is_control, " "))
            .collect();
        let width = names
            .iter()
            .map(|name| name.chars().count())
            .fold("name".len(), usize::max);
        writeln!(
            f,
            "{:10}  {:width$}  {:>8}  {:>12}  {:>6}  {:>8}",
            "kind", "name", "calls", "time, ms", "share", "GB/s"
        )?;
        for (
            SummaryRow {
                kind,
                calls,
                time,
                bytes,
                on_device,
                ..
            },
            name,
        ) in rows.iter().zip(names)
        {
            write!(
                f,
                "{kind:10}  {name:width$}  {calls:8}  {:12.3}",
                time.as_secs_f64() * 1e3
            )?;
            if *on_device && !time.is_zero() {
                let share = 100.0 * time.div_duration_f64(busy);
                let rate = *bytes as f64 / time.as_secs_f64() / 1e9;
                write!(f, "  {share:5.1}%  {rate:8.1}")?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}
