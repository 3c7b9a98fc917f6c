//! Lays a user's rules file over the built-in one, and checks the result.

use std::collections::BTreeMap;

use super::file::{MetricEntry, ModeEntry, Name, RulesFile};
use super::{BY_TEAMS, Kind, Metric, Mode, RulesError, RulesMistake, Scale, Tables, VERSION};
use crate::report::PLAYER_FIELDS;
use crate::text::fold;

/// Keeps a sum of weights finite.
const MAX_WEIGHT: f64 = 1e6;

/// What decides a mode that does not say.
const DECIDED_BY: &[&str] = &["position", "elimOrder"];
const TEAMS_DECIDED_BY: &[&str] = &["score", "position", "elimOrder"];

/// Why a mode's `extends` cannot be followed to its end.
#[derive(Debug, thiserror::Error)]
enum ExtendsError {
    #[error("`extends` goes round in a circle")]
    Circle,
    #[error("`extends` names `{0}`, which is no mode")]
    NoSuchMode(String),
}

/// The built-in file is right, so every mistake is placed in the user's.
pub(super) fn tables(builtin: &str, overrides: &str) -> Result<Tables, RulesError> {
    let (base, user) = (parse(builtin)?, parse(overrides)?);
    let mut mistakes = Mistakes { source: overrides, found: Vec::new() };

    if let Some(version) = user.version.filter(|version| version.get_ref().0 != f64::from(VERSION)) {
        let detail = format!("this matchspool reads rules of version {VERSION}, not {}", version.get_ref().0);
        return Err(RulesError { mistakes: vec![mistake(overrides, version.span().start, detail)] });
    }

    let mut metrics = BTreeMap::new();
    for layer in [base.metrics, user.metrics] {
        let names: Vec<Name> = layer.keys().cloned().collect();
        for (name, entry) in layer {
            overlay_metric(&mut metrics, &name, entry, &mut mistakes);
        }
        for name in &names {
            check_sources(&metrics, name, &mut mistakes);
        }
    }

    for entry in user.modes.values().chain([&user.fallback]) {
        check_weights(entry, &metrics, &mut mistakes);
        check_decided_by(entry, &metrics, &mut mistakes);
    }

    let mut entries: BTreeMap<String, ModeEntry> = BTreeMap::new();
    let user_modes: Vec<Name> = user.modes.keys().cloned().collect();
    for (name, entry) in base.modes.into_iter().chain(user.modes) {
        let spelled = entries.keys().find(|known| known.eq_ignore_ascii_case(name.get_ref())).cloned();
        entries.entry(spelled.unwrap_or_else(|| name.into_inner())).or_default().overlay(entry);
    }
    let mut fallback = base.fallback;
    fallback.overlay(user.fallback);

    for name in &user_modes {
        if let Some(entry) = find(&entries, name.get_ref()) {
            check_mode(name, flatten(entry, &entries), &metrics, &mut mistakes);
        }
    }
    if let (Err(detail), Some(parent)) = (flatten(&fallback, &entries), &fallback.extends) {
        mistakes.add(parent, detail.to_string());
    }

    if !mistakes.found.is_empty() {
        mistakes.found.sort_by_key(|mistake| mistake.line);
        return Err(RulesError { mistakes: mistakes.found });
    }

    let mode = |entry| flatten(entry, &entries).unwrap_or_default();
    let modes = entries.iter().map(|(name, entry)| (name.clone(), mode(entry))).collect();
    Ok(Tables { metrics, modes, fallback: mode(&fallback) })
}

struct Mistakes<'a> {
    source: &'a str,
    found: Vec<RulesMistake>,
}

impl Mistakes<'_> {
    fn add(&mut self, at: &Name, detail: String) {
        self.found.push(mistake(self.source, at.span().start, detail));
    }
}

fn mistake(source: &str, offset: usize, detail: String) -> RulesMistake {
    RulesMistake { line: 1 + source.bytes().take(offset).filter(|&byte| byte == b'\n').count(), detail }
}

