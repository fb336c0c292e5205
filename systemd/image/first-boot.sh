#!/bin/bash
# The part of an install that must run on the Pi. It needs no network, and after a power cut it runs again.
set -euo pipefail
shopt -s nullglob
export DEBIAN_FRONTEND=noninteractive
folder=/opt/sawline/first-boot

packages=("$folder"/*.deb)
if ((${#packages[@]})); then
    dpkg --configure --pending || true # A power cut may have left some half installed, which apt then mends.
    apt-get -qq -o DPkg::Lock::Timeout=600 -o Dir::Etc::sourcelist=/dev/null -o Dir::Etc::sourceparts=/dev/null \
        -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache= -o Dpkg::Options::=--force-confold \
        install --no-install-recommends --no-remove "${packages[@]}"
fi
# The service may not write here, so it would compile the same Python files at every start.
/opt/sawline/current/bin/python -m compileall -qq -x '/tests?/' /opt/sawline/current/lib || true
sync
rm "$folder/first-boot.sh"
rm -r "$folder"
