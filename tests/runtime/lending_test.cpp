// The caller's threads and memory.
#include <filesystem>
#include <map>
#include <thread>

#include "tests/support/events.h"
#include "tests/support/references.h"

namespace autokernel::testing {
namespace {

using ::testing::Each;

// Runs the last task first, each on a thread of its own.
struct LentThreads : ak_thread_pool {
  LentThreads() : ak_thread_pool{sizeof(ak_thread_pool), 4, run, this} {}

  static void run(void* self, int32_t count, void (*task)(void*, int32_t), void* state) {
    static_cast<LentThreads*>(self)->counts.push_back(count);
    std::vector<std::thread> running;
    for (int32_t index = count - 1; index >= 0; --index) running.emplace_back(task, state, index);
    for (std::thread& thread : running) thread.join();
  }

  std::vector<int> counts;
};

// Takes its memory from another context, which works on the same device.
struct LentMemory : ak_allocator {
  explicit LentMemory(Context from)
      : ak_allocator{sizeof(ak_allocator), take, give_back, this}, source(std::move(from)) {}

  static void* take(void* user, size_t bytes, size_t /*alignment*/) {
    auto& self = *static_cast<LentMemory*>(user);
    if (self.exhausted) return nullptr;
    DeviceTensor block(self.source, AK_U8, {static_cast<int64_t>(bytes + self.skew)});
    void* data = static_cast<char*>(block.data) + self.skew;
    self.blocks.emplace(data, std::move(block));
    ++self.taken;
    return data;
  }
  static void give_back(void* self, void* data) {
    EXPECT_EQ(static_cast<LentMemory*>(self)->blocks.erase(data), 1U);
  }

  Context source;
  std::map<void*, DeviceTensor> blocks;
  size_t taken = 0;
  size_t skew = 0;
  bool exhausted = false;
};

Context cpu() { return Context(ContextOptions(AK_BACKEND_CPU)); }

// The product of two matrices of ones.
std::vector<float> square_of_ones(const Context& context) {
  std::vector<float> result(65536);
  const std::vector<float> ones(65536, 1);
  const Tensor matrix(ones.data(), {256, 256});
  EXPECT_EQ(gemm(context, matrix, matrix, Tensor(result.data(), {256, 256})).backend,
            context.device().backend);
  return result;
}

TEST(LentPool, RunsEveryParallelLoopAndNoThreadOfOursStarts) {
  const auto thread_count = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
  };
  LentThreads pool;
  pool.parallel_for = [](void* self, int32_t count, void (*task)(void*, int32_t), void* state) {
    static_cast<LentThreads*>(self)->counts.push_back(count);
    for (int32_t index = 0; index < count; ++index) task(state, index);
  };
  ContextOptions options(AK_BACKEND_CPU);
  options.thread_pool = &pool;
  const auto before = thread_count();
  const Context context(options);
  EXPECT_THAT(square_of_ones(context), Each(256));
  EXPECT_THAT(pool.counts, ::testing::ElementsAre(4));
  EXPECT_EQ(thread_count(), before);
}

TEST(LentPool, MayRunTasksAtOnceAndIsCappedByThreads) {
  LentThreads pool;
  ContextOptions options(AK_BACKEND_CPU);
  options.thread_pool = &pool;
  options.threads = 3;
  EXPECT_THAT(square_of_ones(Context(options)), Each(256));
  EXPECT_THAT(pool.counts, ::testing::ElementsAre(3));
}

TEST(Lending, RefusesWhatIsIncomplete) {
  LentThreads pool;
  ContextOptions options;
  options.thread_pool = &pool;
  pool.threads = 0;
  EXPECT_REFUSED(Context{options}, AK_INVALID_ARGUMENT, "thread_pool has 0 threads");
  LentMemory memory(cpu());
  options = ContextOptions();
  options.device_allocator = &memory;
  EXPECT_REFUSED(Context{options}, AK_INVALID_ARGUMENT, "device_allocator needs a GPU back end");
  memory.release = nullptr;
  EXPECT_REFUSED(Context{options}, AK_INVALID_ARGUMENT,
                 "device_allocator lacks allocate or release");
  EXPECT_REFUSED(Context::borrowing(AK_BACKEND_CPU, nullptr), AK_INVALID_ARGUMENT,
                 "borrow needs a GPU back end");
  EXPECT_REFUSED(cpu().on_queue(nullptr), AK_INVALID_ARGUMENT, "a CPU context has no queue");
}

TEST(LentAllocator, ThatFailsGivesAnErrorThatSaysSo) {
  LentMemory memory(cpu());
  ContextOptions options(AK_BACKEND_CPU);
  options.host_allocator = &memory;
  memory.skew = 8;
  EXPECT_REFUSED(square_of_ones(Context(options)), AK_INVALID_ARGUMENT, "not aligned to 256 bytes");
  memory.exhausted = true;
  EXPECT_REFUSED(square_of_ones(Context(options)), AK_OUT_OF_MEMORY, "the lent allocator refused");
  EXPECT_THAT(memory.blocks, ::testing::IsEmpty());
}

using LentAllocators = OnTarget;

TEST_P(LentAllocators, SupplyEveryBlockAndGetEachBack) {
  LentMemory host(cpu());
  LentMemory device(context());
  const ak_handles handles = context().handles();
  Events events;
  ContextOptions wanted = events.attached_to(options());
  wanted.host_allocator = &host;
  if (!on_cpu()) {
    wanted.borrow = &handles;
    wanted.device_allocator = &device;
  }
  {
    const Context lender(wanted);
    EXPECT_THAT(square_of_ones(lender), Each(256));
    const DeviceTensor tensor(lender, AK_F32, {8, 8});
    const std::vector<float> ones(64, 1);
    const PackedWeights packed(lender, ak_gemm_op(), Tensor(ones.data(), {8, 8}));
    EXPECT_GE((on_cpu() ? host : device).blocks.size(), 3U);
  }
  EXPECT_EQ(host.taken + device.taken, events.count(AK_EVENT_ALLOCATE));
  EXPECT_EQ(host.blocks.size() + device.blocks.size(), 0U);
}

ON_EVERY_TARGET(LentAllocators);

}  // namespace
}  // namespace autokernel::testing