fn parse(source: &str) -> Result<RulesFile, RulesError> {
    toml::from_str(source).map_err(|error| {
        let offset = error.span().map_or(0, |span| span.start);
        RulesError { mistakes: vec![mistake(source, offset, error.message().trim().to_owned())] }
    })
}

fn overlay_metric(metrics: &mut BTreeMap<String, Metric>, at: &Name, entry: MetricEntry, mistakes: &mut Mistakes<'_>) {
    let name = at.get_ref();
    let mut taken = PLAYER_FIELDS.into_iter().chain(["normalizedScore", "rank", "scoreParts"]);
    if let Some(field) = taken.find(|field| fold(field) == fold(name)) {
        return mistakes.add(at, format!("`{field}` is a field of every player, and cannot be a metric"));
    }
    if let Some(twin) = metrics.keys().find(|known| *known != name && fold(known) == fold(name)) {
        return mistakes.add(at, format!("metric `{name}` is another spelling of `{twin}`; write that"));
    }

    let old = metrics.remove(name);
    let kind = entry.kind.or(old.as_ref().map(|old| old.kind)).unwrap_or(Kind::Ratio);
    let unit = entry.unit.or(old.as_ref().map(|old| old.unit)).unwrap_or_default();

    let misplaced = [
        ("of", entry.of.is_some() && kind != Kind::Ratio, "ratio"),
        ("invert", entry.invert.is_some() && kind != Kind::Ratio, "ratio"),
        ("ratio_to_best", entry.ratio_to_best.is_some() && kind != Kind::Fastest, "fastest"),
        ("finished_by", entry.finished_by.is_some() && kind != Kind::Fastest, "fastest"),
        ("from", entry.from.is_some() && sources_needed(kind) == 0, "efficiency or team_share"),
    ];
    for (key, _, kinds) in misplaced.into_iter().filter(|(_, wrong, _)| *wrong) {
        mistakes.add(at, format!("metric `{name}`: `{key}` is only for the kind {kinds}"));
    }
    if entry.of.as_ref().is_some_and(Vec::is_empty) {
        mistakes.add(at, format!("metric `{name}`: `of` is empty"));
    }

    // A new kind starts afresh, since the old one's options would mean something else.
    let old = old.filter(|old| old.kind == kind);
    let flag = |given: Option<bool>, get: fn(&Metric) -> bool| given.unwrap_or_else(|| old.as_ref().is_some_and(get));
    let metric = Metric {
        kind,
        unit,
        invert: flag(entry.invert, |old| old.invert),
        lower_is_better: flag(entry.lower_is_better, |old| old.lower_is_better),
        ratio_to_best: flag(entry.ratio_to_best, |old| old.ratio_to_best),
        finished_by: entry.finished_by.or_else(|| old.as_ref()?.finished_by.clone()).filter(|name| !name.is_empty()),
        objective: flag(entry.objective, |old| old.objective),
        of: entry.of.or_else(|| Some(old.as_ref()?.of.clone())).unwrap_or_else(|| vec![Scale::Max]),
        from: entry.from.or_else(|| Some(old.as_ref()?.from.clone())).unwrap_or_default(),
    };
    metrics.insert(name.clone(), metric);
}

fn sources_needed(kind: Kind) -> usize {
    match kind {
        Kind::Efficiency => 2,
        Kind::TeamShare => 1,
        _ => 0,
    }
}

fn check_sources(metrics: &BTreeMap<String, Metric>, at: &Name, mistakes: &mut Mistakes<'_>) {
    let name = at.get_ref();
    let Some(metric) = metrics.get(name) else { return };

    let needed = sources_needed(metric.kind);
    if needed > 0 && metric.from.len() != needed {
        mistakes.add(at, format!("metric `{name}`: `from` must list {needed} for this kind"));
    }
    for source in metric.from.iter().chain(&metric.finished_by) {
        if metrics.get(source).is_none_or(|source| source.kind.is_derived()) {
            mistakes.add(at, format!("metric `{name}`: `{source}` is not a metric that players report"));
        }
    }
}

