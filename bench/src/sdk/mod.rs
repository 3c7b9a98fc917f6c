//! What the SDK costs a game.

pub mod calls;
mod peer;
pub mod size;
pub mod whole;
