//! Giving frames their functions, files and lines.

use std::collections::{BTreeMap, HashMap};

use matchspool_model::documents::StackFrame;
use matchspool_proto::limits::{MAX_STACK_FRAMES, MAX_SYMBOL_BYTES};
use matchspool_queue::{Key, KeyRange, Read, Result};
use matchspool_symbols::{Block, Place};
use prost::Message;

use super::files::{self, BLOCKS};

/// The blocks that are kept open, by their size once opened.
const MAX_OPEN_BYTES: usize = 8 << 20;

/// Names the stacks of one project. It remembers what it has looked up, since stacks have most of their frames in common.
pub struct Namer<'a, R> {
    txn: &'a R,
    project: &'a str,
    /// By build id: what the keys of the module's blocks begin with, if it has symbols.
    modules: HashMap<String, Option<Key>>,
    /// By their keys.
    open_blocks: BTreeMap<Key, Block>,
    open_bytes: usize,
    /// By the key that a block at the frame's offset would have.
    named: BTreeMap<Key, Vec<StackFrame>>,
    spent_bytes: usize,
}

impl<'a, R: Read> Namer<'a, R> {
    /// It has looked at nothing yet.
    pub fn new(txn: &'a R, project: &'a str) -> Self {
        let (open_blocks, named) = Default::default();
        Self { txn, project, modules: HashMap::new(), open_blocks, open_bytes: 0, named, spent_bytes: 0 }
    }

    /// How many bytes it has opened and written so far, which is what its time and memory follow.
    pub fn spent_bytes(&self) -> usize {
        self.spent_bytes
    }

    /// Names the frames whose modules have symbols, and adds one for each inlined call. The others stay as they are, so
    /// it can be done again when more symbols have come.
    pub fn name(&mut self, stack: &mut Vec<StackFrame>) -> Result<()> {
        let mut room_for_inlined = MAX_STACK_FRAMES;
        for call in std::mem::take(stack).split_inclusive(|frame| !frame.inlined) {
            let Some(frame) = call.last() else { continue };
            let named = self.look_up(frame)?.filter(|named| !named.is_empty()).unwrap_or(call);
            let left_out = (named.len() - 1).saturating_sub(room_for_inlined);
            room_for_inlined -= named.len() - 1 - left_out;
            let in_same_place = |named: &StackFrame| StackFrame {
                module: frame.module.clone(),
                build_id: frame.build_id.clone(),
                offset: frame.offset,
                interrupted: frame.interrupted && !named.inlined,
                ..named.clone()
            };
            stack.extend(named.iter().skip(left_out).map(in_same_place));
        }
        self.spent_bytes += stack.iter().map(Message::encoded_len).sum::<usize>();
        Ok(())
    }

    fn look_up(&mut self, frame: &StackFrame) -> Result<Option<&[StackFrame]>> {
        let Some(build_id) = &frame.build_id else { return Ok(None) };
        if !self.modules.contains_key(build_id) {
            let stored = files::get(self.txn, self.project, build_id)?;
            let prefix =
                stored.map(|stored| files::upload_key(&files::file_key(self.project, build_id), stored.upload));
            self.modules.insert(build_id.clone(), prefix);
        }
        let Some(prefix) = self.modules.get(build_id).cloned().flatten() else { return Ok(None) };

        let key = prefix.clone().number(frame.offset);
        if !self.named.contains_key(&key) {
            let places = self.block_at(&prefix, &key)?.map(|block| block.places(frame.offset)).unwrap_or_default();
            let frames = places.iter().zip(1..).map(|(place, number)| as_frame(place, number < places.len())).collect();
            self.named.insert(key.clone(), frames);
        }
        Ok(self.named.get(&key).map(Vec::as_slice))
    }

    /// The last block under `prefix` that begins at or before `key`.
    fn block_at(&mut self, prefix: &Key, key: &Key) -> Result<Option<&Block>> {
        let up_to_key = KeyRange::under(prefix).before(key.clone().successor()).reversed();
        let Some((block_key, packed)) = BLOCKS.first(self.txn, &up_to_key)? else { return Ok(None) };
        if !self.open_blocks.contains_key(&block_key) {
            if self.open_bytes > MAX_OPEN_BYTES {
                (self.open_blocks, self.open_bytes) = Default::default();
            }
            let Some(block) = packed.open() else { return Ok(None) };
            self.open_blocks.insert(block_key.clone(), block);
            self.open_bytes += packed.plain_bytes();
            self.spent_bytes += packed.plain_bytes();
        }
        Ok(self.open_blocks.get(&block_key))
    }
}

fn as_frame(place: &Place<'_>, inlined: bool) -> StackFrame {
    let text = |text: &str| text[..text.floor_char_boundary(MAX_SYMBOL_BYTES)].to_owned();
    let (function, file) = (place.function.map(text), place.file.map(text));
    StackFrame { function, file, line: place.line, inlined, ..StackFrame::default() }
}