fn check_weights(entry: &ModeEntry, metrics: &BTreeMap<String, Metric>, mistakes: &mut Mistakes<'_>) {
    for (at, weight) in &entry.weights {
        let name = at.get_ref();
        if !(0.0..=MAX_WEIGHT).contains(&weight.0) {
            mistakes.add(at, format!("the weight of `{name}` must be from 0 to {MAX_WEIGHT}, not {}", weight.0));
        }

        match (metrics.get(name), metrics.keys().find(|known| fold(known) == fold(name))) {
            (Some(metric), _) if metric.kind == Kind::Raw => {
                mistakes.add(at, format!("`{name}` is of the kind raw, and cannot have a weight"));
            }
            (Some(_), _) => {}
            (None, Some(twin)) => mistakes.add(at, format!("no metric is named `{name}`; did you mean `{twin}`?")),
            (None, None) => mistakes.add(at, format!("no metric is named `{name}`; declare it under [metrics]")),
        }
    }
}

fn check_decided_by(entry: &ModeEntry, metrics: &BTreeMap<String, Metric>, mistakes: &mut Mistakes<'_>) {
    for at in entry.decided_by.iter().flatten() {
        let name = at.get_ref();
        if name != BY_TEAMS && metrics.get(name).is_none_or(|metric| metric.kind.is_derived()) {
            mistakes
                .add(at, format!("`decided_by` takes \"{BY_TEAMS}\" and metrics that players report, not `{name}`"));
        }
    }
}

fn check_mode(
    at: &Name,
    mode: Result<Mode, ExtendsError>,
    metrics: &BTreeMap<String, Metric>,
    mistakes: &mut Mistakes<'_>,
) {
    let name = at.get_ref();
    let mode = match mode {
        Ok(mode) => mode,
        Err(detail) => return mistakes.add(at, format!("mode `{name}`: {detail}")),
    };

    if mode.weights.is_empty() {
        mistakes.add(at, format!("mode `{name}` has no weight above 0, so everyone would score 0"));
    }
    for weighted in mode.weights.keys().filter(|_| !mode.team) {
        if metrics.get(weighted).is_some_and(|metric| matches!(metric.kind, Kind::TeamScore | Kind::TeamShare)) {
            mistakes.add(at, format!("mode `{name}` weighs `{weighted}`, which needs `team = true`"));
        }
    }
}

fn find<'a>(entries: &'a BTreeMap<String, ModeEntry>, name: &str) -> Option<&'a ModeEntry> {
    entries.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, entry)| entry)
}

/// Follows `extends` to its end.
fn flatten(entry: &ModeEntry, entries: &BTreeMap<String, ModeEntry>) -> Result<Mode, ExtendsError> {
    let mut lineage = vec![entry];
    while let Some(parent) = lineage.last().and_then(|last| last.extends.as_ref()).map(Name::get_ref) {
        if lineage.len() > entries.len() + 1 {
            return Err(ExtendsError::Circle);
        }
        lineage.push(find(entries, parent).ok_or_else(|| ExtendsError::NoSuchMode(parent.clone()))?);
    }

    let (mut mode, mut decided_by) = (Mode::default(), None);
    for ancestor in lineage.into_iter().rev() {
        mode.team = ancestor.team.unwrap_or(mode.team);
        decided_by = ancestor.decided_by.as_ref().or(decided_by);
        mode.weights.extend(ancestor.weights.iter().map(|(name, weight)| (name.get_ref().clone(), weight.0)));
    }
    mode.decided_by = match decided_by {
        Some(names) => names.iter().map(|name| name.get_ref().clone()).collect(),
        None => if mode.team { TEAMS_DECIDED_BY } else { DECIDED_BY }.iter().map(|name| (*name).into()).collect(),
    };
    mode.weights.retain(|_, weight| *weight != 0.0);
    Ok(mode)
}
