// What plain, unvalidated CUDA gives for the copies of `scatter` and `hostmem` on one NVIDIA GPU.
// The argument is `hostmem`, or the size of a piece for `scatter`. Prints `label,value,unit`, with the labels
// of those presets' tests.
//
// The host's clock times each copy, from the first call until the stream is idle. Each figure is the median
// of five runs of the best variant; -v prints every variant. As in xferbench, each run starts with cold
// caches and after a lead-in: untimed calls of the same kind on other memory.
#include <cuda_runtime.h>
#include <immintrin.h>
#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <random>
#include <string>
#include <vector>

#define CHECK(call)                                                           \
  do {                                                                        \
    if (cudaError_t e = (call); e != cudaSuccess) {                           \
      std::fprintf(stderr, "line %d: %s\n", __LINE__, cudaGetErrorString(e)); \
      std::exit(1);                                                           \
    }                                                                         \
  } while (0)

constexpr size_t kKiB = 1024, kMiB = kKiB * kKiB, kPage = 4 * kKiB;
constexpr size_t kScatterBytes = 128 * kMiB, kHostBytes = 64 * kMiB, kLeadInBytes = 64 * kKiB;
using Action = std::function<void()>;

cudaStream_t stream;
int sms;
bool verbose;

struct Piece {
  const uint4* source;
  uint4* destination;
};

// A block for each 16K of a piece, or for each smaller piece.
__global__ void copy_pieces(const Piece* pieces, size_t vectors, unsigned blocks_per_piece) {
  const Piece piece = pieces[blockIdx.x / blocks_per_piece];
  const size_t share = vectors / blocks_per_piece;
  const size_t first = blockIdx.x % blocks_per_piece * share;
  for (size_t i = first + threadIdx.x; i < first + share; i += blockDim.x)
    piece.destination[i] = piece.source[i];
}

__global__ void copy_all(const uint4* source, uint4* destination, size_t vectors) {
  for (size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x; i < vectors;
       i += size_t(gridDim.x) * blockDim.x)
    destination[i] = source[i];
}

// Until the stream is idle.
double ms_of(const Action& work) {
  CHECK(cudaStreamSynchronize(stream));
  const auto began = std::chrono::steady_clock::now();
  work();
  CHECK(cudaStreamSynchronize(stream));
  const std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - began;
  CHECK(cudaGetLastError());
  return took.count();
}

double median_of(const std::function<double()>& run) {
  std::vector<double> samples(5);
  run();  // a warm-up
  std::generate(samples.begin(), samples.end(), run);
  std::sort(samples.begin(), samples.end());
  return samples[samples.size() / 2];
}

void report(const std::string& label, size_t bytes, const std::vector<Action>& variants,
            const Action& prepare) {
  double best = 0;
  for (const Action& variant : variants) {
    const double ms = median_of([&] {
      prepare();
      return ms_of(variant);
    });
    const double gbps = bytes / 1e6 / ms;
    if (verbose) std::printf("#  %s %.2f\n", label.c_str(), gbps);
    best = std::max(best, gbps);
  }
  std::printf("%s,%.3f,GB/s\n", label.c_str(), best);
}

void flush(char* memory, size_t bytes = kHostBytes) {
  for (size_t i = 0; i < bytes; i += 64) _mm_clflushopt(memory + i);
  _mm_mfence();
}

void evict_gpu_cache() {
  static uint4* scratch = nullptr;
  int bytes = 0;
  CHECK(cudaDeviceGetAttribute(&bytes, cudaDevAttrL2CacheSize, 0));
  if (scratch == nullptr) CHECK(cudaMalloc(&scratch, 2 * size_t(bytes)));
  copy_all<<<4 * sms, 512, 0, stream>>>(scratch, scratch + bytes / 16, bytes / 16);
}

