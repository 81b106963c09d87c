"""Runs the linters; `./run lint` prepares for it.   usage: lint.py [PATH...]"""

import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from jobs import ROOT, Job, run_jobs

SHELL_SCRIPTS = ("run", ".sh")
NODE_MODULES = ["env", "NODE_PATH=/usr/share/nodejs"]  # where only Debian's own build of Node.js looks by itself
TSC_OPTIONS = ["--allowJs", "--checkJs", "--noEmit", "--strict", "--target", "es2022", "--module", "es2022",
               "--lib", "es2022,dom,dom.iterable", "--skipLibCheck",
               "--moduleResolution", "node", "--allowSyntheticDefaultImports"]


def project_files() -> Iterator[Path]:
    for folder, inner, names in os.walk(ROOT):
        if Path(folder) == ROOT:
            inner[:] = [name for name in inner if name == ".ci" or not name.startswith((".", "build"))]
        yield from (Path(folder, name) for name in names)


def files_under(paths: Sequence[Path]) -> list[str]:
    """As paths from the root."""
    return sorted(str(file.relative_to(ROOT)) for file in project_files() if any(map(file.is_relative_to, paths)))


def lint_jobs(files: Sequence[str]) -> list[Job]:
    c_files = [name for name in files if name.endswith((".c", ".h"))]
    python_files = [name for name in files if name.endswith(".py")]
    scripts = [name for name in files if name.endswith(".js") and "/vendor/" not in name]
    linters: list[tuple[str, list[str | Path], list[str]]] = [
        ("clang-format", ["clang-format", "--dry-run", "--Werror"], c_files),
        ("layers", [sys.executable, "tools/layers.py", ROOT], c_files),
        ("flake8", [sys.executable, "-m", "flake8"], python_files),
        ("mypy", [sys.executable, "-m", "mypy", "--strict", "--cache-dir=build/lint/mypy"],
         [name for name in python_files if not name.startswith("tests/")]),
        ("eslint", [*NODE_MODULES, "eslint", "--format=unix", "--max-warnings=0"], scripts),
        ("tsc", ["tsc", *TSC_OPTIONS], [name for name in scripts if not name.startswith("tests/")]),
        ("shellcheck", ["shellcheck"], [name for name in files if name.endswith(SHELL_SCRIPTS)]),
    ]
    linters += [(f"clang-tidy {name}", ["clang-tidy", "--quiet", "-p", "build/lint"], [name])
                for name in c_files if name.endswith(".c")]
    return [Job(name, [*command, *chosen]) for name, command, chosen in linters if chosen]


def main(arguments: Sequence[str]) -> str | int:
    paths = [Path(argument).resolve() for argument in arguments] or [ROOT]
    for path in paths:
        if not files_under([path]):
            return f"lint: the project has no file at {path}"
    outcomes = list(run_jobs(lint_jobs(files_under(paths))))
    failed = sum(not outcome.passed for outcome in outcomes)
    print(f"lint: {failed} of {len(outcomes)} checks failed")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
