//! Applying the commands that correct matches and ratings. A corrected match is an item again, under a new revision.

use std::sync::Arc;

use matchspool_model::{
    Body, DataKind, Item, ItemKind,
    corrections::{Correct, Correction, Inherit, RescoreStep, Rewrite, Void},
};
use matchspool_queue::Result;

use super::seen::{self, Seen};
use crate::{
    context::Context,
    erasures,
    ratings::{
        Refusal, inheritance,
        moderation::{self, Verdict},
        replay::Memories,
        rescoring, settling,
    },
    views::documents,
};

/// Applies `command`, and adds the matches that it revises to `items`.
pub(crate) fn correct(
    context: Context<'_>,
    memories: &Memories,
    command: Correct,
    items: &mut Vec<Item>,
) -> Result<Verdict> {
    let (txn, project) = (context.txn, &command.project);
    match command.correction {
        Some(Correction::Void(command)) => return void(context, project, *command, items),
        Some(Correction::Merge(merge)) => return moderation::merge(context, project, merge),
        Some(Correction::Bar(bar)) => return moderation::bar(context, project, bar),
        Some(Correction::BeginRescore(())) => rescoring::begin(context, project)?,
        Some(Correction::Rescore(step)) => rescore(context, project, step, items)?,
        Some(Correction::Replay(work)) => memories.step(txn, project, work)?,
        Some(Correction::Settle(end)) => settling::settle(txn, project, &end)?,
        None => {}
    }
    Ok(Ok(()))
}

/// Takes a step in inheriting matches, unless one of them has been revised since it was read.
pub(crate) fn inherit(context: Context<'_>, step: Inherit) -> Result<()> {
    let mut void_flags = Vec::new();
    for old in &step.matches {
        let seen = seen::get(context.txn, &old.project, DataKind::Matches, &old.match_id)?;
        if seen.is_some_and(|seen| seen.revision > old.revision) {
            return Ok(());
        }
        void_flags.push(seen.is_some_and(|seen| seen.is_void));
    }
    inheritance::inherit(context, step, void_flags)
}

fn void(context: Context<'_>, project: &str, command: Void, items: &mut Vec<Item>) -> Result<Verdict> {
    let Some(seen) = seen::get(context.txn, project, DataKind::Matches, &command.match_id)? else {
        return Ok(Err(Refusal::UnknownMatch(command.match_id)));
    };
    if seen.is_void == command.is_void {
        return Ok(Ok(()));
    }
    if let Some(rewrite) = &command.rewrite
        && is_overtaken(context, rewrite, Some(seen))?
    {
        return Ok(Err(Refusal::Overtaken));
    }
    let was_rated = seen.merit.is_some_and(|merit| merit.is_complete);
    if let Err(refusal) = moderation::void(context, project, &command, was_rated)? {
        return Ok(Err(refusal));
    }

    let seen = Seen { is_void: command.is_void, ..seen };
    match command.rewrite {
        Some(rewrite) => store(context, rewrite, seen, items)?,
        None => seen::put(context.txn, project, DataKind::Matches, &command.match_id, &seen)?,
    }
    Ok(Ok(()))
}

/// A step counts as a whole or not at all, so that no match is passed over.
fn rescore(context: Context<'_>, project: &str, step: RescoreStep, items: &mut Vec<Item>) -> Result<()> {
    if !rescoring::is_next(context.txn, project, &step)? {
        return Ok(());
    }
    let mut all_seen = Vec::new();
    for rescored in &step.matches {
        let seen = seen::get(context.txn, project, DataKind::Matches, &rescored.rewrite.document.key)?;
        if is_overtaken(context, &rescored.rewrite, seen)? {
            return Ok(());
        }
        all_seen.push(seen.unwrap_or(Seen { revision: rescored.rewrite.revision, ..Seen::default() }));
    }
    rescoring::take_step(context, project, &step)?;
    step.matches
        .into_iter()
        .zip(all_seen)
        .try_for_each(|(rescored, seen)| store(context, rescored.rewrite, seen, items))
}

fn is_overtaken(context: Context<'_>, rewrite: &Rewrite, seen: Option<Seen>) -> Result<bool> {
    let values: Vec<&str> = rewrite.document.facets.iter().map(|found| found.value.as_str()).collect();
    let erased_since = rewrite.erasures + 1..=context.erasures_before;
    Ok(seen.is_some_and(|seen| seen.revision > rewrite.revision)
        || erasures::may_have_erased_any(context.txn, erased_since, &values)?)
}

/// A replica whose retention has removed the match does not store it again, and tells its sinks all the same.
fn store(context: Context<'_>, rewrite: Rewrite, mut seen: Seen, items: &mut Vec<Item>) -> Result<()> {
    let (txn, Rewrite { origin, document, is_news, .. }) = (context.txn, rewrite);
    seen.revision = seen.revision.saturating_add(is_news.into());
    seen::put(txn, &origin.project, DataKind::Matches, &document.key, &seen)?;
    if let Some(address) = documents::find(txn, &origin.project, DataKind::Matches, &document.key)?
        && let Some(stored) = address.load(txn)?
    {
        address.rewrite(context, stored, &document, seen.revision)?;
    }
    if is_news {
        let body = Body::Document(document.packed);
        let mut item = Item::new(ItemKind::Match, document.key, document.time_unix_us, Arc::new(origin), body);
        (item.revision, item.is_first) = (seen.revision, false);
        items.push(item);
    }
    Ok(())
}
