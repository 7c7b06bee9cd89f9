"""The manual's examples run, and its links and options exist. tests/manual.py has the rules."""
import json
import re

import pytest

import manual
from harness import ROOT, TARGETS, run
from windows import build_roles

pytestmark = pytest.mark.unsanitized


@pytest.fixture
def props(build, go, scratch):
    """By a word of an example, what makes the commands that provide it. Process ids must rise."""
    def service():
        return build(ROOT / "examples/busy-service.c")

    def windows():
        built = build_roles(scratch).parent
        return f"ln -s {built} symbols; cp symbols/roles.* .; mv roles.exe app.exe; " \
            "cp roles.pdb app.pdb"

    return {
        " 4008": lambda: f"spawn 4008 busy-service {service()}; "
        "await shows 4008 '^7 threads wait.*pipe'",
        " 4100": lambda: f"spawn 4100 bank {build('hangs.c')} cycle; await shows 4100 Deadlock; "
        "await shows 4100 '4 sleeping'",
        "nginx": lambda: f"spawn 4200 nginx {build('hangs.c')} none",
        "--name postgres": lambda: "for pid in {4300..4700..100}; do spawn $pid postgres "
        f"{build('dynamic_frame.c')}; await shows $pid 'in epoll_wait'; done",
        "[service postgres]": lambda: f"spawn 4300 postgres {build('hangs.c')} cycle",
        " 5120": lambda: f"spawn 5120 shop {go.build('leak')}; "
        "await shows 5120 '1 syscall, 347 waiting'",
        " 5200": lambda: f"spawn 5200 held {go.build('held')}; "
        "await grep '^0 0x0' /proc/5200/syscall",
        "./server": lambda: f"cp {build('crash.c')} server; echo 0x1713 >addresses.txt",
        "--core": lambda: f"cp {build('crash.c')} server; "
        "parked() { [ $(grep -ls '(server) S' /proc/*/task/*/stat | wc -l) = 5 ]; }; "
        "! (ulimit -c unlimited -s 256; { await parked; echo s; } | ./server 0); mv core* dump; "
        "mv dump core; ln -s / arm64-root; ln -s / copy-of-its-root",
        "/coredump/": lambda: "mkdir -p /var/lib/systemd/coredump; "
        "zstd -q core -o $_/core.server.zst",
        "make": lambda: "echo 'all: ; sleep 0.1' >Makefile",
        "./nest": lambda: f"cp -r {TARGETS}/go/nest .; echo module example >go.mod",
        "print-stacks.c": lambda: f"cp {ROOT}/examples/print-stacks.c .",
        "app.pdb": windows,
    }


@pytest.mark.parametrize("page", [page for page in manual.PAGES if manual.script(page)],
                         ids=lambda page: page.stem)
def test_the_examples_run(page, props, installed, scratch):
    script = manual.script(page)
    provided = "\n".join(make() for word, make in props.items() if word in script)
    output = run("unshare", "--pid", "--kill-child", "--mount-proc", "--net", "bash", "-c",
                 f"{manual.SET_UP}\n{provided}\nset -x\n{script}", cwd=scratch, input="",
                 env={"PATH": "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "TERM": "xterm",
                      "HOME": str(scratch), "INSTALLED": str(installed)}).stdout
    missing = [line for line, pattern in manual.shown_output(page)
               if not re.search(pattern, output, re.M)]
    assert not missing, output


def test_the_other_examples_parse():
    for page in manual.PAGES:
        for language, text in manual.blocks(page):
            assert language in ("", "sh", "console", "ini", "python", "json", "lua"), page
            if language == "json":
                json.loads(text)
            elif language == "lua":
                run("luac5.4", "-p", "-", input=text)


def test_the_json_example_has_real_keys(stackpeek, crowd):
    def keys(value):
        if isinstance(value, dict):
            return {(key, *rest) for key in value for rest in {(), *keys(value[key])}}
        return set().union(*map(keys, value)) if isinstance(value, list) else set()

    shown = json.loads(dict(manual.blocks(ROOT / "docs/output.md"))["json"])
    assert keys(shown) <= keys(stackpeek.json(crowd(1).pid, 2**22 + 1, status=1))


def test_links_and_paths_lead_somewhere():
    def anchors(page):
        return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
                for title in re.findall(r"^#+ (.*)", page.read_text(), re.M)}

    for page in manual.PAGES:
        text = page.read_text()
        for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text):
            target = page.parent / path if path else page
            assert target.exists() and (not anchor or anchor in anchors(target)), (page, path)
        for path in re.findall(r"(?<![\w/])(?:scripts|tests|packaging)/[\w/.-]*\w", text):
            assert any(ROOT.glob(path + "*")), (page, path)
    readme = manual.PAGES[0].read_text()
    assert not [page for page in manual.PAGES[1:] if f"(docs/{page.name})" not in readme]


@pytest.mark.parametrize("program", ["stackpeek", "stackpeekd"])
def test_the_manual_has_each_option_and_example_of_the_help(installed, program):
    text = run(installed / "bin" / program, "--help").stdout
    pages = "".join(page.read_text() for page in manual.PAGES)
    wanted = re.findall(r"--[a-z-]+", text) + re.findall(r"^  \$ (.*)", text, re.M)
    assert not [words for words in wanted if words not in pages]
