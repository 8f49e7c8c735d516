#include "runtime/call/dependencies.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <bitset>
#include <random>

namespace autokernel::runtime {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

TEST(Dependencies, LetReadersOverlapAndLeaveOutWhatFollows) {
  const auto write = [](uint64_t at) { return MemoryAccess{at, at + 8, true}; };
  const auto read = [](uint64_t at) { return MemoryAccess{at, at + 8, false}; };
  EXPECT_THAT(
      dependencies_of({{write(0)},
                       {read(0), write(8)},
                       {read(4), write(24)},
                       {read(0), write(16)},
                       {write(0)}}),
      ElementsAre(IsEmpty(), ElementsAre(0), ElementsAre(1), ElementsAre(0), ElementsAre(3, 2)));
}

TEST(Dependencies, OrderEveryWriteAgainstEachOtherUseOfItsBytesInALongSequence) {
  constexpr int kRuns = 2500, kCells = 3000;
  std::mt19937 random(3);
  std::vector<std::vector<MemoryAccess>> runs(kRuns);
  for (auto& run : runs) {
    for (const bool writes : {false, true}) {
      const uint64_t cell = random() % kCells;
      run.push_back({cell, cell + 1, writes});
    }
  }
  const std::vector<std::vector<int>> dependencies = dependencies_of(runs);
  std::vector<std::bitset<kRuns>> follows(kRuns);
  for (int run = 0; run < kRuns; ++run) {
    for (const int earlier : dependencies[run])
      follows[run] |= follows[earlier], follows[run][earlier] = true;
    for (int earlier = 0; earlier < run; ++earlier) {
      const auto meets = [&](int writer, int other) {
        return runs[writer][1].begin == runs[other][0].begin ||
               runs[writer][1].begin == runs[other][1].begin;
      };
      ASSERT_TRUE(follows[run][earlier] || !(meets(run, earlier) || meets(earlier, run)))
          << run << " " << earlier;
    }
  }
}

}  // namespace
}  // namespace autokernel::runtime
