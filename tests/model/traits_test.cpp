#include "model/traits.hpp"

#include <gmock/gmock.h>

#include <set>

#include "model/location.hpp"

namespace xferbench {
namespace {

TEST(Traits, EachMemoryHasItsOwnLetterAndRow) {
  std::set<char> letters = {'N', 'R'};  // the language keeps these for null memory and for ranks
  for (const MemoryTraits& row : all_memory_traits()) {
    const char letter = letter_of(row.kind);
    EXPECT_TRUE(letters.insert(letter).second) << letter;
    EXPECT_EQ(any_memory_kind_from_letter(letter), row.kind) << letter;
    EXPECT_EQ(memory_kind_from_letter(letter) == row.kind, row.in_language) << letter;
    EXPECT_EQ(&traits_of(row.kind), &row) << letter;
    EXPECT_FALSE(row.label.empty()) << letter;
    EXPECT_FALSE(row.pinned && row.migrates) << letter;
    EXPECT_TRUE(row.needs_gpu || (!indexed_by_gpu(row.kind) && row.needs == GpuFeature::None)) << letter;
  }
}

TEST(Traits, EachExecutorHasItsOwnLetterAndRow) {
  std::set<char> letters = {'R'};
  for (const ExecutorTraits& row : all_executor_traits()) {
    EXPECT_TRUE(letters.insert(row.letter).second) << row.letter;
    EXPECT_EQ(executor_kind_from_letter(row.letter), row.kind) << row.letter;
    EXPECT_EQ(&traits_of(row.kind), &row) << row.letter;
    EXPECT_EQ(row.label.size(), 3) << row.letter;
    EXPECT_LE(row.default_count, row.most_count) << row.letter;
    // Only for CPUs, kernels and storage is a count worked out.
    EXPECT_EQ(row.default_count == 0,
              runs_on_cpu(row.kind) || runs_as_kernel(row.kind) || row.family == JobFamily::Storage)
        << row.letter;
    EXPECT_TRUE(row.needs == GpuFeature::None || row.indexed_by == DeviceKind::Gpu) << row.letter;
  }
}

TEST(Traits, ALetterWithoutARowIsNoKind) {
  EXPECT_FALSE(memory_kind_from_letter('X'));
  EXPECT_FALSE(executor_kind_from_letter('X'));
}

}  // namespace
}  // namespace xferbench
