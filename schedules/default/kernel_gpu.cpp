#include "schedules/default/gpu.h"

namespace autokernel::schedules::nests {
namespace {

using Halide::DeviceAPI;
using Halide::UInt;

DeviceAPI device_of(const Plan& plan) {
  return Halide::get_default_device_api_for_target(plan.target);
}

}  // namespace

Kernel::Kernel(const Plan& plan, const std::string& func)
    : name(fresh(spoken(func))), device_(device_of(plan)) {}

Expr Kernel::thread(int axis) const { return variable_of(name + ir::gpu_thread_name(axis)); }
Expr Kernel::block(int axis) const { return variable_of(name + ir::gpu_block_name(axis)); }

Expr Kernel::shared(Halide::Type type, const Expr& index) const {
  return from_word(type, element(name + ".shared", UInt(32), index));
}

Stmt Kernel::set_shared(const Expr& index, const Expr& value) const {
  return set_element(name + ".shared", index, as_word(value));
}

Stmt Kernel::launch(const Stmt& body) const {
  Stmt result = body;
  const auto wrap = [&](const std::string& suffix, const Expr& extent, ir::ForType type) {
    result =
        ir::For::make(name + suffix, 0, extent, type, Halide::Partition::Never, device_, result);
  };
  for (int axis = 0; axis < 2; ++axis)
    wrap(ir::gpu_thread_name(axis), threads[axis], ir::ForType::GPUThread);
  if (shared_words > 0)
    result = with_buffer(name + ".shared", UInt(32), shared_words, result,
                         Halide::MemoryType::GPUShared);
  Expr has_work = ir::const_true();
  for (int axis = 0; axis < 3; ++axis) {
    wrap(ir::gpu_block_name(axis), blocks[axis], ir::ForType::GPUBlock);
    has_work = has_work && blocks[axis] > 0;
  }
  return host.around(when(has_work, result));
}

Expr as_word(const Expr& value) {
  const Halide::Type word = UInt(32, value.type().lanes());
  return value.type().bits() == 32 ? reinterpret(word, value) : cast(word, value);
}

Expr from_word(Halide::Type type, const Expr& word) {
  const Halide::Type wanted = type.with_lanes(word.type().lanes());
  return type.bits() == 32 ? reinterpret(wanted, word) : cast(wanted, word);
}

Stmt with_device_words(const std::string& name, const Expr& count, const Stmt& body,
                       const Plan& plan) {
  ir::BufferBuilder words;
  words.type = UInt(32);
  words.dimensions = 1;
  words.mins = {0};
  words.extents = {count};
  words.strides = {1};
  const Expr buffer = ir::Variable::make(Halide::type_of<halide_buffer_t*>(), name + ".buffer");
  const Expr freed =
      ir::Call::make(Halide::Handle(), ir::Call::register_destructor,
                     {Expr("halide_device_free_as_destructor"), buffer}, ir::Call::Intrinsic);
  Lets lets;
  const Expr status =
      lets("status", ir::Call::make(Halide::Int(32), "halide_device_malloc",
                                    {buffer, ir::make_device_interface_call(device_of(plan))},
                                    ir::Call::Extern));
  return ir::LetStmt::make(
      name + ".buffer", words.build(),
      in_order({ir::Evaluate::make(freed), lets.around(ir::AssertStmt::make(status == 0, status)),
                body}));
}

bool is_cuda(const Plan& plan) { return device_of(plan) == DeviceAPI::CUDA; }

int group_size(const Plan& plan) {
  int size = plan.tuning.group_size;
  while ((size & (size - 1)) != 0) size &= size - 1;
  return size;
}

Expr power_of_two_from(const Expr& count) {
  constexpr int kLargest = 1 << 22;
  return 1 << log2_of(2 * clamp(count, 1, kLargest) - 1);
}

// From a float's exponent: Halide's OpenCL cannot count leading zeros.
Expr log2_of(const Expr& power_of_two) {
  return clamp((Halide::reinterpret<int>(Halide::cast<float>(power_of_two)) >> 23) - 127, 0, 30);
}

Expr count_of(const std::vector<Loop>& loops) {
  Expr count = 1;
  for (const Loop& loop : loops) count *= max(loop.extent, 0);
  return count;
}

Stmt at_point(const std::vector<Loop>& loops, const Expr& index, const Stmt& body) {
  Lets lets;
  Expr rest = lets("point", index);
  std::map<std::string, Expr> places;
  for (size_t i = 0; i < loops.size(); ++i) {
    const Expr next = i + 1 < loops.size() ? lets("rest", quotient(rest, loops[i].extent)) : 0;
    places[loops[i].name] = lets("place", rest - next * loops[i].extent);
    rest = next;
  }
  return lets.around(ir::substitute(places, body));
}

}  // namespace autokernel::schedules::nests
