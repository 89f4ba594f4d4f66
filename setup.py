"""Compile every kernel under src/. SPINELEARN_CHECKED=1 turns Cython's bounds checks on."""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

CHECKED = os.environ.get("SPINELEARN_CHECKED") == "1"
BUILD = "build/checked" if CHECKED else "build/release"
SHARED = "spinelearn._utils._memoryviews"  # Cython writes it. A copy in each kernel would take most of the build's time

if sys.platform == "win32":
    COMPILE, LINK = ["/std:c++17", "/O2"], []
else:
    COMPILE = ["-std=c++17", "-pthread", "-fno-math-errno", *(["-O1", "-g1"] if CHECKED else ["-O3", "-g0"])]
    LINK = ["-pthread"]


def extension(name: str, source: str) -> Extension:
    return Extension(
        name,
        [source],
        language="c++",
        include_dirs=["csrc"],
        depends=[path.as_posix() for path in sorted(Path("csrc").glob("*.hpp"))],
        extra_compile_args=COMPILE,
        extra_link_args=LINK,
    )


kernels = [
    extension(".".join(path.with_suffix("").parts[1:]), path.as_posix()) for path in sorted(Path("src").rglob("*.pyx"))
]
shared = Extension(SHARED, ["src/spinelearn/_utils/_memoryviews.cpp"], extra_compile_args=COMPILE, extra_link_args=LINK)
if __name__ == "__main__":  # the processes that cythonize starts may import this file
    setup(
        ext_modules=cythonize(
            [*kernels, shared],
            shared_utility_qualified_name=SHARED,
            nthreads=os.cpu_count() if sys.platform == "linux" else 0,
            build_dir=BUILD,
            include_path=["src"],
            compiler_directives={
                "language_level": 3,
                "boundscheck": CHECKED,
                "initializedcheck": CHECKED,
                "wraparound": False,
                "cdivision": True,
                "auto_pickle": False,
            },
        ),
        options={"build": {"build_base": BUILD}, "build_ext": {"parallel": os.cpu_count()}},
    )
