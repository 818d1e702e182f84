"""Completes a wheel with the libraries that it needs, and with their licence notices.

It runs in the conda environment in which the wheel was built, and takes both from there.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

PREFIX = Path(sys.prefix)

# auditwheel renames each library that it copies. OpenMP keeps its name, as it does in PyTorch's wheels. Then
# whichever is imported first, the process has one OpenMP, and not two whose idle threads compete.
OPENMP = "libgomp.so.1"

# The packages whose code is compiled or linked into Kerna's own files, and what of each
BUILT_IN = {
    "dlpack": "its header",
    "gcc_impl": "libgcc and libstdc++",
    "llvmdev": "LLVM, in the code generator",
    "xxhash": "its header",
}

Package = dict[str, Any]


def run(*command: str | Path) -> str:
    finished = subprocess.run(command, capture_output=True, text=True)
    if finished.returncode != 0:
        sys.exit(f"{command[0]} failed: {finished.stdout}{finished.stderr}")
    return finished.stdout


def only_entry(folder: Path) -> Path:
    (entry,) = folder.iterdir()
    return entry


def bundled_packages(libraries: Path) -> Iterator[tuple[Package, str]]:
    """Yield each package that the wheel has code from, with what that code is."""
    packages = [json.loads(path.read_text()) for path in PREFIX.glob("conda-meta/*.json")]
    by_name = {package["name"].partition("_linux")[0]: package for package in packages}
    by_file = {file: package for package in packages for file in package["files"]}
    for name, code in BUILT_IN.items():
        yield by_name[name], code
    for library in sorted(libraries.iterdir()):
        name_before_copying = re.sub(r"-[0-9a-f]{8}\.", ".", library.name)
        original = (PREFIX / "lib" / name_before_copying).resolve()  # Another package may own a link to it.
        yield by_file[f"lib/{original.name}"], f"{libraries.name}/{library.name}"


def notices_of(package: Package) -> list[Path]:
    """Most packages keep them with their metadata, and GCC's install them."""
    kept = Path(package["extracted_package_dir"], "info/licenses").rglob("*")
    installed = (PREFIX / file for file in package["files"] if file.startswith("share/licenses/"))
    notices = [path for path in [*kept, *installed] if path.is_file()]
    if not notices:
        sys.exit(f"found no notice of {package['name']}; if micromamba's cache was cleaned, delete {PREFIX}")
    return notices


def copy_notices(libraries: Path, folder: Path) -> None:
    lines = [
        "This wheel holds code from these conda-forge packages. Each has a folder here with its notices.",
        "",
    ]
    for package, code in bundled_packages(libraries):
        (folder / package["name"]).mkdir(parents=True, exist_ok=True)
        for notice in notices_of(package):
            shutil.copy(notice, folder / package["name"])
        lines.append(f"{package['name']} {package['version']} ({package['license']}): {code}")
    lines += [
        "",
        "GCC's packages have only their exception to the GPL 3.0. Its text is libunistring/COPYING.",
    ]
    (folder / "README.txt").write_text("\n".join(lines) + "\n")


def complete(wheel: Path, platform: str, scratch: Path) -> Path:
    repaired, unpacked, packed = scratch / "repaired", scratch / "unpacked", scratch / "packed"
    run("auditwheel", "repair", "--plat", platform, "--exclude", OPENMP, "--wheel-dir", repaired, wheel)
    run("wheel", "unpack", "--dest", unpacked, only_entry(repaired))
    tree = only_entry(unpacked)
    run(os.environ["STRIP"], "-o", tree / "kerna.libs" / OPENMP, PREFIX / "lib" / OPENMP)
    copy_notices(tree / "kerna.libs", tree / "kerna/notices")
    packed.mkdir()
    run("wheel", "pack", "--dest-dir", packed, tree)
    return only_entry(packed)


def confirm_platform(wheel: Path, platform: str) -> None:
    report = " ".join(run("auditwheel", "show", wheel).split())
    if f'is consistent with the following platform tag: "{platform}"' not in report:
        sys.exit(f"auditwheel does not confirm the tag {platform}: {report}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    parser.add_argument("platform", help="a tag, such as manylinux_2_17_x86_64")
    parser.add_argument("folder", type=Path, help="where the complete wheel goes")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        wheel = complete(arguments.wheel, arguments.platform, Path(scratch))
        confirm_platform(wheel, arguments.platform)
        arguments.folder.mkdir(exist_ok=True)
        result = Path(shutil.copy(wheel, arguments.folder))
    print(f"{result}: {result.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
