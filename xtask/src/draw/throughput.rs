//! Items a second against size, ours and CUB's, with a panel for each algorithm. All panels have
//! the same log axes.

use anyhow::{Context, Result};

use super::svg::{BLUE, INK, ORANGE, Svg, WIDTH};
use super::{Row, cards, extremes};

const TOP: f64 = 60.0;
const PANEL_HEIGHT: f64 = 270.0;
const PLOT_WIDTH: f64 = 315.0;
const PLOT_HEIGHT: f64 = 195.0;

/// The sides, in the order of a sample's rates.
const SIDES: [(&str, &str); 2] = [("CUB", ORANGE), ("gpu-hl", BLUE)];

struct Sample<'a> {
    algorithm: &'a str,
    log2_items: u8,
    log10_rates: [f64; 2],
}

impl<'a> Sample<'a> {
    fn of(row: &'a Row) -> Option<Self> {
        let (algorithm, size) = row.name.strip_prefix("size-")?.rsplit_once('-')?;
        let log2_items: u8 = size.parse().ok()?;
        let log10_rates =
            [row.peer_ms, row.ours_ms].map(|ms| (f64::from(log2_items).exp2() / ms * 1e3).log10());
        Some(Self {
            algorithm,
            log2_items,
            log10_rates,
        })
    }
}

pub(super) fn chart(rows: &[&Row]) -> Result<String> {
    let sample =
        |row| Sample::of(row).with_context(|| format!("`{}` is not size-ALGORITHM-LOG2", row.name));
    let mut samples = rows
        .iter()
        .copied()
        .map(sample)
        .collect::<Result<Vec<_>>>()?;
    let order: Vec<_> = samples.iter().map(|sample| sample.algorithm).collect();
    samples.sort_by_key(|sample| {
        (
            order.iter().position(|&name| name == sample.algorithm),
            sample.log2_items,
        )
    });
    let (least, most) = extremes(samples.iter().map(|sample| sample.log2_items.into()));
    let (low, high) = extremes(samples.iter().flat_map(|sample| sample.log10_rates));
    let low = low.floor();
    let high = high.floor() + 1.0;

    let title = format!(
        "Items a second against the number of items, on {}",
        cards(rows)
    );
    let mut svg = Svg::default();
    svg.heading((10.0, 16.0), &title);
    for ((name, colour), left) in SIDES.into_iter().zip([110.0, 10.0]) {
        svg.line(&[(left, 38.0), (left + 24.0, 38.0)], colour, 2.0);
        svg.text((left + 30.0, 38.0), "start", colour, name);
    }
    svg.text((200.0, 38.0), "start", INK, "Each call is waited for.");

    let panels: Vec<_> = samples
        .chunk_by(|a, b| a.algorithm == b.algorithm)
        .collect();
    for (index, panel) in panels.iter().enumerate() {
        let left = 60.0 + (index % 2) as f64 * WIDTH / 2.0;
        let top = TOP + 35.0 + (index / 2) as f64 * PANEL_HEIGHT;
        let x = |log: u8| left + (f64::from(log) - least) / (most - least).max(1.0) * PLOT_WIDTH;
        let y = |log: f64| top + (high - log) / (high - low) * PLOT_HEIGHT;
        svg.heading((left, top - 18.0), panel[0].algorithm);
        for log in low as i32..=high as i32 {
            svg.grid_line((left, y(log.into())), (left + PLOT_WIDTH, y(log.into())));
            svg.text((left - 8.0, y(log.into())), "end", INK, &power(10, log));
        }
        for log in (least as u8..=most as u8).step_by(4) {
            svg.grid_line((x(log), top), (x(log), y(low)));
            svg.text(
                (x(log), y(low) + 16.0),
                "middle",
                INK,
                &power(2, log.into()),
            );
        }
        for (side, (_, colour)) in SIDES.into_iter().enumerate() {
            let points: Vec<_> = panel
                .iter()
                .map(|at| (x(at.log2_items), y(at.log10_rates[side])))
                .collect();
            svg.line(&points, colour, 2.0);
            points.iter().for_each(|&point| svg.dot(point, colour));
        }
    }
    Ok(svg.finish(&title, TOP + panels.len().div_ceil(2) as f64 * PANEL_HEIGHT))
}

fn power(base: u32, exponent: i32) -> String {
    const RAISED: [char; 10] = ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'];
    let raise = |sign: char| {
        sign.to_digit(10)
            .map_or('⁻', |digit| RAISED[digit as usize])
    };
    format!(
        "{base}{}",
        exponent.to_string().chars().map(raise).collect::<String>()
    )
}
