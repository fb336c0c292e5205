#!/bin/bash
# Turns an official 64-bit Raspberry Pi OS Lite image into a card image with sawline on it.
#
#   sudo bash systemd/make-image.sh OFFICIAL.img.xz sawline.img [--settings FILE]
#
# Run it on Debian 12, Ubuntu 24.04 or Raspberry Pi OS Bookworm, or a later one, with a network, on any processor.
set -euo pipefail
umask 022
export PIP_DISABLE_PIP_VERSION_CHECK=1 MTOOLS_SKIP_CHECK=1

here=$(dirname "$(realpath "$0")")
home=/opt/sawline
more_room=1G

say() { echo "sawline: $*" >&2; }
fail() { say "$*" && exit 1; }
on_boot_partition() { mdir -b -i "$boot" "::$1" &>/dev/null; }

clean_up() {
    jobs -pr | xargs -r kill && wait
    if mountpoint -q "$root"; then umount "$root"; fi
    [[ -z $loop ]] || losetup -d "$loop"
    rm -rf --one-file-system "$work" "$image"
}

# Sets `boot` for mtools, and mounts the second partition, made larger, on `root`.
open_image() {
    local starts
    say "copying $official"
    xz --decompress --stdout --force "$official" | dd of="$image" bs=1M iflag=fullblock conv=sparse status=none ||
        fail "$official cannot be unpacked; download it again"
    mapfile -t starts < <(sfdisk --dump "$image" 2>/dev/null | sed -n 's/.*start= *\([0-9]*\),.*/\1/p')
    ((${#starts[@]} == 2)) || fail "$official is not a card image with a boot and a root partition"
    boot=$image@@$((starts[0] * 512))
    on_boot_partition config.txt || fail "$official has no config.txt, so it is not for a Raspberry Pi"
    truncate -s +$more_room "$image"
    echo ', +' | sfdisk --quiet -N 2 "$image"
    loop=$(losetup --find --show --offset $((starts[1] * 512)) "$image")
    e2fsck -fp "$loop" >/dev/null || fail "the root partition of $official is damaged"
    resize2fs "$loop" &>/dev/null
    mount "$loop" "$root"
}

# Every card that is written from the image would share what it holds.
check_image() {
    local codename secret name
    codename=$(sed -n 's/^VERSION_CODENAME=//p' "$root/usr/lib/os-release")
    [[ $codename =~ ^(bookworm|trixie)$ && -d $root/usr/lib/aarch64-linux-gnu ]] ||
        fail "$official is not 64-bit Bookworm or Trixie"
    [[ ! -e $root$home ]] || fail "$official already has sawline; start from the official image"
    if grep -qs '^[0-9a-f]\{32\}$' "$root/etc/machine-id"; then secret="a machine id"; fi
    if grep -qs '^[^:]*:!*\$' "$root/etc/shadow"; then secret="a password"; fi
    for name in 'etc/ssh/ssh_host_*_key' 'root/.ssh/*' 'home/*/.ssh/*' 'etc/NetworkManager/system-connections/*'; do
        if compgen -G "$root/$name" >/dev/null; then secret="a key, in /$name"; fi
    done
    for name in userconf userconf.txt firstrun.sh custom.toml wpa_supplicant.conf; do
        if on_boot_partition $name; then secret="a login, in $name"; fi
    done
    for name in user-data network-config; do
        if grep -qE '^[^#]*(passwd|password|ssh_authorized_keys)"?:' < <(mtype -i "$boot" ::$name 2>/dev/null); then
            secret="a login, in $name"
        fi
    done
    [[ -z ${secret-} ]] || fail "$official holds $secret; start from the official image, as it was downloaded"
}

# This machine's apt, with the image's sources, keys and list of installed packages. Sets `numpy`.
fetch_system_packages() {
    local apt=$work/apt packages=(python3-numpy) file options
    mkdir -p "$apt"/{lists/partial,cache/archives/partial,sources,keyrings}
    for file in "$root"/usr/share/keyrings/*; do # An older apt refuses a key whose name ends in .pgp.
        cp -L "$file" "$apt/keyrings/$(basename "${file/%.pgp/.gpg}")"
    done
    for file in "$root"/etc/apt/sources.list{,.d/*}; do
        [[ ! -f $file ]] ||
            sed "s|/usr/share/keyrings|$apt/keyrings|g; s|\.pgp|.gpg|g" "$file" >"$apt/sources/$(basename "$file")"
    done
    options=(-o "Dir::State::lists=$apt/lists" -o "Dir::State::status=$root/var/lib/dpkg/status"
        -o "Dir::State::extended_states=$apt/extended_states" -o "Dir::Cache=$apt/cache"
        -o Dir::Etc::sourcelist=/dev/null -o "Dir::Etc::sourceparts=$apt/sources"
        -o "Dir::Etc::trusted=$root/etc/apt/trusted.gpg" -o "Dir::Etc::trustedparts=$root/etc/apt/trusted.gpg.d"
        -o Dir::Etc::preferences=/dev/null -o "Dir::Etc::preferencesparts=$root/etc/apt/preferences.d"
        -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User=root -o Acquire::Languages=none)
    say "fetching system packages"
    apt-get "${options[@]}" -qq update --error-on=any
    if apt-cache "${options[@]}" show python3-picamera2 &>/dev/null; then
        packages+=(python3-picamera2)
    else
        say "the image's sources have no python3-picamera2, so CSI cameras will not work"
    fi
    apt-get "${options[@]}" -qq install --download-only --no-install-recommends --no-remove "${packages[@]}"
    numpy=$(apt-cache "${options[@]}" policy python3-numpy | sed -n 's/^ *Candidate: \([0-9]*:\)\?\([0-9.]*\).*/\2/p')
    mkdir -p "$root$home/first-boot"
    find "$apt/cache/archives" -name '*.deb' -exec cp -t "$root$home/first-boot" {} +
}

# The same folders that install.sh makes, so that it can upgrade the node later. Sets `release`.
install_release() {
    local version site target pip=$work/tools/bin/pip
    version=$(basename "$(readlink "$root/usr/bin/python3")") && version=${version#python}
    target=(--only-binary=:all: --python-version "$version" --platform=manylinux{2014,_2_26,_2_27,_2_28}_aarch64)
    say "fetching Python packages, for Python $version with numpy $numpy"
    python3 -m venv "$work/tools"
    "$pip" -q wheel --no-deps --wheel-dir "$work/own" "$here/.."
    # picamera2 cannot be imported beside any numpy but the one that apt built it for.
    "$pip" -q download "${target[@]}" --dest "$work/wheels" "$(echo "$work"/own/*.whl)[mqtt]" "numpy==$numpy"
    release=$home/releases/$(cat "$work"/wheels/*.whl "$here"/{sawline.service,70-sawline.rules} | sha256sum | cut -c1-12)
    site=$root$release/lib/python$version/site-packages
    "$pip" -q install "${target[@]}" --no-compile --no-index --find-links "$work/wheels" --root-user-action=ignore \
        --target "$site" 'sawline[mqtt]'
    rm -r "${site:?}/bin" # These scripts name this machine's Python.
    if [[ $(python3 -c 'import sys; print(*sys.version_info[:2], sep=".")') == "$version" ]]; then
        python3 -m compileall -qq -x '/tests?/' -s "$root" -p / "$site" || true # Otherwise the first boot does it.
    fi
    mkdir "$root$release/bin"
    ln -s /usr/bin/python3 "$root$release/bin/python"
    printf 'home = /usr/bin\ninclude-system-site-packages = true\n' >"$root$release/pyvenv.cfg"
    # The page's process imports this script again, so it needs the usual test.
    printf '%s\n' "#!$release/bin/python" 'from edge.cli import main' 'if __name__ == "__main__":' \
        '    raise SystemExit(main())' >"$work/sawline"
    install -m 755 "$work/sawline" "$root$release/bin"
    install -m 644 "$here"/{sawline.service,70-sawline.rules} "$root$release"
    touch "$root$release/complete"
    ln -s "$release" "$root$home/current"
    ln -s "$release" "$root$home/good"
    mkdir -p "$root/usr/local/bin"
    ln -s "$home/current/bin/sawline" "$root/usr/local/bin/sawline"
}

# The image's own Python compiles them, on each Pi's emulated processor, so that the first start need not.
compile_kernels() {
    local scratch=/tmp/sawline processor job jobs=() failed=
    say "compiling kernels for the Pi 4 and the Pi 5, which takes some minutes"
    install -d -m 777 "$root$scratch"
    install -m 755 -t "$root$scratch" "$(command -v qemu-aarch64-static)" "$here/image/compile_kernels.py"
    for processor in cortex-a72 cortex-a76; do
        # A Pi 4 lacks the instructions for cryptography that LLVM expects of its processor.
        env -i HOME=$scratch OPENBLAS_NUM_THREADS=1 NUMBA_CACHE_DIR=$scratch/$processor \
            NUMBA_CPU_NAME=$processor NUMBA_CPU_FEATURES=+neon,-aes,-sha2 \
            "$(command -v chroot)" --userspec=65534:65534 "$root" \
            $scratch/qemu-aarch64-static -cpu $processor "$release/bin/python" $scratch/compile_kernels.py &
        jobs+=($!)
    done
    for job in "${jobs[@]}"; do wait "$job" || failed=yes; done
    [[ -z $failed ]] || fail "sawline does not run on this image under qemu, which must be version 7.1 or later"
    install -D -m 644 -t "$root$release/sawline-kernels" "$root$scratch"/*/*/*.nbc
    rm -r "${root:?}$scratch"
}

enable_services() {
    local units=$root/etc/systemd/system unit
    # Not at the first boot: by then udev has read its rules, and left out those with a group that it did not know.
    systemd-sysusers --root "$root" --inline 'g input -' 'g gpio -' 'u sawline - - /var/lib/sawline' 2>"$work/said" ||
        fail "$(<"$work/said")"
    install -D -m 644 -t "$root/etc/udev/rules.d" "$here/70-sawline.rules"
    install -D -m 644 -t "$units" "$here"/{sawline.service,image/sawline-first-boot.service}
    install -m 755 "$here/image/first-boot.sh" "$root$home/first-boot"
    mkdir -p "$units/multi-user.target.wants" "$root/etc/systemd/journald.conf.d"
    # As install.sh does it: otherwise the log is empty after a power cut.
    printf '%s\n' '[Journal]' Storage=persistent SystemMaxUse=64M >"$root/etc/systemd/journald.conf.d/70-sawline.conf"
    for unit in sawline.service sawline-first-boot.service; do
        ln -s "/etc/systemd/system/$unit" "$units/multi-user.target.wants"
    done
}

# The files that Raspberry Pi Imager writes to, such as cmdline.txt and user-data, stay as they are.
fill_boot_partition() {
    mcopy -i "$boot" "$settings" ::sawline.toml
    { mtype -i "$boot" ::config.txt && cat "$here/image/config.txt"; } >"$work/config.txt"
    mcopy -o -i "$boot" "$work/config.txt" ::config.txt
}

case "$#:${3-}" in
2: | 4:--settings) ;;
*) sed -n '2,6s/^# \?//p' "$0" && [[ ${1-} == --help ]] && exit 0 || exit 2 ;;
esac
official=$1 settings=${4:-$here/settings/shop.toml} out=$(realpath -m "$2")
[[ -f $official ]] || fail "$official: no such file"
[[ -f $settings ]] || fail "$settings: no such file"
[[ $out == *.img && $out != *@@* ]] || fail "$2: the name must end in .img"
[[ -d $(dirname "$out") ]] || fail "$2: there is no such folder"
for file in "$out" "${out%.img}.json"; do [[ ! -e $file ]] || fail "$file exists; delete it, or give a new name"; done
[[ $EUID == 0 ]] || fail "run this with sudo"
for tool in apt-get xz sfdisk losetup resize2fs mcopy python3 systemd-sysusers qemu-aarch64-static; do
    command -v $tool >/dev/null ||
        fail "$tool is missing; run: sudo apt install xz-utils fdisk mtools python3-venv qemu-user-static"
done

work=$(mktemp -d -p /var/tmp) image=$out.partial loop=
root=$work/root
mkdir "$root"
trap clean_up EXIT
open_image
check_image
fetch_system_packages
install_release
compile_kernels
enable_services
fill_boot_partition
style=systemd
[[ ! -e $root/usr/bin/cloud-init ]] || style=cloudinit-rpi
umount "$root"
mv "$image" "$out"
python3 "$here/image/imager_list.py" "$out" $style
chown "${SUDO_UID:-0}:${SUDO_GID:-0}" "$out" "${out%.img}.json"
say "wrote $out; to set a user and Wi-Fi, give ${out%.img}.json to Raspberry Pi Imager as its content repository"
