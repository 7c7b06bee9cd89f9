# shellcheck shell=bash
# What the scripts beside this file share.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo --preserve-env=CI,PATH "$@"; fi
}

# Installs the missing ones among the Debian packages in the named lists of scripts/packages.
install_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "No apt-get here: scripts/packages names what must be installed." >&2
        return
    fi
    local list package missing=() installed
    installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n')
    for list in "$@"; do
        while read -r package; do
            grep -qxF "installed $package" <<<"$installed" || missing+=("$package")
        done <"$root/scripts/packages/$list.txt"
    done
    [ ${#missing[@]} = 0 ] && return
    echo "Installing ${missing[*]}" >&2
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)
    as_root "${apt[@]}" update >&2
    as_root "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
}

# Shows a command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || { echo "$output" >&2; return 1; }
}

# build DIRECTORY [MESON OPTION...]
build() {
    local directory=$root/$1
    shift
    if [ ! -f "$directory/build.ninja" ]; then
        echo "Building in $directory" >&2
        quietly meson setup "$directory" "$root" "$@"
    fi
    quietly ninja -C "$directory"
}
