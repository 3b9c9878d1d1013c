"""Sets up the environment of ./run. It runs on the system's python3, with no other library.

Set-up is a chain of steps. Each leaves a stamp when it has finished, so an interrupted set-up
resumes at the step it was in, and each runs under one lock, so a second ./run waits for the first.
"""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parent.parent
CACHE = Path(
    os.environ.get("CRAWLER_CACHE")
    or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "crawler"
).absolute()
USAGE = """usage: ./run [--with-training] CMD...
Sets up ROS 2 Jazzy and Gazebo on first use, then runs CMD. For example:
  ./run crawler sim
  ./run pytest"""
# A sourced ROS, conda or virtual environment must not leak into ours.
FOREIGN_PREFIXES = (
    "AMENT_", "CMAKE_PREFIX_PATH", "COLCON_", "CONDA_", "GZ_CONFIG_PATH", "LD_LIBRARY_PATH",
    "PYTHONHOME", "PYTHONPATH", "RMW_IMPLEMENTATION", "ROS_DISTRO", "VIRTUAL_ENV",
)  # fmt: skip
SEARCH_PATHS = ("PATH", "PYTHONPATH", "LD_LIBRARY_PATH", "AMENT_PREFIX_PATH", "CMAKE_PREFIX_PATH")

Environ = dict[str, str]


class SetupError(Exception):
    """A step failed, for a reason that fits on a line."""


def say(text: str) -> None:
    print(f"run: {text}", file=sys.stderr, flush=True)


def digest(files: Iterable[Path], salt: str = "") -> str:
    """A short hash of the files' names and contents."""
    content = b"".join(file.name.encode() + file.read_bytes() for file in sorted(files))
    return hashlib.sha256(salt.encode() + content).hexdigest()[:12]


def call(*command: str | Path, env: Environ | None = None) -> None:
    """Runs a set-up program, with its output on standard error."""
    words = [str(word) for word in command]
    if subprocess.call(words, env=env, stdin=subprocess.DEVNULL, stdout=sys.stderr) != 0:
        raise SetupError(f"`{' '.join(words[:3])} ...` failed (see above); run again to resume")


