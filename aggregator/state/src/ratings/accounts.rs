//! Who the players are. An *account* is one id, and a player is one account or several that were merged.
//!
//! Outcomes name accounts by number. So an erasure only has to take the id off the account: everyone else's ratings
//! stay a function of the same matches, and nothing leads from those to the player.

use matchspool_model::{ERASED_NAME, Erasure, prepared::RatedPlayer};
use matchspool_queue::{Key, KeyRange, Read, Result, Table, WriteTxn};
use prost::Message;

use crate::{
    context::Context,
    views::players::{MAX_MODES, STANDINGS, Standing},
};

/// By project and number.
pub(crate) const ACCOUNTS: Table<Account> = Table::new("accounts");
/// By project and hashed id: the number of its account. An erased player's stand-in leads to the account that they had.
pub(crate) const NUMBERS: Table<u64> = Table::new("account_numbers");
/// By project, account and mode: the rating that the account's first outcome starts from, without the player's id.
pub(crate) const CHECKPOINTS: Table<Standing> = Table::new("rating_checkpoints");

/// The counter that numbers accounts.
const COUNTER: &str = "accounts";

/// One id.
#[derive(Clone, PartialEq, Message)]
pub struct Account {
    /// The number that outcomes name it by.
    #[prost(uint64, tag = "1")]
    pub number: u64,
    /// The hashed id. It is empty once the player has been erased.
    #[prost(string, tag = "2")]
    pub player_id: String,
    /// The account that it was merged into, which is itself merged into none.
    #[prost(uint64, optional, tag = "3")]
    pub(crate) merged_into: Option<u64>,
    /// The accounts that were merged into it.
    #[prost(uint64, repeated, tag = "4")]
    pub(crate) merged: Vec<u64>,
    #[prost(bool, tag = "5")]
    pub(crate) is_barred: bool,
    /// See [`Erasure::number`].
    #[prost(uint64, tag = "6")]
    pub(crate) erasures_before: u64,
}

/// One player's accounts.
#[derive(Debug, Clone)]
pub struct Player {
    /// The one that they are rated under.
    pub main: Account,
    /// Those that were merged into it.
    pub merged: Vec<Account>,
}

/// Looks at up to `limit` accounts, beginning with the key `from`. Returns the ids of those that were merged, each with the id
/// that it was merged into, and the key to go on from.
pub fn merges(txn: &impl Read, project: &str, from: &Key, limit: usize) -> Result<(Vec<[String; 2]>, Option<Key>)> {
    let prefix = Key::of(project);
    let mut found = ACCOUNTS.list(txn, &KeyRange::under(&prefix).from(prefix.clone().join(from)), limit + 1)?;
    let next = (found.len() > limit).then(|| found.pop()).flatten().map(|(key, _)| key.after(&prefix));
    let mut merges = Vec::new();
    for (_, account) in found.into_iter().filter(|(_, account)| !account.is_erased()) {
        if let Some(main) = account.merged_into {
            merges.push([account.player_id, Account::load(txn, project, main)?.player_id]);
        }
    }
    Ok((merges, next))
}

impl Account {
    /// One whose row was damaged is nobody's.
    pub(crate) fn load(txn: &impl Read, project: &str, number: u64) -> Result<Self> {
        Ok(ACCOUNTS.get(txn, &key(project, number))?.unwrap_or(Self { number, ..Self::default() }))
    }

    pub(crate) fn save(&self, txn: &WriteTxn<'_>, project: &str) -> Result<()> {
        ACCOUNTS.put(txn, &key(project, self.number), self)
    }

    /// Makes its id lead to it again, should damage have cost that.
    pub(crate) fn reindex(&self, txn: &WriteTxn<'_>, project: &str) -> Result<()> {
        if self.is_erased() {
            Ok(())
        } else {
            NUMBERS.put_if_absent(txn, &id_key(project, &self.player_id), &self.number)
        }
    }

    /// Whether it is nobody's.
    pub fn is_erased(&self) -> bool {
        self.player_id.is_empty()
    }
}

impl Player {
    /// The player who has the account with this number.
    pub fn load(txn: &impl Read, project: &str, number: u64) -> Result<Self> {
        let mut main = Account::load(txn, project, number)?;
        if let Some(number) = main.merged_into {
            main = Account::load(txn, project, number)?;
        }
        let merged = main.merged.iter().map(|number| Account::load(txn, project, *number)).collect::<Result<_>>()?;
        Ok(Self { main, merged })
    }

    /// The player who has this hashed id, if it has an account. One who has not played since an earlier release has none.
    pub fn find(txn: &impl Read, project: &str, player_id: &str) -> Result<Option<Self>> {
        let player = number_of(txn, project, player_id)?.map(|number| Self::load(txn, project, number)).transpose()?;
        Ok(player.filter(|player| !player.main.is_erased()))
    }

