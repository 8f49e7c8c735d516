#include "tests/metal/stand_in/commands.h"

#include <array>
#include <deque>
#include <functional>
#include <mutex>

#include "tests/metal/stand_in/resources.h"
#include "tests/metal/stand_in/threadgroups.h"

namespace stand_in {
namespace {

constexpr size_t kMostInFlight = 64;

enum class Status : Count { kNotEnqueued = 0, kCommitted = 2, kCompleted = 4, kError = 5 };

// Gives its fault, or nothing.
using Command = std::function<std::string()>;

// There is one GPU, which does one thing at a time.
std::mutex gpu;

struct CommandBuffer;

struct Queue : Object {
  explicit Queue(Object* owner)
      : Object(
            {{"device", method<&Queue::device>()}, {"commandBuffer", method<&Queue::commands>()}}),
        home(owner) {}
  Object* device() { return home; }
  Object* commands();
  void run_oldest();

  Object* home;
  std::deque<Reference<CommandBuffer>> committed;
};

struct CommandBuffer : Object {
  explicit CommandBuffer(Queue& owner)
      : Object({{"computeCommandEncoder", method<&CommandBuffer::compute_encoder>()},
                {"blitCommandEncoder", method<&CommandBuffer::blit_encoder>()},
                {"commit", method<&CommandBuffer::commit>()},
                {"waitUntilCompleted", method<&CommandBuffer::wait>()},
                {"status", method<&CommandBuffer::status>()},
                {"error", method<&CommandBuffer::error>()}}),
        queue(owner) {}

  Object* compute_encoder();
  Object* blit_encoder();

  void commit() {
    const std::lock_guard lock(gpu);
    require(!encoding && state == Status::kNotEnqueued, "commit comes once, after endEncoding");
    state = Status::kCommitted;
    if (controls().is_in_background) {
      fault = "Insufficient Permission (to submit GPU work from background)";
      code = 7;
    }
    queue->committed.emplace_back(*this);
    if (queue->committed.size() >= kMostInFlight) queue->run_oldest();
  }

  void wait() {
    const std::lock_guard lock(gpu);
    require(state != Status::kNotEnqueued, "waiting for uncommitted work would never end");
    while (state == Status::kCommitted) queue->run_oldest();
  }

  Status status() { return state; }
  Object* error() {
    return state == Status::kError ? autoreleased(new Error(fault, code)) : nullptr;
  }

  Reference<Queue> queue;
  std::vector<Command> commands;
  bool encoding = false;
  std::string fault;
  Count code = 2;  // MTLCommandBufferErrorTimeout.
  std::atomic<Status> state = Status::kNotEnqueued;
};

Object* Queue::commands() { return autoreleased(new CommandBuffer(*this)); }

void Queue::run_oldest() {
  CommandBuffer& oldest = *committed.front().get();
  for (const Command& command : oldest.commands) {
    if (oldest.fault.empty()) oldest.fault = command();
  }
  oldest.commands.clear();
  oldest.state = oldest.fault.empty() ? Status::kCompleted : Status::kError;
  committed.pop_front();
}

struct Encoder : Object {
  Encoder(CommandBuffer& into, Methods methods)
      : Object(with_end(std::move(methods))), target(into) {
    require(!into.encoding && into.state == Status::kNotEnqueued, "one encoder at a time");
    into.encoding = true;
  }
  ~Encoder() override { require(ended, "an encoder was released without endEncoding"); }

  static Methods with_end(Methods methods) {
    methods["endEncoding"] = method<&Encoder::end>();
    return methods;
  }

  void end() {
    require(!ended, "endEncoding came twice");
    ended = true;
    target->encoding = false;
  }

  void add(Command command) const {
    require(!ended, "a command came after endEncoding");
    target->commands.push_back(std::move(command));
  }

  Reference<Buffer> use(void* object, Count offset, Count bytes) const {
    auto& buffer = as<Buffer>(object);
    require(buffer.home == target->queue->home, "a buffer belongs to another device");
    require(offset % 4 == 0, "an offset must be a multiple of 4");
    require(offset + bytes <= buffer.length(), "a range is outside its buffer");
    return Reference(buffer);
  }

