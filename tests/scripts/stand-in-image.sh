#!/bin/bash
# Makes FOLDER/stand-in.img: 64-bit ARM Debian Bookworm, laid out as a Raspberry Pi OS Lite card that has never booted.
# It also leaves the kernel and a small initramfs there, for qemu. Packages are only unpacked, so no ARM code runs.
# Needs root, fdisk, mtools, kmod, cpio and systemd.
set -euo pipefail
folder=$(realpath -m "${1:?usage: stand-in-image.sh FOLDER}")
mirror=$("$(dirname "$0")/debian-mirror.sh")
apt=$folder/apt root=$folder/root ram=$folder/initramfs
rm -rf "$root" "$ram"

mkdir -p "$apt"/{lists/partial,cache/archives/partial,none} "$root"/usr/{bin,lib,sbin}
touch "$apt/status"
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror bookworm main" >"$apt/sources.list"
private=(-o "Dir::State::lists=$apt/lists" -o "Dir::State::status=$apt/status" -o "Dir::Cache=$apt/cache"
    -o "Dir::Etc::sourcelist=$apt/sources.list" -o "Dir::Etc::sourceparts=$apt/none"
    -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User=root -qq)
apt-get "${private[@]}" update
apt-get "${private[@]}" --download-only --no-install-recommends install \
    '?and(?essential,?architecture(arm64))' usr-is-merged apt systemd-sysv udev kmod python3 libstdc++6
kernel=$(apt-cache "${private[@]}" depends linux-image-arm64 | sed -n 's/^ *Depends: //p')
(cd "$apt" && apt-get "${private[@]}" download "$kernel" busybox-static)

for name in bin lib sbin; do ln -s "usr/$name" "$root/$name"; done
unpack() { dpkg-deb --fsys-tarfile "$1" | tar -xv --keep-directory-symlink -C "$2" "${@:3}"; }
database=$root/var/lib/dpkg
mkdir -p "$database"/{info,updates} "$root/boot/firmware" "$ram"/{dev,new}
echo 1 >"$database/info/format"
for package in "$apt"/cache/archives/*.deb; do
    name=$(dpkg-deb -f "$package" Package)
    [[ $(dpkg-deb -f "$package" Multi-Arch) != same ]] || name+=:arm64
    unpack "$package" "$root" | sed 's|^\./$|/.|; s|^\./|/|; s|/$||' >"$database/info/$name.list"
    { dpkg-deb -f "$package" && printf 'Status: install ok installed\n\n'; } >>"$database/status"
done
unpack "$apt/$kernel"_*.deb "$root" ./boot ./lib/modules >/dev/null
version=${kernel#linux-image-}
depmod -b "$root" "$version"

# What the packages' own scripts would have done.
cp "$root/usr/share/base-passwd/passwd.master" "$root/etc/passwd"
cp "$root/usr/share/base-passwd/group.master" "$root/etc/group"
systemd-sysusers --root "$root" 2>/dev/null
echo uninitialized >"$root/etc/machine-id"
ln -s /run "$root/var/run"
"$(command -v python3.11 || echo true)" -m compileall -qq -s "$root" -p / "$root/usr/lib/python3.11" || true
# The key's name ends as it does on Raspberry Pi OS Trixie.
cp "$root"/usr/share/keyrings/{debian-archive-keyring.gpg,stand-in.pgp}
printf 'Types: deb\nURIs: %s\nSuites: bookworm\nComponents: main\nSigned-By: /usr/share/keyrings/stand-in.pgp\n' \
    "$mirror" >"$root/etc/apt/sources.list.d/debian.sources"
printf 'PARTUUID=5a3111e0-0%s\n' '1 /boot/firmware vfat defaults 0 0' '2 / ext4 defaults,noatime 0 0' >"$root/etc/fstab"

# Debian's kernel needs modules to reach its disk.
unpack "$apt"/busybox-static_*.deb "$ram" ./bin >/dev/null
{
    echo '#!/bin/busybox sh'
    modprobe -d "$root" -S "$version" --show-depends -a virtio_mmio virtio_blk crc32c_generic ext4 |
        awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
        while read -r module; do cp "$module" "$ram" && echo "/bin/busybox insmod /$(basename "$module")"; done
    echo '/bin/busybox mount -t devtmpfs dev /dev && /bin/busybox mount -t ext4 /dev/vda2 /new'
    echo 'exec /bin/busybox switch_root /new /sbin/init'
} >"$ram/init"
chmod +x "$ram/init"
(cd "$ram" && find . | cpio --quiet -o -H newc) >"$folder/initrd"
mv "$root/boot/vmlinuz-$version" "$folder/kernel"

image=$folder/stand-in.img
rm -f "$image"
truncate -s 1100M "$image"
printf 'label: dos\nlabel-id: 0x5a3111e0\n8192,131072,c\n139264,,83\n' | sfdisk --quiet "$image"
mformat -i "$image@@4M" -T 131072 -h 64 -s 32 -v bootfs ::
echo 'arm_64bit=1' | mcopy -i "$image@@4M" - ::config.txt
echo 'root=PARTUUID=5a3111e0-02 rootwait' | mcopy -i "$image@@4M" - ::cmdline.txt
mke2fs -q -t ext4 -L rootfs -d "$root" -E offset=$((139264 * 512)) "$image" 1032M
rm -rf "$root" "$ram"
