//! `planlint init`.

use std::fs::File;
use std::io::{ErrorKind, Write};

use super::{Status, warn};
use crate::config::{self, FILE_NAME};

/// A setting is commented out with `#` alone, and prose with `# `.
const TEMPLATE: &str = include_str!("init.toml");

pub fn run() -> Status {
    let outer = config::discover();
    match File::create_new(FILE_NAME).and_then(|mut file| file.write_all(TEMPLATE.as_bytes())) {
        Ok(()) => warn(&format!("Wrote {FILE_NAME}.")),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            return Err(format!("{FILE_NAME} already exists").into());
        }
        Err(error) => return Err(format!("{FILE_NAME}: {error}").into()),
    }
    if let Some(outer) = outer {
        warn(&format!("From this folder down it is used instead of {}.", outer.display()));
    }
    Ok(0)
}
