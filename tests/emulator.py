"""An arm64 machine under qemu, with a real kernel, driven through its serial port."""
import base64
import gzip
import json
import os
import select
import shlex
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build" / "arm64"
PACKAGES = ["busybox-static", "elfutils", "libstdc++6", "musl-dev", "util-linux"]

# For each line that it reads it runs a command, and prints its status, output and errors.
INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH=/usr/bin:/bin
mount -t proc proc /proc; mount -t sysfs sys /sys; mount -t devtmpfs dev /dev
chmod 755 /; chmod 1777 /tmp; mkfifo -m 666 /tmp/silent
stty raw -echo
pack() { gzip -1 <"$1" | base64 -w0; }
echo booted
while read -r line; do
    eval "$line" </dev/null >/tmp/.out 2>/tmp/.err
    echo "answer $? $(pack /tmp/.out) $(pack /tmp/.err)"
done
"""


def unpack(*arguments):
    subprocess.run([ROOT / "scripts/unpack-arm64", *arguments], check=True)


def musl_flags(is_static):
    """What makes the cross compiler use musl. They go after the source file."""
    unpack(BUILD / "packages", *PACKAGES)
    headers, files = (BUILD / "packages/usr" / part / "aarch64-linux-musl"
                      for part in ("include", "lib"))
    linking = [files / "crt1.o", "-static", files / "libc.a"] if is_static else [
        files / "Scrt1.o", f"-L{files}", "-lc", "-Wl,-dynamic-linker,/lib/ld-musl-aarch64.so.1"]
    return "-nostdlib", "-isystem", headers, files / "crti.o", *linking, "-lgcc", files / "crtn.o"


def lay_out(root, programs):
    """Fills the machine's file system. `programs` maps names in /usr/bin to files."""
    subprocess.run([ROOT / "scripts/build-arm64", "-Dwerror=true"], check=True)
    packages = BUILD / "packages"
    unpack(packages, *PACKAGES)
    for name in "proc", "sys", "dev", "tmp", "bin", "lib", "usr/bin":
        (root / name).mkdir(parents=True)
    for source in packages, BUILD / "sysroot":
        for library in source.glob("**/aarch64-linux-gnu/l*.so*"):
            (root / "lib" / library.name).unlink(missing_ok=True)
            shutil.copy(library, root / "lib", follow_symlinks=False)
    shutil.copy(packages / "lib/ld-musl-aarch64.so.1", root / "lib")
    shutil.copy(packages / "bin/busybox", root / "bin")
    for program in (packages / "usr/bin/eu-stack", packages / "usr/bin/setpriv",
                    BUILD / "stackpeek/client/stackpeek", BUILD / "stackpeek/daemon/stackpeekd"):
        shutil.copy(program, root / "usr/bin")
    for name, program in programs.items():
        shutil.copy(program, root / "usr/bin" / name)
    (root / "init").write_text(INIT)
    (root / "init").chmod(0o755)


class Machine:
    def __init__(self, root, kernel="linux-image-cloud-arm64"):
        self.root, self.unread = root, b""
        unpack("--kernel", BUILD / kernel, kernel)
        archive = root.with_suffix(".cpio")
        with archive.open("wb") as file:
            subprocess.run("find . | cpio --quiet -o -H newc -R 0:0", shell=True, cwd=root,
                           stdout=file, check=True)
        self.qemu = subprocess.Popen(
            ["qemu-system-aarch64", "-M", "virt", "-cpu", "max,pauth-impdef=on,sve=off",
             "-smp", "2", "-m", "1536", "-display", "none", "-monitor", "none", "-serial", "stdio",
             "-nic", "none", "-no-reboot", "-kernel", BUILD / kernel / "vmlinuz",
             "-initrd", archive, "-append", "console=ttyAMA0 loglevel=1 panic=-1"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)

    def __enter__(self):
        try:
            self.read_line(b"booted")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        with self.qemu:
            self.qemu.kill()

    def read_line(self, start, timeout=120):
        while True:
            line, newline, rest = self.unread.partition(b"\n")
            if newline:
                self.unread = rest
                if line.startswith(start):
                    return line
            elif select.select([self.qemu.stdout], [], [], timeout)[0] and \
                    (more := os.read(self.qemu.stdout.fileno(), 65536)):
                self.unread += more
            else:
                raise RuntimeError("the arm64 machine does not answer")

    def shell(self, line, status=0, text=True):
        """Runs a line of shell to its end. `status` is the one expected, or None for any."""
        self.qemu.stdin.write(line.encode() + b"\n")
        _, code, *packed = self.read_line(b"answer ").split()
        output, errors = (gzip.decompress(base64.b64decode(part)) for part in packed)
        if status not in (None, int(code)):
            raise RuntimeError(f"{line} ended with {int(code)}: {errors.decode()}")
        return subprocess.CompletedProcess(line, int(code), output.decode() if text else output,
                                           errors.decode())

    def run(self, *command, status=0):
        return self.shell(shlex.join(map(str, command)), status)

    def start(self, *command, lines=1):
        """Gives its pid and its output, once that has so many lines."""
        pid = int(self.shell(
            f"rm -f /tmp/log; : >/tmp/log; {shlex.join(map(str, command))} <>/tmp/silent "
            ">/tmp/log 2>&1 & echo $!").stdout)
        return pid, self.shell(f"while [ $(wc -l </tmp/log) -lt {lines} ] && kill -0 {pid}; "
                               "do sleep 0.05; done; cat /tmp/log").stdout

    def process(self, *arguments, prefix=()):
        """stackpeek's JSON of one process."""
        output = self.run(*prefix, "stackpeek", "--format=json", "--timeout=60s", *arguments).stdout
        [process] = json.loads(output)["processes"]
        return process

    def times_scheduled(self, pid):
        lines = self.shell(f"cat /proc/{pid}/task/*/schedstat").stdout.splitlines()
        return [line.split()[2] for line in lines]

    def wait_parked(self, pid):
        for _ in range(200):
            before = self.times_scheduled(pid)
            states = self.shell(f"sleep 0.05; grep -h ^State /proc/{pid}/task/*/status").stdout
            if "running" not in states and before == self.times_scheduled(pid):
                return
        raise RuntimeError("it keeps running")
