"""libFuzzer over our own parsers, under ASan and UBSan: seconds each, or minutes with --long.

An input that fails is left in the build directory's fuzz/. Once the fault is fixed, keep it in
findings/HARNESS/ here, and every run starts with it.
"""
import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import seeds
from harness import ROOT, run

HERE = Path(__file__).parent
HARNESSES = sorted(source.stem for source in HERE.glob("*.c"))
PARSERS = ["lib/base/*.c", "lib/model/*.c", "lib/elf/*.c", "lib/cfi/*.c", "lib/dwarf/*.c",
           "lib/go/*.c", "lib/pe/*.c", "lib/pdb/*.c", "lib/demangle/msvc.c", "proto/*.c",
           "lib/symbolize/perf_map.c", "lib/target/target.c", "lib/target/live/kernel/procfs.c",
           "lib/report/**/*.c"]
CLANG = ["clang", "-std=gnu11", "-O1", "-gline-tables-only", "-D_GNU_SOURCE",
         "-fsanitize=address,undefined,fuzzer-no-link", "-fno-sanitize-recover=all"]
LIBRARIES = ["-ldw", "-lelf", "-ldeflate", "-lzstd", "-llzma", "-lprotobuf-c"]


@pytest.fixture(scope="module")
def fuzzers(build_dir):
    """The directory with a program for each harness."""
    directory = build_dir / "fuzz"
    directory.mkdir(exist_ok=True)
    clang = [*CLANG, f"-I{ROOT}", f"-I{ROOT}/lib", f"-I{build_dir}", f"-I{build_dir}/proto"]
    sources = [*build_dir.glob("proto/*.pb-c.c"),
               *(source for pattern in PARSERS for source in ROOT.glob(pattern))]
    objects = [directory / f"{source.parent.name}-{source.stem}.o" for source in sources]
    archive = directory / "parsers.a"
    archive.unlink(missing_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda source, out: run(*clang, "-c", source, "-o", out), sources, objects))
        run("ar", "rcs", archive, *objects)
        list(pool.map(lambda name: run(*clang, "-fsanitize=fuzzer", "-fuse-ld=lld",
                                       HERE / f"{name}.c", archive, *LIBRARIES, "-o",
                                       directory / name), HARNESSES))
    return directory


@pytest.mark.parametrize("seconds", [2, pytest.param(300, marks=pytest.mark.long)])
@pytest.mark.parametrize("name", HARNESSES)
def test_fuzz(fuzzers, build_dir, scratch, name, seconds):
    corpus = fuzzers / f"{name}-corpus"
    shutil.rmtree(corpus, ignore_errors=True)
    corpus.mkdir()
    for number, seed in enumerate(getattr(seeds, name)(scratch, build_dir)):
        (corpus / f"seed-{number}").write_bytes(seed)
    for finding in HERE.glob(f"findings/{name}/*"):
        shutil.copy(finding, corpus)
    result = run(fuzzers / name, corpus, f"-max_total_time={seconds}", "-seed=1", "-timeout=20",
                 "-malloc_limit_mb=256", f"-artifact_prefix={fuzzers}/{name}-",
                 timeout=seconds + 120,
                 env={**os.environ, "GO_PROGRAM": str(scratch / "go-program")})
    # A harness that its seeds do not get into would pass without this.
    assert int(re.findall(r"cov: (\d+)", result.stderr)[-1]) > 80
