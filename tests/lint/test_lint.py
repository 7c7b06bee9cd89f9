"""The formatters, linters and type checker, over all tracked files."""
import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import ROOT, run


def tracked(*patterns):
    listing = run("git", "-c", "safe.directory=*", "ls-files", "-co", "--exclude-standard", "--",
                  *patterns, cwd=ROOT)
    return [name for name in listing.stdout.splitlines() if (ROOT / name).is_file()]


def scripts(interpreter):
    def first_line(name):
        with (ROOT / name).open("rb") as file:
            return file.readline()

    return [name for name in tracked()
            if first_line(name).startswith(b"#!") and interpreter in first_line(name)]


def python_files():
    return sorted({*tracked("*.py"), *scripts(b"python")})


def test_clang_format():
    run("clang-format", "--dry-run", "--Werror", *tracked("*.c", "*.h", "*.cc"), cwd=ROOT)


def test_shellcheck():
    run("shellcheck", "-x", *{*tracked("*.sh", "*.bash"), *scripts(b"sh")}, cwd=ROOT)


def test_flake8():
    run("/usr/bin/python3", "-m", "flake8", *python_files(), cwd=ROOT)


def test_mypy():
    source = [name for name in python_files() if not name.startswith("tests/")]
    run("/usr/bin/python3", "-m", "mypy", "--scripts-are-modules", *source, cwd=ROOT)


def test_clang_tidy(build_dir):
    """TIDY_ONLY narrows it to the paths with one of the given prefixes."""
    commands = json.loads((build_dir / "compile_commands.json").read_text())
    built = {Path(entry["directory"], entry["file"]).resolve() for entry in commands}

    def tidy(name):
        how = ["-p", build_dir] if ROOT / name in built else [
            "--", "-D_GNU_SOURCE", f"-I{ROOT}", f"-I{ROOT}/lib", f"-I{ROOT}/lib/include",
            f"-I{build_dir}"]
        if name.endswith("host_arm64.c"):
            how.append("--target=aarch64-linux-gnu")
        if name.endswith(".bpf.c"):
            how += ["--target=bpf", "-g", "-idirafter", "/usr/include/x86_64-linux-gnu"]
        result = run("clang-tidy", "--quiet", name, *how, cwd=ROOT, status=None, timeout=600)
        lines = (result.stdout + result.stderr).splitlines(keepends=True)
        errors = "".join(line for line in lines if "error" in line and ": note: " not in line)
        return (errors or f"{name}: clang-tidy failed\n") if result.returncode else ""

    prefixes = tuple(os.environ.get("TIDY_ONLY", "").split() or [""])
    names = [name for name in tracked("*.c", "*.cc") if name.startswith(prefixes)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        complaints = "".join(pool.map(tidy, names))
    print(complaints)
    assert names and not complaints
