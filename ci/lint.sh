#!/usr/bin/env bash
# Style and types.
set -euo pipefail
cd "$(dirname "$0")/.."

python3 -m venv .venvs/lint
PATH=$PWD/.venvs/lint/bin:$PATH
pip install --quiet --disable-pip-version-check -r ci/lint-requirements.txt

ruff check .
ruff format --check .
find src tests -name '*.pyx' -o -name '*.pxd' | xargs cython-lint
find src -name '*.h' -o -name '*.hpp' -o -name '*.cpp' | xargs clang-format --dry-run --Werror
mypy
PYTHONPATH=src lint-imports --no-cache
