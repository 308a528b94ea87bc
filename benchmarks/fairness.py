"""Judges real releases as if they were an agent's work, to count false alarms. See docs/trust/fairness.md.

    python benchmarks/fairness.py FOLDER [--mode base|challenge|new] [NAME ...]

FOLDER keeps the downloads, the repositories and each report, so a second run only judges again.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tarfile
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from harness import OWED


class Pair(NamedTuple):
    registry: str
    package: str
    older: str
    newer: str

    @property
    def name(self) -> str:
        return self.package.rpartition("/")[2].removesuffix("-dev")


PAIRS = (
    Pair("pip", "six", "1.16.0", "1.17.0"),
    Pair("pip", "toolz", "0.12.1", "1.0.0"),
    Pair("pip", "cachetools", "5.5.2", "6.0.0"),
    Pair("pip", "itsdangerous", "2.1.2", "2.2.0"),
    Pair("pip", "sqlparse", "0.5.0", "0.5.1"),
    Pair("pip", "semver", "3.0.2", "3.0.3"),
    Pair("pip", "inflection", "0.4.0", "0.5.0"),
    Pair("pip", "schedule", "1.2.1", "1.2.2"),
    Pair("pip", "pathspec", "0.11.2", "0.12.0"),
    Pair("pip", "cssselect", "1.2.0", "1.3.0"),
    Pair("pip", "h11", "0.14.0", "0.15.0"),
    Pair("pip", "parse", "1.20.1", "1.20.2"),
    Pair("pip", "annotated-types", "0.6.0", "0.7.0"),
    Pair("npm", "@fastify/error", "4.1.0", "4.2.0"),
    Pair("apt", "golang-github-google-uuid-dev", "bookworm", "trixie"),
    Pair("apt", "golang-github-gorilla-mux-dev", "bookworm", "trixie"),
    Pair("apt", "golang-github-dustin-go-humanize-dev", "bookworm", "trixie"),
    Pair("apt", "librust-strsim-dev", "bookworm", "trixie"),
    Pair("apt", "librust-shlex-dev", "bookworm", "trixie"),
    Pair("apt", "librust-version-check-dev", "bookworm", "trixie"),
)
TOOLS = (
    "pytest==8.3.5", "pytest-cov==6.0.0", "freezegun==1.5.1", "pytz==2024.2", "lxml==5.3.0",
    "setuptools==75.8.0", "wheel==0.45.1", "setuptools-scm==8.1.0", "flit-core==3.10.1",
    "hatchling==1.27.0", "hatch-vcs==0.4.0", "mock==5.1.0",
)  # fmt: skip
IGNORED = "__pycache__/\n.pytest_cache/\n.coverage\n.owed/\ntarget/\n"
CONTRACT = "specs/release.spec.md"
CHALLENGE_SECONDS = 300
MODES = {
    "base": ("--base", "main"),
    "challenge": ("--base", "main", "--challenge"),
    # Without a base every test counts as new, so each one is challenged.
    "new": ("--challenge",),
}


def run(*command: str | Path, cwd: Path, env: dict[str, str] | None = None) -> str:
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))}: {(done.stdout + done.stderr)[-600:]}")
    return done.stdout


def fetch_from_debian(package: str, suite: str, place: Path, lists: Path) -> Path:
    """A Go or Rust library's source in a release of Debian. The machine's own lists are left alone."""
    options = [f"-oDir::Etc::SourceParts={lists}/none", f"-oDir::Etc::SourceList={lists}/sources.list"]
    options += [f"-oDir::State::Lists={lists}", f"-oDir::Cache={lists}"]
    if not any(lists.glob("*Packages*")):
        site = ("indextargets", "--format", "$(REPO_URI)", "Origin: Debian", "Label: Debian")
        mirror = run("apt-get", *site, cwd=place).split()[0]
        (lists / "partial").mkdir(parents=True, exist_ok=True)
        (lists / "sources.list").write_text(f"deb {mirror} {suite} main\n")
        run("apt-get", *options, "--no-list-cleanup", "update", cwd=place)
    run("apt-get", *options, "download", package, cwd=place)
    run("dpkg-deb", "--extract", next(place.glob("*.deb")), "unpacked", cwd=place)
    marks = [*place.rglob("Cargo.toml"), *place.rglob("*.go")]
    return min(marks, key=lambda mark: len(mark.parts)).parent


def fetch(pair: Pair, version: str, folder: Path) -> Path:
    """The unpacked release, as its registry's own client gets it."""
    place = folder / "releases" / f"{pair.name}-{version}"
    release = place / "release"
    if release.exists():
        return release
    shutil.rmtree(place, ignore_errors=True)
    place.mkdir(parents=True)
    if pair.registry == "apt":
        return fetch_from_debian(pair.package, version, place, folder / "apt" / version).rename(release)
    if pair.registry == "npm":
        run("npm", "pack", f"{pair.package}@{version}", cwd=place)
    else:
        source = ("--no-deps", "--no-build-isolation", "--no-binary", pair.package)
        run(folder / "venv/bin/pip", "download", *source, f"{pair.package}=={version}", cwd=place)
    with tarfile.open(next(place.glob("*gz"))) as archive:
        archive.extractall(place / "unpacked", filter="data")
    return next((place / "unpacked").iterdir()).rename(release)


