//! Names and players, registered once so that recording deals only in small numbers.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
};

use crate::value::cut_name;

pub(crate) const MAX_PASSES: usize = 28;
pub(crate) const MAX_GAUGES: usize = 64;
pub(crate) const MAX_COUNTERS: usize = 64;
pub(crate) const MAX_EVENT_KEYS: usize = 64;
const MAX_EVENT_TYPES: usize = 4096;

/// A player's handle lasts until at least half this many others have been registered.
const MAX_PLAYERS: usize = 16_384;

/// The index in a handle that stands for nothing.
const NONE: u32 = u32::MAX;

/// An event's name and the keys of its attributes, from [`Telemetry::event_type`](crate::Telemetry::event_type).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct EventType {
    pub(crate) index: u32,
    /// An event is left out when a random `u32` is below this.
    pub(crate) skip_below: u32,
}

/// A named part of the frame, from [`Telemetry::pass`](crate::Telemetry::pass).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Pass(pub(crate) u32);

/// A value that goes up and down, from [`Telemetry::gauge`](crate::Telemetry::gauge).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Gauge(pub(crate) u32);

/// A count that only rises, from [`Telemetry::counter`](crate::Telemetry::counter).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Counter(pub(crate) u32);

/// A player, from [`Recorder::join`](crate::Recorder::join) or [`Telemetry::player`](crate::Telemetry::player).
/// The default is nobody.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Player(pub(crate) u32);

/// Lets handles cross a language boundary as plain numbers, of which 0 always stands for nothing.
macro_rules! handle_bits {
    ($($handle:ident + $shift:literal),*) => {$(
        impl $handle {
            /// The handle as a number, for bindings to other languages. 0 stands for nothing.
            pub fn to_bits(self) -> u32 {
                self.0.wrapping_add($shift)
            }

            /// The reverse of [`to_bits`](Self::to_bits). Any other number is harmless.
            #[inline]
            pub fn from_bits(bits: u32) -> Self {
                Self(bits.wrapping_sub($shift))
            }
        }
    )*};
}
pub(crate) use handle_bits;

handle_bits!(Pass + 1, Gauge + 1, Counter + 1, Player + 0);

impl EventType {
    /// The handle as a number, for bindings to other languages. 0 stands for nothing.
    pub fn to_bits(self) -> u64 {
        u64::from(self.index.wrapping_add(1)) | u64::from(self.skip_below) << 32
    }

    /// The reverse of [`to_bits`](Self::to_bits). Any other number is harmless.
    #[inline]
    pub fn from_bits(bits: u64) -> Self {
        Self { index: (bits as u32).wrapping_sub(1), skip_below: (bits >> 32) as u32 }
    }
}

/// What an [`EventType`] stands for. The flight recorder stores it in this form.
#[derive(Clone, PartialEq, prost::Message)]
pub(crate) struct Shape {
    #[prost(string, tag = "1")]
    pub(crate) name: String,
    #[prost(string, repeated, tag = "2")]
    pub(crate) keys: Vec<String>,
    /// 0 if all are kept.
    #[prost(double, tag = "3")]
    pub(crate) sample_rate: f64,
}

macro_rules! built_in {
    ($($variant:ident $name:literal $keys:tt,)*) => {
        /// The events behind the typed recorders. They are registered first, in this order.
        #[derive(Clone, Copy)]
        pub(crate) enum BuiltIn { $($variant),* }

        const BUILT_IN: &[(BuiltIn, &str, &[&str])] = &[$((BuiltIn::$variant, $name, &$keys)),*];
    };
}

built_in! {
    Kill "kill" ["victim", "weapon"],
    Death "death" ["cause"],
    Pickup "pickup" ["item"],
    Reward "reward" ["reward", "amount"],
    Phase "phase_change" ["phase"],
    WeaponFire "weapon_fire" ["weapon"],
    WeaponHit "weapon_hit" ["weapon", "damage"],
    Heat "heat" ["kind", "level"],
    DamageChain "damage_chain" ["source", "length", "damage"],
    Artifact "artifact" ["artifact", "tier", "damage", "healed", "blocked"],
}

impl BuiltIn {
    pub(crate) fn of(index: u32) -> Option<Self> {
        BUILT_IN.get(index as usize).map(|entry| entry.0)
    }

    pub(crate) fn shapes() -> impl Iterator<Item = Shape> {
        BUILT_IN.iter().map(|(_, name, keys)| Shape::new(name, keys, 1.0))
    }

