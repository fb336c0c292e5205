#!/bin/bash
# Unpacks 64-bit ARM Python, as Raspberry Pi OS Bookworm has it, into FOLDER, and writes FOLDER/python to run it
# under qemu as a Pi 4's processor. Needs Debian with qemu-user-static; changes nothing outside FOLDER.
set -euo pipefail
folder=$(realpath -m "${1:?usage: arm-root.sh FOLDER}")
checkout=$(realpath "$(dirname "$0")/../..")
mirror=$("$checkout/tests/scripts/debian-mirror.sh")
apt=$folder/apt root=$folder/root

mkdir -p "$apt"/{lists/partial,cache/archives/partial,none} "$root"/usr/{bin,lib,sbin}
touch "$apt/status"
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror bookworm main" >"$apt/sources.list"
private=(-o "Dir::State::lists=$apt/lists" -o "Dir::State::status=$apt/status" -o "Dir::Cache=$apt/cache"
    -o "Dir::Etc::sourcelist=$apt/sources.list" -o "Dir::Etc::sourceparts=$apt/none"
    -o APT::Architecture=arm64 -o APT::Architectures=arm64 -qq)
apt-get "${private[@]}" update
apt-get "${private[@]}" --download-only --no-install-recommends install python3 libstdc++6 zlib1g libgomp1
for name in bin lib sbin; do ln -sfn "usr/$name" "$root/$name"; done
for package in "$apt"/cache/archives/*.deb; do
    dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$root"
done

python3 -m pip install --quiet --upgrade --target "$folder/wheels" --only-binary=:all: --python-version 3.11 \
    --platform=manylinux{2014,_2_26,_2_27,_2_28}_aarch64 \
    "$checkout" numpy==1.24.2 'opencv-python-headless==4.11.*'

# Under qemu LLVM sees a generic processor, so it is named.
cat >"$folder/python" <<SCRIPT
#!/bin/sh
cpu=\${ARM_CPU:-cortex-a72}
exec env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE OPENBLAS_NUM_THREADS=1 \\
    PYTHONHOME="$root/usr" PYTHONPATH="$checkout:$folder/wheels" PYTHONPYCACHEPREFIX="$folder/bytecode" \\
    NUMBA_CACHE_DIR="$folder/kernels" NUMBA_CPU_NAME="\$cpu" NUMBA_CPU_FEATURES=+neon \\
    qemu-aarch64-static -cpu "\$cpu" -L "$root" "$root/usr/bin/python3" "\$@"
SCRIPT
chmod +x "$folder/python"
