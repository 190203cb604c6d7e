//! Runs real engines offline, in a scratch folder. `lab/install` provides them.
//!
//! A test that uses this is `#[ignore = "needs the lab"]` and fails if the lab is missing.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

use super::{Run, finish};

/// A path in the lab, which is `$PLAN_LAB` or `~/.cache/plan-lab`.
pub fn installed(relative: &str) -> PathBuf {
    let home = || env::home_dir().expect("no home directory: set PLAN_LAB").join(".cache/plan-lab");
    let path = env::var_os("PLAN_LAB").filter(|lab| !lab.is_empty()).map_or_else(home, PathBuf::from).join(relative);
    assert!(path.exists(), "{} is missing: run lab/install", path.display());
    std::path::absolute(path).unwrap()
}

/// A working directory whose configuration is swapped between stages while its state stays.
pub struct Stack {
    home: TempDir,
    engine: &'static str,
    pub dir: PathBuf,
}

impl Stack {
    /// An empty stack. `engine` is `tofu`, `terraform` or `terragrunt`.
    pub fn new(engine: &'static str) -> Self {
        installed(&format!("current/bin/{engine}"));
        let home = TempDir::new().unwrap();
        let dir = home.path().join("stack");
        fs::create_dir(&dir).unwrap();
        Self { home, engine, dir }
    }

    /// A stack in which a recorded case's `before` is applied and its `after` is ready to plan.
    pub fn of_case(engine: &'static str, case: &str) -> Self {
        let (stack, case) = (Self::new(engine), super::case(case));
        stack.stage(&case.join("before"));
        stack.apply();
        stack.stage(&case.join("after"));
        stack
    }

    /// A program in the stack's directory, with the lab first on `PATH` and none of the caller's
    /// credentials or settings.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let inherited = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths([installed("current/bin")].into_iter().chain(env::split_paths(&inherited)));
        let mut command = Command::new(program);
        command.current_dir(&self.dir).env_clear().env("PATH", path.unwrap()).env("HOME", self.home.path());
        command.env("TF_CLI_CONFIG_FILE", installed("cli.tfrc"));
        // OpenTofu 1.11 can crash when several units fill Terragrunt's shared provider cache at once.
        command.env("TG_NO_AUTO_PROVIDER_CACHE_DIR", "true");
        command.envs([("CHECKPOINT_DISABLE", "1"), ("TF_IN_AUTOMATION", "1"), ("AWS_EC2_METADATA_DISABLED", "true")]);
        command
    }

    /// Runs planlint where it can find the engines.
    pub fn planlint(&self, args: &[&str]) -> Run {
        finish(self.command(env!("CARGO_BIN_EXE_planlint")).args(args), b"")
    }

    /// Runs the engine, which may fail.
    pub fn attempt(&self, args: &[&str]) -> Run {
        finish(self.command(self.engine).args(args), b"")
    }

    /// Runs the engine, which must succeed, and returns its standard output.
    pub fn run(&self, args: &[&str]) -> String {
        let run = self.attempt(args);
        assert_eq!(run.code, 0, "{} {args:?} failed:\n{}{}", self.engine, run.stdout, run.stderr);
        run.stdout
    }

    /// Writes a file below the stack's directory.
    pub fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        let path = self.dir.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn init(&self) {
        self.run(&["init", "-input=false", "-no-color"]);
    }

    /// Replaces the configuration with the one in `source`, ready to plan.
    pub fn stage(&self, source: &Path) {
        self.copy(source);
        self.init();
    }

    /// The same without `init`.
    pub fn copy(&self, source: &Path) {
        for old in files(&self.dir).filter(|path| path.extension().is_some_and(|extension| extension == "tf")) {
            fs::remove_file(old).unwrap();
        }
        for file in files(source) {
            self.write(file.strip_prefix(source).unwrap().to_str().unwrap(), fs::read(&file).unwrap());
        }
    }

    pub fn apply(&self) {
        self.run(&["apply", "-auto-approve", "-input=false", "-no-color"]);
    }

    /// Saves a plan as `tfplan`, and its JSON as `plan.json`.
    pub fn plan(&self, args: &[&str]) {
        self.run(&[&["plan", "-input=false", "-no-color", "-out=tfplan"], args].concat());
        self.write("plan.json", self.run(&["show", "-json", "tfplan"]));
    }
}

fn files(dir: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = walkdir::WalkDir::new(dir).into_iter().map(Result::unwrap);
    entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.path().to_owned())
}
