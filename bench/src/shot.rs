//! The benchmark's event, as `matchspool load` makes it too: two small integers, a short string and two random floats.

pub struct Shot {
    pub shooter: i64,
    pub damage: i64,
    pub weapon: &'static str,
    pub x: f64,
    pub y: f64,
}

impl Shot {
    pub const KEYS: [&str; 5] = ["shooter", "damage", "weapon", "x", "y"];

    pub fn random() -> Self {
        let weapon = ["railgun", "rocket", "shotgun", "plasma"][fastrand::usize(..4)];
        let (x, y) = (fastrand::f64() * 4096.0, fastrand::f64() * 4096.0);
        Self { shooter: fastrand::i64(0..64), damage: fastrand::i64(1..100), weapon, x, y }
    }

    #[inline]
    pub fn values(&self) -> [matchspool_sdk::Value<'static>; 5] {
        [self.shooter.into(), self.damage.into(), self.weapon.into(), self.x.into(), self.y.into()]
    }
}
