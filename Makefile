PYTHON ?= python3
# Where torch's CPU build comes from. With `make TORCH_CPU_INDEX=`, torch always comes from PyPI.
TORCH_CPU_INDEX ?= https://download.pytorch.org/whl/cpu

BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: book course course-light test lint check-book clean

book: .venv/installed
	$(BIN)/cpslib build

# Both open the lessons in JupyterLab. Work that is already in my_course stays as it is.
course: .venv/installed-course
course-light: .venv/installed-light
course course-light:
	test -d my_course || $(BIN)/cpslib course my_course
	$(BIN)/jupyter-lab my_course

test: lint
	OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal --ignore tests/book

lint: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Opens every page in Chromium, which must be on PATH.
check-book: book .venv/installed-test
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal tests/book

# On Linux, PyPI's torch brings gigabytes of CUDA libraries. Without an NVIDIA GPU, the CPU build is
# installed first, and satisfies the requirement. An unreachable index costs one short attempt.
.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	if [ -n "$(TORCH_CPU_INDEX)" ] && [ "$$(uname)" = Linux ] && ! nvidia-smi >/dev/null 2>&1; then \
		$(INSTALL) --index-url "$(TORCH_CPU_INDEX)" --retries 0 --timeout 5 --no-deps torch \
			2>/dev/null || echo "torch's CPU build is unavailable, so PyPI's build is used."; \
	fi
	$(INSTALL) --editable .
	touch $@

.venv/installed-test .venv/installed-course: .venv/installed-%: .venv/installed
	$(INSTALL) --editable ".[$*]"
	touch $@

.venv/installed-light: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) --group light
	$(INSTALL) --no-deps --editable .
	touch $@

clean:
	rm -rf _build