    /// The ids that belong to the same player as this one.
    pub fn other_ids(txn: &impl Read, project: &str, player_id: &str) -> Result<Vec<String>> {
        let player = Self::find(txn, project, player_id)?;
        let ids = player.iter().flat_map(Self::accounts).map(|account| account.player_id.clone());
        Ok(ids.filter(|other| !other.is_empty() && other != player_id).collect())
    }

    /// The main one first.
    pub fn accounts(&self) -> impl Iterator<Item = &Account> {
        std::iter::once(&self.main).chain(&self.merged)
    }

    /// Whether they are left off the leaderboards.
    pub fn is_barred(&self) -> bool {
        self.accounts().any(|account| account.is_barred)
    }

    /// What their ratings in `mode` start from. Two accounts' ratings cannot be added, so it is that with more matches.
    pub(crate) fn checkpoint(&self, txn: &impl Read, project: &str, mode: &str) -> Result<Option<Standing>> {
        let mut all = Vec::new();
        for account in self.accounts() {
            all.extend(CHECKPOINTS.get(txn, &checkpoint_key(project, account.number, mode))?);
        }
        Ok(combine(all))
    }
}

/// One checkpoint for a player who has these.
pub(crate) fn combine(checkpoints: Vec<Standing>) -> Option<Standing> {
    checkpoints.into_iter().reduce(|one, other| {
        let (matches, score_sum) = (one.matches + other.matches, one.score_sum + other.score_sum);
        let last_unix_us = one.last_unix_us.max(other.last_unix_us);
        Standing { matches, score_sum, last_unix_us, ..if other.matches > one.matches { other } else { one } }
    })
}

pub(crate) fn number_of(txn: &impl Read, project: &str, player_id: &str) -> Result<Option<u64>> {
    NUMBERS.get(txn, &id_key(project, player_id))
}

/// The number of a player's account, which is opened if they have none.
pub(crate) fn number_for(context: Context<'_>, project: &str, player: &RatedPlayer) -> Result<u64> {
    if let Some(number) = number_of(context.txn, project, &player.player_id)? {
        return Ok(number);
    }
    let is_stand_in = player.display_name.as_deref() == Some(ERASED_NAME)
        && (1..=context.erasures_before).any(|number| Erasure::stand_in_of(number) == player.player_id);
    if !is_stand_in {
        return open(context, project, &player.player_id);
    }
    let number = open_for_nobody(context.txn, project)?;
    NUMBERS.put(context.txn, &id_key(project, &player.player_id), &number).map(|()| number)
}

/// Opens an account for an id that has none. The ratings that an earlier release gave the id become its checkpoints.
pub(crate) fn open(context: Context<'_>, project: &str, player_id: &str) -> Result<u64> {
    let Context { txn, erasures_before, .. } = context;
    let number = txn.next_number(COUNTER)?;
    Account { number, player_id: player_id.into(), erasures_before, ..Account::default() }.save(txn, project)?;
    NUMBERS.put(txn, &id_key(project, player_id), &number)?;
    for (_, standing) in STANDINGS.list(txn, &KeyRange::under(&id_key(project, player_id)), MAX_MODES)? {
        let key = checkpoint_key(project, number, &standing.mode);
        CHECKPOINTS.put(txn, &key, &Standing { player_id: String::new(), ..standing })?;
    }
    Ok(number)
}

/// Opens an account for a player who has been erased, and so has no standing.
pub(crate) fn open_for_nobody(txn: &WriteTxn<'_>, project: &str) -> Result<u64> {
    let number = txn.next_number(COUNTER)?;
    Account { number, ..Account::default() }.save(txn, project).map(|()| number)
}

/// Takes the id and the names off the account that `erasure` reaches, if there is one, and returns its number. The
/// names in its appearances are left to the erasure's job.
pub(crate) fn erase(txn: &WriteTxn<'_>, erasure: &Erasure) -> Result<Option<u64>> {
    let Erasure { project, player_id, .. } = erasure;
    let Some(number) = number_of(txn, project, player_id)? else { return Ok(None) };
    let account = Account::load(txn, project, number)?;
    if !erasure.reaches(project, account.erasures_before) {
        return Ok(None);
    }
    Account { player_id: String::new(), ..account }.save(txn, project)?;
    NUMBERS.remove(txn, &id_key(project, player_id))?;
    NUMBERS.put(txn, &id_key(project, &erasure.stand_in()), &number)?;
    for (key, checkpoint) in CHECKPOINTS.list(txn, &KeyRange::under(&key(project, number)), MAX_MODES)? {
        CHECKPOINTS.put(txn, &key, &Standing { display_name: None, ..checkpoint })?;
    }
    Ok(Some(number))
}

/// What the keys of an account's rows begin with, in every table that has them.
pub(crate) fn key(project: &str, number: u64) -> Key {
    Key::of(project).number(number)
}

pub(crate) fn checkpoint_key(project: &str, number: u64, mode: &str) -> Key {
    key(project, number).text(mode)
}

fn id_key(project: &str, player_id: &str) -> Key {
    Key::of(project).text(player_id)
}
