#!/bin/sh
# Prints the Debian mirror that this machine's apt uses. `apt-get update` must have run.
# shellcheck disable=SC2016 # apt expands the field.
apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 'Identifier: Packages' | head -n 1
