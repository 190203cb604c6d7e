//! Shell scripts that stand in for an engine.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::finish;

/// Puts an executable script in `dir`. It has the test's own `PATH`, whatever its caller has.
pub fn install(dir: &Path, name: &str, script: &str) -> PathBuf {
    let path = dir.join(name);
    let text = format!("#!/bin/sh\nexport LC_ALL=C PATH='{}'\n{script}\n", std::env::var("PATH").unwrap());
    // A child writes it. If this process did, another test's fork could hold it open and make it unrunnable.
    let run = finish(Command::new("sh").args(["-c", r#"cat > "$0" && chmod +x "$0""#]).arg(&path), text.as_bytes());
    assert_eq!(run.code, 0, "{}", run.stderr);
    path
}

/// The header of a plan saved in 2004, with the JSON on a second line for a script to show.
pub fn saved_plan(json: &str) -> Vec<u8> {
    [b"PK\x03\x04", &[0; 22][..], b"\x06\0\x09\0tfplanUT\x05\0\x01\0\0\0\x40\n", json.as_bytes()].concat()
}
