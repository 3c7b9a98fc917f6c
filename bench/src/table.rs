//! The results, as a Markdown table. Each figure is a median, with its lowest and highest sample.

use std::fmt;

/// Measurements of one thing.
#[derive(Clone)]
pub struct Samples(Vec<f64>);

pub fn start() {
    println!("| What | matchspool | Beside | Ratio |\n|---|---|---|---|");
}

pub fn row(what: &str, ours: &Samples) {
    println!("| {what} | {ours} | | |");
}

/// For what is measured once.
pub fn single_row(what: &str, figure: f64) {
    row(what, &Samples::from_iter([figure]));
}

/// The samples were taken in turns.
pub fn row_beside(what: &str, ours: &Samples, others: &Samples) {
    let ratios = Samples::from_iter(ours.0.iter().zip(&others.0).map(|(ours, others)| ours / others));
    println!("| {what} | {ours} | {others} | {ratios} |");
}

impl Samples {
    pub fn of<T>(runs: &[T], figure: impl Fn(&T) -> f64) -> Self {
        runs.iter().map(figure).collect()
    }

    pub fn quantile(&self, share: f64) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        sorted[((sorted.len() - 1) as f64 * share).round() as usize]
    }
}

impl FromIterator<f64> for Samples {
    fn from_iter<I: IntoIterator<Item = f64>>(samples: I) -> Self {
        Self(samples.into_iter().collect())
    }
}

impl fmt::Display for Samples {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [median, low, high] = [0.5, 0.0, 1.0].map(|share| self.quantile(share));
        // Three digits of the median.
        let decimals = (2.0 - median.abs().log10().floor()).clamp(0.0, 3.0) as usize;
        write!(f, "{median:.decimals$}")?;
        if self.0.len() > 1 { write!(f, " ({low:.decimals$}–{high:.decimals$})") } else { Ok(()) }
    }
}
