# The front door to CMake. Options go in CMAKE_FLAGS, as in `make CMAKE_FLAGS=-DXFERBENCH_HIP=OFF`.
# GPU_TARGETS names the AMD GPUs to build for, and HIPCC the compiler for them.
# Missing Debian or Ubuntu packages are installed first, unless SKIP_PACKAGES=1.

export CMAKE_GENERATOR ?= Ninja
packages = $(if $(filter 1,$(SKIP_PACKAGES)),true,scripts/install-packages)
# CMake keeps these, so that a later plain `make` builds the same.
gpu_flags = $(foreach name,GPU_TARGETS HIPCC,$(if $($(name)),'-D$(name)=$($(name))'))

.PHONY: all run build-tests test test-rdma bench lint clean
.NOTPARALLEL:

all:
	@$(packages) build
	cmake -S . -B build $(if $(wildcard build/CMakeCache.txt),,-DXFERBENCH_TESTS=OFF) $(gpu_flags) $(CMAKE_FLAGS)
	cmake --build build --target xferbench_product
	ln -sfn build/xferbench TransferBench

run: all
	build/xferbench overview

build-tests:
	@$(packages) build test
	cmake -S . -B build -DXFERBENCH_TESTS=ON $(gpu_flags) $(CMAKE_FLAGS)
	cmake --build build

test: build-tests
	@scripts/run-tests build

test-rdma: build-tests
	@$(packages) rdma
	tests/rig/run-suite build

bench: all build-tests
	@$(packages) bench
	cmake --build build --target check_speed library_run nicp2p_table
	tests/benchmarks/run build

lint: build-tests
	@$(packages) lint
	scripts/lint build

clean:
	rm -rf build TransferBench
