#!/bin/bash
# Boots Debian's kernel under qemu, and runs `sawline doctor` there on a real V4L2 device (the vivid test driver) and
# real input devices (uinput). Needs Debian on x86 with qemu-system-x86, cpio and kmod, and a python3 that runs sawline.
# The guest has no network. It reads this machine's /usr, Python and checkout, and writes only to FOLDER.
set -euo pipefail
folder=$(realpath -m "${1:?usage: check-kernel-devices.sh FOLDER}")
checkout=$(realpath "$(dirname "$0")/../..")
python=$(command -v python3)
mkdir -p "$folder"
cd "$folder"

if [[ ! -d debian ]]; then
    apt-get -qq download busybox-static "$(apt-cache depends linux-image-amd64 | awk '/Depends:/ { print $2; exit }')"
    for package in *.deb; do dpkg-deb -x "$package" unpacked; done
    [[ -e unpacked/lib ]] || ln -s usr/lib unpacked/lib
    depmod -b unpacked "$(ls unpacked/lib/modules)"
    mv unpacked debian
fi
version=$(ls debian/lib/modules)

# Compiling under emulation would take many minutes, so it is done here, for a processor that both sides can run.
settings=(PYTHONPATH="$checkout" PYTHONPYCACHEPREFIX="$folder/bytecode" OPENBLAS_NUM_THREADS=1
    NUMBA_CACHE_DIR="$folder/kernels" NUMBA_CPU_NAME=x86-64 NUMBA_CPU_FEATURES=+sse2)
cat >node.toml <<'TOML'
format = 1
stage = "guest"
page.port = 0
journal.limit_mb = 1
controller.port = "/dev/ttyS1"
camera = { source = "/dev/video0", size_px = [640, 360], frames_per_s = 10, mm_per_px = 0.4 }
belt = { encoder = "/dev/input/encoder", mm_per_count = 0.5, photocell = "/dev/input/photocell" }
TOML
sed 's|/dev/|/no-such-folder/|g; s|/no-such-folder/video0|/dev/no-such-camera|' node.toml >warm-up.toml
env "${settings[@]}" "$python" -m edge doctor warm-up.toml >warm-up.log 2>&1 || grep -q '^Faults' warm-up.log

rm -rf initrd doctor.log
mkdir -p initrd/{dev,proc,sys,tmp,modules}
cp "$(find debian -type f -name busybox -path '*bin/*')" initrd/
for name in bin lib lib64; do ln -s "usr/$name" "initrd/$name"; done
{
    echo '#!/busybox sh'
    echo '/busybox mount -t devtmpfs dev /dev; /busybox mount -t proc proc /proc; /busybox mount -t sysfs sys /sys'
    modprobe -d debian -S "$version" --show-depends -a virtio_pci 9pnet_virtio 9p evdev uinput vivid |
        awk '$1 == "insmod" && !seen[$2]++ { print $2 }' | while read -r module; do
        cp "$module" initrd/modules/
        # Only vivid's webcam is wanted, and none of its other devices.
        echo "/busybox insmod /modules/${module##*/} $([[ $module != */vivid.ko* ]] || echo node_types=1 num_inputs=1 input_types=0)"
    done
} >initrd/init
shares=()
mapfile -t paths < <("$python" -c 'import sys; print(sys.base_prefix, sys.prefix, sep="\n")')
for path in /usr "${paths[@]}" "$checkout" "$folder"; do
    tag=share${#shares[@]}
    shares+=(-virtfs "local,path=$path,mount_tag=$tag,security_model=none$([[ $path == "$folder" ]] || echo ,readonly=on)")
    echo "/busybox mkdir -p '$path'; /busybox mount -t 9p -o trans=virtio,msize=512000,cache=loose $tag '$path'"
done >>initrd/init
cat >>initrd/init <<SCRIPT
cd '$folder'
export ${settings[*]@Q}
'$python' '$checkout/tests/scripts/turn_encoder.py' &
'$python' -m edge doctor node.toml --seconds 5 >doctor.log 2>&1
/busybox sync
/busybox poweroff -f
SCRIPT
chmod +x initrd/init
(cd initrd && find . | cpio --quiet -o -H newc) >initrd.cpio

timeout 1200 qemu-system-x86_64 -accel tcg -cpu Nehalem -m 1500 -nodefaults -display none -no-reboot \
    -serial file:console.log -serial null -kernel "debian/boot/vmlinuz-$version" -initrd initrd.cpio \
    -append 'console=ttyS0 quiet panic=-1' "${shares[@]}"

echo "Linux $version"
cat doctor.log
# Emulation is slow, so the checks of frame rate and age may fail; they only have to be made.
grep -q '^ok *camera */dev/video0 gives 640x360' doctor.log
grep -q ' frame rate ' doctor.log
grep -Eq '^ok *belt *the encoder ran [1-9][0-9]* mm' doctor.log
grep -q '^Faults' doctor.log
echo "all checks passed"
