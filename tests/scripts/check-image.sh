#!/bin/bash
# Runs systemd/make-image.sh on a stand-in for Raspberry Pi OS, and boots the result under qemu with no network.
# It needs what those two scripts need, qemu-system-arm, and sawline in the Python on PATH. It takes about 12 minutes of a core.
set -euo pipefail
folder=$(realpath -m "${1:?usage: check-image.sh FOLDER}")
scripts=$(dirname "$(realpath "$0")")
checkout=$(realpath "$scripts/../..")
make_image=$checkout/systemd/make-image.sh
export MTOOLS_SKIP_CHECK=1
[[ -e $folder/stand-in.img ]] || "$scripts/stand-in-image.sh" "$folder"
cd "$folder"
rm -rf card.* used.* again.* board.avi
mkdir -p root
trap '! mountpoint -q root || umount root' EXIT
mount_root() { mount -o loop,offset=$((139264 * 512)) "$1" root; }

echo "== an image with a login in it is refused"
cp --sparse=always stand-in.img used.img
echo 'pi:x' | mcopy -i used.img@@4M - ::userconf.txt
if bash "$make_image" used.img again.img || compgen -G 'again.*'; then exit 1; fi
rm used.img

echo "== the card holds no secret, and Imager's files are as they were"
bash "$make_image" stand-in.img card.img
mtype -i card.img@@4M ::sawline.toml | cmp - "$checkout/systemd/settings/shop.toml"
cmp <(mtype -i card.img@@4M ::cmdline.txt) <(mtype -i stand-in.img@@4M ::cmdline.txt)
grep -q '"init_format": "systemd"' card.json
mount_root card.img
[[ $(<root/etc/machine-id) == uninitialized && ! -e root/etc/ssh && -z $(grep -F '$' root/etc/shadow || true) ]]

# What a user would do with a laptop, but with a film in the place of the camera.
PYTHONPATH=$checkout python3 - <<'PYTHON'
from pathlib import Path

from edge.synthetic.softwood import render_board
from tests.support.film import film

board = render_board(2, length_mm=2000, width_mm=75)
camera, belt = film(board.bgr, board.mm_per_px, Path("board.avi"))
Path("sawline.toml").write_text(f"""format = 1
stage = "card"
camera = {{ source = "board.avi", frames_per_s = {camera.frames_per_s}, mm_per_px = {list(board.mm_per_px)} }}
belt = {{ source = "speed", speed_mm_s = {belt.speed_mm_s} }}
""")
PYTHON
mcopy -o -i card.img@@4M sawline.toml board.avi ::
install -m 755 "$scripts/check-image-inside.sh" root/check.sh
cat >root/etc/systemd/system/check.service <<'UNIT'
[Unit]
Wants=multi-user.target
After=sawline-first-boot.service
SuccessAction=poweroff
FailureAction=poweroff
[Service]
Type=exec
ExecStart=/check.sh
StandardOutput=tty
TTYPath=/dev/console
UNIT
umount root

echo "== first boot; it is logged in $folder/boot.log"
options='systemd.unit=check.service systemd.firstboot=off systemd.mask=serial-getty@ttyAMA0.service'
# With -icount the guest's clock counts instructions, so the service's time limits hold however busy this machine is.
timeout 2h qemu-system-aarch64 -M virt -cpu cortex-a72 -m 2G -icount shift=0,sleep=off -nic none -nographic -no-reboot \
    -kernel kernel -initrd initrd -drive file=card.img,format=raw,if=none,id=card,snapshot=on \
    -device virtio-blk-device,drive=card -append "console=ttyAMA0 quiet panic=-1 $options" </dev/null >boot.log
tr -d '\r' <boot.log | sed -n '/^== /,/^all checks passed/p' | tee check.log
grep -q '^all checks passed' check.log
