#!/bin/sh
# Usage: identify.sh SOURCE_ROOT OUTPUT DEPFILE
# Writes a hash of the library's sources as C. Paths, times and the C compiler have no part in it, so every
# build of one release, for any machine, can run the same bundles.
set -eu

sources() {
    find codegen runtime src -path src/python -prune -o \
        \( -name '[!.]*.[ch]' -o -name '[!.]*.cpp' -o -name meson.build \) -print | LC_ALL=C sort
}

hash=$(cd "$1" && sources | xargs sha256sum | sha256sum | cut -c 1-32)
echo "const char kn_build_identity[] = \"$hash\";" >"$2"

escape() {
    printf '%s' "$1" | sed 's/[ #]/\\&/g; s/\$/$$/g'
}

root=$(escape "$1")
{
    printf '%s:' "$(escape "$2")"
    (cd "$1" && sources) | while read -r file; do printf ' %s/%s' "$root" "$file"; done
    echo
} >"$3"
