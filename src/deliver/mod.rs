//! Acts on an outcome in the outside world.

pub mod apply;
pub mod comment;
