#!/bin/bash
# Takes 64-bit Raspberry Pi OS Lite (Bookworm or Trixie) to a running sawline node, or upgrades one.
#
#   sudo bash systemd/install.sh [--settings FILE]    from a checkout, with a network
#   sudo bash systemd/install.sh --make-stick FOLDER  save all that an install needs, for nodes with none
#   sudo bash FOLDER/install.sh [--settings FILE]     from such a stick
#
# Each version has a folder of its own, so the last good one is untouched until the new one has started.
set -euo pipefail
umask 022
export DEBIAN_FRONTEND=noninteractive PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_NO_CACHE_DIR=1

here=$(dirname "$(realpath "$0")")
home=/opt/sawline
settings=/boot/firmware/sawline.toml
python=/usr/bin/python3
trial_s=12 # longer than the unit's watchdog

say() { echo "sawline: $*" >&2; }
fail() { say "$*" && exit 1; }
# shellcheck source=/dev/null
platform() { echo "$(. /etc/os-release && echo "$VERSION_CODENAME") $(dpkg --print-architecture)"; }

# Sets `packages`. picamera2 comes from apt, which keeps it matched to libcamera; plain Debian has none.
choose_packages() {
    packages=(python3-venv python3-numpy)
    if apt-cache "$@" show python3-picamera2 &>/dev/null; then
        packages+=(python3-picamera2)
    else
        say "apt has no python3-picamera2, so CSI cameras will not work; USB cameras will"
    fi
}

install_packages() {
    choose_packages "$@"
    apt-get "$@" -qq install --no-install-recommends --no-upgrade "${packages[@]}" >/dev/null
}

# picamera2 cannot be imported beside any numpy but the one that apt built it for.
numpy_pin() { $python -I -c 'import numpy; print("numpy==" + numpy.__version__)'; }

# Fills a folder with wheels, and with the files that go with them.
gather() {
    say "fetching packages"
    apt-get -qq update
    install_packages
    $python -m venv "$work/tools"
    "$work/tools/bin/pip" -q wheel --only-binary=:all: --wheel-dir "$1/wheels" "$here/..[mqtt]" "$(numpy_pin)"
    cp "$here"/{install.sh,sawline.service,70-sawline.rules} "$1"
    cp "$here/settings/green.toml" "$1/example.toml"
}

make_stick() {
    local stick=$1 apt=$work/kit/apt
    [[ ! -d $here/wheels ]] || fail "make a stick from a checkout, not from another stick"
    [[ ! -e $stick || -z $(ls -A "$stick") ]] || fail "$stick is not empty; name a new folder"
    gather "$work/kit"
    # Told that nothing is installed, apt fetches all that any node could lack.
    mkdir -p "$apt/archives/partial"
    apt-get -qq -o Dir::State::status=/dev/null -o "Dir::Cache::archives=$apt/archives" -o APT::Sandbox::User=root \
        install --download-only --no-install-recommends "${packages[@]}"
    cp -r /var/lib/apt/lists "$apt"
    platform >"$work/kit/platform"
    mkdir -p "$stick"
    cp -r "$work/kit/." "$stick"
    sync -f "$stick"
    say "the stick is ready, for $(platform); on each node run: sudo bash $stick/install.sh"
}

from_stick() {
    [[ $(<"$here/platform") == "$(platform)" ]] || fail "this stick is for $(<"$here/platform"), not $(platform)"
    cp -r "$here" "$work/kit" # apt writes beside its files, and a stick may be read-only.
    install_packages -o "Dir::State::lists=$work/kit/apt/lists" -o "Dir::Cache::archives=$work/kit/apt/archives" \
        -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache= -o APT::Get::Download=false
}

