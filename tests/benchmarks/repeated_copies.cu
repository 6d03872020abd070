// Usage: repeated_copies KIB
//
// Prints the GB/s of 16 DMA copies in a row from the host to a GPU. It stands in for nvbandwidth below
// 1 MiB, which is the least that nvbandwidth takes, and so it measures in the same way: the GPU writes the
// source, all copies are queued behind a gate, four untimed ones come first, and the median of three counts.
#include <cuda_runtime.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
  std::exit(1);
}

__global__ void fill(unsigned* words, size_t count) {
  for (size_t i = threadIdx.x; i < count; i += blockDim.x) words[i] = unsigned(i) * 2654435761u;
}

__global__ void gate(const volatile int* open) {
  constexpr long long kMostCycles = 10'000'000'000;
  for (const long long began = clock64(); *open == 0 && clock64() - began < kMostCycles;) continue;
}

int main(int argc, char** argv) {
  const size_t bytes = argc == 2 ? std::strtoull(argv[1], nullptr, 10) << 10 : 0;
  if (bytes == 0) {
    std::fputs("usage: repeated_copies KIB\n", stderr);
    return 2;
  }
  unsigned *host, *device;
  int* open;
  cudaStream_t stream;
  cudaEvent_t start, stop;
  check(cudaMallocHost(&host, bytes));
  check(cudaMalloc(&device, bytes));
  check(cudaMallocHost(&open, sizeof *open));
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&stop));
  const auto copy = [&](int times) {
    while (times-- > 0) check(cudaMemcpyAsync(device, host, bytes, cudaMemcpyDefault, stream));
  };

  constexpr int kCopies = 16;
  std::array<float, 3> ms;
  copy(1);  // CUDA may wait for running kernels when it first uses a path
  for (float& sample : ms) {
    fill<<<1, 1024, 0, stream>>>(host, bytes / 4);
    check(cudaStreamSynchronize(stream));
    __atomic_store_n(open, 0, __ATOMIC_SEQ_CST);
    gate<<<1, 1, 0, stream>>>(open);
    check(cudaGetLastError());
    copy(4);
    check(cudaEventRecord(start, stream));
    copy(kCopies);
    check(cudaEventRecord(stop, stream));
    __atomic_store_n(open, 1, __ATOMIC_SEQ_CST);
    check(cudaStreamSynchronize(stream));
    check(cudaEventElapsedTime(&sample, start, stop));
  }
  std::sort(ms.begin(), ms.end());
  std::printf("%f\n", kCopies * bytes / 1e6 / ms[1]);
}
