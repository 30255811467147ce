#!/usr/bin/env bash
# sdist -> wheel -> a clean environment outside the checkout -> the demo; then an install from a git URL.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export PIP_DISABLE_PIP_VERSION_CHECK=1

python3 -m venv builder
builder/bin/pip install --quiet build
builder/bin/python -m build --outdir dist "$checkout" > build.log || { cat build.log; exit 1; }

python3 -m venv user
user/bin/pip install --quiet dist/*.whl
user/bin/python "$checkout/examples/demo.py"

user/bin/pip install --quiet --force-reinstall --no-deps "git+file://$checkout"
user/bin/python -c 'import toprank; print(toprank.build_info())'
