//! A bar for each row's ratio. Bars start at 1 on a log axis, so that half the speed is as long as
//! twice the speed.

use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::style::{self, Area, BLUE, GREY, ORANGE};
use super::{Group, Row, device_names, min_and_max, three_digits};

const ROW_HEIGHT: u32 = 20;
/// The height of a group's heading, axis and margins.
const FRAME_HEIGHT: u32 = 70;
const NAMES_WIDTH: u32 = 160;

pub(super) fn chart(groups: &[Group<'_>]) -> Result<String> {
    let rows: Vec<_> = groups.iter().flat_map(|group| group.rows.clone()).collect();
    let title = format!("gpu-hl's speed over its peer's, on {}", device_names(&rows));
    let note = "Right of the line at 1 we are faster, and left of it slower. \
                Each group has its own log axis.";
    style::chart(&title, note, groups.iter().map(height).sum(), |body| {
        let mut rest = body.clone();
        for group in groups {
            let (area, below) = rest.split_vertically(height(group));
            draw_group(&area, group)?;
            rest = below;
        }
        Ok(())
    })
}

fn height(group: &Group<'_>) -> u32 {
    FRAME_HEIGHT + group.rows.len() as u32 * ROW_HEIGHT
}

/// The x coordinate is the ratio's logarithm to base 2, and the y coordinate counts rows upwards.
fn draw_group(area: &Area<'_>, group: &Group<'_>) -> Result<()> {
    let mut rows = group.rows.clone();
    rows.sort_by(|a, b| b.ratio().total_cmp(&a.ratio()));
    // The fastest goes at the top.
    rows.reverse();

    // The axis runs between powers of two, from 1/2 to 2 at least.
    let (least, most) = min_and_max(rows.iter().map(|row| row.ratio().log2()));
    let left = least.floor().min(-1.0);
    let right = most.ceil().max(1.0);
    // This leaves room for the number at the end of a long bar.
    let padding = 0.08 * (right - left);
    let bottom = -0.5;
    let top = rows.len() as f64 - 0.5;

    let mean = three_digits(group.geometric_mean());
    let heading = format!("{}: geometric mean {mean}", group.title);
    let mut chart = ChartBuilder::on(area)
        .caption(heading, style::heading())
        .margin(10)
        .x_label_area_size(25)
        .y_label_area_size(NAMES_WIDTH)
        .build_cartesian_2d(left - padding..right + padding, bottom..top)?;
    chart
        .configure_mesh()
        .x_labels((right - left) as usize + 2)
        .x_label_formatter(&|log| format!("{}×", log.exp2()))
        .y_labels(rows.len())
        .y_label_formatter(&|&y| rows[y as usize].name.clone())
        .label_style(style::text())
        .disable_y_mesh()
        .light_line_style(TRANSPARENT)
        .bold_line_style(style::grid_line())
        .axis_style(TRANSPARENT)
        .draw()?;

    for (index, row) in rows.iter().enumerate() {
        let y = index as f64;
        let end = row.ratio().log2();
        let bar = Rectangle::new([(0.0, y - 0.35), (end, y + 0.35)], colour(row).filled());
        chart.draw_series([bar])?;
        chart.draw_series([EmptyElement::at((end, y)) + ratio_label(row)])?;
    }
    chart.draw_series(LineSeries::new([(0.0, bottom), (0.0, top)], GREY))?;
    Ok(())
}

fn colour(row: &Row) -> RGBColor {
    if row.ratio() < 1.0 { ORANGE } else { BLUE }
}

/// The ratio as a number, placed a few pixels past the end of its bar.
fn ratio_label(row: &Row) -> Text<'static, (i32, i32), String> {
    let (anchor, gap) = if row.ratio() < 1.0 {
        (HPos::Right, -5)
    } else {
        (HPos::Left, 5)
    };
    let style = style::text()
        .font
        .color(&colour(row))
        .pos(Pos::new(anchor, VPos::Center));
    Text::new(three_digits(row.ratio()), (gap, 0), style)
}
