//! The neutral model of a plan.

mod path;

pub use path::Path;