  Reference<CommandBuffer> target;
  bool ended = false;
};

struct BlitEncoder : Encoder {
  explicit BlitEncoder(CommandBuffer& into)
      : Encoder(into, {{"copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:",
                        method<&BlitEncoder::copy>()}}) {}

  void copy(void* source, Count from, void* destination, Count to, Count bytes) {
    require(bytes > 0 && bytes % 4 == 0, "a blit's size must be a multiple of 4");
    add([=, read = use(source, from, bytes), written = use(destination, to, bytes)] {
      std::memcpy(written->memory.data() + to, read->memory.data() + from, bytes);
      return std::string();
    });
  }
};

struct ComputeEncoder : Encoder {
  struct Binding {
    Reference<Buffer> buffer;
    Count offset = 0;
    std::vector<char> bytes;

    Count size() const {
      return buffer.get() != nullptr ? buffer->length() - offset : bytes.size();
    }
  };

  explicit ComputeEncoder(CommandBuffer& into)
      : Encoder(into,
                {{"setComputePipelineState:", method<&ComputeEncoder::set_pipeline>()},
                 {"setBytes:length:atIndex:", method<&ComputeEncoder::set_bytes>()},
                 {"setBuffer:offset:atIndex:", method<&ComputeEncoder::set_buffer>()},
                 {"setThreadgroupMemoryLength:atIndex:", method<&ComputeEncoder::set_memory>()},
                 {"dispatchThreadgroups:threadsPerThreadgroup:",
                  method<&ComputeEncoder::dispatch>()}}) {}

  void set_pipeline(void* state) {
    pipeline = Reference(as<Pipeline>(state));
    require(pipeline->home == target->queue->home, "a pipeline state belongs to another device");
  }

  void set_bytes(const char* bytes, Count length, Count index) {
    require(length > 0 && length <= 4096, "setBytes: takes at most 4096 bytes");
    bindings.at(index) = {{}, 0, {bytes, bytes + length}};
  }

  void set_buffer(void* buffer, Count offset, Count index) {
    bindings.at(index) = {use(buffer, offset, 1), offset, {}};
  }

  void set_memory(Count length, Count index) {
    require(index == 0 && length % 16 == 0, "threadgroup memory comes in multiples of 16 bytes");
    require(length <= controls().group_memory, "there is not that much threadgroup memory");
    memory = length;
  }

  void dispatch(Size grid, Size group) {
    require(pipeline.get() != nullptr, "a dispatch needs a pipeline state");
    require(memory > 0, "missing threadgroup memory binding");
    require(grid.count() > 0 && group.count() > 0, "a dispatch must not be empty");
    require(group.count() <= std::min(pipeline->threads, controls().group_threads),
            "a threadgroup is too large");
    for (int i = 0; i < kBindings; ++i) {
      require(bindings[i].size() >= pipeline->entry->least_bytes[i],
              "the binding at index " + std::to_string(i) + " is missing or too short");
    }
    add([grid, group, state = pipeline, bound = bindings, bytes = memory]() mutable -> std::string {
      if (controls().dispatches_fail) return "Caused GPU Timeout Error";
      std::array<void*, kBindings> buffers{};
      for (int i = 0; i < kBindings; ++i) {
        Binding& each = bound[i];
        buffers[i] = each.bytes.empty() && each.size() > 0
                         ? each.buffer->memory.data() + each.offset
                         : each.bytes.data();
      }
      return run_threadgroups(*state->entry, grid, group, buffers.data(), bytes);
    });
  }

  Reference<Pipeline> pipeline;
  std::array<Binding, kBindings> bindings;
  Count memory = 0;
};

Object* CommandBuffer::compute_encoder() { return autoreleased(new ComputeEncoder(*this)); }
Object* CommandBuffer::blit_encoder() { return autoreleased(new BlitEncoder(*this)); }

}  // namespace

Object* new_queue(Object* device) { return new Queue(device); }

}  // namespace stand_in
