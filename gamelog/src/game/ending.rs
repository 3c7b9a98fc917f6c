//! How a game ends, and when it is reported.

use super::{Context, Game, Play};
use crate::Output;
use crate::report::{Draft, Progress};

impl Game {
    /// Whether the game's last `Exit:` and its scoreboard have come, and are not yet reported.
    pub(crate) fn has_unreported_result(&self) -> bool {
        self.result.is_some() && !self.reported && !self.awaits_rows() && !self.awaits_second_half()
    }

    pub(crate) fn report_result(&mut self, context: &mut Context<'_>) {
        if let Some(result) = self.result.as_ref().filter(|_| !self.reported) {
            let progress = if self.awaits_second_half() { Progress::OneHalf } else { Progress::Ended };
            self.emit(result, progress, context);
            self.reported = true;
        }
    }

    /// The server has moved on, whether the game was decided or not.
    pub(crate) fn close(mut self, context: &mut Context<'_>) {
        if self.is_in_second_half() {
            self.emit(&self.play.stopped(), Progress::Unfinished, context);
        } else if self.result.is_some() {
            self.report_result(context);
        } else if !self.is_all_warm_up() {
            self.name_at_end(context);
            self.emit(&self.play.stopped(), Progress::Unfinished, context);
        }
    }

    /// The log ends here, and does not show that the server has moved on.
    pub(crate) fn finish(self, context: &mut Context<'_>) {
        match &self.result {
            Some(half) if self.awaits_second_half() && !self.has_resumed => {
                self.emit(half, Progress::Unfinished, context);
            }
            _ => self.close(context),
        }
    }

    /// The log ends here, but may grow. Returns whether the game was held back because its id could still change.
    pub(crate) fn suspend(self, context: &mut Context<'_>) -> bool {
        if self.id.is_none() {
            return !self.is_all_warm_up() && !self.play.roster.participants().is_empty();
        }

        // Half a scoreboard must not pass for the result, or the whole one could never replace it.
        match &self.result {
            Some(result) if self.awaits_rows() && result.roster.connected.values().any(|p| p.scoreboard.is_some()) => {
                self.emit(result, Progress::Unfinished, context);
            }
            _ => self.finish(context),
        }
        false
    }

    pub(super) fn exit(&mut self, reason: &str, context: &mut Context<'_>) {
        if self.result.is_none() {
            self.name_at_end(context);
        }

        let mut result = self.play.stopped();
        result.winner = result.title.winner(reason);
        let earlier = self.result.replace(result);
        self.first_result = self.first_result.take().or(earlier);

        self.play.count_times();
        self.exits += 1;
        (self.reported, self.in_scoreboard, self.play.in_break) = (false, true, true);
    }

    pub(super) fn awaits_second_half(&self) -> bool {
        self.has_halves && self.exits == 1
    }

    pub(super) fn is_in_second_half(&self) -> bool {
        self.awaits_second_half() && self.has_resumed
    }

    /// Whether the lines so far end in a scoreboard that lacks someone who is playing.
    fn awaits_rows(&self) -> bool {
        let mut players = self.result.iter().flat_map(|result| result.roster.connected.values());
        self.in_scoreboard && players.any(|p| p.played && !p.profile.spectating && p.scoreboard.is_none())
    }

    fn emit(&self, play: &Play, progress: Progress, context: &mut Context<'_>) {
        let Some(id) = &self.id else { return };
        let draft = Draft {
            id,
            header: &self.header,
            doubts: self.doubts,
            play,
            first_result: if self.is_in_second_half() { self.result.as_ref() } else { self.first_result.as_ref() },
            has_halves: self.has_halves,
            progress,
            exits: self.exits,
            has_clock: self.clock.is_some(),
        };
        context.out.extend(draft.build(context.privacy).map(Output::Match));
    }
}
