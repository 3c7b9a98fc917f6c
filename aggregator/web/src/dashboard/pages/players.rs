//! The leaderboard, and one player.

use matchspool_model::Facet;
use matchspool_query::{Listed, Player, Query, RatingStep, Standing};
use maud::{Markup, Render, html};

use crate::{
    dashboard::{
        format::{count, counted, fixed, player_name, printable, text},
        layout::Screen,
        navigation::{choices, cursor_pager, empty_list, pager, take_offset},
        plot::{Axis, Plot},
        visit::{Visit, not_found},
        widgets::{Cells, Tone, bar, cells, colour, more, panel, table, tile},
    },
    error::Result,
    params::Params,
};

const MAX_MODES: usize = 40;

/// How many of a player's latest matches are plotted, and in how many modes.
const PLOTTED_MATCHES: usize = 300;
const PLOTTED_MODES: usize = 10;

pub(in crate::dashboard) fn draw_leaderboard(visit: &Visit<'_>, mut params: Params) -> Result<Screen> {
    let offset = take_offset(&mut params)?;
    let query = visit.query(params, Standing::filters().facets)?;
    let page = visit.project.leaderboard(&query)?;
    let modes = visit.project.rated_modes(MAX_MODES)?;

    let mut options = vec![("", "all modes".to_owned())];
    options.extend(modes.iter().map(|mode| (mode.as_str(), printable(mode))));
    let chosen_mode = query.value_of(Facet::Mode).unwrap_or_default();
    let next_offset = (offset + page.items.len()).to_string();
    let next_page = page.next.map(|cursor| visit.again("cursor", &cursor).with("from", &next_offset));
    let advice = html! {
        "Players are rated after each complete match with two sides or more. Bots are rated only with "
        code { "rate_bots" } "."
    };
    let body = html! {
        @if !modes.is_empty() { div.toolbar { (choices(visit, "mode", chosen_mode, options)) } }
        section.panel {
            @if page.items.is_empty() { (empty_list(visit, "ratings", advice)) } @else {
                (standings(visit, &page.items, offset))
                p.muted {
                    "A rating is the skill that a player has at least, in all likelihood, so it rises as they play."
                }
            }
        }
        (pager(visit, next_page))
    };
    Ok(Screen::new("Leaderboard", body))
}

pub(in crate::dashboard) fn draw_player(visit: &Visit<'_>, params: Params) -> Result<Screen> {
    let with_history = |query: Query| {
        let player = visit.project.player(visit.id, &query)?;
        player.ok_or_else(|| not_found("A rating of the player", visit.id))
    };
    let player = with_history(visit.query(params, RatingStep::filters().facets)?)?;
    let plotted = with_history(Query::first(PLOTTED_MATCHES))?;

    let headings = ["Match", "Mode", "#Rank", "~#Score", "#Rating", "#Change", "~When"];
    let body = html! {
        div.tiles { @for standing in player.ratings.iter().take(MAX_MODES) { (rating_tile(standing)) } }
        @if !plotted.history.is_empty() {
            (panel("Rating, match by match", progress(&plotted)))
            (panel("Matches", table(&headings, player.history.iter().map(|step| history_row(visit, step)))))
        }
        (cursor_pager(visit, player.next.as_deref()))
        p.muted.prose { (printable(visit.id)) }
    };
    let aside = html! {
        @for (path, label) in [("/matches", "Matches"), ("/runs", "Runs")] {
            (more(visit.to(path).with("player", visit.id), label))
        }
    };
    Ok(Screen::new(player_name(player.display_name.as_deref(), &player.player_id), body).aside(aside))
}

/// `offset` is how many standings were on the pages before.
fn standings(visit: &Visit<'_>, standings: &[Standing], offset: usize) -> Markup {
    let best_rating = standings.first().map_or(0.0, |standing| standing.rating);
    let rows = (offset + 1..).zip(standings).map(|(rank, standing)| {
        let name = player_name(standing.display_name.as_deref(), &standing.player_id);
        cells![
            rank,
            html! { a href=(visit.to("/players").join(&standing.player_id)) { (name) } },
            text(&standing.mode),
            html! { strong { (fixed(standing.rating, 1)) } },
            bar(standing.rating / best_rating.max(1.0), "c0"),
            count(standing.matches),
            fixed(standing.mean_score, 3),
            visit.ago(standing.last_played),
        ]
    });
    table(&["#Rank", "Player", "Mode", "#Rating", "~", "#Matches", "~#Mean score", "~Last played"], rows)
}

fn rating_tile(standing: &Standing) -> Markup {
    let matches = counted(standing.matches, "match", "matches");
    let note = format!("{matches} · mean score {}", fixed(standing.mean_score, 2));
    tile(&text(&standing.mode), fixed(standing.rating, 1), note, Tone::Plain)
}

fn history_row(visit: &Visit<'_>, step: &RatingStep) -> Cells {
    let change = step.rating - step.rating_before;
    let tone = if change < 0.0 { Tone::Bad } else { Tone::Good };
    cells![
        html! { span.id { (visit.linked_id("/matches", &step.match_id)) } },
        text(&step.mode),
        count(step.rank),
        fixed(step.normalized_score, 3),
        fixed(step.rating, 1),
        html! { span.change.(tone.class()) { (format!("{change:+.1}")) } },
        visit.ago(step.time),
    ]
}

/// A line for each mode, from the rating before its first match.
fn progress(player: &Player) -> Markup {
    let mut plot = Plot::new("Rating, match by match", Axis::Count, 0.0, player.history.len() as f64, "");
    for (index, standing) in player.ratings.iter().take(PLOTTED_MODES).enumerate() {
        let numbered = (1..).map(f64::from).zip(player.history.iter().rev());
        let steps: Vec<_> = numbered.filter(|(_, step)| step.mode == standing.mode).collect();
        let start = steps.first().map(|(number, step)| (number - 1.0, step.rating_before));
        let after_each = steps.iter().map(|(number, step)| (*number, step.rating));
        plot = plot.line(&standing.mode, colour(index), start.into_iter().chain(after_each));
    }
    plot.render()
}