// Room for a lead-in, in pinned memory or on the GPU like `buffer`.
char* scratch_like(const char* buffer) {
  static char *on_host = nullptr, *on_gpu = nullptr;
  if (on_host == nullptr) CHECK(cudaMallocHost(&on_host, kMiB));
  if (on_gpu == nullptr) CHECK(cudaMalloc(&on_gpu, kMiB));
  cudaPointerAttributes attributes;
  CHECK(cudaPointerGetAttributes(&attributes, buffer));
  return attributes.type == cudaMemoryTypeDevice ? on_gpu : on_host;
}

// The pieces of a copy, in the form that the batched call takes.
struct Ranges {
  std::vector<void*> destinations, sources;
  std::vector<size_t> sizes;

  void copy_each() const {
    for (size_t i = 0; i < sizes.size(); ++i)
      CHECK(cudaMemcpyAsync(destinations[i], sources[i], sizes[i], cudaMemcpyDefault, stream));
  }
#if CUDART_VERSION >= 13000
  void copy_batch() const {
    cudaMemcpyAttributes attributes{};
    attributes.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
    size_t first = 0;
    CHECK(cudaMemcpyBatchAsync(destinations.data(), sources.data(), sizes.data(), sizes.size(), &attributes,
                               &first, 1, stream));
  }
#endif
};

Ranges scratch_ranges(const char* to, const char* from, size_t count, size_t bytes) {
  Ranges ranges;
  for (size_t i = 0; i < count; ++i) {
    ranges.destinations.push_back(scratch_like(to) + 2 * i * bytes);
    ranges.sources.push_back(scratch_like(from) + (2 * i + 1) * bytes);
    ranges.sizes.push_back(bytes);
  }
  return ranges;
}

// `on_host` is the one of the two buffers that lies there, if any.
void scatter(const std::string& route, char* from, char* to, char* on_host, size_t piece, Piece* list,
             Piece* list_on_gpu) {
  const size_t count = kScatterBytes / piece;
  std::mt19937 random(1);
  const auto shuffled_places = [&](char* buffer) {
    std::vector<void*> places(count);
    for (size_t i = 0; i < count; ++i) places[i] = buffer + i * (piece + kPage);
    std::shuffle(places.begin(), places.end(), random);
    return places;
  };
  const Ranges all{shuffled_places(to), shuffled_places(from), std::vector<size_t>(count, piece)};
  const Ranges few = scratch_ranges(to, from, 4, std::min(piece, kLeadInBytes));
  const auto row = [&](const char* way, const std::vector<Action>& variants, const Action& lead_in,
                       int times) {
    report(route + " " + std::to_string(piece / kKiB) + "K " + way, kScatterBytes, variants, [&] {
      if (on_host != nullptr) flush(on_host, count * (piece + kPage));
      evict_gpu_cache();
      for (int i = 0; i < times; ++i) lead_in();
    });
  };

  row("calls", {[&] { all.copy_each(); }}, [&] { few.copy_each(); }, 128);
#if CUDART_VERSION >= 13000
  row("batch", {[&] { all.copy_batch(); }}, [&] { few.copy_batch(); }, 128);
#endif

  // The lead-in's piece follows the others in the list.
  for (size_t i = 0; i < count; ++i) list[i] = {(const uint4*)all.sources[i], (uint4*)all.destinations[i]};
  list[count] = {(const uint4*)few.sources[0], (uint4*)few.destinations[0]};
  const auto upload = [&](size_t pieces) {
    CHECK(cudaMemcpyAsync(list_on_gpu, list, pieces * sizeof(Piece), cudaMemcpyDefault, stream));
  };
  const auto kernel = [&](unsigned threads) {
    const unsigned blocks_per_piece = std::max<size_t>(1, piece / (16 * kKiB));
    upload(count);
    copy_pieces<<<count * blocks_per_piece, threads, 0, stream>>>(list_on_gpu, piece / 16, blocks_per_piece);
  };
  const auto lead_in = [&] {
    upload(count + 1);
    copy_pieces<<<1, 256, 0, stream>>>(list_on_gpu + count, few.sizes[0] / 16, 1);
  };
  row("kernel", {[&] { kernel(128); }, [&] { kernel(256); }}, lead_in, 1);
}

