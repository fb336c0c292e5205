#!/bin/bash
# What check-image.sh runs on the booted card.
set -Eeuo pipefail
trap 'echo "failed at line $LINENO: $BASH_COMMAND"; journalctl -u sawline -u sawline-first-boot -n 60 --no-pager' ERR
python=/opt/sawline/current/bin/python
shown() { systemctl show --value -p "$1" sawline; }
wait_until_ready() {
    until [[ $(shown ActiveState) == active ]]; do
        [[ $(shown ActiveState) != failed && $(shown NRestarts) == 0 ]]
        sleep 2
    done
}
ask_page() {
    exec 3<>/dev/tcp/127.0.0.1/8080
    printf 'GET %s HTTP/1.0\r\nHost: 127.0.0.1:8080\r\n\r\n' "$1" >&3
    cat <&3
}

echo
echo "== the first boot has installed the system packages, with these network devices: $(ls /sys/class/net)"
[[ ! -e /opt/sawline/first-boot && $(ls /sys/class/net) == lo ]]
dpkg-query --show python3-numpy
ls -l /dev/gpiochip0

echo "== the service becomes ready, and grades the film"
wait_until_ready
sleep 12 # longer than the unit's watchdog
[[ $(shown NRestarts) == 0 && $(stat -c %U "/proc/$(shown MainPID)") == sawline ]]
journalctl -u sawline -o short-monotonic --no-pager
sawline report /var/lib/sawline | tee /tmp/report
grep -qi 'planned' /tmp/report

echo "== it has compiled nothing, and its page answers"
[[ -z $(find /var/cache/sawline -type f) ]]
ask_page /api/status | grep '"state":"grading"'
ask_page /api/boards | grep '"status":"ok"'

echo "== the kernel's GPIO interface, as the service's user"
setpriv --reuid sawline --regid sawline --groups gpio $python - <<'PYTHON'
from gpiod.line import Value

from firmware_io.gpio import GpioInputs, GpioOutputs

outputs, inputs = GpioOutputs("/dev/gpiochip0", [0, 1]), GpioInputs("/dev/gpiochip0", {"arm": 5})
for on, wanted in ((), [0, 0]), ({1}, [0, 1]), ({0}, [1, 0]):
    outputs.write(on, 0)
    assert not outputs.fault and outputs._request.get_values() == [Value(each) for each in wanted], outputs.fault
assert inputs.read(0).keys() == {"arm"}, inputs.fault
rival = GpioInputs("/dev/gpiochip0", {"arm": 0})
assert rival.read(0) is None and "busy" in rival.fault
outputs.close()
assert rival.read(2) == {"arm": True}  # Low is a closed contact, and the pin was left low.
print("outputs and inputs work")
PYTHON

echo "== a backup of the running node restores it"
sawline backup /tmp/node.zip
echo 'not settings' >/boot/firmware/sawline.toml
sawline restore /tmp/node.zip --overwrite
sleep 2
wait_until_ready
sleep 3
journalctl -u sawline -o cat --no-pager | grep 'ready: stage card, boot 1002'
[[ $(shown StatusText) != *journal* && $(stat -c %U /var/lib/sawline/journal.sqlite) == sawline ]]

echo "all checks passed"
