//! Numbering the changes and the players of one match.

use std::{collections::HashMap, sync::atomic::Ordering::Relaxed};

use matchspool_proto::{
    limits::MAX_PLAYERS,
    v1::{
        DropReason, MatchEnd, MatchEvent, MatchRecord, MatchStart, MetricChange, PlayerJoin, PlayerLeave, RunSummary,
        TeamChange, TeamScore, match_record::Change,
    },
};

use super::Batcher;
use crate::{
    lane::{Op, Record},
    shared::Shared,
};

pub(super) struct MatchLog {
    id: String,
    run: u32,
    next_index: u64,
    /// Each player's number in this match, by handle.
    players: HashMap<u32, u32>,
    /// See [`Shared::lost_changes`].
    lost_before: u64,
}

impl MatchLog {
    /// Sends the start, and describes the match in its run's `summary`.
    pub(super) fn start(record: Record<'_>, summary: &mut RunSummary, shared: &Shared, batcher: &mut Batcher) -> Self {
        let Record { head, mut values } = record;
        let (mode, map, lost_before) = (values.text(), values.text(), values.int() as u64);
        summary.config = [("mode".to_owned(), mode.into()), ("map".to_owned(), map.into())].into();

        let (track, mut settings) =
            (values.fields(|it| shared.player_id(it)), values.fields(|it| shared.player_id(it)));
        if let Ok(boost_ms @ 1..) = i64::try_from(shared.tuning.max_boost_ms) {
            settings.entry("sv_telemetryMaxBoostMs".to_owned()).or_insert(boost_ms.into());
        }
        let mut log =
            Self { id: summary.run_id.clone(), run: head.subject, next_index: 0, players: [].into(), lost_before };
        log.send(
            head.time_us,
            Change::Start(MatchStart { mode: mode.into(), map: map.into(), track, settings }),
            batcher,
        );
        log
    }

    pub(super) fn change(
        &mut self,
        record: Record<'_>,
        shared: &Shared,
        batcher: &mut Batcher,
    ) -> Result<(), DropReason> {
        let Record { head, mut values } = record;
        let player = self.players.get(&head.player).copied().ok_or(DropReason::Invalid);
        let change = match head.op {
            Op::Join => {
                let player_id = shared.player_id(head.player);
                Change::Join(PlayerJoin {
                    player: player.or_else(|_| self.admit(head.player, &player_id))?,
                    player_id,
                    display_name: values.text().into(),
                    team: values.text().into(),
                    car: values.text().into(),
                    is_bot: values.flag(),
                    character: values.text().into(),
                    loadout: values.text().into(),
                })
            }
            Op::Leave => Change::Leave(PlayerLeave { player: player? }),
            Op::ChangeTeam => Change::TeamChange(TeamChange { player: player?, team: values.text().into() }),
            Op::Metric => {
                let (name, _) = (values.text().into(), values.text());
                Change::Metric(MetricChange { player: player?, name, value: values.float(), add: values.flag() })
            }
            Op::TeamScore => Change::TeamScore(TeamScore {
                team: values.text().into(),
                objective: values.text().into(),
                value: values.float(),
                add: values.flag(),
            }),
            Op::MatchEvent => {
                let name = values.text().into();
                let attributes = values.fields(|player| shared.player_id(player));
                Change::Event(MatchEvent { name, player: player.unwrap_or(0), attributes })
            }
            _ => return Err(DropReason::Invalid),
        };
        self.send(head.time_us, change, batcher);
        Ok(())
    }

    pub(super) fn end(mut self, time_us: i64, abandoned: bool, shared: &Shared, batcher: &mut Batcher) {
        let dropped_records = shared.lost_changes(self.run).load(Relaxed).wrapping_sub(self.lost_before);
        self.send(time_us, Change::End(MatchEnd { abandoned, dropped_records }), batcher);
    }

    fn admit(&mut self, handle: u32, player_id: &str) -> Result<u32, DropReason> {
        if player_id.is_empty() {
            return Err(DropReason::Invalid);
        }
        if self.players.len() >= MAX_PLAYERS {
            return Err(DropReason::Capped);
        }
        let number = self.players.len() as u32 + 1;
        Ok(*self.players.entry(handle).or_insert(number))
    }

    fn send(&mut self, time_us: i64, change: Change, batcher: &mut Batcher) {
        batcher.match_record(&self.id, MatchRecord { index: self.next_index, time_us, change: Some(change) });
        self.next_index += 1;
    }
}
