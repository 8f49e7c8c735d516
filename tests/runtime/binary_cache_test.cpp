#include "runtime/backends/opencl/binary_cache.h"

#include <sys/wait.h>
#include <unistd.h>

#include "tests/runtime/with_fake_drivers.h"
#include "tests/support/events.h"
#include "tests/support/temporary_directory.h"

namespace autokernel::testing {
namespace {

using runtime::opencl::BinaryCache;

class DiskCache : public WithFakeDrivers {
 protected:
  // How a new context got its kernel.
  std::string build() {
    Events events;
    ContextOptions options =
        events.attached_to(ContextOptions(AK_BACKEND_OPENCL, AK_FALLBACK_NEVER));
    options.cache_directory = path_.c_str();
    add_ones(Context(options));
    return events.details(AK_EVENT_BUILD).at(0);
  }

  std::vector<std::string> entries() const {
    std::vector<std::string> paths;
    for (const auto& entry : std::filesystem::directory_iterator(path_ + "/opencl-v1"))
      paths.push_back(entry.path());
    return paths;
  }

  TemporaryDirectory directory_;
  std::string path_ = directory_ / "new/cache";
};

TEST_F(DiskCache, SparesTheNextContextItsCompilation) {
  EXPECT_EQ(build(), "compiled");
  EXPECT_EQ(build(), "cached");
  EXPECT_EQ(fake(AK_BACKEND_OPENCL).builds, 1);
}

TEST_F(DiskCache, IsNotSharedBetweenDriverVersions) {
  build();
  fake(AK_BACKEND_OPENCL).version = "2.0";
  EXPECT_EQ(build(), "compiled");
  EXPECT_EQ(entries().size(), 2U);
}

TEST_F(DiskCache, RebuildsAnEntryWithAnyByteChangedOrCutOff) {
  build();
  const std::string path = entries().at(0);
  const std::string good = read_file(path);
  for (size_t at = 0; at < good.size(); ++at) {
    std::string changed = good;
    changed[at] ^= 1;
    for (const std::string& bad : {changed, good.substr(0, at)}) {
      write_file(path, bad);
      ASSERT_EQ(build(), "compiled") << at;
      ASSERT_EQ(read_file(path), good);
    }
  }
}

TEST_F(DiskCache, RebuildsWhatTheDriverRefuses) {
  build();
  fake(AK_BACKEND_OPENCL).fail_function = "clCreateProgramWithBinary";
  EXPECT_EQ(build(), "compiled");
}

TEST_F(DiskCache, IsSkippedWhereItCannotBeWritten) {
  write_file(directory_ / "new", "a file, not a directory");
  EXPECT_EQ(build(), "compiled");
  EXPECT_EQ(build(), "compiled");
}

TEST_F(DiskCache, DropsWhatWasUsedLongestAgoToStayUnderItsLimit) {
  const BinaryCache cache(path_.c_str(), "device", 2500);
  const std::string binary(1000, 'a');
  for (const char* source : {"used", "idle"}) cache.store(source, binary);
  for (const std::string& path : entries())
    std::filesystem::last_write_time(
        path, std::filesystem::last_write_time(path) - std::chrono::hours(1));
  EXPECT_EQ(cache.load("used"), binary);
  cache.store("new", binary);
  EXPECT_EQ(cache.load("idle"), std::nullopt);
  EXPECT_EQ(cache.load("used"), binary);
  EXPECT_EQ(cache.load("new"), binary);
}

// Users' caches must stay readable, so these bytes may not change while the version is 1.
TEST_F(DiskCache, ReadsAVersionOneEntry) {
  write_file(path_ + "/opencl-v1/af63dc4c8601ec8c-85944171f73967e8.bin",
             "autokernel-opencl-binary 1\ndevice a\nsource 6 85944171f73967e8\nbinary 3 "
             "dcb27518fed9d577\nfoo");
  EXPECT_EQ(BinaryCache(path_.c_str(), "a").load("foobar"), "foo");
}

TEST_F(DiskCache, ShowsOnlyWholeEntriesWhileSeveralProcessesWrite) {
  const BinaryCache cache(path_.c_str(), "device");
  cache.store("source", std::string(100000, 'a'));
  constexpr int kWriters = 4;
  for (int writer = 0; writer < kWriters; ++writer) {
    if (fork() != 0) continue;
    for (int round = 0; round < 100; ++round) {
      cache.store("source", std::string(100000 + writer, static_cast<char>('a' + writer)));
      const std::string found = cache.load("source").value_or("?");
      if (found != std::string(100000 + found[0] - 'a', found[0])) std::_Exit(1);
    }
    std::_Exit(0);
  }
  for (int writer = 0; writer < kWriters; ++writer) {
    int status = -1;
    wait(&status);
    EXPECT_EQ(status, 0);
  }
  EXPECT_EQ(entries().size(), 1U);
}

}  // namespace
}  // namespace autokernel::testing
