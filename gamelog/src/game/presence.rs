//! The lines that tell who comes, who goes, and on which team they are.

use matchspool_scoring::Privacy;

use super::Game;
use super::account::Account;
use super::player::Profile;
use crate::text::{Info, Slot, plain_name};

impl Game {
    /// A slot can be taken over with no `ClientDisconnect:`, and a bot's userinfo comes just before its connect.
    /// `replaced` has the slot and the former profile, if the line before this one was a userinfo.
    pub(super) fn connect(&mut self, slot: Slot, details: &str, replaced: Option<(Slot, Profile)>, privacy: &Privacy) {
        let (roster, now) = (&mut self.play.roster, self.play.now);
        if roster.at(slot).begun {
            let newcomer = replaced.filter(|(at, _)| *at == slot);
            let newcomer = newcomer.map(|(_, former)| std::mem::replace(&mut roster.at(slot).profile, former));
            roster.disconnect(slot, now);
            newcomer.into_iter().for_each(|profile| roster.at(slot).profile = profile);
        }
        roster.at(slot).arrived_at = now;

        if !details.is_empty() {
            self.set_account(slot, Account::from_connect(details, privacy));
            let quoted_name = details.split('"').nth(1).unwrap_or_default();
            self.play.roster.at(slot).overhear_name(quoted_name);
        }
    }

    pub(super) fn userinfo(&mut self, slot: Slot, info: Info<'_>, privacy: &Privacy) {
        let name = plain_name(info.get("n").unwrap_or_default());
        if let Some((_, account)) = self.unclaimed_account.take().filter(|(owner, _)| *owner == name) {
            self.set_account(slot, account);
        }

        let title = self.play.title;
        let account = Account::from_userinfo(info, &title, privacy);
        let has_bot_name = title.bot_name_start.is_some_and(|start| name.starts_with(start));
        if !self.make_way_for(slot, &account) {
            self.replaced = Some((slot, self.play.roster.at(slot).profile.clone()));
        }

        self.play.set_team(slot, info.number("t").unwrap_or(0));
        let profile = &mut self.play.roster.at(slot).profile;
        profile.rename(if name.is_empty() { format!("Player {slot}") } else { name });
        profile.set_guid(account.guid);
        (profile.is_bot, profile.from_userinfo) = (account.is_bot || has_bot_name, true);
    }

    pub(super) fn own_userinfo(&mut self, slot: Option<Slot>, info: Info<'_>, privacy: &Privacy) {
        let account = Account::from_userinfo(info, &self.play.title, privacy);
        match slot {
            Some(slot) => self.set_account(slot, account),
            None => self.unclaimed_account = info.get("name").map(|name| (plain_name(name), account)),
        }
    }

    fn set_account(&mut self, slot: Slot, account: Account) {
        self.make_way_for(slot, &account);
        let player = self.play.roster.at(slot);
        player.has_bot_account = account.is_bot;
        player.profile.set_guid(account.guid);
    }

    /// Ends the connection in `slot` if `account` is someone else's, and says whether it did.
    fn make_way_for(&mut self, slot: Slot, account: &Account) -> bool {
        let former = &self.play.roster.at(slot).profile.guid;
        let is_another = former.is_some() && account.guid.is_some() && *former != account.guid;
        if is_another {
            self.play.roster.disconnect(slot, self.play.now);
        }
        is_another
    }
}