char* map_pages(int advice) {
  constexpr size_t kHuge = 2 * kMiB;
  void* mapping =
      mmap(nullptr, kHostBytes + kHuge, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) std::exit(1);
  char* pages = (char*)mapping + (0 - uintptr_t(mapping)) % kHuge;
  madvise(pages, kHostBytes, advice);
  std::memset(pages, 0x5A, kHostBytes);
  return pages;
}

void touch(const volatile char* memory) {
  for (size_t i = 0; i < kHostBytes; i += kPage) (void)+memory[i];
}

void both_ways(const std::string& kind, char* host, char* gpu, const Action& prepare) {
  const auto row = [&](const char* route, char* to, char* from) {
    const Ranges all{{to}, {from}, {kHostBytes}}, few = scratch_ranges(to, from, 1, kLeadInBytes);
    report(route + kind, kHostBytes, {[&] { all.copy_each(); }}, [&] {
      prepare();
      few.copy_each();
    });
  };
  row("CPU 00 -> GPU 00 ", gpu, host);
  row("GPU 00 -> CPU 00 ", host, gpu);
}

void prefetch(char* pages, size_t bytes, bool to_gpu) {
#if CUDART_VERSION >= 13000
  const cudaMemLocation place{to_gpu ? cudaMemLocationTypeDevice : cudaMemLocationTypeHost, 0};
  CHECK(cudaMemPrefetchAsync(pages, bytes, place, 0, stream));
#else
  CHECK(cudaMemPrefetchAsync(pages, bytes, to_gpu ? 0 : cudaCpuDeviceId, stream));
#endif
}

void managed(char* gpu) {
  constexpr size_t kOtherBytes = 2 * kMiB;
  char *pages, *other;
  CHECK(cudaMallocManaged(&pages, kHostBytes));
  CHECK(cudaMallocManaged(&other, kOtherBytes));
  std::memset(pages, 0x5A, kHostBytes);
  const Ranges few = scratch_ranges(gpu, gpu, 1, kLeadInBytes);
  for (const bool prefetches : {true, false}) {
    const std::string kind = prefetches ? "managed prefetch" : "managed faults";
    const auto lead_in = [&](bool to_gpu) {
      if (prefetches) prefetch(other, kOtherBytes, !to_gpu);
      if (prefetches) prefetch(other, kOtherBytes, to_gpu);
      copy_all<<<8, 512, 0, stream>>>((uint4*)few.sources[0], (uint4*)few.destinations[0], kLeadInBytes / 16);
    };
    const auto to_gpu = [&] {
      if (prefetches) prefetch(pages, kHostBytes, true);
      copy_all<<<4 * sms, 512, 0, stream>>>((uint4*)pages, (uint4*)gpu, kHostBytes / 16);
    };
    const auto to_host = [&] {
      copy_all<<<4 * sms, 512, 0, stream>>>((uint4*)gpu, (uint4*)pages, kHostBytes / 16);
      if (prefetches) prefetch(pages, kHostBytes, false);
      CHECK(cudaStreamSynchronize(stream));
      touch(pages);
    };
    report("CPU 00 -> GPU 00 " + kind, kHostBytes, {to_gpu}, [&] {
      prefetch(pages, kHostBytes, false);
      CHECK(cudaStreamSynchronize(stream));
      flush(pages);
      lead_in(true);
    });
    report("GPU 00 -> CPU 00 " + kind, kHostBytes, {to_host}, [&] {
      prefetch(pages, kHostBytes, true);
      lead_in(false);
    });
  }
  CHECK(cudaFree(pages));
  CHECK(cudaFree(other));
}

