//! A stand-in for AWS on loopback.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use super::lab::installed;

/// A provider block that asks nothing of the machine that it runs on.
pub const PROVIDER: &str = "provider \"aws\" {\n  skip_metadata_api_check = true\n  s3_use_path_style = true\n}\n";

pub struct Moto {
    server: Child,
    url: String,
}

impl Moto {
    pub fn start() -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let mut command = Command::new(installed("py/bin/moto_server"));
        command.args(["-H", "127.0.0.1", "-p", &address.port().to_string()]).env_clear().envs([
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("MOTO_EC2_LOAD_DEFAULT_AMIS", "false"),
            ("MOTO_ACM_VALIDATION_WAIT", "0"),
        ]);
        let server = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let moto = Self { server, url: format!("http://{address}") };
        let is_up = |_| {
            sleep(Duration::from_millis(200));
            TcpStream::connect(address).is_ok()
        };
        assert!((0..600).any(is_up), "moto did not start");
        moto
    }

    /// Sends every AWS call here. A request for any other host ends here too, through the proxy settings.
    pub fn environment(&self) -> [(&str, &str); 9] {
        [
            ("AWS_ACCESS_KEY_ID", "test"),
            ("AWS_SECRET_ACCESS_KEY", "test"),
            ("AWS_DEFAULT_REGION", "eu-west-1"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("AWS_MAX_ATTEMPTS", "2"),
            ("AWS_ENDPOINT_URL", &self.url),
            ("HTTP_PROXY", &self.url),
            ("HTTPS_PROXY", &self.url),
            ("NO_PROXY", "127.0.0.1"),
        ]
    }
}

impl Drop for Moto {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
