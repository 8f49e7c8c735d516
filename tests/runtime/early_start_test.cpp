#include "runtime/backends/cuda/early_start.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <regex>

namespace autokernel::runtime::cuda {
namespace {

using ::testing::HasSubstr;

constexpr const char* kHeader = ".version 4.0\n.target sm_50\n";

TEST(EarlyStart, MakesEachKernelWaitBeforeItReads) {
  std::string ptx = std::string(kHeader) +
                    ".func helper()\n{\n}\n.visible .entry a(\n)\n{\n\tld.param.u64 %rd1, "
                    "[p];\n\tld.global.nc.u32 %r1, [%rd1];\n{\n}\n}\n"
                    ".visible .entry b()\n{\n}\n";
  ASSERT_TRUE(prepare_for_early_start(ptx));
  const std::string wait = "\tgriddepcontrol.wait;\n";
  EXPECT_EQ(std::regex_replace(ptx, std::regex(".*launch_dependents.*\n"), ""),
            ".version 8.0\n.target sm_90\n.func helper()\n{\n}\n.visible .entry a(\n)\n{\n"
            "\tld.param.u64 %rd1, [p];\n" +
                wait +
                "\tld.global.u32 %r1, [%rd1];\n{\n}\n}\n"
                ".visible .entry b()\n{\n" +
                wait + "}\n");
}

TEST(EarlyStart, LeavesTheWaitToAKernelThatHasOneBeforeItsLoads) {
  const auto is_changed = [](const std::string& body) {
    const std::string given = ".version 8.0\n.target sm_90a\n.entry a()\n{\n" + body + "}\n";
    std::string ptx = given;
    return prepare_for_early_start(ptx) && ptx != given;
  };
  const std::string wait = "\tgriddepcontrol.wait;\n", load = "\tld.global.u32 %r1, [%rd1];\n";
  EXPECT_FALSE(is_changed("\tbar.sync 0;\n" + wait + load));
  EXPECT_TRUE(is_changed(load + wait));
  EXPECT_TRUE(is_changed("\tbar.sync 0;\n}\n.entry b()\n{\n" + wait));
}

TEST(EarlyStart, KeepsHoppersOwnTarget) {
  std::string ptx = ".version 8.2\n.target sm_90a\n.entry a()\n{\n}\n";
  ASSERT_TRUE(prepare_for_early_start(ptx));
  EXPECT_THAT(ptx, HasSubstr(".version 8.2\n.target sm_90a\n"));
}

TEST(EarlyStart, LeavesCodeThatNewerTargetsRefuse) {
  const std::string old =
      std::string(kHeader) + ".entry a()\n{\n\tshfl.idx.b32 %r1, %r2, 0, 31;\n}\n";
  std::string ptx = old;
  EXPECT_FALSE(prepare_for_early_start(ptx));
  EXPECT_EQ(ptx, old);
}

}  // namespace
}  // namespace autokernel::runtime::cuda
