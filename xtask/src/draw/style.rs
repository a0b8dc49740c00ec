//! What the charts have in common. They have no background, so each colour is one that can be read
//! on both a light and a dark page.

use plotters::coord::Shift;
use plotters::prelude::*;

pub(super) const GREY: RGBColor = RGBColor(0x75, 0x7d, 0x88);
pub(super) const BLUE: RGBColor = RGBColor(0x2f, 0x81, 0xd7);
pub(super) const ORANGE: RGBColor = RGBColor(0xd2, 0x65, 0x0f);

const WIDTH: u32 = 800;
/// The height of a chart's title and of the note under it.
const HEADER_HEIGHT: u32 = 55;

pub(super) type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

pub(super) fn text() -> TextStyle<'static> {
    ("sans-serif", 16).into_font().color(&GREY)
}

pub(super) fn heading() -> TextStyle<'static> {
    ("sans-serif", 17, FontStyle::Bold).into_font().color(&GREY)
}

pub(super) fn grid_line() -> RGBAColor {
    GREY.mix(0.3)
}

/// The SVG text of a chart, in which `draw` fills `height` pixels below the title and the note.
pub(super) fn chart(
    title: &str,
    note: &str,
    height: u32,
    draw: impl FnOnce(&Area<'_>) -> anyhow::Result<()>,
) -> anyhow::Result<String> {
    let mut svg = String::new();
    // The back end borrows the string until the areas are dropped.
    {
        let size = (WIDTH, HEADER_HEIGHT + height);
        let whole = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        let (header, body) = whole.split_vertically(HEADER_HEIGHT);
        header.draw_text(title, &heading(), (10, 10))?;
        header.draw_text(note, &text(), (10, 32))?;
        draw(&body)?;
        whole.present()?;
    }
    Ok(svg)
}
