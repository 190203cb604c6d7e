"""Runs a real engine offline, in a folder of its own, with moto on loopback in place of AWS."""

import contextlib
import os
import re
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
LAB = Path(os.environ.get("PLAN_LAB") or Path.home() / ".cache/plan-lab").resolve()
LEGACY_ENGINE = "terraform-0.12"
ENGINES = {
    "tofu": LAB / "current/bin/tofu",
    "terraform": LAB / "current/bin/terraform",
    LEGACY_ENGINE: LAB / "legacy/bin/terraform",
}
TIMEOUT_SECONDS = 900

# Providers before version 5 ignore AWS_ENDPOINT_URL, so the services of their cases are named too.
AWS_PROVIDER = """provider "aws" {{
  region                  = "eu-west-1"
  skip_metadata_api_check = true
  {option} = true

  endpoints {{
    autoscaling = "{url}"
    ec2         = "{url}"
    iam         = "{url}"
    lambda      = "{url}"
    sts         = "{url}"
  }}
}}
"""


class LabError(Exception):
    """The lab is not installed, or a step that had to succeed did not."""


class Workspace:
    """A working directory whose configuration is swapped between stages while its state stays."""

    def __init__(self, root: Path, engine: str, url: str, aws: bool) -> None:
        self.dir = root / "stack"
        self.dir.mkdir()
        self.engine = engine
        self.url = url
        self.aws = aws
        self.env = environment(root, url)
        if engine != LEGACY_ENGINE:
            self.env["TF_CLI_CONFIG_FILE"] = str(installed(LAB / "cli.tfrc"))

    def stage(self, source: Path) -> None:
        """Replaces the configuration with the one in `source`, ready to plan."""
        for old in self.dir.rglob("*.tf"):
            old.unlink()
        shutil.copytree(source, self.dir, dirs_exist_ok=True)
        self.init()

    def init(self) -> None:
        """Initialises the configuration that is in `dir` now."""
        legacy = self.engine == LEGACY_ENGINE
        if self.aws:
            option = "skip_get_ec2_platforms" if legacy else "s3_use_path_style"
            provider = AWS_PROVIDER.format(option=option, url=self.url)
            (self.dir / "lab_provider.tf").write_text(provider)
        self.run("init", "-input=false", *(legacy_plugin_flags() if legacy else []))

    def run(self, command: str, *args: str, check: bool = True) -> subprocess.CompletedProcess[str]:
        """Runs an engine command. With `check`, a failure raises `LabError`."""
        done = self._call([str(ENGINES[self.engine]), command, "-no-color", *args])
        if check and done.returncode:
            raise LabError(f"{command} failed:\n{done.stderr[-3000:]}")
        return done

    def shell(self, command: str, check: bool = False) -> str:
        """Returns all that a shell command prints. Its `python` has boto3, which reaches moto."""
        done = self._call(["sh", "-c", command])
        output = (done.stdout + done.stderr).strip()
        if check and done.returncode:
            raise LabError(f"`{command}` failed:\n{output[-3000:]}")
        return output

    def _call(self, argv: list[str]) -> subprocess.CompletedProcess[str]:
        try:
            return subprocess.run(
                argv,
                cwd=self.dir,
                env=self.env,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=TIMEOUT_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired as error:
            raise LabError(str(error)) from error


@contextlib.contextmanager
def workspace(engine: str = "tofu", aws: bool = False) -> Iterator[Workspace]:
    """Yields an empty workspace, with a fresh moto if `aws` is set, and removes both afterwards."""
    if engine not in ENGINES:
        raise LabError(f"unknown engine {engine!r}: use one of {', '.join(ENGINES)}")
    installed(ENGINES[engine])
    with tempfile.TemporaryDirectory() as root, moto() if aws else closed_port() as url:
        yield Workspace(Path(root), engine, url, aws)


def environment(home: Path, url: str) -> dict[str, str]:
    """Returns a whole environment that holds none of the caller's credentials or settings."""
    return {
        "PATH": f"{LAB}/py/bin:{os.environ['PATH']}",
        "HOME": str(home),
        "CHECKPOINT_DISABLE": "1",
        "TF_IN_AUTOMATION": "1",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "eu-west-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ENDPOINT_URL": url,
        "AWS_MAX_ATTEMPTS": "2",
        # A request for any other host name ends on loopback too.
        "HTTP_PROXY": url,
        "HTTPS_PROXY": url,
        "NO_PROXY": "127.0.0.1",
    }


@contextlib.contextmanager
def closed_port() -> Iterator[str]:
    """Yields a loopback URL that refuses connections. Holding the port keeps others off it."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{holder.getsockname()[1]}"


@contextlib.contextmanager
def moto() -> Iterator[str]:
    """Yields the loopback URL of a moto server with an empty account."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "moto.log"
        with log.open("w") as output:
            server = subprocess.Popen(
                [installed(LAB / "py/bin/moto_server"), "-H", "127.0.0.1", "-p", "0"],
                stdout=output,
                stderr=output,
                env={"AWS_EC2_METADATA_DISABLED": "true", "MOTO_EC2_LOAD_DEFAULT_AMIS": "false"},
            )
        try:
            yield announced_url(server, log)
        finally:
            server.terminate()
            server.wait()


def announced_url(server: subprocess.Popen[bytes], log: Path) -> str:
    """Waits until moto logs the port that it was given."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        if found := re.search(r"Running on (http://127\.0\.0\.1:\d+)\s", log.read_text()):
            return found[1]
        time.sleep(0.2)
    raise LabError(f"moto did not start:\n{log.read_text()[-3000:]}")


def installed(path: Path) -> Path:
    """Returns a path in the lab, or raises `LabError` if it is not there."""
    if not path.exists():
        raise LabError(f"{path} is missing: run lab/install")
    return path


def legacy_plugin_flags() -> list[str]:
    """Terraform 0.12 knows no mirrors, so it is told each provider's folder."""
    plugins = (LAB / "legacy").rglob("terraform-provider-aws*")
    return sorted({f"-plugin-dir={plugin.parent}" for plugin in plugins if plugin.is_file()})
