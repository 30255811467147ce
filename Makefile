# Each target makes its own virtual environment under .venvs/, and installs this checkout into it.
PYTHON ?= python3
BENCH ?= selection evaluation multilabel product ranking
SOURCES := pyproject.toml setup.py $(shell find src/toprank -type f ! -name '*.so' ! -name '*.pyc')

.PHONY: demo test test-gpu bench clean
.PRECIOUS: .venvs/%/pyvenv.cfg

demo: .venvs/demo/installed
	.venvs/demo/bin/python examples/demo.py

test: .venvs/test/installed
	.venvs/test/bin/python -m pytest $(ARGS)

test-gpu: .venvs/test/installed
	.venvs/test/bin/python -m pip install --quiet --disable-pip-version-check 'torch>=2.9' triton
	.venvs/test/bin/python -m pytest tests/gpu $(ARGS)

bench: .venvs/bench/installed
	.venvs/bench/bin/python -m pytest $(BENCH:%=benchmarks/test_%.py) --benchmark-quiet -q $(ARGS)

clean:
	rm -rf .venvs build dist src/*.egg-info

.venvs/%/pyvenv.cfg:
	$(PYTHON) -m venv $(@D)

.venvs/%/installed: .venvs/%/pyvenv.cfg $(SOURCES)
	rm -rf build/lib.*
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check '.$(if $(filter-out demo,$*),[$*])'
	touch $@
