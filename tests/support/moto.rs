//! A stand-in for AWS on loopback, from `lab/serve-aws`.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use super::lab::installed;
use super::root;

pub struct Moto {
    server: Child,
    /// Sends every AWS call here. A request for any other host ends here too, through the proxy settings.
    pub env: BTreeMap<String, String>,
    /// A provider block that asks nothing of the machine that it runs on.
    pub provider: String,
}

impl Moto {
    /// Serves the types that the configurations below `folder` use.
    pub fn start(folder: &Path) -> Self {
        let mut command = Command::new(installed("py/bin/python"));
        command.arg(root().join("lab/serve-aws")).arg(folder).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut server = command.spawn().unwrap();
        let mut line = String::new();
        BufReader::new(server.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let served: serde_json::Value = serde_json::from_str(&line).expect("lab/serve-aws did not start");
        let env = serde_json::from_value(served["env"].clone()).unwrap();
        Self { server, env, provider: served["provider"].as_str().unwrap().to_owned() }
    }
}

impl Drop for Moto {
    /// Waiting closes its input, which stops it.
    fn drop(&mut self) {
        let _ = self.server.wait();
    }
}