// The GPU reads the memory between the two steps, untimed, as it would in any program.
void pinning(const std::string& kind, char* gpu, const std::function<char*()>& pin, const Action& release,
             const Action& prepare) {
  const double ms = median_of([&] {
    prepare();
    char* memory = nullptr;
    const double pin_ms = ms_of([&] { memory = pin(); });
    CHECK(cudaMemcpyAsync(gpu, memory, kHostBytes, cudaMemcpyDefault, stream));
    return pin_ms + ms_of(release);
  });
  std::printf("CPU 00 %s pinning,%.3f,ms\n", kind.c_str(), ms);
}

// Memory is registered once in its life, so each run gets new pages. Like xferbench, it first pins other
// memory, which brings the driver back into the caches.
void registering(const std::string& kind, char* gpu, int advice) {
  static char* const other = map_pages(MADV_HUGEPAGE);
  char* pages = nullptr;
  const auto pin = [&] {
    CHECK(cudaHostRegister(pages, kHostBytes, cudaHostRegisterPortable | cudaHostRegisterMapped));
    return pages;
  };
  const auto renew = [&] {
    if (pages != nullptr) munmap(pages, kHostBytes);
    pages = map_pages(advice);
    CHECK(cudaHostRegister(other, 2 * kMiB, cudaHostRegisterPortable | cudaHostRegisterMapped));
    CHECK(cudaHostUnregister(other));
  };
  pinning(kind, gpu, pin, [&] { CHECK(cudaHostUnregister(pages)); }, renew);
}

void host_memory(char* pinned, char* gpu) {
  char* memory = nullptr;
  const auto allocate = [&] {
    CHECK(cudaHostAlloc(&memory, kHostBytes, cudaHostAllocPortable | cudaHostAllocMapped));
    return memory;
  };
  pinning("pinned", gpu, allocate, [&] { CHECK(cudaFreeHost(memory)); }, [] {});
  registering("registered", gpu, MADV_NOHUGEPAGE);
  registering("huge pages", gpu, MADV_HUGEPAGE);

  char* small = map_pages(MADV_NOHUGEPAGE);
  char* huge = map_pages(MADV_HUGEPAGE);
  both_ways("pageable", small, gpu, [&] { flush(small); });
  both_ways("pinned", pinned, gpu, [] {});
  for (char* pages : {small, huge}) CHECK(cudaHostRegister(pages, kHostBytes, cudaHostRegisterDefault));
  both_ways("registered", small, gpu, [] {});
  both_ways("huge pages", huge, gpu, [] {});
  managed(gpu);
}

int main(int argc, char** argv) {
  const std::string what = argc > 1 ? argv[1] : "";
  const size_t piece = std::strtoul(what.c_str(), nullptr, 10) * kKiB;
  verbose = argc > 2 && std::string(argv[2]) == "-v";
  if (what != "hostmem" && what != "4K" && what != "32K" && what != "256K") {
    std::fprintf(stderr, "usage: copies_baseline 4K|32K|256K|hostmem [-v]\n");
    return 2;
  }
  CHECK(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  char *host, *gpu, *other;
  CHECK(cudaMallocHost(&host, 2 * kScatterBytes));
  CHECK(cudaMalloc(&gpu, 2 * kScatterBytes));
  CHECK(cudaMalloc(&other, 2 * kScatterBytes));
  std::generate_n((uint64_t*)host, 2 * kScatterBytes / 8, std::mt19937_64(1));
  CHECK(cudaMemcpy(gpu, host, 2 * kScatterBytes, cudaMemcpyDefault));
  if (what == "hostmem") {
    host_memory(host, gpu);
    return 0;
  }

  Piece *list, *list_on_gpu;
  constexpr size_t kListBytes = (kScatterBytes / kPage + 1) * sizeof(Piece);
  CHECK(cudaMallocHost(&list, kListBytes));
  CHECK(cudaMalloc(&list_on_gpu, kListBytes));
  scatter("CPU 00 -> GPU 00", host, other, host, piece, list, list_on_gpu);
  scatter("GPU 00 -> CPU 00", gpu, host, host, piece, list, list_on_gpu);
  scatter("GPU 00 -> GPU 00", gpu, other, nullptr, piece, list, list_on_gpu);
}
