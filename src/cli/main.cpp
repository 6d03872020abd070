#include <malloc.h>

#include "cli/cli.hpp"

int main(int argc, char** argv) {
  // By default, small freed blocks are merged much later, in one sweep. With the plan of thousands of hosts
  // they have left the caches by then, and that sweep grows faster than the plan.
  mallopt(M_MXFAST, 0);
  return xferbench::run_cli(argc, argv, xferbench::native_platform());
}
