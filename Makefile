# Every target installs what it lacks, and says so first.
SHELL := bash
PREFIX ?= /usr/local
ENV := . .toolchain/env &&
# The pass is built for the LLVM of the default compiler.
CARGO_FLAGS := --release --locked --workspace --no-default-features --features sqtt-pass/llvm$$SQTT_LLVM_MAJOR,sqtt-runtime/hip

# Building and installing

.PHONY: demo toolchain build install dist

demo: build
	@$(ENV) scripts/demo.sh

toolchain:
	@scripts/toolchain.sh

build: toolchain
	$(ENV) cargo build $(CARGO_FLAGS)

# Under sudo there is often no cargo: then what `make build` left is installed.
install: $(if $(shell command -v cargo),build)
	target/release/sqtt-markers install "$(DESTDIR)$(PREFIX)"
	@# dlopen finds -fpass-plugin=libsqttpass.so by its name alone only through the loader's cache.
	@if [ -z "$(DESTDIR)" ] && [ "$$(id -u)" = 0 ] && ldconfig -vNX 2>/dev/null | grep -q "^$(PREFIX:%/=%)/lib:"; then ldconfig; fi

dist: build
	@$(ENV) scripts/dist.sh

# Checking

.PHONY: lint test test-full fuzz numpy install-test-tools rust-sysroot browser

lint: toolchain
	cargo fmt --all --check
	$(ENV) cargo clippy $(CARGO_FLAGS) --all-targets -- -D warnings

test: build
	$(ENV) cargo test $(CARGO_FLAGS)
	@echo "Left to 'make test-full': the tests listed as ignored (../shared, other LLVMs, the browser, Rust kernels)."

# The tests that need more than the default compiler are marked #[ignore].
test-full: test numpy install-test-tools fuzz rust-sysroot browser .toolchain/browser/node_modules/playwright-core \
		.toolchain/perfetto/.installed
	$(ENV) cargo test $(CARGO_FLAGS) -- --ignored

fuzz: build
	scripts/fuzz.sh $(FUZZ_SECONDS)

numpy:
	@scripts/apt-install.sh python3-numpy

install-test-tools:
	@scripts/apt-install.sh git gdb valgrind cmake ninja-build ccache libclang-22-dev libzstd-dev zlib1g-dev \
		clang-19 clang-tools-19 lld-19 llvm-19-dev libclang-rt-19-dev
	@scripts/conda-install.sh "$(CURDIR)/.toolchain/llvm20" {clang,clangxx,clang-tools,llvmdev,lld}=20.1.8

rust-sysroot:
	@scripts/rust-sysroot.sh

browser:
	@scripts/apt-install.sh chromium $(if $(shell command -v npm),,npm)

.toolchain/browser/node_modules/playwright-core: | browser
	npm install --silent --no-save --prefix .toolchain/browser playwright-core@1

.toolchain/perfetto/.installed:
	@python3 -c 'import ensurepip' 2>/dev/null || scripts/apt-install.sh python3-venv
	python3 -m venv .toolchain/perfetto && .toolchain/perfetto/bin/pip install -q perfetto==0.59.1 protobuf && touch $@

# Benchmarks. ONLY narrows each but bench-host and bench-programs.

BENCHMARKS := $(addprefix bench-,overhead host programs decoder map report)
.PHONY: bench $(BENCHMARKS)

bench: $(BENCHMARKS)

$(BENCHMARKS): bench-%: build
	@scripts/apt-install.sh time
	$(ENV) cargo bench $(filter-out --release,$(CARGO_FLAGS)) --bench $* -- $(ONLY)
