// Usage: library_run ROUTE MIB
//
// Measures one transfer through the library, and prints the seconds of its timed iterations.

#include <exception>
#include <iostream>
#include <numeric>
#include <string>
#include <xferbench/xferbench.hpp>

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "Usage: library_run ROUTE MIB\n";
    return 2;
  }
  xferbench::Benchmark benchmark;
  const xferbench::Measurement result =
      benchmark.run(benchmark.parse(argv[1], std::stoull(argv[2]) << 20).at(0));
  const std::vector<double>& samples_ms = result.transfers.at(0).samples_ms;
  std::cout << std::accumulate(samples_ms.begin(), samples_ms.end(), 0.0) / 1000 << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
