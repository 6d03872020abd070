#pragma once

#include <cstdint>

#include "run/memory/buffer_set.hpp"
#include "run/memory/storage_file.hpp"

namespace xferbench {

struct FilePlace {
  StorageFile* file = nullptr;  // it lasts as long as the buffers
  std::uint64_t offset = 0;
};

// Where a place in one of this rank's storage buffers lies. It stands in for the address.
FilePlace file_place_of(BufferSet& buffers, const BufferRef& ref);

}  // namespace xferbench
