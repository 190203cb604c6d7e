//! Bytes to plans: encoding, framing, and one reader per format.

mod cloudformation;
mod error;
mod names;
mod pulumi;
mod raw;
mod schema;
mod terraform;

use std::collections::BTreeMap;

use serde::de::IgnoredAny;

pub use cloudformation::join;
pub use error::ReadError;
pub use schema::schema;

use crate::plan::Plan;

fn decode(bytes: Vec<u8>) -> Result<String, ReadError> {
    String::from_utf8(bytes).map_err(|_| ReadError::Encoding)
}

/// Reads every plan in one input. There is at least one, or an error.
pub fn plans(bytes: Vec<u8>) -> Result<Vec<Plan>, ReadError> {
    let input = raw::Input::new(decode(bytes)?);
    let plan = match serde_json::from_str::<terraform::Envelope>(input.text()) {
        Ok(envelope) if envelope.is_plan() => terraform::read(envelope, &input),
        Ok(_) => other_engine(input.text()).unwrap_or(Err(ReadError::NotAPlan)),
        Err(error) => other_engine(input.text()).unwrap_or_else(|| Err(error.into())),
    };
    Ok(vec![plan?])
}

/// Reads the plan of another engine, if the keys of the first object are those of one.
fn other_engine(text: &str) -> Option<Result<Plan, ReadError>> {
    let mut objects = serde_json::Deserializer::from_str(text).into_iter::<BTreeMap<String, IgnoredAny>>();
    let first = objects.next()?.ok()?;
    let keys: Vec<_> = first.keys().map(String::as_str).collect();
    if pulumi::recognises(&keys) {
        return Some(pulumi::read(text));
    }
    cloudformation::recognises(&keys).then(|| cloudformation::read(text))
}
