# shellcheck shell=bash
# For the jobs that run tests/deploy/shipped.c from a bundle. They work in a scratch folder.
source "$(dirname "$0")/common.sh"

# Takes targets. Records the calls of the main build's program, and precompiles them into app.kerna.
make_bundle() {
    need_main_build
    [[ -f app.jsonl ]] || KERNA_RECORD=app.jsonl "$main_build/tests/deploy/shipped" >/dev/null
    "$main_build/tools/kerna/kerna" precompile app.jsonl -o app.kerna --target "$1"
}

# Takes a target that this CPU runs. Prints the checksum of the results when they are compiled on the spot.
jit_bits() {
    KERNA_TARGET=$1 "$main_build/tests/deploy/shipped" | grep '^bits '
}

# Usage: expect_from_bundle TARGET COMMAND...
# The program must get right results from app.kerna, with that target's kernels alone. Leaves its output in
# shipped.out.
expect_from_bundle() {
    local target=$1
    shift
    KERNA_BUNDLES=app.kerna KERNA_LOG=1 "$@" >shipped.out 2>shipped.log ||
        fail "this failed: $*"$'\n'"$(cat shipped.out shipped.log)"
    expect 'compiles 0' cat shipped.out
    expect 'bundle_hits [1-9][0-9]*' cat shipped.out
    expect 'llvm absent' cat shipped.out
    grep '^kerna: bundle:' shipped.log >loads.log || fail "no kernel from the bundle was logged"
    if grep -vwF -- "$target" loads.log; then fail "the kernels above are not for $target"; fi
}
