"""Gives the wheel what make builds, and the source package the source of its dependencies.

`make dist` has built for an old glibc already, and passes CUDIAG_BUILT, that folder, and CUDIAG_PLATFORM, its tag.
"""

import os
import platform
import subprocess
from pathlib import Path
from typing import Any, NamedTuple

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Dependency(NamedTuple):
    name: str
    folder: Path
    files: list[str]


class Hook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if self.target_name == "sdist":
            self.add_dependencies(build_data)
        else:
            self.add_programs(build_data)

    def make(self, *arguments: str) -> str:
        return subprocess.check_output(["make", "-s", "--no-print-directory", *arguments], cwd=self.root, text=True)

    def pinned_sources(self) -> list[Dependency]:
        rows = [
            line.split()[1:] for line in self.make("dependency-files").splitlines() if line.startswith("dependency ")
        ]
        return [Dependency(name, Path(self.root, folder), files) for name, folder, *files in rows]

    def add_dependencies(self, build_data: dict[str, Any]) -> None:
        for name, folder, files in self.pinned_sources():
            build_data["force_include"].update({str(folder / file): f"{name.lower()}/{file}" for file in files})

    def add_programs(self, build_data: dict[str, Any]) -> None:
        built = Path(self.root, os.environ.get("CUDIAG_BUILT", "build"))
        if "CUDIAG_BUILT" not in os.environ:
            # A warning from a compiler that we have not met is no reason to refuse an installation.
            self.make(f"-j{len(os.sched_getaffinity(0))}", "WARNINGS=")
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + os.environ.get("CUDIAG_PLATFORM", f"linux_{platform.machine()}")
        # The command is the program itself. Python in front of it would change its signals and its environment.
        build_data["shared_scripts"][str(built / "cudiag")] = "cudiag"
        build_data["shared_data"][str(built / "libcudiag.so")] = "libexec/libcudiag.so"
        for name, folder, files in self.pinned_sources():
            notice = folder / "LICENSE" if "LICENSE" in files else Path(self.root, "packaging", f"LICENSE.{name}")
            build_data["extra_metadata"][str(notice)] = f"LICENSE.{name}"
