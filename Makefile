# Every target installs what it lacks, and says so first.
SHELL := bash
ENV := . .toolchain/env &&
# The pass is built for the LLVM of the default compiler.
CARGO_FLAGS := --release --locked --workspace --no-default-features --features sqtt-pass/llvm$$SQTT_LLVM_MAJOR,sqtt-runtime/hip

.PHONY: demo build test test-full lint toolchain

demo: build
	@$(ENV) scripts/demo.sh

toolchain:
	@scripts/toolchain.sh

build: toolchain
	$(ENV) cargo build $(CARGO_FLAGS)

test: build
	$(ENV) cargo test $(CARGO_FLAGS)
	@echo "Left to 'make test-full': the tests listed as ignored (../shared, other LLVMs, the browser, Rust kernels)."

# The tests that need more than the default compiler are marked #[ignore]. Each installs its own tools.
test-full: test
	$(ENV) cargo test $(CARGO_FLAGS) -- --ignored

test-full: numpy
.PHONY: numpy
numpy:
	@scripts/apt-install.sh python3-numpy

.PHONY: bench bench-overhead
bench: bench-overhead
bench-overhead: build
	$(ENV) cargo bench $(filter-out --release,$(CARGO_FLAGS)) --bench overhead -- $(ONLY)

.PHONY: bench-host
bench: bench-host
bench-host: build
	@scripts/apt-install.sh time
	$(ENV) cargo bench $(filter-out --release,$(CARGO_FLAGS)) --bench host

lint: toolchain
	cargo fmt --all --check
	$(ENV) cargo clippy $(CARGO_FLAGS) --all-targets -- -D warnings

PREFIX ?= /usr/local
.PHONY: install dist

# Under sudo there is often no cargo: then what `make build` left is installed.
install: $(if $(shell command -v cargo),build)
	target/release/sqtt-markers install "$(DESTDIR)$(PREFIX)"
	@# dlopen finds -fpass-plugin=libsqttpass.so by its name alone only through the loader's cache.
	@if [ -z "$(DESTDIR)" ] && [ "$$(id -u)" = 0 ] && ldconfig -vNX 2>/dev/null | grep -q "^$(PREFIX:%/=%)/lib:"; then ldconfig; fi

dist: build
	@$(ENV) scripts/dist.sh

.PHONY: install-test-tools bench-programs
test-full: install-test-tools
install-test-tools:
	@scripts/apt-install.sh git cmake ninja-build ccache libclang-22-dev libzstd-dev zlib1g-dev \
		clang-19 clang-tools-19 lld-19 llvm-19-dev libclang-rt-19-dev
	@scripts/conda-install.sh "$(CURDIR)/.toolchain/llvm20" {clang,clangxx,clang-tools,llvmdev,lld}=20.1.8

bench: bench-programs
bench-programs: build
	@scripts/apt-install.sh time
	$(ENV) cargo bench $(filter-out --release,$(CARGO_FLAGS)) --bench programs

.PHONY: bench-decoder
bench: bench-decoder
bench-decoder:
	cargo bench --locked -p sqtt-trace --bench decoder -- $(ONLY)

.PHONY: fuzz rust-sysroot
test-full: fuzz rust-sysroot
fuzz: build
	scripts/fuzz.sh $(FUZZ_SECONDS)
rust-sysroot:
	@scripts/rust-sysroot.sh

.PHONY: bench-map
bench: bench-map
bench-map: build
	@scripts/apt-install.sh time
	$(ENV) cargo bench $(filter-out --release,$(CARGO_FLAGS)) --bench map -- $(ONLY)

.PHONY: bench-report
bench: bench-report
bench-report: build
	@scripts/apt-install.sh time
	$(ENV) cargo bench $(filter-out --release,$(CARGO_FLAGS)) --bench report -- $(ONLY)

test-full: .toolchain/browser/node_modules/playwright-core .toolchain/perfetto/.installed browser
.PHONY: browser
browser:
	@scripts/apt-install.sh chromium $(if $(shell command -v npm),,npm)
.toolchain/browser/node_modules/playwright-core: | browser
	npm install --silent --no-save --prefix .toolchain/browser playwright-core@1
.toolchain/perfetto/.installed:
	@python3 -c 'import ensurepip' 2>/dev/null || scripts/apt-install.sh python3-venv
	python3 -m venv .toolchain/perfetto && .toolchain/perfetto/bin/pip install -q perfetto==0.59.1 protobuf && touch $@
