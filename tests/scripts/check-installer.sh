#!/bin/bash
# Boots a clean Debian root under its own systemd, with no network, and runs the installer's checks in it.
# Needs root, debootstrap and systemd-container. The roots and logs are left in FOLDER.
set -euo pipefail
folder=$(realpath -m "${1:?usage: check-installer.sh FOLDER [bookworm|trixie]}")
suite=${2:-bookworm}
scripts=$(dirname "$(realpath "$0")")
checkout=$(realpath "$scripts/../..")
export SYSTEMD_NSPAWN_UNIFIED_HIERARCHY=1
contained=(systemd-nspawn --quiet --register=no --keep-unit --link-journal=no --console=pipe)

mkdir -p "$folder"
cd "$folder"
[[ -d clean ]] || debootstrap --variant=minbase --include=systemd,dbus,python3,ca-certificates \
    "$suite" clean "$("$scripts/debian-mirror.sh")" >debootstrap.log
rm -rf workshop node source sticks
cp -a clean workshop
cp -a clean node
mkdir source sticks
git -C "$checkout" ls-files -z --cached --others --exclude-standard | tar -c -C "$checkout" --null -T - | tar -x -C source

# The stick is made in a second root, so that the node's stays clean.
"${contained[@]}" -D workshop --bind "$folder/source:/source" --bind "$folder/sticks:/sticks" \
    --bind-ro /etc/ssl/certs/ca-certificates.crt --setenv PIP_CERT=/etc/ssl/certs/ca-certificates.crt \
    bash /source/systemd/install.sh --make-stick /sticks/first

# The same stick, with sawline's wheel made again under another version.
later_stick() {
    cp -al sticks/first "sticks/$1"
    rm "sticks/$1"/wheels/sawline-*
    sed -i "s/^version = .*/version = \"$2\"/" source/pyproject.toml
    python3 -m pip --quiet wheel --no-deps --wheel-dir "sticks/$1/wheels" ./source
}
later_stick upgrade 90.0
sed -i 's/self._send("READY=1")/os._exit(1)/' source/firmware_io/systemd.py
later_stick broken 91.0

cat >node/etc/systemd/system/check.service <<'UNIT'
[Unit]
Wants=multi-user.target
After=multi-user.target
SuccessAction=exit
FailureAction=exit
[Service]
Type=oneshot
ExecStart=/bin/bash -c 'bash /scripts/check-installer-inside.sh >/check.log 2>&1'
UNIT
status=0
"${contained[@]}" -D node --boot --private-network --bind-ro "$folder/sticks:/sticks" --bind-ro "$scripts:/scripts" \
    systemd.unit=check.service >boot.log </dev/null || status=$?
cat node/check.log
[[ $status == 0 && $(tail -n 1 node/check.log) == "all checks passed" ]]
