//! Drawing an answer. What a column is for follows from its place and its type.
//!
//! | Chart | Takes |
//! |---|---|
//! | Bars | A label, and then a number. `low` and `high` draw a range, and `chance` a mark |
//! | Line | A time or a number, and then a number for each line. A column of text in front makes a line of each value |
//! | Histogram | Where each step begins, and its number |
//! | Heat map | Two such columns, and a number |
//!
//! A later column `NAME_step` gives the width of the steps of the axis `NAME`, in seconds if that is time.
//!
//! A first column `build` puts builds side by side. So does any text in front of a histogram or a heat map.

mod bars;
mod grid;
mod lines;
mod sheet;

use maud::{Markup, html};

use self::sheet::Sheet;
use super::question::Chart;
use crate::{
    answer::Answer,
    dashboard::widgets::{Tone, notice},
};

/// A chart has room for so many lines, and the page for so many charts.
pub(super) const MAX_LINES: usize = 8;
pub(super) const MAX_PANELS: usize = 6;

/// What the name of a column ends in that gives the step of an axis.
pub(super) const STEP_SUFFIX: &str = "_step";

/// `builds` are in the order in which they are to stand, if they were picked.
pub(super) fn draw(chart: Chart, answer: &Answer<'_>, builds: &[String]) -> Markup {
    let sheet = Sheet::new(answer, builds);
    let (drawn, needs) = match chart {
        Chart::Table => return sheet.table(),
        Chart::Bars => (bars::draw(&sheet), "Bars need a column of labels, and then one of numbers."),
        Chart::Line => (lines::draw(&sheet), "A line needs a column of times or numbers, and then one of numbers."),
        Chart::Histogram => {
            (grid::histograms(&sheet), "A histogram needs two columns of numbers, the steps and their heights.")
        }
        Chart::HeatMap => {
            (grid::heat_maps(&sheet), "A heat map needs three columns of numbers: across, up, and the value.")
        }
    };
    drawn.unwrap_or_else(|| html! { (notice(Tone::Plain, needs)) (sheet.table()) })
}
