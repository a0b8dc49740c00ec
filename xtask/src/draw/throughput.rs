//! Items a second against size, ours and CUB's, with a panel for each algorithm. All panels have
//! the same log axes.

use std::ops::Range;

use anyhow::{Context, Result};
use plotters::prelude::*;

use super::style::{self, Area, BLUE, ORANGE};
use super::{Row, device_names, min_and_max};

const COLUMNS: usize = 2;
const PANEL_HEIGHT: u32 = 270;

struct Panel<'a> {
    algorithm: &'a str,
    samples: Vec<Sample>,
}

/// The rates, in items a second, at one size.
struct Sample {
    log2_items: i32,
    log10_ours: f64,
    log10_peer: f64,
}

struct Axes {
    log2_items: Range<i32>,
    log10_rate: Range<f64>,
}

pub(super) fn chart(rows: &[&Row]) -> Result<String> {
    let panels = panels(rows)?;
    let axes = Axes::around(&panels);
    let lines = panels.len().div_ceil(COLUMNS);
    let title = format!(
        "Items a second against the number of items, on {}",
        device_names(rows)
    );
    let note = "Each call is waited for.";
    style::chart(&title, note, lines as u32 * PANEL_HEIGHT, |body| {
        for (area, panel) in body.split_evenly((lines, COLUMNS)).iter().zip(&panels) {
            draw_panel(area, panel, &axes)?;
        }
        Ok(())
    })
}

/// Groups the rows by algorithm, in the order in which the algorithms first appear.
fn panels<'a>(rows: &[&'a Row]) -> Result<Vec<Panel<'a>>> {
    let mut panels: Vec<Panel<'_>> = Vec::new();
    for row in rows {
        let (algorithm, sample) =
            parse(row).with_context(|| format!("`{}` is not size-ALGORITHM-LOG2", row.name))?;
        match panels.iter_mut().find(|panel| panel.algorithm == algorithm) {
            Some(panel) => panel.samples.push(sample),
            None => panels.push(Panel {
                algorithm,
                samples: vec![sample],
            }),
        }
    }
    for panel in &mut panels {
        panel.samples.sort_by_key(|sample| sample.log2_items);
    }
    Ok(panels)
}

/// The algorithm and the sample of a row with a name like `size-sort-20`.
fn parse(row: &Row) -> Option<(&str, Sample)> {
    let (algorithm, size) = row.name.strip_prefix("size-")?.rsplit_once('-')?;
    let log2_items: u8 = size.parse().ok()?;
    let items = f64::from(log2_items).exp2();
    let log10_rate = |ms: f64| (items / ms * 1e3).log10();
    let sample = Sample {
        log2_items: log2_items.into(),
        log10_ours: log10_rate(row.ours_ms),
        log10_peer: log10_rate(row.peer_ms),
    };
    Some((algorithm, sample))
}

impl Axes {
    /// Axes that hold every sample, with the rates between powers of ten.
    fn around(panels: &[Panel<'_>]) -> Self {
        let samples = || panels.iter().flat_map(|panel| &panel.samples);
        let sizes = samples().map(|sample| f64::from(sample.log2_items));
        let rates = samples().flat_map(|sample| [sample.log10_ours, sample.log10_peer]);
        let (smallest, largest) = min_and_max(sizes);
        let (slowest, fastest) = min_and_max(rates);
        // An axis needs some length, even if only one size was run.
        let largest = largest.max(smallest + 1.0);
        Self {
            log2_items: smallest as i32..largest as i32,
            log10_rate: slowest.floor()..fastest.floor() + 1.0,
        }
    }
}

fn draw_panel(area: &Area<'_>, panel: &Panel<'_>, axes: &Axes) -> Result<()> {
    let mut chart = ChartBuilder::on(area)
        .caption(panel.algorithm, style::heading())
        .margin(10)
        .margin_right(25)
        .x_label_area_size(25)
        .y_label_area_size(45)
        .build_cartesian_2d(axes.log2_items.clone(), axes.log10_rate.clone())?;
    let decades = axes.log10_rate.end - axes.log10_rate.start;
    chart
        .configure_mesh()
        .x_labels(6)
        .x_label_formatter(&|&log| power(2, log))
        .y_labels(decades as usize + 1)
        .y_label_formatter(&|&log| power(10, log as i32))
        .label_style(style::text())
        .light_line_style(TRANSPARENT)
        .bold_line_style(style::grid_line())
        .axis_style(TRANSPARENT)
        .draw()?;

    let mut draw_curve = |name: &str, colour: RGBColor, rate: fn(&Sample) -> f64| {
        let line = colour.filled().stroke_width(2);
        let points = panel.samples.iter().map(|at| (at.log2_items, rate(at)));
        chart
            .draw_series(LineSeries::new(points, line).point_size(2))?
            .label(name)
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], line));
        anyhow::Ok(())
    };
    // Ours comes second, and so is on top where the curves meet.
    draw_curve("CUB", ORANGE, |sample| sample.log10_peer)?;
    draw_curve("gpu-hl", BLUE, |sample| sample.log10_ours)?;

    chart
        .configure_series_labels()
        .position(SeriesLabelPosition::LowerRight)
        .margin(3)
        .label_font(style::text())
        .draw()?;
    Ok(())
}

/// A power, with its exponent in superscript characters.
fn power(base: u32, exponent: i32) -> String {
    const SUPERSCRIPTS: [char; 10] = ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'];
    let mut text = base.to_string();
    for character in exponent.to_string().chars() {
        text.push(match character.to_digit(10) {
            Some(digit) => SUPERSCRIPTS[digit as usize],
            None => '⁻',
        });
    }
    text
}
