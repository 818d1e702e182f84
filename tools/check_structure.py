"""Checks the rules that hold between Kerna's C files, and prints each violation.

1. Folders include each other in one direction only, in the order of LAYERS. The library's clients use its
   public headers alone.
2. No kn_ or KN_ name has two meanings: each is defined once, and all internal headers compile together.

It needs Universal Ctags and a C compiler, and no build.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

PUBLIC = "src/include"

# The library. A folder may include itself and those before it.
LAYERS = [
    PUBLIC,
    "src/support",
    "runtime",
    "src/tuning",
    "src/ir",
    "codegen",
    "src/syntax",
    "src/rewrite",
    "src/numpy",
    "src/pattern",
    "src/fuse",
    "src/schedule",
    "src/kernel",
    "src/proof",
    "src/plan",
    "src/execute",
    "src/api",
    "src/deploy",
]

# Each may include itself and the public headers.
CLIENTS = ["src/python", "tools", "examples"]

# Where the compiler looks for a header, after the folder of the file that includes it.
INCLUDE_PATH = [".", "src", PUBLIC]

# Headers that Meson writes into the build folder.
GENERATED = ["runtime/module_paths.h"]

# A stand-in implements the interface of some other files a second time, with the same meanings, and is never
# compiled with them. Each maps to the files whose names it may define again.
STAND_INS = {
    "codegen/host.h": [
        f"codegen/{name}" for name in ("ir.h", "ir.c", "emit.h", "avx512.c", "flow.c", "lanes.c", "outside.c")
    ],
    "runtime/no_compiler.c": ["runtime/compiler.c"],
}


def c_files(root: Path) -> list[str]:
    tops = {folder.split("/")[0] for folder in LAYERS + CLIENTS}
    return sorted(str(path.relative_to(root)) for top in tops for path in (root / top).rglob("*.[ch]"))


def folder_of(file: str) -> str | None:
    return next((folder for folder in LAYERS + CLIENTS if file.startswith(folder + "/")), None)


def included_files(root: Path, file: str) -> Iterator[tuple[int, str]]:
    """Each line that includes one of the project's files, with that file's path from the root."""
    for number, line in enumerate((root / file).read_text().splitlines(), 1):
        if match := re.match(r'\s*#\s*include\s*(["<])([^">]+)', line):
            opener, name = match.groups()
            folders = [os.path.dirname(file), *INCLUDE_PATH] if opener == '"' else INCLUDE_PATH
            for path in (os.path.normpath(os.path.join(folder, name)) for folder in folders):
                if path in GENERATED or (root / path).is_file():
                    yield number, path
                    break


def check_layers(root: Path) -> Iterator[str]:
    for file in c_files(root):
        folder = folder_of(file)
        if folder is None:
            yield f"{file}: its folder is not among the LAYERS in {Path(__file__).name}"
            continue
        allowed = [PUBLIC, folder] if folder in CLIENTS else LAYERS[: LAYERS.index(folder) + 1]
        for number, header in included_files(root, file):
            if folder_of(header) not in allowed:
                yield f"{file}:{number}: {folder} may not include {header}"


@dataclass(frozen=True)
class Definition:
    name: str
    file: str
    line: int


def definitions(root: Path, files: list[str]) -> Iterator[Definition]:
    """Of macros, enumerators, functions, types and variables, whether static or not."""
    command = ["ctags", "--options=NONE", "--output-format=json", "--fields=+n", "--language-force=C"]
    command += ["--kinds-C=defgstuv", "-f", "-", *files]
    listing = subprocess.run(command, cwd=root, check=True, capture_output=True, text=True).stdout
    for tag in map(json.loads, listing.splitlines()):
        name = tag["name"]
        # `typedef struct kn_x kn_x` gives no second meaning to the name of its struct.
        names_its_tag = tag["kind"] == "typedef" and tag.get("typeref", "").partition(":")[2] == name
        if name.startswith(("kn_", "KN_")) and not names_its_tag:
            yield Definition(name, tag["path"], tag["line"])


def may_coexist(first: Definition, second: Definition) -> bool:
    """Within one file the compiler is the judge, since an #if may choose between two definitions."""
    return (
        first.file == second.file
        or second.file in STAND_INS.get(first.file, [])
        or first.file in STAND_INS.get(second.file, [])
    )


def check_definitions(root: Path) -> Iterator[str]:
    earlier: dict[str, list[Definition]] = defaultdict(list)
    for each in definitions(root, c_files(root)):
        for other in earlier[each.name]:
            if not may_coexist(each, other):
                yield f"{each.file}:{each.line}: {each.name} is also defined at {other.file}:{other.line}"
        earlier[each.name].append(each)


def llvm_flags() -> list[str]:
    program = shutil.which("llvm-config-19") or shutil.which("llvm-config") or "llvm-config"
    return ["-isystem", subprocess.check_output([program, "--includedir"], text=True).strip()]


def check_headers_together(root: Path) -> Iterator[str]:
    """The compiler also sees what Ctags cannot: declarations that disagree, and names that macros make."""
    headers = [file for file in c_files(root) if file.endswith(".h") and folder_of(file) in LAYERS[1:]]
    source = "".join(f'#include "{header}"\n' for header in headers if header not in STAND_INS)
    command = [os.environ.get("CC", "cc"), "-std=c11", "-D_GNU_SOURCE", "-DKN_EMITS_IR", "-Werror"]
    command += [*(f"-I{folder}" for folder in INCLUDE_PATH), *llvm_flags(), "-fsyntax-only", "-x", "c", "-"]
    compiled = subprocess.run(command, cwd=root, input=source, capture_output=True, text=True)
    if compiled.returncode != 0:
        yield f"the internal headers cannot be included together:\n{compiled.stderr}"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "root", nargs="?", type=Path, default=Path(__file__).parents[1], help="the source tree"
    )
    root = parser.parse_args().root
    violations = [*check_layers(root), *check_definitions(root), *check_headers_together(root)]
    for violation in violations:
        print(violation)
    sys.exit(1 if violations else 0)


if __name__ == "__main__":
    main()
