//! Runs a command in a real pseudo-terminal.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use rustix::fs::{Mode, OFlags};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{ioctl_tiocsctty, setsid};
use rustix::pty::{self, OpenptFlags};

/// Only a hang reaches this.
const PATIENCE: Duration = Duration::from_secs(180);

pub struct Terminal {
    child: Child,
    keyboard: File,
    output: Receiver<Vec<u8>>,
    screen: Vec<u8>,
    /// How much of the screen earlier calls of `expect` have matched.
    seen: usize,
}

/// The two ends of a new terminal: the person's and the program's.
fn open() -> (File, File) {
    let person = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    fcntl_setfd(&person, FdFlags::CLOEXEC).and(pty::grantpt(&person)).and(pty::unlockpt(&person)).unwrap();
    let name = pty::ptsname(&person, Vec::new()).unwrap();
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    (person.into(), rustix::fs::open(OsStr::from_bytes(name.as_bytes()), flags, Mode::empty()).unwrap().into())
}

/// Starts a copy of the command as the leader of a session on this terminal, which is what gives it Ctrl-C.
#[allow(unsafe_code, reason = "the standard library cannot start a session")]
fn start(command: &Command, terminal: File) -> Child {
    let mut copy = Command::new(command.get_program());
    copy.args(command.get_args()).current_dir(command.get_current_dir().unwrap());
    copy.env_clear().envs(command.get_envs().map(|(name, value)| (name, value.unwrap())));
    let end = || terminal.try_clone().unwrap();
    copy.stdin(end()).stdout(end()).stderr(end());
    // SAFETY: the closure makes two system calls, and neither allocates nor locks.
    unsafe { copy.pre_exec(move || Ok(setsid().and_then(|_| ioctl_tiocsctty(&terminal))?)) };
    copy.spawn().unwrap()
}

impl Terminal {
    /// Takes the program, arguments, directory and explicit environment of `command`.
    pub fn run(command: &Command) -> Self {
        let (keyboard, terminal) = open();
        let (child, mut reader) = (start(command, terminal), keyboard.try_clone().unwrap());
        let (sender, output) = channel();
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = reader.read(&mut buffer) {
                let _ = sender.send(buffer[..length].to_vec());
            }
        });
        Self { child, keyboard, output, screen: Vec::new(), seen: 0 }
    }

    /// Waits for this text to appear after what was expected before.
    #[track_caller]
    pub fn expect(&mut self, text: &str) -> &mut Self {
        loop {
            if let Some(at) = memchr::memmem::find(&self.screen[self.seen..], text.as_bytes()) {
                self.seen += at + text.len();
                return self;
            }
            assert!(self.read(), "`{text}` never appeared in:\n{}", self.text());
        }
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Waits for the end, and gives the exit status and all that was shown.
    pub fn finish(&mut self) -> (i32, String) {
        while self.read() {}
        (self.child.wait().unwrap().code().expect("ended by a signal"), self.text())
    }

    fn read(&mut self) -> bool {
        let received = self.output.recv_timeout(PATIENCE);
        assert_ne!(received, Err(RecvTimeoutError::Timeout), "stuck after:\n{}", self.text());
        received.map(|bytes| self.screen.extend(bytes)).is_ok()
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.screen).into_owned()
    }
}