def once(stamp: Path, title: str, action: Callable[[], None], key: str = "done") -> None:
    """Runs a step under the lock, unless its stamp file already holds `key`."""

    def finished() -> bool:
        return stamp.exists() and stamp.read_text() == key

    if finished():
        return
    stamp.parent.mkdir(parents=True, exist_ok=True)
    with open(CACHE / "lock", "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say("waiting for another ./run to finish setting up")
            fcntl.flock(lock, fcntl.LOCK_EX)
        if not finished():
            say(title)
            stamp.unlink(missing_ok=True)
            action()
            stamp.write_text(key)


def after_sourcing(scripts: Iterable[Path], env: Environ) -> Environ:
    """The environment that a shell has once it has sourced `scripts`."""
    program = 'for script; do . "$script" >&2; done; env -0'
    dump = subprocess.check_output(["bash", "-c", program, "-", *map(str, scripts)], env=env)
    return dict(item.split("=", 1) for item in os.fsdecode(dump).split("\0") if item)


def prepended(env: Environ, additions: Environ) -> Environ:
    """`env` with `additions` set; search paths keep their old entries behind the new ones."""
    merged = {**env, **additions}
    for name in SEARCH_PATHS:
        if name in additions and env.get(name):
            merged[name] += os.pathsep + env[name]
    return merged


def colcon_build(package: Path, workspace: Path, install: Path, env: Environ) -> None:
    shutil.rmtree(workspace / "build", ignore_errors=True)
    call(
        "colcon", "--log-base", workspace / "log", "build", "--merge-install",
        "--event-handlers", "console_direct-",
        "--base-paths", package, "--build-base", workspace / "build", "--install-base", install,
        "--cmake-args", "-DBUILD_TESTING=OFF", "--no-warn-unused-cli", "-Wno-dev",
        env=env,
    )  # fmt: skip


class PortableRos:
    """ROS 2 and Gazebo, installed in a cache folder that is named after the pinned versions."""

    def __init__(self) -> None:
        self.root = CACHE / f"env-{digest(HERE.glob('*.txt'))}"
        self.prefix = self.root / "prefix"
        self.site = self.prefix / "lib/python3.11/site-packages"
        self.clean_env = {k: v for k, v in os.environ.items() if not k.startswith(FOREIGN_PREFIXES)}

    def set_up(self, training: bool) -> Environ:
        """Runs the steps that are not done yet, and returns the environment variables."""
        steps = [
            ("installer", "the package installer", self.install_installer),
            ("conda", "Gazebo and the compilers (about 1 GB to download)", self.install_conda),
            ("wheels", "ROS 2 Jazzy and the Python libraries", self.install_wheels),
            ("tf2_msgs", "tf2_msgs", self.build_tf2_msgs),
        ]
        for number, (name, title, action) in enumerate(steps, 1):
            once(self.root / f"{name}.done", f"[{number}/{len(steps)}] installing {title}", action)
        if training:
            once(self.root / "training.done", "installing PyTorch", self.install_training)
        return self.environ()

    def install_installer(self) -> None:
        venv = self.root / "installer"
        try:
            call(sys.executable, "-m", "venv", "--clear", venv, env=self.clean_env)
        except SetupError:
            raise SetupError("python3 lacks its venv module: apt install python3-venv") from None
        call(venv / "bin/pip", "install", "-q", "-r", HERE / "installer.txt", env=self.clean_env)

    def conda(self, *flags: str) -> None:
        python = self.root / "installer/bin/python"
        call(python, HERE / "conda.py", self.prefix, CACHE / "packages", *flags, env=self.clean_env)

    def pip(self, *arguments: str | Path) -> None:
        env = {**self.clean_env, "PYTHONNOUSERSITE": "1", "PIP_ROOT_USER_ACTION": "ignore"}
        env["_ROS_WHEELS_BOOTSTRAP_COMPLETE"] = "1"
        pip = (self.prefix / "bin/python", "-m", "pip")
        call(*pip, "install", "--no-warn-script-location", *arguments, env=env)

    def install_conda(self) -> None:
        shutil.rmtree(self.prefix, ignore_errors=True)  # downloads are kept, so this is quick
        self.conda()

    def install_wheels(self) -> None:
        self.pip("-r", HERE / "ros.txt", "-r", HERE / "pip.txt")
        for file in (*self.prefix.glob("share/**/*.cmake"), *self.prefix.glob("lib/**/*.cmake")):
            text = file.read_bytes()
            fixed = text.replace(b"/opt/python/cp311-cp311", bytes(self.prefix))
            if fixed != text:  # the wheels name the Python of the machine that built them
                file.write_bytes(fixed)
        self.record_activation()

    def install_training(self) -> None:
        self.conda("--training")
        self.pip("-r", HERE / "training-pip.txt", "-c", HERE / "pip.txt")

    def record_activation(self) -> None:
        """Sources the activation scripts once and keeps the result: they take a second."""
        before = {"PATH": os.defpath, "CONDA_PREFIX": str(self.prefix)}
        scripts = sorted(self.prefix.glob("etc/conda/activate.d/*.sh"))
        after = after_sourcing(scripts, prepended(before, {"PATH": str(self.prefix / "bin")}))
        libraries = [self.prefix / "lib", *sorted(self.site.glob("ros_*.libs"))]
        variables = {k: v for k, v in after.items() if k not in ("PWD", "SHLVL", "_", "HOST")} | {
            "PATH": str(self.prefix / "bin"),
            "LD_LIBRARY_PATH": os.pathsep.join(map(str, libraries)),
            "AMENT_PREFIX_PATH": str(self.prefix),
            "CMAKE_PREFIX_PATH": str(self.prefix),
            "PYTHONNOUSERSITE": "1",
            "ROS_DISTRO": "jazzy",
            "ROS_VERSION": "2",
            "ROS_PYTHON_VERSION": "3",
            # Without it the wheels re-execute Python, which aborts Gazebo's embedded interpreter.
            "_ROS_WHEELS_BOOTSTRAP_COMPLETE": "1",
        }
        (self.root / "environ.json").write_text(json.dumps(variables))

    def environ(self) -> Environ:
        return prepended(self.clean_env, json.loads((self.root / "environ.json").read_text()))

    def build_tf2_msgs(self) -> None:
        colcon_build(HERE / "tf2_msgs", self.root / "tf2_msgs", self.prefix, self.environ())


def with_package(root: Path, env: Environ) -> Environ:
    """Builds the crawler package if its sources for colcon have changed, and adds it to `env`."""
    workspace = root / f"checkout-{digest([], salt=str(CHECKOUT))}"
    install = workspace / "install"
    patterns = ("package.xml", "CMakeLists.txt", "interfaces/*/*", "launch/*.py", "scripts/*")
    key = digest(file for pattern in patterns for file in CHECKOUT.glob(pattern) if file.is_file())

    def build() -> None:
        shutil.rmtree(install, ignore_errors=True)
        colcon_build(CHECKOUT, workspace, install, env)

    once(workspace / "build.done", "building the crawler package", build, key)
    sites = [CHECKOUT / "src", *install.glob("lib/python3*/site-packages")]
    return prepended(
        env,
        {
            "PATH": str(install / "bin"),
            "PYTHONPATH": os.pathsep.join(map(str, sites)),
            "LD_LIBRARY_PATH": str(install / "lib"),
            "AMENT_PREFIX_PATH": str(install),
        },
    )


def environment(training: bool) -> Environ:
    """Sets up what is missing, and returns the variables to run a command with."""
    if (platform.system(), platform.machine()) == ("Linux", "x86_64"):
        portable = PortableRos()
        return with_package(portable.root, portable.set_up(training))
    if "AMENT_PREFIX_PATH" not in os.environ or not shutil.which("colcon"):
        raise SetupError(
            "the portable ROS is for x86-64 Linux. Install ROS 2 Jazzy and ros-dev-tools, "
            "source its setup.bash, then run `rosdep install --from-paths .` here"
        )
    return with_package(CACHE / "sourced", dict(os.environ))


def main(command: list[str]) -> None:
    training = command[:1] == ["--with-training"]
    if training:
        command = command[1:]
    if not command or command[0] in ("-h", "--help"):
        print(USAGE, file=sys.stderr)
        sys.exit(0 if command else 2)
    training |= command[:2] == ["crawler", "train"] and not {"-h", "--help"} & set(command)
    try:
        env = environment(training)
    except (SetupError, OSError) as error:
        sys.exit(f"run: {error}")
    except KeyboardInterrupt:
        sys.exit("run: interrupted; run again to resume")
    try:
        os.execvpe(command[0], command, env)
    except OSError as error:
        say(f"{command[0]}: {error.strerror}")
        sys.exit(127)
