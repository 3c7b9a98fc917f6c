//! Storing uploads. A module's symbols change in one step, when all blocks of an upload have come.

use matchspool_model::{
    DataKind,
    diagnosis::{FinishUpload, Upload, UploadStep},
};
use matchspool_queue::{Key, Read, Result, Table, WriteTxn};
use matchspool_symbols::{Coverage, PackedBlock, Part};
use prost::Message;

use crate::context::Context;

/// By project and build id.
pub const FILES: Table<StoredFile> = Table::new("symbol_files");
/// By [`upload_key`] and the block's first address.
pub(crate) const BLOCKS: Table<PackedBlock> = Table::new(DataKind::Symbols.table());
/// By [`upload_key`]: the uploads that are under way or were given up, and those whose blocks are to be removed.
pub(crate) const UNFINISHED: Table<Unfinished> = Table::new("symbol_uploads");
pub(crate) const DISCARDED: Table<()> = Table::new("discarded_symbols");
/// By project and build id: the modules whose stored crashes are to be named, each with the key at which that goes on.
pub(crate) const TO_APPLY: Table<Vec<u8>> = Table::new("new_symbols");

/// The symbols of one module.
#[derive(Clone, PartialEq, Message)]
pub struct StoredFile {
    /// That of the file that they are from.
    #[prost(string, tag = "1")]
    pub name: String,
    /// How much they know.
    #[prost(enumeration = "Coverage", tag = "2")]
    pub coverage: i32,
    /// The size of their blocks.
    #[prost(uint64, tag = "3")]
    pub bytes: u64,
    /// When they came.
    #[prost(int64, tag = "4")]
    pub uploaded_ms: i64,
    /// When they came, or last named a crash. Retention goes by this.
    #[prost(int64, tag = "5")]
    pub(crate) used_ms: i64,
    #[prost(fixed64, tag = "6")]
    pub(crate) upload: u64,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Unfinished {
    #[prost(uint64, tag = "1")]
    blocks: u64,
    #[prost(uint64, tag = "2")]
    bytes: u64,
    #[prost(int64, tag = "3")]
    pub(crate) touched_ms: i64,
}

/// An upload that was to be finished lacks some of its blocks.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(
    "{stored} of the upload's {sent} blocks are here; upload it again, to one aggregator, and check that the \
     retention of symbols and the quota have room for it"
)]
pub struct Incomplete {
    stored: u64,
    sent: u64,
}

/// The symbols of the module with this build id.
pub fn get(txn: &impl Read, project: &str, build_id: &str) -> Result<Option<StoredFile>> {
    FILES.get(txn, &file_key(project, build_id))
}

pub(crate) fn file_key(project: &str, build_id: &str) -> Key {
    Key::of(project).text(build_id)
}

pub(crate) fn upload_key(file: &Key, upload: u64) -> Key {
    file.clone().number(upload)
}

pub(crate) fn upload(context: Context<'_>, command: Upload) -> Result<std::result::Result<(), Incomplete>> {
    let (file, number) = (file_key(&command.project, &command.build_id), command.number);
    let is_finished = FILES.get(context.txn, &file)?.is_some_and(|stored| stored.upload == number);
    match command.step {
        _ if is_finished => Ok(Ok(())),
        Some(UploadStep::Store(part)) => store(context, &upload_key(&file, number), part).map(Ok),
        Some(UploadStep::Finish(whole)) => finish(context, &file, number, whole),
        None => Ok(Ok(())),
    }
}

/// Notes that the module's symbols are in use, and says whether it has any.
pub(crate) fn touch(context: Context<'_>, project: &str, build_id: &str) -> Result<bool> {
    let Some(stored) = get(context.txn, project, build_id)? else { return Ok(false) };
    FILES.put(context.txn, &file_key(project, build_id), &StoredFile { used_ms: context.now_ms, ..stored })?;
    Ok(true)
}

/// Takes a module's symbols out of use. A job then removes their blocks.
pub(crate) fn discard_file(txn: &WriteTxn<'_>, file: &Key, stored: &StoredFile) -> Result<()> {
    FILES.remove(txn, file)?;
    discard_upload(txn, &upload_key(file, stored.upload))
}

pub(crate) fn discard_upload(txn: &WriteTxn<'_>, upload: &Key) -> Result<()> {
    UNFINISHED.remove(txn, upload)?;
    DISCARDED.put(txn, upload, &())
}

fn store(context: Context<'_>, upload: &Key, part: Part) -> Result<()> {
    let txn = context.txn;
    if DISCARDED.get(txn, upload)?.is_some() {
        return Ok(());
    }
    let mut progress = UNFINISHED.get(txn, upload)?.unwrap_or_default();
    for block in part.blocks {
        let key = upload.clone().number(block.start);
        if BLOCKS.get(txn, &key)?.is_none() {
            BLOCKS.put(txn, &key, &block)?;
            progress.blocks += 1;
            progress.bytes += block.encoded_len() as u64;
        }
    }
    UNFINISHED.put(txn, upload, &Unfinished { touched_ms: context.now_ms, ..progress })
}

fn finish(
    context: Context<'_>,
    file: &Key,
    number: u64,
    whole: FinishUpload,
) -> Result<std::result::Result<(), Incomplete>> {
    let (Context { txn, now_ms, .. }, upload) = (context, upload_key(file, number));
    let Unfinished { blocks, bytes, .. } = UNFINISHED.get(txn, &upload)?.unwrap_or_default();
    if blocks != whole.blocks || blocks == 0 {
        return Ok(Err(Incomplete { stored: blocks, sent: whole.blocks }));
    }
    match FILES.get(txn, file)? {
        // A stripped file has the build id of the whole one, and must not take its place.
        Some(earlier) if earlier.coverage > whole.coverage => return discard_upload(txn, &upload).map(Ok),
        Some(earlier) => discard_file(txn, file, &earlier)?,
        None => {}
    }
    let FinishUpload { name, coverage, .. } = whole;
    UNFINISHED.remove(txn, &upload)?;
    FILES.put(
        txn,
        file,
        &StoredFile { name, coverage, bytes, uploaded_ms: now_ms, used_ms: now_ms, upload: number },
    )?;
    TO_APPLY.put(txn, file, &Vec::new()).map(Ok)
}
