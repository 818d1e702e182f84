# shellcheck shell=bash
# What the jobs share. Each sources this first.
set -euo pipefail

root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
source "$root/tools/setup.sh"

main_build=$root/build-ci
clang_build=$root/build-clang

# A kernel from the disk cache would hide a missing code generator.
export KERNA_CACHE_DIR=
unset KERNA_BUNDLES KERNA_JIT KERNA_RECORD KERNA_TARGET
# Jobs run side by side, where a thread that spins takes a core from another.
export OMP_WAIT_POLICY=passive
# Lets builds with the same options share objects, whatever their folder's name.
export CCACHE_NOHASHDIR=1

# Takes names of groups. Installing libomp-19-dev removes Debian's default libomp-dev.
need_groups() {
    local group packages=()
    for group; do
        case $group in
        abi) packages+=(abigail-tools) ;;
        base) packages+=(ccache cmake git strace) ;;
        clang) packages+=(clang-19 libclang-rt-19-dev libomp-19-dev llvm-22-dev) ;;
        lint) packages+=(clang-format-19 clang-tidy-19 shellcheck universal-ctags) ;;
        qemu) [[ $(uname -m) != x86_64 ]] || packages+=(gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user) ;;
        *) fail "there is no group of packages called $group" ;;
        esac
    done
    need_system_packages "${packages[@]}"
}

need_tools() {
    need_build_tools
    need_groups "$@"
}

# Takes a build directory and the options for setting it up. Jobs may ask for one build at the same time.
need_build() {
    mkdir -p "$1"
    {
        flock 9
        [[ -f $1/build.ninja ]] || configure "$@" -Dwerror=true -Dtests=enabled
        ninja -C "$1"
    } 9>"$1/lock"
}

need_main_build() {
    need_build "$main_build" -Dcommand=enabled -Dpython=enabled
}

# Optimizing would take longer than it saves. The counters guide the fuzzers, and cost the suites little.
need_clang_build() {
    CC=clang-19 need_build "$clang_build" -Dllvm_config=llvm-config-22 -Doptimization=0 -Dcommand=enabled \
        -Dpython=disabled -Db_sanitize=address,undefined -Db_lundef=false -Dfuzz=true \
        -Dc_args=-fsanitize-coverage=inline-8bit-counters,pc-table
}

# Moves to an empty folder outside the checkout, $scratch, which goes when the job ends.
enter_scratch() {
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    cd "$scratch"
}

# Makes a repository that holds the working tree, committed or not, less what Git ignores.
copy_source() {
    git init --quiet "$1"
    git -C "$root" --git-dir="$(realpath "$1")/.git" --work-tree=. add --all
    git -C "$1" -c user.name=CI -c user.email=ci@example.invalid -c commit.gpgsign=false \
        commit --quiet --message=Copy
    git -C "$1" checkout-index --all --index
}

# Usage: expect PATTERN COMMAND...
# The command must succeed, and print a line that is all matched by the extended regular expression.
expect() {
    local pattern=$1 output
    shift
    output=$("$@") || fail "this failed: $*"
    grep -Eqx -- "$pattern" <<<"$output" || fail "expected '$pattern' from '$*', but it printed: $output"
}

# Takes a prefix in which CMake is to find Kerna. Builds and runs the example.
expect_cmake_finds() {
    rm -rf cmake-project
    cp -r "$root/tests/install/cmake" cmake-project
    cp "$root/examples/first.c" cmake-project
    cmake -S cmake-project -B cmake-project/build -G Ninja -DCMAKE_PREFIX_PATH="$1"
    cmake --build cmake-project/build
    expect '36 75' cmake-project/build/first
}
