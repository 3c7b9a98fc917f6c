//! Scoring a match that came record by record.

use matchspool_model::{
    command::{CloseMatch, Closing, Command, MatchRecords},
    documents::DeadReason,
};
use matchspool_proto::v1::DropReason;

use crate::{assembly, documents::dead_batch, matches::Circumstances, settings::Preparer};

impl Preparer {
    /// The command that closes a match with the scores that its records come to.
    pub fn close(&self, open: MatchRecords, now_ms: i64) -> Command {
        let MatchRecords { name, origin, records, count, has_all, erasures } = open;
        let kept = records.len() as u64;
        let is_whole = has_all && kept == count;

        let privacy = self.privacy(&origin.project);
        let closing = match assembly::assemble(&name.match_id, &origin, records, is_whole, &privacy) {
            Ok(None) => None,
            Ok(Some(assembled)) => {
                let further_events = assembled.further_events;
                let circumstances = Circumstances { records: kept, sent_unix_us: origin.unix_us(0), further_events };
                Some(Closing::Scored(self.score(&origin, assembled.report, circumstances)))
            }
            Err(error) => {
                let detail = format!("match {:?} makes no report: {error}", name.match_id);
                let reason = DeadReason::Dropped(DropReason::Invalid);
                Some(Closing::Invalid(dead_batch(&origin, reason, detail, now_ms)))
            }
        };
        Command::CloseMatch(Box::new(CloseMatch { name, records: count, erasures, is_whole, closing }))
    }
}
