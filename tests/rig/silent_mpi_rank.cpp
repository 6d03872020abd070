// A rank that starts MPI, and then hangs until its launcher ends it.

#include <mpi.h>
#include <unistd.h>

int main() {
  if (MPI_Init(nullptr, nullptr) != MPI_SUCCESS) return 1;
  for (;;) pause();
}
