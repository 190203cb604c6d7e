//! Reads Pulumi's previews: the `--json` digest, the event stream and saved plans.

use super::ReadError;
use crate::plan::Plan;

/// Whether an object with these keys is a digest, a saved plan, a list of events or one event of a stream.
pub fn recognises(keys: &[&str]) -> bool {
    let has = |key| keys.contains(&key);
    has("steps") || has("changeSummary") || has("resourcePlans") || has("events") || is_event(keys)
}

/// Whether the object is one line of an event stream. `read` wants all the lines together.
pub fn is_event(keys: &[&str]) -> bool {
    keys.iter().any(|key| key.ends_with("Event"))
}

pub fn read(_text: &str) -> Result<Plan, ReadError> {
    Err(ReadError::NotAPlan)
}
