//! What is kept of a batch that has kinds of record which only a later release knows.

use bytes::Bytes;
use matchspool_proto::v1::{AdmittedBatch, Records};
use matchspool_scoring::{Privacy, Report};
use prost::Message;

/// `entry`, an encoded `AdmittedBatch` that opens into `records`, without the raw ids that this release can find in it.
pub(crate) fn without_raw_ids(entry: &Bytes, mut records: Records, privacy: &Privacy) -> Bytes {
    let mut has_changed = privacy.scrub_records(&mut records);
    for report in &mut records.match_reports {
        let cleaned = Report::parse(report.json.as_bytes(), privacy).map(|report| report.to_json()).unwrap_or_default();
        (report.json, has_changed) = (String::from_utf8_lossy(&cleaned).into_owned(), true);
    }
    let repacked = || {
        let mut admitted = AdmittedBatch::decode(entry.clone()).ok()?;
        admitted.batch = Some(admitted.batch?.with_known_records(&records).ok()?);
        Some(admitted.encode_to_vec().into())
    };
    // The batch has been opened once already, so it opens again.
    if has_changed { repacked().unwrap_or_default() } else { entry.clone() }
}
