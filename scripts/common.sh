# What the scripts share. Sourcing it moves to the root of the checkout.
# shellcheck shell=bash
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

jobs=${PLAIT_JOBS:-$(nproc)}
venv=${PLAIT_VENV:-$PWD/.venv}

library_packages=(libc6-dev libprotobuf-c-dev libjansson-dev libzip-dev libpng-dev libjpeg-dev
    libtiff-dev libwebp-dev libopenjp2-7-dev libexif-dev libpcre2-dev libutf8proc-dev
    opencl-c-headers)
tool_packages=(make cmake pkg-config protobuf-c-compiler)
build_packages=(gcc "${tool_packages[@]}" "${library_packages[@]}")

say() { printf '\n== %s\n' "$*" >&2; }

die() {
    echo "error: $*" >&2
    exit 1
}

is_installed() {
    # A package may be there under the name of another that provides it.
    dpkg-query --show --showformat='${db:Status-Status} ${Package}, ${Provides},\n' |
        grep '^installed ' | grep -F -e " $1," -e " $1 (" >/dev/null
}

# Installs those of the given Debian packages that are missing.
need_packages() {
    if ! command -v apt-get >/dev/null; then
        say "This is not Debian or Ubuntu; going on as if these were installed: $*"
        return
    fi
    local package missing=() as_root=()
    for package; do is_installed "$package" || missing+=("$package"); done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)); then
        command -v sudo >/dev/null || die "as root, run: apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    say "Installing ${missing[*]}"
    "${as_root[@]}" apt-get update -qq || echo "Going on with the package lists at hand" >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --yes --no-install-recommends "${missing[@]}" >/dev/null
}

# unpack_packages ARCHITECTURE FOLDER PACKAGE...
# Unpacks Debian packages, and all that they depend on, leaving the system as it is.
unpack_packages() {
    command -v apt-get >/dev/null || die "this needs Debian, for its $1 packages: ${*:3}"
    say "Unpacking Debian's $1 packages in $2"
    local state=$2/apt package
    mkdir -p "$state"/{lists,archives}/partial
    touch "$state/status"
    local apt=(apt-get -qq -o APT::Architecture="$1" -o APT::Architectures="$1"
        -o Dir::State="$state" -o Dir::State::status="$state/status" -o Dir::Cache="$state"
        -o Dir::Cache::archives=archives)
    "${apt[@]}" update
    "${apt[@]}" install --download-only --no-install-recommends "${@:3}" >/dev/null
    for package in "$state"/archives/*.deb; do dpkg-deb --extract "$package" "$2"; done
    rm -r "$state"
}

# Prints the first Python that is new enough, installing one if there is none.
find_python() {
    local candidate
    for candidate in python3 python3.13 python3.12 python3.11; do
        if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$candidate"
            return
        fi
    done
    need_packages python3.11 python3.11-dev python3.11-venv
    echo python3.11
}

# Makes the Python environment, with the pins in the given file.
need_requirements() {
    local stamp=$venv/installed-${1//\//-}
    cmp -s "$1" "$stamp" && return
    if [[ ! -x $venv/bin/pip ]]; then
        need_packages python3 python3-dev python3-venv
        "$(find_python)" -m venv "$venv"
    fi
    say "Installing $1 in $venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check --requirement "$1"
    cp "$1" "$stamp"
}

# configure PRESET [CMAKE_OPTION...]
configure() {
    cmake --preset "$@" --log-level=WARNING >/dev/null
}

# build PRESET [CMAKE_OPTION...]
build() {
    say "Building ($1)"
    cmake --build --preset "$@" --parallel "$jobs" | grep -v -E '^\[ *[0-9]+(%|/[0-9]+)\]' || ((PIPESTATUS[0] == 0))
}
