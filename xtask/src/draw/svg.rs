//! The few shapes that the charts need. There is no background, and the colours suit both light and
//! dark pages.

pub(super) const INK: &str = "#757d88";
pub(super) const BLUE: &str = "#2f81d7";
pub(super) const ORANGE: &str = "#d2650f";

pub(super) const WIDTH: f64 = 800.0;

pub(super) type Point = (f64, f64);

#[derive(Default)]
pub(super) struct Svg(Vec<String>);

impl Svg {
    /// `anchor` is `start`, `middle` or `end`. The point is at half the height of the letters.
    pub(super) fn text(&mut self, (x, y): Point, anchor: &str, colour: &str, text: &str) {
        let y = y + 4.5;
        let text = escape(text);
        self.0.push(format!(
            r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}" fill="{colour}">{text}</text>"#
        ));
    }

    pub(super) fn heading(&mut self, (x, y): Point, text: &str) {
        let y = y + 5.0;
        let text = escape(text);
        self.0.push(format!(
            r#"<text x="{x:.1}" y="{y:.1}" font-size="14" font-weight="bold" fill="{INK}">{text}</text>"#
        ));
    }

    pub(super) fn line(&mut self, points: &[Point], colour: &str, width: f64) {
        let points = points
            .iter()
            .map(|(x, y)| format!("{x:.1},{y:.1}"))
            .collect::<Vec<_>>()
            .join(" ");
        self.0.push(format!(
            r#"<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="{width}"/>"#
        ));
    }

    pub(super) fn grid_line(&mut self, from: Point, to: Point) {
        self.line(&[from, to], INK, 0.3);
    }

    pub(super) fn dot(&mut self, (x, y): Point, colour: &str) {
        self.0.push(format!(
            r#"<circle cx="{x:.1}" cy="{y:.1}" r="2.5" fill="{colour}"/>"#
        ));
    }

    pub(super) fn finish(self, title: &str, height: f64) -> String {
        let size = format!(r#"width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}""#);
        let font = r#"font-family="sans-serif" font-size="13""#;
        let title = escape(title);
        let shapes = self.0.join("\n");
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" {size} {font}>\n<title>{title}</title>\n{shapes}\n</svg>\n"
        )
    }
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}
