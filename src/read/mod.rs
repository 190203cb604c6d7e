//! Bytes to plans: encoding, framing, and one reader per format.

mod error;
mod raw;
mod schema;
mod terraform;

pub use error::ReadError;
pub use schema::schema;

use crate::plan::Plan;

fn decode(bytes: Vec<u8>) -> Result<String, ReadError> {
    String::from_utf8(bytes).map_err(|_| ReadError::Encoding)
}

/// Reads every plan in one input. There is at least one, or an error.
pub fn plans(bytes: Vec<u8>) -> Result<Vec<Plan>, ReadError> {
    let input = raw::Input::new(decode(bytes)?);
    let envelope: terraform::Envelope = serde_json::from_str(input.text())?;
    if !envelope.is_plan() {
        return Err(ReadError::NotAPlan);
    }
    Ok(vec![terraform::read(envelope, &input)?])
}
