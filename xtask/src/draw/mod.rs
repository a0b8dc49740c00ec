//! Turns the benchmarks' results into the manual's charts and tables.

mod speed;
mod svg;
mod throughput;

use anyhow::{Context, Result, ensure};
use xshell::Shell;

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
    let groups = [("Dense", "prim-"), ("Segmented", "seg-")].map(|(title, prefix)| Group {
        title,
        rows: family(prefix),
    });
    let groups: Vec<_> = groups
        .into_iter()
        .filter(|group| !group.rows.is_empty())
        .collect();
    let cliffs = family("cliff-");
    let sizes = family("size-");
    ensure!(
        groups.len() + cliffs.len() + sizes.len() > 0,
        "the results have no prim-, seg-, cliff- or size- row"
    );

    let charts = [
        (
            "docs/speed.svg",
            (!groups.is_empty()).then(|| speed::chart(&groups)),
        ),
        (
            "docs/throughput.svg",
            (!sizes.is_empty())
                .then(|| throughput::chart(&sizes))
                .transpose()?,
        ),
    ];
    for (path, chart) in charts {
        match chart {
            Some(chart) => shell
                .write_file(path, chart)
                .map(|()| eprintln!("Wrote {path}."))?,
            None => eprintln!("Left {path} alone: the results have none of its rows."),
        }
    }
    for group in &groups {
        print_table(group.title, &group.rows);
        println!(
            "The geometric mean of the {} ratios is {}.\n",
            group.rows.len(),
            figure(group.mean())
        );
    }
    print_table("Cliffs", &cliffs);
    print_table("Sizes", &sizes);
    Ok(())
}

/// A row that comes twice has its later times.
fn parse(results: &str) -> Result<Vec<Row>> {
    let mut rows: Vec<Row> = Vec::new();
    for (index, line) in results
        .lines()
        .enumerate()
        .filter(|(_, line)| !line.trim().is_empty())
    {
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

    fn ratio(&self) -> f64 {
        self.peer_ms / self.ours_ms
    }
}

impl Group<'_> {
    /// The geometric mean of the ratios.
    fn mean(&self) -> f64 {
        (self.rows.iter().map(|row| row.ratio().ln()).sum::<f64>() / self.rows.len() as f64).exp()
    }
}

fn print_table(title: &str, rows: &[&Row]) {
    if rows.is_empty() {
        return;
    }
    println!(
        "### {title}\n\nOn {}.\n\n| Row | Ours, ms | Peer, ms | Ratio |\n|---|---|---|---|",
        cards(rows)
    );
    for row in rows {
        println!(
            "| `{}` | {} | {} | {} |",
            row.name,
            figure(row.ours_ms),
            figure(row.peer_ms),
            figure(row.ratio())
        );
    }
    println!();
}

/// The names of the devices that the rows ran on.
fn cards(rows: &[&Row]) -> String {
    let names: std::collections::BTreeSet<_> = rows.iter().map(|row| row.device.as_str()).collect();
    Vec::from_iter(names).join(" and ")
}

/// A positive number, to at least three significant digits.
fn figure(number: f64) -> String {
    format!(
        "{number:.*}",
        (2.0 - number.log10().floor()).max(0.0) as usize
    )
}

/// The least and the greatest.
fn extremes(numbers: impl Iterator<Item = f64>) -> (f64, f64) {
    numbers.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), number| {
        (low.min(number), high.max(number))
    })
}
