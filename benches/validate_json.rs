//! The floor for `benches/run`: reads a file and only checks that it is JSON.

use serde::de::IgnoredAny;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().skip(1).find(|arg| !arg.starts_with('-'));
    let text = std::fs::read_to_string(path.ok_or("run benches/run, which passes a plan to this")?)?;
    serde_json::from_str::<IgnoredAny>(&text)?;
    Ok(())
}
