//! A bar for each row's ratio. Bars start at 1 on a log axis, so that half the speed is as long as
//! twice the speed.

use super::svg::{BLUE, INK, ORANGE, Svg, WIDTH};
use super::{Group, cards, extremes, figure};

const NAMES_END: f64 = 160.0;
const LEFT: f64 = NAMES_END + 55.0;
const RIGHT: f64 = WIDTH - 55.0;
const PITCH: f64 = 20.0;

pub(super) fn chart(groups: &[Group<'_>]) -> String {
    let rows: Vec<_> = groups.iter().flat_map(|group| group.rows.clone()).collect();
    let title = format!("gpu-hl's speed over its peer's, on {}", cards(&rows));
    let mut svg = Svg::default();
    svg.heading((10.0, 16.0), &title);
    svg.text(
        (10.0, 36.0),
        "start",
        INK,
        "Right of the line at 1 we are faster, and left of it slower. Each group has its own log axis.",
    );
    let end = groups
        .iter()
        .fold(70.0, |top, group| bars(&mut svg, group, top) + 35.0);
    svg.finish(&title, end - 20.0)
}

/// Draws a group from `top` down, and returns where it ends.
fn bars(svg: &mut Svg, group: &Group<'_>, top: f64) -> f64 {
    let (low, high) = extremes(group.rows.iter().map(|row| row.ratio().log2()));
    let low = low.floor().min(-1.0);
    let high = high.ceil().max(1.0);
    let x = |log: f64| LEFT + (log - low) / (high - low) * (RIGHT - LEFT);
    let y = |index: usize| top + 28.0 + index as f64 * PITCH;
    let above = y(0) - PITCH / 2.0;
    let below = y(group.rows.len()) - PITCH / 2.0;

    svg.heading(
        (10.0, top),
        &format!("{}: geometric mean {}", group.title, figure(group.mean())),
    );
    for log in (low as i32..=high as i32).map(f64::from) {
        svg.grid_line((x(log), above), (x(log), below));
        svg.text(
            (x(log), below + 12.0),
            "middle",
            INK,
            &format!("{}×", log.exp2()),
        );
    }
    let mut rows = group.rows.clone();
    rows.sort_by(|a, b| b.ratio().total_cmp(&a.ratio()));
    for (index, row) in rows.iter().enumerate() {
        let end = x(row.ratio().log2());
        let y = y(index);
        let (colour, anchor, gap) = if row.ratio() < 1.0 {
            (ORANGE, "end", -5.0)
        } else {
            (BLUE, "start", 5.0)
        };
        svg.text((NAMES_END, y), "end", INK, &row.name);
        svg.line(&[(x(0.0), y), (end, y)], colour, PITCH - 6.0);
        svg.text((end + gap, y), anchor, colour, &figure(row.ratio()));
    }
    svg.line(&[(x(0.0), above), (x(0.0), below)], INK, 1.5);
    below + 12.0
}
