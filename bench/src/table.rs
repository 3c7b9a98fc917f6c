//! The results, as a Markdown table. Each figure is a median, with its lowest and highest sample.

use std::fmt;

/// Measurements of one thing.
#[derive(Clone)]
pub struct Samples(Vec<f64>);

#[derive(Clone, Copy)]
pub enum Target {
    None,
    AtMost(f64),
    AtLeast(f64),
}

pub fn start() {
    println!("| What | matchspool | Peer | Ratio | Target | Met |\n|---|---|---|---|---|---|");
}

pub fn row(what: &str, ours: &Samples, target: Target) {
    println!("| {what} | {ours} | | | {} |", target.judge(ours));
}

/// The samples were taken in turns, and `target` is for their ratio.
pub fn row_beside(what: &str, ours: &Samples, peers: &Samples, target: Target) {
    let ratios = Samples::from_iter(ours.0.iter().zip(&peers.0).map(|(ours, peers)| ours / peers));
    println!("| {what} | {ours} | {peers} | {ratios} | {} |", target.judge(&ratios));
}

impl Target {
    fn judge(self, samples: &Samples) -> String {
        let (sign, bound, is_met) = match self {
            Self::None => return "|".into(),
            Self::AtMost(bound) => ('≤', bound, samples.quantile(0.5) <= bound),
            Self::AtLeast(bound) => ('≥', bound, samples.quantile(0.5) >= bound),
        };
        format!("{sign} {bound} | {}", if is_met { "yes" } else { "**no**" })
    }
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
