"""The options and fixtures of all tests. Their machinery is in harness.py."""
import contextlib
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from go_tools import DEBIAN, toolchain  # noqa: E402
from harness import (ROOT, Builder, Crowd, Daemon, Processes, Stackpeek, counts_of,  # noqa: E402
                     run)

KERNEL_SETTINGS = {"core_pattern": "core", "perf_event_paranoid": "2", "yama/ptrace_scope": "0",
                   "apparmor_restrict_unprivileged_userns": "0"}


def pytest_addoption(parser):
    parser.addoption("--build-dir", default="build", help="a meson build directory")
    parser.addoption("--long", action="store_true", help="also run soaks and long fuzzing")
    parser.addoption("--totals", help="add the numbers passed and failed to this file")


def pytest_configure():
    os.umask(0o022)  # other users run what the tests build
    # A shell's background job ignores these, and the targets would inherit that.
    for number in signal.SIGINT, signal.SIGQUIT, signal.SIGHUP:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)
    # These then end the run as Ctrl-C does, with the machine's settings restored.
    for number in signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--long"):
        items[:] = [item for item in items if not item.get_closest_marker("long")]


def pytest_terminal_summary(terminalreporter, exitstatus, config):
    def count(*outcomes):
        return sum(len(terminalreporter.stats.get(outcome, [])) for outcome in outcomes)

    if config.getoption("--totals"):
        failed = max(count("failed", "error"), int(exitstatus != 0))
        with open(config.getoption("--totals"), "a") as totals:
            print(count("passed"), failed, file=totals)


@pytest.fixture(scope="session", autouse=True)
def kernel_settings(pytestconfig):
    """Gives the kernel the settings that the tests need, and restores the machine's afterwards."""
    capture = pytestconfig.pluginmanager.get_plugin("capturemanager")
    with contextlib.ExitStack() as restoring:
        for name, wanted in KERNEL_SETTINGS.items():
            path = Path("/proc/sys/kernel", name)
            if not path.exists() or (before := path.read_text().strip()) == wanted:
                continue
            try:
                path.write_text(wanted + "\n")
                restoring.callback(path.write_text, before + "\n")
                news = f"{path} is {wanted} until the tests end"
            except OSError as error:
                news = f"{path} should be {wanted}, so some tests may fail: {error.strerror}"
            with capture.global_and_fixture_disabled():
                print(news)
        yield


@pytest.fixture(scope="session")
def build_dir(pytestconfig):
    return ROOT / pytestconfig.getoption("--build-dir")


@pytest.fixture(scope="session")
def public_dir():
    """Unlike pytest's own directories, one that other users can enter."""
    directory = Path(tempfile.mkdtemp(prefix="stackpeek-"))
    directory.chmod(0o755)
    yield directory
    shutil.rmtree(directory)


@pytest.fixture
def scratch(public_dir):
    """An empty directory in which any user may write."""
    directory = Path(tempfile.mkdtemp(dir=public_dir))
    directory.chmod(0o1777)
    return directory


@pytest.fixture(scope="session")
def stackpeek(build_dir, public_dir):
    """The command, which asks no daemon unless it is given --socket."""
    for variable in "STACKPEEK_SOCKET", "XDG_RUNTIME_DIR", "DEBUGINFOD_URLS":
        os.environ.pop(variable, None)
    for program in "client/stackpeek", "daemon/stackpeekd":
        shutil.copy(build_dir / program, public_dir)
    return Stackpeek(public_dir / "stackpeek")


@pytest.fixture(scope="session")
def build(public_dir):
    """build("crowd.c", "-O2", compiler="gcc") compiles a file of tests/targets, once."""
    return Builder(public_dir)


@pytest.fixture
def go(request, public_dir):
    """Debian's Go toolchain, or the one that go_tools.with_go picks."""
    return toolchain(getattr(request, "param", DEBIAN), public_dir)


@pytest.fixture
def start():
    """start(program, argument...) runs a process until the test ends."""
    with Processes() as processes:
        yield processes


@pytest.fixture
def stalled_for(build, start):
    """stalled_for() gives the seconds that the machine has lost so far, to add to a bound."""
    meter = start(build("stalls.c"))
    return lambda: counts_of(meter)


@pytest.fixture
def start_daemon(stackpeek, start, scratch):
    """start_daemon(option..., user=None) runs a daemon until the test ends."""
    return lambda *options, socket=None, **how: Daemon(
        stackpeek, start, socket or tempfile.mktemp(".sock", dir=scratch), *options, **how)


@pytest.fixture
def daemon(start_daemon):
    return start_daemon()


@pytest.fixture(params=["alone", "daemon"])
def either_way(request):
    """The command, once doing the work itself and once through a daemon."""
    if request.param == "alone":
        return request.getfixturevalue("stackpeek")
    return request.getfixturevalue("daemon").client


@pytest.fixture(scope="session")
def denying(build):
    """denying("bpf", …) gives the words that run a command without those system calls."""
    return lambda *calls: [build("deny.c", "-lseccomp"), ",".join(calls)]


@pytest.fixture
def crowd(build, start, scratch):
    """crowd(threads, flag…) starts tests/targets/crowd.c."""
    return lambda count, *flags, spin=False, **how: Crowd(
        start, build("crowd.c", *flags), count, Path(tempfile.mktemp(dir=scratch)), spin, **how)


@pytest.fixture(scope="session")
def installed(build_dir, public_dir):
    """The prefix of a copy that `meson install` made."""
    run("meson", "install", "-C", build_dir, "--no-rebuild", "--destdir", public_dir / "installed")
    [header] = (public_dir / "installed").rglob("include/stackpeek.h")
    return header.parent.parent


@pytest.fixture
def cgroup():
    """cgroup(path) makes one, and gives the words that enter it. Ask for it before `start`."""
    mount = Path(tempfile.mkdtemp())
    run("mount", "-t", "cgroup2", "none", mount)
    top = mount / f"test{os.getpid()}.slice"

    def make(path):
        (top / path).mkdir(parents=True, exist_ok=True)
        return ["sh", "-c", f'echo $$ >{top / path}/cgroup.procs && exec "$@"', "-"]

    make.top = top
    yield make
    for directory, _, _ in os.walk(top, topdown=False):
        os.rmdir(directory)
    run("umount", mount)
    mount.rmdir()


@pytest.fixture
def plain(stackpeek, denying):
    """The command as root, but without BPF and perf."""
    return stackpeek.under(*denying("bpf", "perf_event_open"))
