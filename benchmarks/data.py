"""List the files of the manifest, which the benchmarks read in place."""

import os
import sys
import tomllib
from pathlib import Path

MANIFEST = Path(__file__).resolve().with_name("shared-data.toml")
_CONTENT = tomllib.loads(MANIFEST.read_text(encoding="utf-8"))
ROOT = (MANIFEST.parent / _CONTENT["root"]).resolve()
PAPERS = ROOT / "papers"
ORIGINS: dict[str, str] = {source["path"]: source["origin"] for source in _CONTENT["source"]}


def files() -> list[Path]:
    paths = (ROOT / path for path in ORIGINS)
    return sorted(f for p in paths for f in (p.rglob("*") if p.is_dir() else [p]) if f.is_file())


def pdfs() -> list[Path]:
    return sorted(PAPERS.glob("iclr*/pdfs/*.pdf"))


def require() -> None:
    """Exit with 2, and say where the data comes from, if any of it is missing."""
    missing = [path for path in ORIGINS if not (ROOT / path).exists()]
    if missing:
        print(f"The ICLR data is not in this repository, and {os.path.relpath(ROOT)} lacks:\n")
        for path in missing:
            print(f"  {path}\n      from {ORIGINS[path]}")
        print("\ndocs/data.md says how to lay these out. `make run` needs none of them.")
        sys.exit(2)
