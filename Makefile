# The commands that people type. CMake does the building.
PYTHON ?= python3
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
VENV := .venv
BIN := $(CURDIR)/$(VENV)/bin
IN_TREE := PYTHONPATH=$(CURDIR)/build/test/python
C_FILES = $(shell find include src python examples tests bench -name '*.[ch]')
MAKEFLAGS += --no-print-directory

.PHONY: demo test sanitize lint format bench clean

demo:
	@cmake -S . -B build/demo -DLANEWISE_TESTS=OFF --log-level=WARNING
	@cmake --build build/demo -j $(JOBS) --target example_demo >/dev/null
	@build/demo/examples/demo

# Optimised, but without NDEBUG, so that every graph and kernel is verified.
test: $(VENV)/test.installed
	cmake -S . -B build/test -DCMAKE_BUILD_TYPE=Checked -DCMAKE_C_FLAGS_CHECKED=-O2 \
		-DLANEWISE_PYTHON=ON -DPython_EXECUTABLE=$(BIN)/python --log-level=WARNING
	cmake --build build/test -j $(JOBS) >/dev/null
	ctest --test-dir build/test -j $(JOBS) --output-on-failure
	$(IN_TREE) $(BIN)/python -m pytest -q

sanitize: sanitize-address,undefined sanitize-thread

sanitize-%:
	cmake -S . -B build/$(subst $(comma),-,$*) -DCMAKE_BUILD_TYPE=Checked -DCMAKE_C_FLAGS_CHECKED="-O1 -g1" \
		-DLANEWISE_SANITIZE=$* -DLANEWISE_EXAMPLES=OFF --log-level=WARNING
	cmake --build build/$(subst $(comma),-,$*) -j $(JOBS) >/dev/null
	ASAN_OPTIONS=allocator_may_return_null=1 TSAN_OPTIONS="allocator_may_return_null=1 die_after_fork=0" \
		ctest --test-dir build/$(subst $(comma),-,$*) -j $(JOBS) --output-on-failure
comma := ,

lint: $(VENV)/lint.installed
	cmake -S . -B build/lint -DLANEWISE_PYTHON=ON -DPython_EXECUTABLE=$(BIN)/python --log-level=WARNING
	$(BIN)/python tools/check_layers.py
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	@$(BIN)/clang-format --dry-run --Werror $(C_FILES)
	@printf '%s\n' $(filter %.c,$(C_FILES)) | xargs -n 4 -P $(JOBS) clang-tidy -p build/lint --quiet

format: $(VENV)/lint.installed
	@$(BIN)/clang-format -i $(C_FILES)
	$(BIN)/ruff format .

bench: $(VENV)/test.installed
	$(BIN)/pip install --quiet --target build/bench --upgrade --no-deps .
	PYTHONPATH=build/bench $(BIN)/python bench/compare.py greeks arm stiffness rows clipped train
	PYTHONPATH=build/bench $(BIN)/python bench/compare.py --suite others
	PYTHONPATH=build/bench $(BIN)/python bench/scaling.py

# Installs the dependencies and one extra of pyproject.toml, but not lanewise itself.
$(VENV)/%.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -c 'import tomllib; p = tomllib.load(open("pyproject.toml", "rb"))["project"]; \
		print(*p["dependencies"], *p["optional-dependencies"]["$*"], sep="\n")' >$(VENV)/$*.txt
	$(BIN)/pip install --quiet --disable-pip-version-check -r $(VENV)/$*.txt
	@touch $@

clean:
	rm -rf build $(VENV)