    #[inline]
    pub(crate) fn event_type(self) -> EventType {
        EventType { index: self as u32, skip_below: 0 }
    }
}

impl Shape {
    pub(crate) fn new(name: &str, keys: &[&str], sample_rate: f64) -> Self {
        Self {
            name: cut_name(name).to_owned(),
            keys: keys.iter().map(|key| cut_name(key).to_owned()).collect(),
            sample_rate: if sample_rate < 1.0 { sample_rate.max(1e-9) } else { 0.0 },
        }
    }
}

/// Every name registered so far. The lists only grow.
#[derive(Clone, Default)]
pub(crate) struct Names {
    pub(crate) events: Vec<Arc<Shape>>,
    pub(crate) passes: Vec<String>,
    pub(crate) gauges: Vec<String>,
    pub(crate) counters: Vec<String>,
}

impl Names {
    pub(crate) fn built_in() -> Self {
        Self { events: BuiltIn::shapes().map(Arc::new).collect(), ..Self::default() }
    }

    /// Finds or adds an event type. `added` is called for a new one.
    pub(crate) fn event_type(&mut self, shape: Shape, added: impl FnOnce(u32, &Shape)) -> EventType {
        let skip_below = if shape.sample_rate > 0.0 { ((1.0 - shape.sample_rate) * 2f64.powi(32)) as u32 } else { 0 };
        // The built-in ones are skipped, so that a game's own `weapon_hit` is not taken for one and rolled up.
        let known = self.events.iter().zip(0..).skip(BUILT_IN.len()).find(|(known, _)| ***known == shape);
        if let Some((_, index)) = known {
            return EventType { index, skip_below };
        }
        if shape.name.is_empty() || shape.keys.len() > MAX_EVENT_KEYS || self.events.len() >= MAX_EVENT_TYPES {
            return EventType::from_bits(0);
        }
        added(self.events.len() as u32, &shape);
        self.events.push(shape.into());
        EventType { index: self.events.len() as u32 - 1, skip_below }
    }
}

/// Finds `name` in `list`, or adds it if there is room. `added` is called for a new one.
pub(crate) fn index_in(list: &mut Vec<String>, limit: usize, name: &str, added: impl FnOnce(u32, &str)) -> u32 {
    let name = cut_name(name);
    if let Some(index) = list.iter().position(|known| known == name) {
        return index as u32;
    }
    if name.is_empty() || list.len() >= limit {
        return NONE;
    }
    added(list.len() as u32, name);
    list.push(name.to_owned());
    list.len() as u32 - 1
}

/// The hashed ids of the latest players. Handles count from 1.
#[derive(Default)]
pub(crate) struct Players {
    ids: VecDeque<Arc<str>>,
    handles: HashMap<Arc<str>, u32>,
    latest: u32,
}

impl Players {
    pub(crate) fn register(&mut self, hashed_id: &str) -> Player {
        let fresh = |handle: &&u32| (self.latest.wrapping_sub(**handle) as usize) < MAX_PLAYERS / 2;
        if let Some(&handle) = self.handles.get(hashed_id).filter(fresh) {
            return Player(handle);
        }

        if self.ids.len() == MAX_PLAYERS
            && let Some(oldest) = self.ids.pop_back()
            && self.handles.get(&oldest) == Some(&self.latest.wrapping_sub(MAX_PLAYERS as u32 - 1))
        {
            self.handles.remove(&oldest);
        }
        let id = Arc::<str>::from(hashed_id);
        self.latest = self.latest.wrapping_add(1);
        self.ids.push_front(id.clone());
        self.handles.insert(id, self.latest);
        Player(self.latest)
    }

    /// The hashed id behind a handle, or the empty string.
    pub(crate) fn id(&self, handle: u32) -> &str {
        self.ids.get(self.latest.wrapping_sub(handle) as usize).map_or("", |id| id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn players_are_bounded_and_a_handle_never_names_another() {
        let mut players = Players::default();
        let first = players.register("first");
        assert_eq!((players.register("first"), players.id(first.0), players.id(0)), (first, "first", ""));

        let last = (0..MAX_PLAYERS * 2).map(|number| players.register(&number.to_string())).collect::<Vec<_>>().pop();
        assert_eq!((players.ids.len(), players.handles.len()), (MAX_PLAYERS, MAX_PLAYERS));
        assert_eq!((players.id(first.0), players.id(last.unwrap().0)), ("", "32767"));
    }
}
