//! What the integration tests share: running the binary, and typing small plans.
#![allow(dead_code, reason = "each test crate uses a different part")]

pub mod fake;
pub mod forge;
pub mod lab;
pub mod moto;
pub mod repo;
pub mod sketch;
#[cfg(unix)]
pub mod terminal;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("no JSON: {}{}", self.stdout, self.stderr))
    }

    /// The findings of every plan in a JSON report.
    pub fn findings(&self) -> Vec<Value> {
        let report = self.json();
        report["plans"]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|plan| plan["findings"].as_array().unwrap().clone())
            .collect()
    }
}

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The folder of a recorded case.
pub fn case(name: &str) -> PathBuf {
    root().join("tests/cases").join(name)
}

/// The binary in `dir`, with nothing of the caller's environment but `PATH`.
pub fn command(dir: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_planlint"));
    command.current_dir(dir).env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command
}

pub fn finish(command: &mut Command, stdin: &[u8]) -> Run {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // A run that fails early does not read its input.
    let _ = child.stdin.take().unwrap().write_all(stdin);
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run {
        code: output.status.code().expect("ended by a signal"),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}

pub fn planlint(dir: &Path, args: &[&str]) -> Run {
    finish(command(dir).args(args), b"")
}

/// Checks a plan given on standard input.
pub fn check(plan: &Value, args: &[&str]) -> Run {
    finish(command(&root().join("tests")).args(["check", "-"]).args(args), plan.to_string().as_bytes())
}

pub fn plan(changes: impl IntoIterator<Item = Value>) -> Value {
    json!({"format_version": "1.2", "planned_values": {}, "resource_changes": Value::from_iter(changes)})
}

/// An entry of `resource_changes`. `actions` is comma-separated, and a top-level `"?"` in `after` is unknown.
pub fn change(address: &str, actions: &str, before: Value, mut after: Value) -> Value {
    let mut unknown = json!({});
    if let Some(after) = after.as_object_mut() {
        after.iter().filter(|(_, value)| *value == "?").for_each(|(name, _)| unknown[name] = json!(true));
        after.retain(|_, value| *value != "?");
    }
    let mode = if address.starts_with("data.") || address.contains(".data.") { "data" } else { "managed" };
    let actions: Vec<_> = actions.split(',').collect();
    json!({
        "address": address,
        "mode": mode,
        "change": {"actions": actions, "before": before, "after": after, "after_unknown": unknown},
    })
}
