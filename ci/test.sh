#!/usr/bin/env bash
# `make test`, with every optional library installed, so that nothing skips.
set -euo pipefail
cd "$(dirname "$0")/.."

make .venvs/test/pyvenv.cfg
.venvs/test/bin/pip install --quiet --disable-pip-version-check -r ci/optional-requirements.txt
make test ARGS="--no-skips -q"
