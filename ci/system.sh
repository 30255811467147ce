#!/usr/bin/env bash
# Installs the compilers and the emulators that ci/platform.sh needs, on Debian, as root.
set -euo pipefail
packages=(clang libomp-dev g++-aarch64-linux-gnu qemu-user libsimde-dev)
if ! dpkg --status "${packages[@]}" > /dev/null 2>&1; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "${packages[@]}" > /dev/null
fi
