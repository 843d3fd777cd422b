"""What decides a compiled program, and so its place in the cache."""

import os
import platform
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pystanmodels import resources
from pystanmodels.engine.cache import cache_folder, fingerprint, is_intact
from pystanmodels.engine.machine import cpu_identity
from pystanmodels.engine.source import without_layout
from pystanmodels.engine.toolchain import EXE, WINDOWS, Toolchain

# GCC on Windows does not align the stack for AVX, so native code would crash there.
NATIVE_SUPPORTED = not WINDOWS
_NATIVE_FLAGS = "-march=native -fno-math-errno"


@dataclass(frozen=True, kw_only=True)
class Target:
    """The settings that a program must share with the main.o that it is linked to."""

    toolchain: Toolchain
    native: bool = False
    threads: bool = False

    def make_variables(self) -> dict[str, str]:
        """Arguments for make. An empty one overrides the user's environment and make/local."""
        variables = dict.fromkeys(["STAN_MPI", "STAN_OPENCL", "STAN_NO_RANGE_CHECKS"], "")
        variables["STAN_THREADS"] = "true" if self.threads else ""
        variables["PRECOMPILED_HEADERS"] = "false"
        if self.native:
            variables["CXXFLAGS_OPTIM"] = _NATIVE_FLAGS
        if self.toolchain.conda:
            # Relative to CmdStan, because make would split a full path at its spaces.
            variables["TBB_INC"] = "../../include"
        return variables

    @cached_property
    def key(self) -> str:
        """A name for these settings on this kind of machine."""
        local = self.toolchain.cmdstan / "make" / "local"
        return fingerprint(
            # A program loads libraries from the toolchain's folder.
            str(self.toolchain.cmdstan),
            self.toolchain.version,
            local.read_bytes() if local.exists() else b"",
            self.make_variables(),
            cpu_identity() if self.native else platform.machine(),
        )

    @property
    def shipped_main(self) -> Path | None:
        """CmdStan's own main.o, if it suits. Native code aligns its vectors differently."""
        main = self.toolchain.cmdstan / "src/cmdstan" / ("main_threads.o" if self.threads else "main.o")
        return main if main.exists() and not self.native else None

    @property
    def own_main(self) -> Path:
        """Where we keep a main.o that we had to build."""
        return cache_folder() / "programs" / f"main-{self.key}.o"


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """A program's text, with its includes inlined, and how to compile it."""

    source: Path
    text: str
    target: Target

    @cached_property
    def is_ours(self) -> bool:
        """Our programs are tested, so they can do without range checks and bear stanc's optimiser."""
        return self.source.resolve().is_relative_to(resources.STAN_FOLDER)

    @property
    def name(self) -> str:
        """The program's name in the characters that make can take."""
        return re.sub(r"\W", "_", self.source.stem, flags=re.ASCII)[:60]

    def stanc_options(self) -> dict[str, object]:
        """Options for the translation to C++."""
        return {"name": "program_model"} | ({"O1": True} if self.is_ours else {})

    def make_variables(self) -> dict[str, str]:
        """Arguments for make."""
        checks = "true" if self.is_ours else ""
        return self.target.make_variables() | {"STAN_NO_RANGE_CHECKS": checks}

    @cached_property
    def executable(self) -> Path:
        """Where the cache keeps the compiled program."""
        # A user's program keeps its layout, as Stan's errors cite its lines.
        text = without_layout(self.text) if self.is_ours else self.text
        key = fingerprint(text, self.target.key, self.stanc_options(), self.make_variables())
        return cache_folder() / "programs" / f"{self.name}-{key}{EXE}"

    def is_built(self) -> bool:
        """Whether the cache holds it, undamaged."""
        return is_intact(self.executable) and os.access(self.executable, os.X_OK)
