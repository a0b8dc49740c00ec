//! Turns the benchmarks' results into the manual's charts and tables.

mod speed;
mod style;
mod throughput;

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use xshell::Shell;

/// One line of the results.
struct Row {
    name: String,
    device: String,
    ours_ms: f64,
    peer_ms: f64,
}

/// Rows that are shown and summarised together.
struct Group<'a> {
    title: &'static str,
    rows: Vec<&'a Row>,
}

/// Writes the charts for which `results` has rows, and prints the tables.
pub(crate) fn run(shell: &Shell, results: &str) -> Result<()> {
    let rows = parse(results)?;
    let family = |prefix| {
        rows.iter()
            .filter(|row| row.name.starts_with(prefix))
            .collect::<Vec<_>>()
    };
    let mut groups = Vec::new();
    for (title, prefix) in [("Dense", "prim-"), ("Segmented", "seg-")] {
        let rows = family(prefix);
        if !rows.is_empty() {
            groups.push(Group { title, rows });
        }
    }
    let cliffs = family("cliff-");
    let sizes = family("size-");
    let tensors = [
        ("Arrays", "array-"),
        ("Random numbers", "random-"),
        ("Fourier transforms", "fft-"),
        ("Programs", "program-"),
    ];
    let tensors = tensors.map(|(title, prefix)| Group {
        title,
        rows: family(prefix),
    });
    let tensors: Vec<_> = tensors
        .iter()
        .filter(|group| !group.rows.is_empty())
        .collect();
    ensure!(
        groups.len() + tensors.len() + cliffs.len() + sizes.len() > 0,
        "the results have no prim-, seg-, cliff-, size-, array-, random-, fft- or program- row"
    );

    // Both are drawn before either is written, so that an error changes no file.
    let speed = (!groups.is_empty())
        .then(|| speed::chart(&groups))
        .transpose()?;
    let throughput = (!sizes.is_empty())
        .then(|| throughput::chart(&sizes))
        .transpose()?;
    for (path, chart) in [
        ("docs/speed.svg", speed),
        ("docs/throughput.svg", throughput),
    ] {
        if let Some(chart) = chart {
            shell.write_file(path, chart)?;
            eprintln!("Wrote {path}.");
        } else {
            eprintln!("Left {path} alone: the results have none of its rows.");
        }
    }

    for group in groups.iter().chain(tensors) {
        print_table(group.title, &group.rows);
        if group.rows.len() > 1 {
            println!(
                "The geometric mean of the {} ratios is {}.\n",
                group.rows.len(),
                three_digits(group.geometric_mean())
            );
        }
    }
    print_table("Cliffs", &cliffs);
    print_table("Sizes", &sizes);
    Ok(())
}

/// A row that comes twice has its later times.
fn parse(results: &str) -> Result<Vec<Row>> {
    let mut rows: Vec<Row> = Vec::new();
    for (index, line) in results.lines().enumerate() {
        if line.trim().is_empty() {
            continue;
        }
        let row = Row::parse(line)
            .with_context(|| format!("line {} of the results cannot be drawn", index + 1))?;
        match rows.iter_mut().find(|earlier| earlier.name == row.name) {
            Some(earlier) => *earlier = row,
            None => rows.push(row),
        }
    }
    Ok(rows)
}

impl Row {
    fn parse(line: &str) -> Result<Self> {
        let object: serde_json::Value = serde_json::from_str(line).context("it is not JSON")?;
        let text = |key| {
            object[key]
                .as_str()
                .map(String::from)
                .with_context(|| format!("`{key}` is not a string"))
        };
        let time = |key| {
            object[key]
                .as_f64()
                .filter(|&ms| ms > 0.0)
                .with_context(|| format!("`{key}` is not a time above 0"))
        };
        let name = text("row")?;
        ensure!(
            !name.ends_with("/small"),
            "`{name}` was run with `--small`, so its times mean nothing"
        );
        Ok(Self {
            name,
            device: text("device")?,
            ours_ms: time("ours_ms")?,
            peer_ms: time("peer_ms")?,
        })
    }

    /// How many times as fast as the peer we are.
    fn ratio(&self) -> f64 {
        self.peer_ms / self.ours_ms
    }
}

impl Group<'_> {
    /// The geometric mean of the ratios.
    fn geometric_mean(&self) -> f64 {
        let sum_of_logs: f64 = self.rows.iter().map(|row| row.ratio().ln()).sum();
        (sum_of_logs / self.rows.len() as f64).exp()
    }
}

fn print_table(title: &str, rows: &[&Row]) {
    if rows.is_empty() {
        return;
    }
    println!("### {title}\n");
    println!("On {}.\n", device_names(rows));
    println!("| Row | Ours, ms | Peer, ms | Ratio |");
    println!("|---|---|---|---|");
    for row in rows {
        println!(
            "| `{}` | {} | {} | {} |",
            row.name,
            three_digits(row.ours_ms),
            three_digits(row.peer_ms),
            three_digits(row.ratio())
        );
    }
    println!();
}

/// The names of the devices that the rows ran on.
fn device_names(rows: &[&Row]) -> String {
    let names: BTreeSet<_> = rows.iter().map(|row| row.device.as_str()).collect();
    Vec::from_iter(names).join(" and ")
}

/// A positive number, to at least three significant digits.
fn three_digits(number: f64) -> String {
    let digits_before_point = number.log10().floor() + 1.0;
    let decimals = (3.0 - digits_before_point).max(0.0) as usize;
    format!("{number:.decimals$}")
}

fn min_and_max(numbers: impl Iterator<Item = f64>) -> (f64, f64) {
    numbers.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), number| {
        (low.min(number), high.max(number))
    })
}
