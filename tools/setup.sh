# shellcheck shell=bash
# Installs what is missing, and says so. tools/dev and the CI jobs source this, with $root set.
# Messages go to stderr, which leaves stdout to the program that they run.

venv=${root:?}/.venv
export PATH=$venv/bin:$PATH

say() {
    echo "==> $*" >&2
}

fail() {
    echo "error: $*" >&2
    exit 1
}

need_system_packages() {
    if ! command -v apt-get >/dev/null; then
        say "No apt here, so assuming the equivalents of these Debian packages: $*"
        return
    fi
    local package missing=() as_root=()
    for package; do
        dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)); then
        command -v sudo >/dev/null || fail "there is no sudo, so run this as root: apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    say "Installing with apt: ${missing[*]}"
    local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300)
    "${apt[@]}" update >&2 || say "Some package lists are out of date; trying with those at hand"
    "${apt[@]}" install --yes --no-install-recommends "${missing[@]}" >&2
}

# Takes a requirements file. A copy of it in the environment records that it is installed.
need_python_packages() {
    local record=$venv/installed-${1//\//-}
    if ! [[ -x $venv/bin/python && -x $venv/bin/pip ]]; then
        # The system's Python is the one whose headers apt installs.
        local python=${PYTHON:-$(PATH=/usr/bin:$PATH command -v python3)}
        say "Making a virtual environment in $venv with $python"
        "$python" -m venv --clear "$venv" >&2
    fi
    cmp -s "$root/$1" "$record" && return
    say "Installing into $venv: $(grep -v '^#' "$root/$1" | paste -sd ' ')"
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --requirement "$root/$1" >&2
    cp "$root/$1" "$record"
}

# Takes a folder, and the packages to install there from conda-forge. A list of them records that it is whole.
need_conda_environment() {
    local folder=$1
    shift
    [[ $(cat "$folder/installed" 2>/dev/null) != "$*" ]] || return 0
    command -v micromamba >/dev/null || fail "this needs micromamba on PATH, to install from conda-forge: $*"
    say "Installing into $folder: $*"
    rm -rf "$folder"
    # Jobs take turns, since they share micromamba's cache. With --quiet it would not say why it failed.
    flock "$root" micromamba create --yes --prefix "$folder" --override-channels --channel conda-forge "$@" >/dev/null
    echo "$*" >"$folder/installed"
}

need_build_packages() {
    need_system_packages build-essential ca-certificates check libdlpack-dev libjansson-dev libsleef-dev \
        libunistring-dev libxxhash-dev libzip-dev llvm-19-dev meson ninja-build pkgconf python3-dev python3-venv \
        zlib1g-dev
}

need_build_tools() {
    need_build_packages
    need_python_packages tools/requirements.txt
}

# Takes a build directory and Meson's options, which apply even if the directory is set up already.
configure() {
    local directory=$1
    shift
    if [[ ! -f $directory/build.ninja ]]; then
        say "Configuring $directory"
        meson setup "$@" "$directory" "$root" >&2
    elif (($#)); then
        meson configure "$@" "$directory" >&2
    fi
}
