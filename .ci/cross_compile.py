"""Compile every kernel's C++ for other platforms: `python .ci/cross_compile.py`.

It needs `pip install ziglang Cython setuptools` for Zig's clang, and micromamba to fetch each platform's own Python
headers from conda-forge. It makes unoptimised object files: nothing is linked or run.
"""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WORK = ROOT / "build" / "cross"
PYTHON = f"python={sys.version_info.major}.{sys.version_info.minor}"
# conda-forge's name for each platform, and Zig's.
TARGETS = {
    "linux-aarch64": "aarch64-linux-gnu",
    "osx-arm64": "aarch64-macos",
    "osx-64": "x86_64-macos",
    "win-64": "x86_64-windows-gnu",
}


def generated_sources() -> list[Path]:
    """The C++ of each kernel. Any call of setup.py brings it up to date."""
    subprocess.run([sys.executable, "setup.py", "--version"], cwd=ROOT, check=True, stdout=subprocess.DEVNULL)
    kernels = sorted(ROOT.glob("src/**/*.pyx"))
    return [ROOT / "build" / "release" / kernel.relative_to(ROOT).with_suffix(".cpp") for kernel in kernels]


def python_headers(platform: str) -> Path:
    prefix = WORK / platform
    if not prefix.exists():
        options = ["--yes", "--quiet", "--no-deps", "--channel", "conda-forge", "--platform", platform]
        subprocess.run(["micromamba", "create", *options, "--prefix", prefix, PYTHON], check=True)
    return next(prefix.glob("include/**/Python.h")).parent


def compiles(source: Path, platform: str, headers: Path) -> bool:
    output = WORK / platform / f"{source.parent.name}{source.stem}.o"
    flags = ["-target", TARGETS[platform], "-std=c++17", "-O0", "-g0", "-fno-sanitize=undefined", "-w"]
    if platform == "win-64":
        flags.append("-DMS_WIN64")  # Python's header defines this only for Microsoft's compiler
    includes = [f"-I{headers}", f"-I{ROOT / 'csrc'}"]
    command = [sys.executable, "-m", "ziglang", "c++", *flags, *includes, "-c", source, "-o", output]
    return subprocess.run(command).returncode == 0


def check(platform: str, sources: list[Path]) -> bool:
    headers = python_headers(platform)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda source: compiles(source, platform, headers), sources))
    print(f"{TARGETS[platform]}: {sum(results)} of {len(sources)} kernels compile", flush=True)
    return all(results)


if __name__ == "__main__":
    sources = generated_sources()
    passed = [check(platform, sources) for platform in TARGETS]
    sys.exit(not all(passed))
