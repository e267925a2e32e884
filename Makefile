# Each target installs what it needs: Z3 for this user, Python tools under target/, and Debian
# packages as root or through sudo.

TARGET := $(abspath $(or $(CARGO_TARGET_DIR),target))
GDT := $(TARGET)/debug/gdt
VENV := $(TARGET)/venv
Z3_VERSION := 5.5.0
Z3_WHEEL_DIR := $(TARGET)/z3-$(Z3_VERSION)

# What tests and benchmarks run, as COMMAND:DEBIAN_PACKAGE.
BUILD_TOOLS := cc:build-essential python3:python3
TEST_TOOLS := $(BUILD_TOOLS) chromium:chromium dot:graphviz spin:spin /usr/bin/z3:z3 cvc5:cvc5 \
	pdftotext:poppler-utils clang:clang cmake:cmake
BENCH_TOOLS := $(BUILD_TOOLS) why3:why3 /usr/bin/z3:z3 valgrind:valgrind spin:spin \
	/usr/bin/time:time clang:clang llvm-size:llvm

# Links the `z3` crate to the wheel's library.
LINK_Z3 := Z3_NO_PKG_CONFIG=1 Z3_SYS_Z3_VERSION=$(Z3_VERSION) \
	Z3_LIBRARY_PATH_OVERRIDE=$(Z3_WHEEL_DIR)/z3/lib LD_LIBRARY_PATH=$(Z3_WHEEL_DIR)/z3/lib

.PHONY: setup demo test test-in-process test-packages lint bench bench-setup bench-prove bench-walk \
	bench-count bench-explore bench-growth bench-power bench-lsp bench-size bench-trees
.NOTPARALLEL:

setup:
	scripts/need $(BUILD_TOOLS)
	cargo build --locked
	$(GDT) setup

demo: setup
	$(GDT) prove examples/reach.gdt
	$(GDT) build examples/reach.gdt -o $(TARGET)/demo/reach
	cd $(TARGET)/demo/reach && cargo run --example simulate

test: setup $(VENV)/ready
	scripts/need $(TEST_TOOLS)
	cargo test --locked --workspace --no-fail-fast
	GDT=$(GDT) $(VENV)/bin/pytest --quiet tests/lsp

# The cases and the solver's own tests again, with Z3 as a library.
test-in-process: setup $(Z3_WHEEL_DIR)/z3
	$(LINK_Z3) cargo test --locked --workspace --all-features --test queries
	$(LINK_Z3) GDT_BACKEND=in-process cargo test --locked --workspace --all-features --test cli cases::each_

test-packages: $(Z3_WHEEL_DIR)/z3
	scripts/check-packages $(TARGET) $(Z3_WHEEL_DIR)/*.whl

lint: $(VENV)/ready $(Z3_WHEEL_DIR)/z3 node_modules/.package-lock.json
	scripts/need shellcheck:shellcheck
	shellcheck scripts/* .ci/run
	node_modules/.bin/eslint .
	node_modules/.bin/tsc --project jsconfig.json
	cargo fmt --all --check
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/ruff check .
	$(VENV)/bin/mypy --strict $$(git ls-files '*.py')
	$(LINK_Z3) cargo clippy --locked --workspace --all-targets --all-features -- -D warnings

bench: bench-prove bench-power bench-growth bench-walk bench-explore bench-count bench-lsp bench-size bench-trees

bench-setup:
	scripts/need $(BENCH_TOOLS)
	cargo build --locked --release
	$(TARGET)/release/gdt setup

bench-prove: bench-setup
	python3 benches/prove.py $(TARGET)/release/gdt $(BENCH_FLAGS)

bench-power: bench-setup
	python3 benches/power.py $(TARGET)/release/gdt $(BENCH_FLAGS)

bench-growth: bench-setup
	python3 benches/growth.py $(TARGET)/release/gdt $(BENCH_FLAGS)

bench-explore: bench-setup
	python3 benches/explore.py $(TARGET)/release/gdt

bench-count: bench-setup
	python3 benches/count.py $(TARGET)/release/gdt

bench-lsp: bench-setup $(VENV)/ready
	$(VENV)/bin/python benches/lsp.py $(TARGET)/release/gdt

# TREES is a folder of behaviour trees.
bench-trees: bench-setup
	python3 benches/trees.py $(TARGET)/release/gdt $(or $(TREES),examples/patrol)

bench-walk: bench-setup $(VENV)/ready
	$(VENV)/bin/python benches/walk.py $(TARGET)/release/gdt

bench-size: bench-setup
	python3 benches/size.py $(TARGET)/release/gdt

$(VENV)/ready: requirements-dev.txt
	scripts/need python3:python3
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet -r $<
	touch $@

node_modules/.package-lock.json: package-lock.json
	scripts/need npm:npm
	npm ci --no-audit --no-fund

$(Z3_WHEEL_DIR)/z3:
	scripts/need python3:python3
	python3 -m pip download --quiet --no-deps --only-binary :all: --dest $(Z3_WHEEL_DIR) \
		z3-solver==$(Z3_VERSION).0
	python3 -m zipfile --extract $(Z3_WHEEL_DIR)/*.whl $(Z3_WHEEL_DIR)/unpacked
	mv $(Z3_WHEEL_DIR)/unpacked/z3 $@
