"""Each way to install gives programs that work away from the checkout."""
import json
import re
import shutil

import pytest

from harness import ROOT, USER, Stackpeek, as_user, ends, only_thread, run, wait_parked

VERSION = re.search(r"^  version: '(.*)'", (ROOT / "meson.build").read_text(), re.M)[1]
LONG = {"timeout": 1800}
PAGES = {"stackpeek": "man1/stackpeek.1", "stackpeekd": "man8/stackpeekd.8"}
SNAPSHOTS = """
cd "$(mktemp -d)"
sleep 600 & target=$!
stackpeekd --socket socket 2>log & daemon=$!
trap 'kill $target $daemon; wait; rm -r "$PWD"' EXIT
until grep -qs listening log && grep -q '(sleep) S' /proc/$target/stat; do
    kill -0 $daemon; sleep 0.01
done
stackpeek --no-daemon -o alone.json $target
stackpeek --socket socket -o served.json $target
echo "[$(cat alone.json), $(cat served.json)]"
"""
pytestmark = pytest.mark.unsanitized


def assert_works(*entry):
    """`entry` runs a command with the programs in its PATH."""
    for user in None, USER:
        for answer in json.loads(run(*entry, *as_user(user), "sh", "-ec", SNAPSHOTS).stdout):
            thread = only_thread(*answer["processes"])
            assert (thread["syscall"], thread["end"]) == ("clock_nanosleep", "complete")


def only_path(prefix):
    return "env", "-i", f"PATH={prefix}/bin:/usr/bin:/bin"


def test_meson_install(installed):
    assert {path.name for path in installed.rglob("*")} >= {
        "libstackpeek.so", "stackpeek.h", "stackpeek.pc", "stackpeek.proto", "stackpeekd.service"}
    assert_works(*only_path(installed))


def test_the_installed_pages_links_lead_somewhere(installed):
    targets = [page.parent / path for page in (installed / "share/doc").rglob("*.md")
               for path in re.findall(r"\]\((?!https:)([^)#]+)", page.read_text())]
    assert targets and not [target for target in targets if not target.exists()]


@pytest.mark.parametrize("program", PAGES)
def test_version_help_and_manual_page(installed, program):
    assert run(installed / "bin" / program, "--version").stdout == f"{program} {VERSION}\n"
    text = run(installed / "bin" / program, "--help").stdout
    examples = re.findall(r"^  (\$ .*)", text.partition("\nExamples:\n")[2], re.M)
    page = run("man", "--warnings=w", "--no-hyphenation", "--no-justification", "--local-file",
               installed / "share/man" / PAGES[program],
               env={"PATH": "/usr/bin:/bin", "LC_ALL": "C.UTF-8", "MANWIDTH": "100"})
    assert page.stderr == ""
    assert examples and set(examples) <= {line.strip() for line in page.stdout.splitlines()}
    assert all(option in page.stdout for option in re.findall(r"--[a-z-]+", text))


def test_the_changelog_begins_with_this_version():
    assert re.search(r"^## (\d.*)", (ROOT / "CHANGELOG.md").read_text(), re.M)[1] == VERSION


@pytest.fixture(scope="module")
def release():
    run(ROOT / "scripts/package", "source", "deb", "static", **LONG)
    return ROOT / "build/release"


def install_and_remove(source, prefix):
    run("meson", "setup", "build/install", "--prefix", prefix, cwd=source)
    run("meson", "install", "-C", "build/install", cwd=source, **LONG)
    shutil.rmtree(source)


@pytest.mark.long
def test_from_the_tarball(release, scratch):
    run("tar", "-C", scratch, "-xf", release / f"stackpeek-{VERSION}.tar.xz")
    install_and_remove(scratch / f"stackpeek-{VERSION}", scratch / "prefix")
    assert_works(*only_path(scratch / "prefix"))


@pytest.mark.long
def test_from_a_clone(scratch):
    run("git", "clone", ROOT.as_uri(), scratch / "clone")
    install_and_remove(scratch / "clone", scratch / "prefix")
    assert_works(*only_path(scratch / "prefix"))


@pytest.mark.long
def test_the_debian_packages_in_a_bare_debian(release, scratch):
    inside = ROOT / "scripts/in-bare-debian", scratch / "root"
    run(*inside, "apt-get", "update", **LONG)
    packages = [shutil.copy(path, scratch / "root/tmp")
                for path in release.glob(f"*_{VERSION}_*.deb") if "dbgsym" not in path.name]
    assert len(packages) == 3
    run("lintian", "--allow-root", "--fail-on=error", *packages, **LONG)
    run(*inside, "sh", "-c", "apt-get install -y --no-install-recommends /tmp/*.deb", **LONG)
    assert_works(*inside)
    assert (scratch / "root/usr/share/zsh/vendor-completions/_stackpeek").exists()

    run(*inside, "apt-get", "install", "-y", "--no-install-recommends", "gcc", "libc6-dev",
        "pkg-config", **LONG)
    assert "end: complete" in run(*inside, "sh", "-ec", """
        cc examples/print-stacks.c $(pkg-config --cflags --libs stackpeek) -o /tmp/print-stacks
        /tmp/print-stacks $$; exit""").stdout


@pytest.mark.long
def test_the_static_file_in_an_empty_root(release, crowd, scratch):
    [program] = release.glob(f"stackpeek-{VERSION}-*")
    root = scratch / "root"
    (root / "proc").mkdir(parents=True)
    shutil.copy(program, root / "stackpeek")
    pid = crowd(4, "-fno-omit-frame-pointer", user=USER).pid
    assert "/proc is not mounted" in run("chroot", root, "/stackpeek", pid, status=1).stderr
    for user in 0, USER:
        wait_parked(pid)
        process = Stackpeek("/stackpeek", route=()).under(
            "unshare", "--mount", "sh", "-c", 'mount --rbind /proc "$0/proc" && exec "$@"', root,
            "chroot", f"--userspec={user}:{user}", root).process(pid)
        frames = [frame for stack in process["stacks"] for frame in stack["frames"]]
        assert ends(process) == {"complete"} and process["pause_ns"] == 0
        assert any(frame.get("function") == "wait_once" and frame["line"] for frame in frames)
        assert user == 0 or "code" in {frame["method"] for frame in frames}, "Zydis is linked in"


@pytest.mark.long
def test_the_readmes_first_command_in_a_bare_debian(scratch):
    output = run(ROOT / "scripts/in-bare-debian", scratch / "root", "scripts/run", **LONG).stdout
    assert "7 threads wait for the mutex cache_lock" in output
