#include "tests/cli/tool.h"

namespace autokernel::testing {
namespace {

using ::testing::HasSubstr;

class Commands : public Tool {
 protected:
  Commands() {
    put("a.npy", floats("(2, 3)", {1, 2, 3, 4, 5, 6}));
    put("b.npy", floats("(3,)", {10, 20, 30}));
  }

  static std::string floats(const std::string& shape, const std::vector<float>& values) {
    return npy("<f4", shape, bytes_of(values));
  }

  const std::string sum_ = floats("(2, 3)", {11, 22, 33, 14, 25, 36});
  const std::string no_cuda_ = "AUTOKERNEL_CUDA_LIBRARY=/no/libcuda.so";
};

TEST_F(Commands, EachHasHelpAndMistakesExitNonZero) {
  for (const std::string command : {"", "devices", "ops", "run", "inspect", "verify"}) {
    const Result result = tool(command + " --help");
    EXPECT_EQ(result.code, 0);
    EXPECT_THAT(result.out, HasSubstr("--json"));
  }
  EXPECT_EQ(tool("").code, 1);
  EXPECT_THAT(tool("run add a.npy -o c.npy --backend vulkan").error,
              HasSubstr("cpu,opencl,cuda,metal"));
  EXPECT_THAT(nlohmann::json::parse(tool("run blur a.npy -o c.npy --json").out)["error"],
              HasSubstr("there is no op \"blur\""));
}

TEST_F(Commands, DevicesGivesLimitsAndReasons) {
  const nlohmann::json devices =
      json("devices", no_cuda_ + " AUTOKERNEL_OPENCL_LIBRARY=" FAKE_OPENCL_PATH)["devices"];
  EXPECT_EQ(devices[0]["backend"], "cpu");
  EXPECT_THAT(devices[1]["reason"], HasSubstr("/no/libcuda.so"));
  EXPECT_EQ(devices[4]["name"], "Fake GPU");
  EXPECT_EQ(devices[4]["driver_version"], "1.0");
  EXPECT_EQ(devices[4]["max_group_size"], 1024);
  EXPECT_EQ(devices[4]["default"], true);
  EXPECT_THAT(tool("devices", no_cuda_).out, HasSubstr("cuda: unavailable: no CUDA driver"));
}

TEST_F(Commands, DriversAreFoundByTheirVersionedAndVendorNames) {
  std::filesystem::create_symlink(FAKE_CUDA_PATH, files_ / "libcuda.so.1");
  std::filesystem::create_symlink(FAKE_OPENCL_PATH, files_ / "libGLES_mali.so");
  // Files that cannot be loaded hide the system's own loader.
  put("libOpenCL.so.1", "");
  put("libOpenCL.so", "");
  const nlohmann::json devices = json(
      "devices",
      "AUTOKERNEL_CUDA_LIBRARY= AUTOKERNEL_OPENCL_LIBRARY= LD_LIBRARY_PATH=$PWD:$LD_LIBRARY_PATH")
      ["devices"];
  EXPECT_EQ(devices[1]["name"], "Fake GPU");
  EXPECT_EQ(devices[4]["platform"], "Vendor");
}

TEST_F(Commands, OpsGivesEachSchema) {
  const nlohmann::json ops = json("ops")["ops"];
  const auto gemm =
      std::find_if(ops.begin(), ops.end(), [](const auto& op) { return op["name"] == "gemm"; });
  ASSERT_NE(gemm, ops.end());
  EXPECT_EQ((*gemm)["inputs"][2]["optional"], true);
  EXPECT_EQ((*gemm)["attributes"][0]["default"], 1.0);
  EXPECT_THAT(tool("ops").out, HasSubstr("clamp_max=inf"));
}

TEST_F(Commands, InspectShowsTheLoopNestAndSourceOfEveryOpOnEveryBackEnd) {
  for (const std::string op : {"add", "lut", "sharpen", "sharpen_lut", "gemm"}) {
    EXPECT_THAT(json("inspect " + op + " --backend cpu")["loop_nest"], HasSubstr("parallel"));
    for (const auto& [backend, marker] :
         {std::pair{"opencl", "__kernel void"}, {"cuda", ".entry"}, {"metal", "kernel void"}}) {
      const std::string shown = tool("inspect " + op + " --backend " + backend).out;
      EXPECT_THAT(shown, ::testing::AllOf(HasSubstr("gpu_thread"), HasSubstr(marker)));
    }
  }
  EXPECT_THAT(json("inspect gemm --backend cuda --variant large_nn --type f16")["loop_nest"],
              HasSubstr("GPUShared"));
  EXPECT_THAT(tool("inspect add --variant huge").error, HasSubstr("f32 rows"));
}

TEST_F(Commands, VerifyPassesRealKernelsAndFailsADeviceThatComputesNothing) {
  const nlohmann::json result = json("verify add --backend cpu --cpu-level baseline");
  EXPECT_EQ(result["passed"], 10);
  EXPECT_EQ(result["failed"], 0);
  const Result fake = tool("verify add --backend cuda", "AUTOKERNEL_CUDA_LIBRARY=" FAKE_CUDA_PATH);
  EXPECT_EQ(fake.code, 1);
  EXPECT_THAT(fake.out, HasSubstr("failed add.f32.rows.cuda"));
  EXPECT_EQ(tool("verify --backend cuda", no_cuda_).code, 1);
}

TEST_F(Commands, RunWritesWhatNumPyWould) {
  EXPECT_EQ(json("run add a.npy b.npy -o c.npy --backend cpu")["kernel"].get<std::string>().rfind(
                "add.f32.rows.", 0),
            0U);
  EXPECT_EQ(get("c.npy"), sum_);
  json("run gemm a.npy a.npy -o c.npy --set transpose_b=1");
  EXPECT_EQ(get("c.npy"), floats("(2, 2)", {14, 32, 32, 77}));
  json("run gemm --set transpose_b=1 --set beta=-0.5 a.npy a.npy - c.npy --initial c.npy -o c.npy");
  EXPECT_EQ(get("c.npy"), floats("(2, 2)", {21, 48, 48, 115.5}));
}

TEST_F(Commands, RunReadsNpyFilesAsPeopleSaveThem) {
  std::string big_endian = bytes_of<float>({6, 5, 4, 3, 2, 1});
  std::reverse(big_endian.begin(), big_endian.end());
  const std::string plain = get("a.npy");
  const std::string version_two =
      std::string("\x93NUMPY\x02\x00\x76\x00\x00\x00", 12) + plain.substr(10);
  for (const std::string& file :
       {npy("<f4", "(2, 3)", bytes_of<float>({1, 4, 2, 5, 3, 6}), true),
        npy(">f4", "(2, 3)", big_endian), version_two, npy("<f4", "(2L, 3L)", plain.substr(128))}) {
    put("a file's name.dat", file);
    json("run add \"a file's name.dat\" b.npy -o C.NPY");
    EXPECT_EQ(get("C.NPY"), sum_);
  }
  json("run add /dev/stdin b.npy -o piped.npy", "cat a.npy |");
  EXPECT_EQ(get("piped.npy"), sum_);
  put("scalar.npy", floats("()", {2}));
  put("empty.npy", floats("(0, 3)", {}));
  json("run add scalar.npy empty.npy -o c.npy");
  EXPECT_EQ(get("c.npy"), get("empty.npy"));
}

TEST_F(Commands, RunFallsBackWithAReasonUnlessForbidden) {
  for (const std::string backend : {"cuda", "metal"}) {
    const Result result =
        tool("run add a.npy b.npy -o " + backend + ".npy --backend " + backend, no_cuda_);
    EXPECT_THAT(result.error, HasSubstr("fell back to the CPU: "));
    EXPECT_EQ(get(backend + ".npy"), sum_);
  }
  expect_refused("run add a.npy b.npy --backend metal --no-fallback", "no Metal framework");
}

TEST_F(Commands, TraceListsEachStepAndTheSecondProcessFindsTheBinaryCached) {
  if (tool("run add a.npy b.npy -o c.npy --backend opencl --no-fallback").code != 0) {
    GTEST_SKIP() << "no OpenCL device";
  }
  for (const char* how : {"compiled", "cached"}) {
    const nlohmann::json result =
        json("run add a.npy b.npy -o c.npy --backend opencl --no-fallback --trace",
             "AUTOKERNEL_CACHE_DIR=cache");
    std::vector<std::string> events;
    for (const auto& event : result["trace"]) events.push_back(event["event"]);
    ASSERT_THAT(events, ::testing::ElementsAre("build", "allocate", "upload", "upload", "launch",
                                               "download"));
    EXPECT_EQ(result["backend"], "opencl");
    EXPECT_EQ(result["trace"][0]["detail"], how);
    EXPECT_EQ(result["trace"][3]["bytes"], 12);
    EXPECT_EQ(result["trace"][4]["group"][0], 64);
    EXPECT_GT(result["trace"][4]["seconds"], 0.0);
    EXPECT_EQ(get("c.npy"), sum_);
  }
}

TEST_F(Commands, RunNamesTheCauseOfBadInput) {
  const auto refuse_file = [&](const std::string& bytes, const std::string& cause) {
    put("bad.npy", bytes);
    expect_refused("run add bad.npy b.npy", cause);
  };
  refuse_file("", "bad.npy: the file is empty");
  refuse_file("GIF89a, say", "not a PNG or .npy file");
  for (const size_t length : {3, 9, 50, 128, 151})
    refuse_file(get("a.npy").substr(0, length), "truncated");
  refuse_file(get("a.npy") + get("a.npy"), "several arrays");
  refuse_file(npy("|O", "(1,)", "pickle"), "objects");
  refuse_file(npy("<f8", "(3,)", std::string(24, '\0')), "x has type f64");
  refuse_file(npy("<f4", "(-3,)", ""), "no valid shape");
  refuse_file(npy("<f4", "(1999999999,)", ""), "truncated");
  refuse_file(npy("<f4", "(99999999999999999999999, 4294967296)", ""), "limit of 2000000000");
  refuse_file(npy("<f4", "(1,1,1,1,1,1,1,1,1)", "1234"), "rank 9");
  expect_refused("run add missing.npy b.npy", "missing.npy: cannot open it: No such file");
  expect_refused("run add . b.npy", "Is a directory");
  expect_refused("run add a.npy", "input y is missing");
  expect_refused("run gemm a.npy a.npy", "expected 3 rows");
  expect_refused("run gemm a.npy a.npy --set transpose_b=1 --set beta=1", "--initial");
  expect_refused("run gemm a.npy a.npy --set alpha=two", "alpha is \"two\"; expected a number");
  expect_refused("run add a.npy b.npy --set alpha=2", "add has no attribute \"alpha\"");
  expect_refused("run sharpen a.npy --gamma 2", "sharpen_lut");
  expect_refused("run lut a.npy", "either a table file or --gamma");
  expect_refused("run add a.npy b.npy", "a PNG cannot hold f32", "out.png");
  expect_refused("run add a.npy b.npy", "must end in .png or .npy", "out.jpg");
  EXPECT_THAT(tool("run add a.npy b.npy -o nowhere/c.npy").error, HasSubstr("cannot create it"));
}

TEST_F(Commands, RunKeepsTheOldFileWhenTheDiskFills) {
  put("large.npy", floats("(5000,)", std::vector<float>(5000)));
  put("c.npy", "precious");
  const Result result =
      tool("run add large.npy large.npy -o c.npy --backend cpu", "trap '' XFSZ; ulimit -f 4;");
  EXPECT_THAT(result.error, HasSubstr("cannot write it"));
  EXPECT_EQ(get("c.npy"), "precious");
}

TEST_F(Commands, RunReplacesTheTargetOfALinkAndKeepsItsMode) {
  namespace fs = std::filesystem;
  const fs::perms mode = fs::perms::owner_read | fs::perms::owner_write | fs::perms::group_read;
  fs::permissions(files_ / "a.npy", mode);
  fs::create_symlink("a.npy", files_ / "link.npy");
  json("run add a.npy b.npy -o link.npy");
  EXPECT_EQ(get("a.npy"), sum_);
  EXPECT_TRUE(fs::is_symlink(files_ / "link.npy"));
  EXPECT_EQ(fs::status(files_ / "a.npy").permissions(), mode);
}

TEST_F(Tool, LoadsAnOpLibraryByPath) {
  const std::string load = " --load '" USER_OPS_PATH "' ";
  put("x.npy", npy("<f4", "(2,)", bytes_of<float>({4, 8})));
  put("y.npy", npy("<f4", "()", bytes_of<float>({2})));
  EXPECT_EQ(json("run" + load + "mix x.npy y.npy --set weight=0.5 -o z.npy")["op"], "mix");
  EXPECT_THAT(get("z.npy"), ::testing::EndsWith(bytes_of<float>({3, 5})));
  EXPECT_THAT(tool(load + "ops").out, ::testing::HasSubstr("weight=0.25"));
  EXPECT_THAT(tool("inspect smooth --backend metal" + load).out,
              ::testing::HasSubstr("kernel void"));
  EXPECT_GT(json("verify mix --backend cpu" + load)["passed"], 0);
  EXPECT_EQ(tool("verify miscompiled --backend cpu" + load).code, 1);
  expect_refused("run mix x.npy y.npy", "there is no op \"mix\"");
  expect_refused("run mix x.npy y.npy --load x.npy", "x.npy");
  expect_refused("run census x.npy" + load, "has 2 outputs");
  const std::string reason =
      json("run miscompiled x.npy -o z.npy --backend cuda" + load,
           "AUTOKERNEL_CUDA_LIBRARY='" FAKE_CUDA_PATH "'")["fallback_reason"];
  EXPECT_THAT(reason, ::testing::HasSubstr("left cuda out of AUTOKERNEL_BACKENDS"));
}

}  // namespace
}  // namespace autokernel::testing