# Sets `release`. The same wheels and unit give the same folder, which is then left as it is.
build_release() {
    local kit=$work/kit
    release=$home/releases/$(cat "$kit"/{wheels/*.whl,sawline.service,70-sawline.rules} | sha256sum | cut -c1-12)
    [[ ! -e $release/complete ]] || return 0
    say "installing into $release"
    rm -rf "$release"
    $python -m venv --system-site-packages "$release"
    "$release/bin/pip" -q install --no-index --no-deps --ignore-installed "$kit"/wheels/*.whl
    install -m 644 "$kit"/{sawline.service,70-sawline.rules} "$release"
    sync -f "$release"
    touch "$release/complete"
}

# A power cut leaves either the old link or the new one.
point() { ln -sfn "$2" "$home/$1.new" && mv -T "$home/$1.new" "$home/$1" && sync -f "$home"; }

# True if the release says that it is ready, and then keeps feeding its watchdog.
start() {
    local pid
    point current "$1" || return
    install -D -m 644 -t /etc/systemd/system "$1/sawline.service" || return
    install -D -m 644 -t /etc/udev/rules.d "$1/70-sawline.rules" || return
    ln -sf "$home/current/bin/sawline" /usr/local/bin/sawline
    if [[ -S /run/udev/control ]]; then
        udevadm control --reload && udevadm trigger --action=add --subsystem-match={usb-serial,tty,gpio}
    fi
    systemctl daemon-reload && systemctl -q enable sawline && systemctl restart sawline || return
    pid=$(systemctl show --value -p MainPID sawline)
    sleep $trial_s
    systemctl -q is-active sawline && [[ $(systemctl show --value -p MainPID sawline) == "$pid" ]]
}

# Raspberry Pi OS keeps the system log in memory, where a power cut erases the reason for it.
keep_system_log() {
    local file=/etc/systemd/journald.conf.d/70-sawline.conf
    [[ ! -e $file ]] || return 0
    mkdir -p "$(dirname $file)"
    printf '%s\n' '[Journal]' Storage=persistent SystemMaxUse=64M >$file
    systemctl restart systemd-journald
    journalctl --flush
}

install_node() {
    local new_settings=$1 good group
    [[ -d /run/systemd/system ]] || fail "systemd is not running; run this on the booted node"
    if [[ -d $here/wheels ]]; then from_stick; else gather "$work/kit"; fi
    build_release
    for group in input gpio; do getent group $group >/dev/null || groupadd --system $group; done
    id sawline &>/dev/null || useradd --system --user-group --home-dir /var/lib/sawline --shell /usr/sbin/nologin sawline
    # So that the person who installs can read the journal of boards, from their next login on.
    [[ ${SUDO_USER:-root} == root ]] || usermod --append --groups sawline "$SUDO_USER"
    keep_system_log
    if [[ ! -e $settings ]]; then
        mkdir -p "$(dirname $settings)"
        cat "${new_settings:-$work/kit/example.toml}" >$settings
        say "wrote $settings; after any change to it run: sudo systemctl restart sawline"
    elif [[ -n $new_settings ]] && ! cmp -s "$new_settings" $settings; then
        say "kept this node's own $settings; to use $new_settings, copy it there"
    fi
    good=$(readlink $home/good || true)
    if [[ $good == "$release" && $(readlink $home/current) == "$release" ]] && systemctl -q is-active sawline; then
        say "this version is already running"
        return
    fi
    runuser -u sawline -- "$release/bin/sawline" run $settings --check ||
        fail "this version cannot run with $settings, so it was not started"

    say "starting; a new version first compiles its kernels, which takes some minutes"
    if start "$release"; then
        point good "$release"
        find $home/releases -mindepth 1 -maxdepth 1 ! -path "$release" ! -path "$good" -exec rm -rf {} +
        say "running; next: sawline doctor"
        return
    fi
    journalctl -u sawline -n 15 --no-pager -o cat >&2 || true
    if [[ -z $good || $good == "$release" ]]; then
        systemctl stop sawline
        fail "the node did not start"
    fi
    start "$good" || fail "the new version did not start, and nor did the old one"
    fail "the new version did not start; the old one is running again"
}

case "$#:${1-}" in
0: | 2:--settings | 2:--make-stick) ;;
*) sed -n '2,6s/^# \?//p' "$0" && [[ ${1-} == --help ]] && exit 0 || exit 2 ;;
esac
[[ $EUID == 0 ]] || fail "run this with sudo"
[[ ${1-} != --settings || -f $2 ]] || fail "$2: no such file"
case $(platform) in
"bookworm "*64 | "trixie "*64) ;;
*) fail "this is $(platform); sawline needs 64-bit Bookworm or Trixie" ;;
esac
exec 9>/run/sawline-install.lock
flock -n 9 || fail "another install is running"
work=$(mktemp -d -p /var/tmp) # /tmp may be in memory.
trap 'rm -rf "$work"' EXIT
if [[ ${1-} == --make-stick ]]; then make_stick "$2"; else install_node "${2-}"; fi
