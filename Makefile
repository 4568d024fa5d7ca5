# Each target sets up what it needs, under build/. `make help` lists them.

PYTHON ?= python3
OLDEST_PYTHON = 3.11
NEWEST_PYTHON = 3.15

BUILD := $(CURDIR)/build
VENV := build/venv
BIN := $(CURDIR)/$(VENV)/bin
PIP = "$(BIN)/python" -m pip --quiet
PYTEST = "$(BIN)/pytest" --quiet
SPREAD = --numprocesses logical --maxprocesses 4 --dist worksteal
MESON = PATH="$(BIN):$$PATH" meson
INTO_SITE = --prefix=/ -Dpython.platlibdir=site -Dpython.purelibdir=site
CONDA_CREATE = micromamba create --yes --quiet --channel conda-forge --prefix

FOLDERS = package tree_search ensemble
SOURCES := pyproject.toml meson.build meson.options $(wildcard tools/*.py) \
	$(shell find $(FOLDERS) -type f ! -name '*.pyc' ! -name '*.so')
SEARCH_TESTS = tests/solver tests/search
GROUPS = test interop lint doc build

# Tests run side by side, and their arrays are small.
export OMP_NUM_THREADS = 1
export OPENBLAS_NUM_THREADS = 1
# The tools are installed without bytecode, and write what they use.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help setup groups demo test lint doc optima oracle databases sanitize tsan clang installs \
	rate oldest newest conda recipe workflows clean

help:
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "%-10s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

include tools/cross/cross.mk

# Two pips must not write to one environment at once.
setup: build/wheel groups ## Install all tools, so that targets can then run with --jobs
groups: $(VENV)/.created
	$(MAKE) --jobs 1 $(GROUPS:%=$(VENV)/.group-%)

demo: $(VENV)/.skgrove ## Fit a sum and a tree, and set a proven tree beside CART's
	"$(BIN)/python" demo.py

test: $(VENV)/.skgrove $(VENV)/.group-test $(VENV)/.group-interop ## Test a built wheel
	$(PYTEST) $(SPREAD)

# mypy needs the folders laid out as they are installed.
lint: $(VENV)/.group-lint ## Run ruff, cython-lint and mypy
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	PATH="$(BIN):$$PATH" cython-lint $$(find $(FOLDERS) doc tests -name '*.pyx' -o -name '*.px[di]')
	rm -rf build/stage && mkdir build/stage
	cp -R package build/stage/skgrove && cp -R tree_search ensemble build/stage/skgrove
	"$(BIN)/mypy" build/stage/skgrove

doc: $(VENV)/.skgrove $(VENV)/.group-doc ## Build the manual in build/html and run its examples
	"$(BIN)/sphinx-build" -q -W -b html doc build/html
	"$(BIN)/sphinx-build" -q -W -b doctest doc build/doctest

optima: $(VENV)/.skgrove $(VENV)/.group-doc ## Reproduce the known optima: make optima DATA=folder
	"$(BIN)/python" -m benchmarks optima --data "$(or $(DATA),$(error Pass DATA=folder))"

oracle: $(VENV)/.skgrove $(VENV)/.group-test ## Compare 100,000 random fits with exhaustive search
	"$(BIN)/python" tests/long_comparison.py

# The tests start both servers in a temporary folder, on sockets inside it. They need
# pg_config and mariadbd: Debian's postgresql, libpq-dev and mariadb-server-core.
# Spark needs Java 17.
databases: $(VENV)/.skgrove $(VENV)/.group-test $(VENV)/.group-databases ## Run the exported SQL on PostgreSQL, MariaDB and Spark
	PATH="$$PATH:/usr/sbin" $(PYTEST) -m server tests/export

# The interpreter is not instrumented, so the runtimes are preloaded; libstdc++ too, or
# SciPy's exceptions abort. Python itself never frees everything, hence no leak check.
CASES = 2
SANITIZED_TESTS = $(SEARCH_TESTS) tests/tables tests/ensemble/test_metrics.py \
	tests/ensemble/test_selection.py
sanitize: build/sanitize/site $(VENV)/.skgrove $(VENV)/.group-test ## Test with bounds checks, ASan and UBSan (gcc)
	LD_PRELOAD="$$(gcc -print-file-name=libasan.so) $$(gcc -print-file-name=libstdc++.so.6)" \
	ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 \
	UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1 \
	PYTHONMALLOC=malloc PYTHONPATH="$(CURDIR)/$<" \
		$(PYTEST) --capture=sys --cases $(CASES) $(SANITIZED_TESTS)

TSAN_CASES = 4
# GCC 12's runtime can fail to start where addresses are randomised.
tsan: build/tsan/site $(VENV)/.skgrove $(VENV)/.group-test ## Test the threads with ThreadSanitizer (gcc)
	setarch --addr-no-randomize env LD_PRELOAD="$$(gcc -print-file-name=libtsan.so)" \
	TSAN_OPTIONS=halt_on_error=1:allocator_may_return_null=1 PYTHONPATH="$(CURDIR)/$<" \
		$(PYTEST) --capture=sys --cases $(TSAN_CASES) -k 'thread and not fork' $(SEARCH_TESTS)

build/sanitize/site: OPTIONS = -Db_sanitize=address,undefined -Dbounds_checks=true
build/tsan/site: OPTIONS = -Db_sanitize=thread
build/sanitize/site build/tsan/site: $(SOURCES) $(VENV)/.group-build
	rm -rf $@
	CC=gcc $(MESON) setup --reconfigure $(@D)/meson $(OPTIONS) $(INTO_SITE) \
		-Db_lundef=false -Doptimization=g -Dc_args=-g1
	$(MESON) install -C $(@D)/meson --quiet --destdir ..

rate: $(VENV)/.group-build ## Time the kernels' bit counting (x86-64)
	$(MESON) setup --reconfigure build/rate
	$(MESON) compile -C build/rate tree_kernel_rate
	build/rate/tree_kernel_rate

clang: $(VENV)/.skgrove $(VENV)/.group-test build/tools/clang ## Test a build by clang (micromamba)
	rm -rf build/clang
	CC="$(BUILD)/tools/clang/bin/clang" $(PIP) install --no-deps --target build/clang .
	PYTHONPATH="$(BUILD)/clang" $(PYTEST) $(SEARCH_TESTS) tests/ensemble

installs: build/wheel $(VENV)/.group-dist ## Install the wheel, and HEAD as an sdist and a git URL
	rm -rf build/sdist
	"$(BIN)/python" -m build --sdist --outdir build/sdist
	set -e; outside=$$(mktemp -d); trap 'rm -rf "$$outside"' EXIT; \
	cp demo.py "$$outside"; cd "$$outside"; \
	for source in "$(BUILD)"/wheel/*.whl "$(BUILD)"/sdist/*.tar.gz "git+file://$(CURDIR)"; do \
		echo "$$source"; \
		"$(BIN)/python" -m venv --clear venv; \
		venv/bin/pip install --quiet "$$source"; \
		venv/bin/python demo.py | grep -A 4 '^status: optimal'; \
	done

FLOORS = $(shell sed -n '/^dependencies/ { s/^[^[]*\[//; s/[],]//g; s/>=/==/g; p; }' pyproject.toml)
oldest: VERSION = $(OLDEST_PYTHON)
# Newer pandas, polars and pyarrow fail or warn with the oldest SciPy, scikit-learn and NumPy.
oldest: PINS = $(FLOORS) 'pandas<3' 'polars<1.40' 'pyarrow<19'
newest: VERSION = $(NEWEST_PYTHON)
oldest: ## Test on the oldest Python and dependencies that we claim (micromamba)
newest: ## Test on the newest (micromamba)
oldest newest:
	rm -rf build/$@
	$(CONDA_CREATE) "$(BUILD)/$@" python=$(VERSION) 'pip>=25.1'
	build/$@/bin/python -m pip install --quiet --prefer-binary --group test $(PINS) .
	build/$@/bin/python -c 'import sklearn; sklearn.show_versions()'
	build/$@/bin/pytest --quiet $(SPREAD)

conda: build/tools/rattler-build ## Build the conda package; run it in a new environment (micromamba)
	rm -rf build/conda build/conda-env
	PATH="$(BUILD)/tools/rattler-build/bin:$$PATH" rattler-build build \
		--recipe recipe --channel conda-forge --output-dir build/conda
	$(CONDA_CREATE) "$(BUILD)/conda-env" --channel "$(BUILD)/conda" skgrove
	build/conda-env/bin/python demo.py > build/conda/demo.txt
	grep -A 4 '^status: optimal' build/conda/demo.txt
	! grep -qsw avx2 /proc/cpuinfo || grep -q '^kernel: avx' build/conda/demo.txt

# The linter fails on the home page and the maintainers, which the recipe lacks.
recipe: build/tools/conda-smithy ## Show what conda-forge's linter says of the recipe (micromamba)
	-build/tools/conda-smithy/bin/conda-smithy recipe-lint recipe

workflows: build/tools/actionlint ## Check the GitHub workflows (micromamba)
	build/tools/actionlint/bin/actionlint

clean: ## Remove all that the other targets made
	rm -rf build doc/auto_examples doc/generated doc/sg_execution_times.rst

$(VENV)/.created:
	$(PYTHON) -m venv $(VENV)
	$(PIP) install 'pip>=25.1'
	touch $@

$(VENV)/.group-%: pyproject.toml $(VENV)/.created
	$(PIP) install --prefer-binary --no-compile --group $*
	touch $@

build/wheel: $(SOURCES) $(VENV)/.created
	rm -rf $@ $@.new
	$(PIP) wheel --no-deps --wheel-dir $@.new .
	mv $@.new $@

$(VENV)/.skgrove: build/wheel
	$(PIP) install --force-reinstall --no-deps build/wheel/*.whl
	$(PIP) install build/wheel/*.whl
	touch $@

build/tools/%:
	$(CONDA_CREATE) "$(CURDIR)/$@" $*
