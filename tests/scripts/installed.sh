#!/usr/bin/env bash
# Installs the last commit away from the checkout, from a wheel and from a git URL, and runs the demo from each.
# The wheel gets the oldest numpy and OpenCV that a node may have, those of Raspberry Pi OS Bookworm.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset PYTHONPATH # It could lead back to the checkout.

demo() {
    local name=$1
    shift
    python3 -m venv "$name"
    "$name/bin/pip" install --quiet "$@"
    "$name/bin/sawline" simulate --boards 3 --json --report "$name.html" >"$name.jsonl"
    test "$(grep -c '"delivery": *"acknowledged"' "$name.jsonl")" = 3
    test -s "$name.html"
    # The page's process has all that it imports, and its files.
    "$name/bin/python" -c 'import edge.web.process, edge.web.app as app; assert all(map(app.Path.is_dir, app._FILES.values()))'
    if "$name/bin/python" -c 'import tables' 2>/dev/null; then
        echo "the tables folder became a top-level import" >&2
        exit 1
    fi
    echo "$name: the demo runs"
}

demo from-git "git+file://$checkout"
from-git/bin/pip wheel --quiet --no-deps "git+file://$checkout"
oldest=(opencv-python-headless==4.11.0.86)
if python3 -c 'import sys; sys.exit(sys.version_info[:2] != (3, 11))'; then
    oldest+=(numpy==1.24.2) # It has no wheel for a later Python.
fi
demo from-wheel sawline-*.whl "${oldest[@]}"
