#include "runtime/backends/opencl/vendor_libraries.h"

#include <dlfcn.h>

#include "tests/runtime/fakes/fake_driver.h"
#include "tests/support/on_target.h"
#include "tests/support/temporary_directory.h"

namespace autokernel::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::StartsWith;

constexpr const char* kOnTheGpu = "opencl on Fake GPU";
constexpr const char* kOnTheCpu = "3 on the cpu: ";

class VendorLibraries : public ::testing::Test {
 protected:
  VendorLibraries() {
    unsetenv("AUTOKERNEL_OPENCL_LIBRARY");
    // These hide the machine's own ICD loader.
    for (const char* name : {"libOpenCL.so.1", "libOpenCL.so"}) install(name, NOT_OPENCL_PATH);
  }

  std::string install(const std::string& name, const char* library) const {
    write_file(phone_ / name, read_file(library));
    return phone_ / name;
  }

  // A driver that loads, and fails each call of `function`.
  std::string install_failing(const std::string& name, const char* function) const {
    std::string path = install(name, FAKE_OPENCL_PATH);
    void* state = dlsym(dlopen(path.c_str(), RTLD_NOW), "fake_driver");
    reinterpret_cast<FakeDriver* (*)()>(state)()->fail_function = function;
    return path;
  }

  // What a new process does, with the phone's folder on its library path.
  std::string run_app(const std::string& chosen = "") const {
    const std::string command =
        concat("AUTOKERNEL_CACHE_DIR= LD_LIBRARY_PATH='", phone_.path(),
               "' AUTOKERNEL_OPENCL_LIBRARY='", chosen, "' '" PROBE_PATH "' >'", phone_ / "out'");
    EXPECT_EQ(std::system(command.c_str()), 0);  // NOLINT(bugprone-command-processor)
    return read_file(phone_ / "out");
  }

  // The loader's search of absolute paths, with the phone's folder as their root.
  std::unique_ptr<runtime::Driver> search_folders() const {
    std::vector<std::string> paths;
    for (const std::string& name : runtime::opencl::library_names()) {
      if (name[0] == '/') paths.push_back(phone_.path() + name);
    }
    return runtime::opencl::first_working_driver(paths);
  }

  TemporaryDirectory phone_;
};

TEST_F(VendorLibraries, AreFoundByEachBareName) {
  for (const char* name : {"libOpenCL.so", "libGLES_mali.so", "libmali.so", "libPVROCL.so",
                           "libhvgr_v200.so", "libEGL_impl.so"}) {
    ASSERT_THAT(run_app(), StartsWith(kOnTheCpu));
    install(name, FAKE_OPENCL_PATH);
    EXPECT_EQ(run_app(), kOnTheGpu) << name;
    install(name, NOT_OPENCL_PATH);
  }
}

TEST_F(VendorLibraries, AreFoundInAndroidsAndOpenHarmonysFolders) {
  for (const char* path :
       {"system/vendor/lib64/libOpenCL.so", "system/vendor/lib64/libPVROCL.so",
        "system/vendor/lib64/egl/libGLES_mali.so", "system/lib64/libOpenCL.so",
        "system/lib64/libmali.so", "vendor/lib64/chipsetsdk/libGLES_mali.so",
        "vendor/lib64/chipsetsdk/libhvgr_v200.so", "vendor/lib64/passthrough/libEGL_impl.so"}) {
    SCOPED_TRACE(path);
    ASSERT_NE(error_from([&] { search_folders(); }).status(), AK_OK);
    install(path, FAKE_OPENCL_PATH);
    EXPECT_STREQ(search_folders()->devices().at(1).name, "Fake GPU");
    // It stays loaded, so removing its file would not hide it.
    void* state = dlsym(dlopen((phone_ / path).c_str(), RTLD_NOW), "fake_driver");
    reinterpret_cast<FakeDriver* (*)()>(state)()->fail_function = "clGetPlatformIDs";
  }
}

TEST_F(VendorLibraries, IncludeAPixelsWhichMustBeSwitchedOn) {
  install("libOpenCL-pixel.so", FAKE_PIXEL_PATH);
  EXPECT_EQ(run_app(), kOnTheGpu);
}

TEST_F(VendorLibraries, ThatAreBrokenDoNotHideAGoodOne) {
  write_file(phone_ / "libGLES_mali.so", "not a library");
  install("libmali.so", NOT_OPENCL_PATH);
  install("libEGL_impl.so", FAKE_OPENCL_PATH);
  EXPECT_EQ(run_app(), kOnTheGpu);

  install_failing("system/vendor/lib64/libOpenCL.so", "clGetPlatformIDs");
  install_failing("system/vendor/lib64/libmali.so", "clGetDeviceIDs");
  EXPECT_REFUSED(search_folders(), AK_UNAVAILABLE, "libOpenCL.so: clGetPlatformIDs failed");
  EXPECT_REFUSED(search_folders(), AK_UNAVAILABLE, "libmali.so: clGetDeviceIDs failed");
  install("system/lib64/libOpenCL.so", FAKE_OPENCL_PATH);
  EXPECT_STREQ(search_folders()->devices().at(1).name, "Fake GPU");
}

TEST_F(VendorLibraries, ThatAreAllBrokenLeaveTheCpuAndEachReason) {
  write_file(phone_ / "libGLES_mali.so", "not a library");
  EXPECT_THAT(run_app(), AllOf(StartsWith(kOnTheCpu),
                               HasSubstr("libOpenCL.so has no function clGetPlatformIDs"),
                               HasSubstr("libGLES_mali.so: file too short"),
                               ::testing::Not(HasSubstr("libPVROCL.so"))));
}

TEST_F(VendorLibraries, ThatAreAllAbsentGiveOneReason) {
  EXPECT_THAT(error_from([&] { search_folders(); }).what(),
              AllOf(StartsWith("no OpenCL library could be loaded: "), HasSubstr("No such file"),
                    ::testing::Not(HasSubstr("; "))));
}

TEST_F(VendorLibraries, GiveWayToTheOneThatTheUserNames) {
  EXPECT_EQ(run_app(install("odd/name.so", FAKE_OPENCL_PATH)), kOnTheGpu);
  EXPECT_EQ(run_app(install("odd/pixel.so", FAKE_PIXEL_PATH)), kOnTheGpu);
  install("libOpenCL.so", FAKE_OPENCL_PATH);
  EXPECT_THAT(run_app(phone_ / "absent.so"), AllOf(StartsWith(kOnTheCpu), HasSubstr("absent.so")));
}

}  // namespace
}  // namespace autokernel::testing
