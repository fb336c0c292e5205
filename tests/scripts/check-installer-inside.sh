#!/bin/bash
# What check-installer.sh runs in the booted root.
set -euo pipefail
trap 'echo "failed at line $LINENO: $BASH_COMMAND"; journalctl -u sawline -n 30 --no-pager' ERR
settings=/boot/firmware/sawline.toml
shown() { systemctl show --value -p "$1" sawline; }

# A unit of type notify is active only once it has said READY, and the stamp moves with each WATCHDOG.
expect_running() {
    local fed
    [[ $(shown ActiveState) == active && $(sawline --version) == "sawline "$1 ]]
    fed=$(shown WatchdogTimestampMonotonic)
    sleep 4
    (($(shown WatchdogTimestampMonotonic) > fed))
}
set -E

echo "== first install"
useradd fitter
SUDO_USER=fitter bash /sticks/first/install.sh
expect_running '0.*'
systemd-analyze verify sawline.service
[[ $(systemctl is-enabled sawline) == enabled && $(stat -c %U "/proc/$(shown MainPID)") == sawline ]]
[[ -n $(find /var/cache/sawline -name '*.nbc') ]]
/opt/sawline/current/bin/python -c 'import paho.mqtt, urllib.request as r; r.urlopen("http://127.0.0.1:8080/api/status")'
[[ $(systemd-analyze cat-config systemd/journald.conf | grep '^Storage=' | tail -n 1) == Storage=persistent ]]
[[ -n $(find /var/log/journal -name system.journal) && $(id -nG fitter) == *sawline* ]]
exec 3<>/dev/tcp/127.0.0.1/8080
printf 'GET /api/status HTTP/1.0\r\nHost: 127.0.0.1:8080\r\n\r\n' >&3
grep -o '"state":"offline"' <&3
/opt/sawline/current/bin/python -c 'import paho.mqtt.client'
echo "# the mill's own line" >>$settings
echo "the mill's calibration" >/boot/firmware/calibration.toml
kept=$(sha256sum /boot/firmware/*)
journal=$(stat -c '%i %n' /var/lib/sawline/journal.sqlite)

echo "== the same again leaves the node running"
pid=$(shown MainPID)
bash /sticks/first/install.sh
[[ $(shown MainPID) == "$pid" ]]

echo "== upgrade"
bash /sticks/upgrade/install.sh
expect_running 90.0

echo "== an upgrade that does not start is undone"
if bash /sticks/broken/install.sh; then false; fi
expect_running 90.0
[[ $(sha256sum /boot/firmware/*) == "$kept" && $(stat -c '%i %n' /var/lib/sawline/journal.sqlite) == "$journal" ]]

echo "== the watchdog restarts a node that hangs"
pid=$(shown MainPID)
kill -STOP "$pid"
for _ in {1..120}; do
    [[ $(shown MainPID) != "$pid" && $(shown ActiveState) == active ]] && break
    sleep 1
done
expect_running 90.0

echo "== bad settings are explained, and not tried again"
sed -i '1i colour = "red"' $settings
if systemctl restart sawline; then false; fi
restarts=$(shown NRestarts)
sleep 6
[[ $(shown ActiveState) == failed && $(shown NRestarts) == "$restarts" ]]
journalctl -u sawline -o cat | grep 'sawline.toml.*colour'

echo "all checks passed"
