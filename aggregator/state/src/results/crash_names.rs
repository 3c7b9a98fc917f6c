//! Naming a crash's stack, when the crash comes and again when symbols do. Its group follows from the names.
//!
//! Both happen within a commit, so a crash and its symbols meet whichever comes first. Crashes are few. Hangs and slow
//! frames are many, belong to no group, and are named when they are read.

use matchspool_model::{
    Facet, Packed,
    documents::{Crash, Document},
    grouping,
    prepared::{CrashGist, Gist, PreparedDocument},
};
use matchspool_queue::Result;

use crate::{
    context::Context,
    symbols::{Namer, files},
    views::{
        crash_groups::{self, Member},
        documents::Address,
    },
};

/// Names a crash that is about to be stored, if any of its modules has symbols. Any other document stays as it is.
pub(super) fn name_new(context: Context<'_>, project: &str, document: &mut PreparedDocument) -> Result<()> {
    let Some(Gist::Crash(gist)) = &mut document.gist else { return Ok(()) };
    let mut has_symbols = false;
    for module in document.facets.iter().filter(|found| found.facet == Facet::Module.name()) {
        has_symbols |= files::touch(context, project, &module.value)?;
    }
    let Some((_, named)) = has_symbols.then(|| rename(context, project, &document.packed)).transpose()?.flatten()
    else {
        return Ok(());
    };

    for found in document.facets.iter_mut().filter(|found| found.facet == Facet::Fingerprint.name()) {
        found.value.clone_from(&named.fingerprint);
    }
    *gist = CrashGist { is_further: gist.is_further, ..CrashGist::of(&named) };
    document.packed = Packed::new(&named.into());
    Ok(())
}

/// Names a stored crash, and moves it to the group that it then belongs to. Sinks have had it, and are not sent it again.
pub(crate) fn name_stored(context: Context<'_>, address: &Address<'_>) -> Result<()> {
    let (Some(mut stored), project) = (address.load(context.txn)?, address.project) else { return Ok(()) };
    let Some(packed) = &stored.packed else { return Ok(()) };
    let Some((old_fingerprint, named)) = rename(context, project, packed)? else { return Ok(()) };

    let (header, gist) = (named.header.clone(), CrashGist::of(&named));
    address.refile(context.txn, &mut stored, Facet::Fingerprint, &old_fingerprint, &gist.fingerprint)?;
    stored.packed = Some(Packed::new(&named.into()));
    address.save(context.txn, stored)?;
    let (build, server_id, time_unix_us) = (&header.build, &header.server_id, address.time_unix_us());
    let member = Member { project, crash_id: &header.id, build, server_id, time_unix_us };
    crash_groups::regroup(context, &member, &old_fingerprint, &gist)
}

/// The fingerprint that the crash had, and the crash with today's names. `None` if those change nothing.
fn rename(context: Context<'_>, project: &str, packed: &Packed) -> Result<Option<(String, Crash)>> {
    let Some(Document::Crash(mut crash)) = packed.open("", 0) else { return Ok(None) };
    let (mut namer, stack_before) = (Namer::new(context.txn, project), crash.stack.clone());
    namer.name(&mut crash.stack)?;
    context.txn.add_work(2 * packed.plain_bytes() + namer.spent_bytes());
    let old_fingerprint = crash.fingerprint.clone();
    crash.fingerprint = grouping::fingerprint(&crash).unwrap_or_else(|| old_fingerprint.clone());
    Ok((crash.stack != stack_before).then_some((old_fingerprint, *crash)))
}
