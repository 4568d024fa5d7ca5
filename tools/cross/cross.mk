# Other platforms, from Linux x86-64; doc/architecture.rst lists the tools they need.

.PHONY: cross arm windows instructions

CROSS_TESTS = tests/solver tests/search tests/ensemble/test_metrics.py \
	tests/ensemble/test_selection.py tests/release/test_pickles.py
CROSS_CASES = 1
# pip judges markers by the system that it runs on, so it misses Windows's last two.
CROSS_PACKAGES = scikit-learn tqdm psutil pytest hypothesis pandas colorama tzdata
arm_CONDA = linux-aarch64
arm_WHEELS = manylinux_2_28_aarch64 manylinux2014_aarch64
windows_CONDA = win-64
windows_WHEELS = win_amd64

cross: ## Compile the C sources for Arm, MinGW and clang's MSVC mode
	tools/cross/compile.sh

arm: ## Build for Linux on Arm and test under qemu (micromamba)
windows: cross ## Build with MinGW and test under Wine (micromamba)
# The example of a rule in Cython needs a compiler that runs on the target.
arm windows: %: build/%/site $(VENV)/.skgrove
	"$(BIN)/python" tools/cross/exchange.py --write build/$@/native.pickle
	tools/cross/$@-python tools/cross/exchange.py \
		--check build/$@/native.pickle --write build/$@/foreign.pickle
	"$(BIN)/python" tools/cross/exchange.py --check build/$@/foreign.pickle
	tools/cross/$@-python -m pytest --quiet --cases $(CROSS_CASES) \
		-k 'not cython_example' $(CROSS_TESTS)

instructions: build/arm/site ## Count the Arm kernels' instructions under qemu (micromamba)
	$(MESON) compile -C build/arm/meson tree_kernel_rate
	tools/cross/count_instructions.sh build/arm/meson/tree_kernel_rate

# The version is that of the .json files, which describe these Pythons to meson (PEP 739).
build/arm/.created build/windows/.created: build/%/.created: | $(VENV)/.created
	rm -rf $(@D)
	$(CONDA_CREATE) "$(BUILD)/$*/python" --platform $($*_CONDA) python=3.11
	$(PIP) install --no-compile --target $(@D)/packages --only-binary :all: \
		--python-version 3.11 $(addprefix --platform=,$($*_WHEELS)) $(CROSS_PACKAGES)
	touch $@

build/arm/site build/windows/site: build/%/site: $(SOURCES) build/%/.created $(VENV)/.group-build
	rm -rf $@
	$(MESON) setup --reconfigure build/$*/meson --cross-file tools/cross/$*.ini \
		-Dpython.build_config="$(CURDIR)/tools/cross/$*.json" -Db_ndebug=true $(INTO_SITE)
	$(MESON) install -C build/$*/meson --quiet --destdir ..