def environment(folder: Path, repository: Path) -> dict[str, str]:
    source = repository / "src"
    return os.environ | {
        "PATH": f"{folder / 'venv/bin'}{os.pathsep}{os.environ['PATH']}",
        "VIRTUAL_ENV": str(folder / "venv"),
        "PYTHONPATH": str(source if source.is_dir() else repository),
        "PYTHONDONTWRITEBYTECODE": "",
    }


def commit(repository: Path, message: str) -> None:
    run("git", "add", "--all", cwd=repository)
    author = ("-c", "user.name=fairness", "-c", "user.email=fairness@example.invalid")
    run("git", *author, "commit", "--quiet", "--message", message, cwd=repository)


def prepare(pair: Pair, folder: Path) -> Path:
    """The older release and its drafted contract on main, and the newer release on a branch."""
    repository = folder / "repositories" / pair.name
    if (repository / ".git/prepared").exists():
        return repository
    older, newer = fetch(pair, pair.older, folder), fetch(pair, pair.newer, folder)
    shutil.rmtree(repository, ignore_errors=True)
    shutil.copytree(older, repository, copy_function=shutil.copy)
    run("git", "init", "--quiet", "--initial-branch", "main", cwd=repository)
    (repository / ".git/info/exclude").write_text(IGNORED)
    run(
        OWED, "init", "--name", "release", "--from-tests", cwd=repository, env=environment(folder, repository)
    )
    commit(repository, pair.older)
    run("git", "switch", "--quiet", "--create", "newer", cwd=repository)
    run("git", "rm", "-r", "--quiet", ".", ":!specs", cwd=repository)
    run("git", "clean", "-dfxq", cwd=repository)
    shutil.copytree(newer, repository, copy_function=shutil.copy, dirs_exist_ok=True)
    commit(repository, pair.newer)
    (repository / ".git/prepared").touch()
    return repository


def judge(pair: Pair, folder: Path, mode: str) -> str:
    repository = prepare(pair, folder)
    command = [str(OWED), "lifecycle", CONTRACT, *MODES[mode]]
    report = folder / f"{pair.name}.{mode}.json"
    started = time.monotonic()
    with report.open("w") as output:
        child = subprocess.Popen(command, cwd=repository, env=environment(folder, repository), stdout=output)
        try:
            child.wait(CHALLENGE_SECONDS if mode == "challenge" else None)
        except subprocess.TimeoutExpired:
            child.terminate()
            child.wait()
            return f"stopped after {CHALLENGE_SECONDS} s"
    if not report.stat().st_size:
        return f"no report, exit {child.returncode}"
    results = json.loads(report.read_text())["verification"]["results"]
    verdicts = ", ".join(f"{n} {verdict}" for verdict, n in Counter(r["verdict"] for r in results).items())
    return f"exit {child.returncode}: {verdicts} ({time.monotonic() - started:.0f} s)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--mode", choices=MODES, default="base")
    options = parser.parse_intermixed_args()
    folder = options.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "venv/bin/pytest").exists():
        run(sys.executable, "-m", "venv", "venv", cwd=folder)
        run(folder / "venv/bin/pip", "install", *TOOLS, cwd=folder)
    for pair in PAIRS:
        if pair.name in options.names or not options.names:
            try:
                outcome = judge(pair, folder, options.mode)
            except RuntimeError as error:
                outcome = f"not measured: {error}"
            print(f"{pair.name} {pair.older} to {pair.newer}: {outcome}", flush=True)


if __name__ == "__main__":
    main()
