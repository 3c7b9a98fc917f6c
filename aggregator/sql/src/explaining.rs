//! Saying what is wrong with a statement, and where, in words for its author.

use std::collections::BTreeSet;

use datafusion::{
    common::{Column, SchemaError},
    error::DataFusionError,
    sql::sqlparser::parser::ParserError,
};
use matchspool_tables::{
    catalog::{Table, as_written},
    exchange::{Cause, Failure, TextPlace},
};

use crate::statement::Tokens;

/// A name is suggested if it is at least this like the one that was written, from 0 to 1.
const MIN_LIKENESS: f64 = 0.8;

/// Otherwise so many of those that there are are listed.
const MAX_LISTED: usize = 40;

/// A message can quote a value, which can be of any size.
const MAX_MESSAGE_BYTES: usize = 1000;

pub(crate) fn refusal(mut message: String, place: Option<TextPlace>) -> Failure {
    if message.len() > MAX_MESSAGE_BYTES {
        message.replace_range(message.floor_char_boundary(MAX_MESSAGE_BYTES).., "…");
    }
    Failure { cause: Cause::Statement.into(), message, place, suspect_path: None }
}

fn out_of_memory() -> Failure {
    Failure { cause: Cause::Memory.into(), ..Failure::default() }
}

/// What to tell of an `error` in the statement that has these `tokens`.
pub(crate) fn explain(error: &DataFusionError, tokens: &Tokens) -> Failure {
    let error = error.iter().next().unwrap_or(error);
    let start = error.diagnostic().and_then(|diagnostic| diagnostic.span).map(|span| span.start);
    let place = start.filter(|start| start.line > 0).map(|start| TextPlace { line: start.line, column: start.column });
    match error.find_root() {
        DataFusionError::ResourcesExhausted(_) => out_of_memory(),
        DataFusionError::External(cause) if let Some(cause) = cause.downcast_ref::<matchspool_segments::Error>() => {
            let suspect_path = cause.suspect_path().map(str::to_owned);
            Failure { cause: Cause::Segments.into(), message: cause.to_string(), place: None, suspect_path }
        }
        DataFusionError::SQL(cause, _) => mistake_in_syntax(cause, place, tokens),
        DataFusionError::SchemaError(cause, _) if let SchemaError::FieldNotFound { field, valid_fields } = &**cause => {
            let table_of = |column: &Column| column.relation.as_ref().map(|table| table.table().to_owned());
            let is_in_reach = |other: &&Column| field.relation.is_none() || table_of(other) == table_of(field);
            let known: BTreeSet<String> =
                valid_fields.iter().filter(is_in_reach).map(|it| as_written(&it.name)).collect();
            let message = match &field.relation {
                Some(table) if known.is_empty() => {
                    format!("there is no table called {table} in this part of the statement")
                }
                _ if tokens.has_quoted(&field.name) => {
                    no_such("column", &as_written(&field.name), known) + " (a text goes in single quotes)"
                }
                _ if valid_fields.iter().any(|it| table_of(it).as_deref() == Some(Table::Events.name())) => {
                    no_such("column", &as_written(&field.name), known) + " (attributes have columns only in event.NAME)"
                }
                _ => no_such("column", &as_written(&field.name), known),
            };
            refusal(message, place.or_else(|| tokens.place_of_word(&field.name)))
        }
        // Some functions ask for their memory themselves, and pass the refusal on in words.
        other if other.message().contains("memory allocation failed") => out_of_memory(),
        DataFusionError::NotImplemented(what) => {
            refusal(format!("this SQL does not have: {what}"), place.or_else(|| tokens.place_of_word(what)))
        }
        other => reword(&error.to_string(), other.message().trim(), place, tokens),
    }
}

/// The commonest mistakes in types and groups come with no place, and in DataFusion's own terms. `whole` is the error with all
/// of its context, and `message` its cause.
fn reword(whole: &str, message: &str, place: Option<TextPlace>, tokens: &Tokens) -> Failure {
    let between = |before: &str, after: &str| Some(whole.split_once(before)?.1.split_once(after)?.0);
    let at = |name: &str| place.or_else(|| tokens.place_of_word(name.rsplit('.').next().unwrap_or(name)));
    if let Some((function, types)) = between("name and argument types '", ")'").and_then(|call| call.split_once('(')) {
        let types = types
            .replace("Utf8View", "text")
            .replace("Utf8", "text")
            .replace("Int64", "integer")
            .replace("Float64", "float");
        let advice = "cast a flag with ::int, or a text with try_cast(… as double)";
        return refusal(format!("{function} does not take ({}); {advice}", types.to_lowercase()), at(function));
    }
    if let Some(column) = between("column \"", "\" must appear in the GROUP BY") {
        let name = column.rsplit('.').next().unwrap_or(column);
        return refusal(format!("{name} must be in `group by`, or inside a function such as sum or max"), at(name));
    }
    let advice = if message.contains("Cannot cast string") {
        "; try_cast(… as double) gives null for what is no number"
    } else {
        ""
    };
    refusal(message.split_whitespace().collect::<Vec<_>>().join(" ") + advice, place)
}

/// Says that there is no `thing` called `name`, and which of the `known` ones may have been meant.
pub(crate) fn no_such(thing: &str, name: &str, known: impl IntoIterator<Item = String>) -> String {
    let known: Vec<String> = known.into_iter().collect();
    // A table of events is like a name that lacks its `event.`, and not like every other such table for having that.
    let bare = |name: &str| name.replace('"', "").trim_start_matches("event.").to_lowercase();
    let likeness = |other: &&String| strsim::jaro_winkler(&bare(name), &bare(other));
    let advice = match known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(closest) if likeness(&closest) >= MIN_LIKENESS => format!("; did you mean {closest}?"),
        Some(_) if known.len() > MAX_LISTED => format!("; there are {} and more", known[..MAX_LISTED].join(", ")),
        Some(_) => format!("; there are {}", known.join(", ")),
        None => String::new(),
    };
    format!("there is no {thing} {name}{advice}")
}

/// The parser has the place only in its message, at the end.
fn mistake_in_syntax(error: &ParserError, place: Option<TextPlace>, tokens: &Tokens) -> Failure {
    let (ParserError::ParserError(text) | ParserError::TokenizerError(text)) = error else {
        return refusal("the statement is nested too deeply".into(), None);
    };
    let read = |(message, place): (&str, &str)| {
        let (line, column) = place.split_once(", Column: ")?;
        Some((message.to_owned(), TextPlace { line: line.parse().ok()?, column: column.parse().ok()? }))
    };
    let (message, place) = match text.rsplit_once(" at Line: ").and_then(read) {
        Some((message, own_place)) => (message, Some(own_place)),
        None if text.ends_with("EOF") => (text.replace("EOF", "the end of the statement"), tokens.end()),
        None => (text.clone(), place),
    };
    refusal(message.replacen("Expected:", "expected", 1).replacen("found:", "but found", 1), place)
}
