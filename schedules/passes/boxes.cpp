#include "schedules/passes/boxes.h"

#include <random>

#include "schedules/passes/inline_ptx.h"
#include "schedules/passes/thread_indices.h"

namespace autokernel::schedules {
namespace {

constexpr const char* kBoxPass = "stage_asynchronously";

Expr first_lane(const Expr& value) {
  return value.type().is_vector() ? ir::extract_lane(value, 0) : value;
}

// Knows the lets and loops that differ between a block's elements. The engine's code has the rest.
class WithinBlock : public ir::IRMutator {
 protected:
  explicit WithinBlock(std::string thread) : thread_(std::move(thread)) {}

  using IRMutator::visit;

  Stmt visit(const ir::LetStmt* op) override {
    const Expr value = expanded(op->value);
    const auto differs = [&](const auto& loop) { return ir::expr_uses_var(value, loop.first); };
    if (is_replaced_ || ir::expr_uses_var(value, thread_) ||
        std::any_of(loops_.begin(), loops_.end(), differs))
      lets_[op->name] = value;
    const Stmt result = IRMutator::visit(op);
    lets_.erase(op->name);
    return result;
  }

  Expr visit(const ir::Let* op) override {
    lets_[op->name] = expanded(op->value);
    const Expr result = IRMutator::visit(op);
    lets_.erase(op->name);
    return result;
  }

  Stmt inside(const ir::For* loop) {
    const Expr most = ir::find_constant_bound(expanded(loop->extent), ir::Direction::Upper);
    // One whose end a guard has moved is tried at its start.
    loops_.emplace_back(loop->name, static_cast<int>(ir::as_const_int(most).value_or(2)));
    const Stmt result = IRMutator::visit(loop);
    loops_.pop_back();
    return result;
  }

  Expr expanded(const Expr& value) const {
    return ir::substitute_in_all_lets(ir::substitute(lets_, value));
  }

  LoopPoint any_point(int threads) {
    LoopPoint point{{thread_, static_cast<int>(random_() % threads)}};
    for (const auto& [name, extent] : loops_) point[name] = static_cast<int>(random_() % extent);
    return point;
  }

  std::string thread_;
  bool is_replaced_ = false;  // What is being visited, and its lets with it.
  std::vector<std::pair<std::string, int>> loops_;

 private:
  std::map<std::string, Expr> lets_;
  std::mt19937 random_{1};
};

class Survey : public WithinBlock {
 public:
  Survey(Boxes& boxes, const std::string& thread) : WithinBlock(thread), boxes_(boxes) {}

 private:
  using WithinBlock::visit;

  Stmt visit(const ir::ProducerConsumer* op) override {
    const ir::ScopedValue<bool> inside(is_replaced_, is_replaced_ || op->name == boxes_.func);
    return IRMutator::visit(op);
  }

  Stmt visit(const ir::For* loop) override {
    int stores = 0;
    for_each_node<ir::Store>(loop->body, [&](const ir::Store*) { ++stores; });
    return stores == 1 && loop->for_type == ir::ForType::Serial ? inside(loop)
                                                                : IRMutator::visit(loop);
  }

  Stmt visit(const ir::Store* store) override {
    bool is_copy = false;
    for_each_node<ir::Call>(store->value, [&](const ir::Call* op) {
      is_copy |= op->name == (store->name == boxes_.buffer ? kElementAt : kElementFor);
    });
    if (!is_copy) return store;
    const Expr value = expanded(store->value);
    const auto* element = value.as<ir::Call>();
    if (element == nullptr || (element->name != kElementAt && element->name != kElementFor))
      stop(kBoxPass, store->name + " is not an element_or_zero()", value);
    const auto* load = element->args[0].as<ir::Load>();
    if (store->name == boxes_.buffer) {
      for_each_node<ir::Load>(element->args[0], [&](const ir::Load* each) {
        if (boxes_.global.empty()) name_global(each->name, each->param);
      });
      check(element, expanded(store->index));
    } else if (load != nullptr && load->name == boxes_.buffer) {
      name_global(store->name, store->param);
      check(element, load->index);
    }
    return store;
  }

  void name_global(const std::string& name, const Halide::Parameter& buffer) {
    if (buffer.defined() && buffer.host_alignment() % 16 != 0)
      stop(kBoxPass, name + " may not start on 16 bytes");
    boxes_.global = name;
  }

  void describe(const ir::Call* element) {
    boxes_.row_length = boxes_.row_bytes / element->type.bytes();
    LoopPoint first{{thread_, 0}};
    for (const auto& [name, extent] : loops_) first[name] = 0;
    for (int axis = 1; axis <= 4; ++axis)
      boxes_.origin.push_back(ir::simplify(ir::substitute(first, first_lane(element->args[axis]))));
    // The next element is the next lane's, or else the next thread's.
    const Expr& second = element->args[2];
    first[thread_] = second.type().is_vector() ? 0 : 1;
    const Expr next = second.type().is_vector() ? ir::extract_lane(second, 1) : second;
    boxes_.dense_axis = ir::can_prove(ir::substitute(first, next) == boxes_.origin[1]) ? 0 : 1;
    boxes_.row_axis = 1 - boxes_.dense_axis;
  }

  void check(const ir::Call* element, const Expr& index) {
    if (boxes_.origin.empty()) describe(element);
    for (int sample = 0; sample < 20; ++sample) {
      const LoopPoint point = any_point(32);
      const int place = index_at(first_lane(index), point, kBoxPass),
                row = place / boxes_.row_length;
      std::array<int, 4> offset{};
      offset[boxes_.dense_axis] = row / boxes_.rows * boxes_.row_length + place % boxes_.row_length;
      offset[1 - boxes_.dense_axis] = row % boxes_.rows;
      for (size_t axis = 0; axis < offset.size(); ++axis) {
        const Expr found = ir::substitute(point, first_lane(element->args[axis + 1]));
        if (!ir::can_prove(found == boxes_.origin[axis] + offset[axis]))
          stop(kBoxPass, boxes_.func + " is not laid out as boxes are", found);
      }
    }
  }

  Boxes& boxes_;
};

class Swizzler : public WithinBlock {
 public:
  Swizzler(const Boxes& boxes, Expr start, const std::string& thread, int rows_of_warp)
      : WithinBlock(thread), boxes_(boxes), start_(std::move(start)), rows_of_warp_(rows_of_warp) {}

 private:
  using WithinBlock::visit;

  Stmt visit(const ir::For* loop) override {
    return ir::is_const(loop->extent) ? inside(loop) : IRMutator::visit(loop);
  }

  // The text of an address, and its register. Whole patterns of rows become a constant.
  std::pair<std::string, Expr> word_at(const Expr& given, Halide::Type type, int word) const {
    const auto* ramp = given.as<ir::Ramp>();
    if (ramp == nullptr || !ir::is_const_one(ramp->stride) || type.bytes() * type.lanes() % 4 != 0)
      stop(kBoxPass, boxes_.func + " is not accessed in whole words", given);
    const Expr byte = ir::simplify(expanded(ramp->base) * type.bytes() + 4 * word);
    LoopPoint first{{thread_, 0}};
    for (const auto& [name, extent] : loops_) first[name] = 0;
    const int rows = index_at(byte, first, kBoxPass) / kPatternBytes * kPatternBytes;
    const Expr rest = ir::simplify(byte - rows);
    return {"[$0+" + std::to_string(rows) + "]",
            start_ + (rest ^ ((rest >> 3) & (boxes_.row_bytes - 16)))};
  }

  Expr visit(const ir::Load* op) override {
    if (op->name != boxes_.buffer) return IRMutator::visit(op);
    std::vector<Expr> words;
    for (int word = 0; word == 0 || 4 * word < op->type.bytes() * op->type.lanes(); ++word) {
      const auto [text, address] = word_at(op->index, op->type, word);
      words.push_back(ptx_value(Halide::UInt(32), "ld.shared.b32 $r, " + text + ";", {address}));
    }
    return ir::Reinterpret::make(op->type, ir::Shuffle::make_concat(words));
  }

  Stmt visit(const ir::Store* op) override {
    if (op->name != boxes_.buffer) return IRMutator::visit(op);
    for (int sample = 0; sample < 4 && rows_of_warp_ > 0; ++sample) {
      const LoopPoint point = any_point(boxes_.rows / rows_of_warp_ * 32);
      const int row =
          index_at(first_lane(expanded(op->index)), point, kBoxPass) / boxes_.row_length;
      if (!ir::can_prove(point.at(thread_) / 32 == row % boxes_.rows / rows_of_warp_))
        stop(kBoxPass, "a warp writes another's rows of " + boxes_.func, op->index);
    }
    const Halide::Type type = op->value.type();
    const int count = std::max(type.bytes() * type.lanes() / 4, 1);
    const std::string name = ir::unique_name("words");
    const Expr words = ir::Variable::make(Halide::UInt(32, count), name);
    std::vector<Stmt> work;
    for (int word = 0; word < count; ++word) {
      const auto [text, address] = word_at(op->index, type, word);
      work.push_back(
          ptx("st.shared.b32 " + text + ", $1;",
              {address, count == 1 ? words : ir::Shuffle::make_extract_element(words, word)}));
    }
    return ir::LetStmt::make(name, ir::Reinterpret::make(words.type(), mutate(op->value)),
                             ir::Block::make(work));
  }

  const Boxes& boxes_;
  Expr start_;
  int rows_of_warp_;
};

}  // namespace

Boxes::Boxes(const Stmt& kernel, std::string name, int box_rows, int box_row_bytes)
    : func(std::move(name)), rows(box_rows), row_bytes(box_row_bytes) {
  for_each_node<ir::Allocate>(kernel, [&](const ir::Allocate* op) {
    if (!is_buffer_of(op->name, func)) return;
    buffer = op->name;
    bytes = op->constant_allocation_size() * op->type.bytes();
  });
  if (row_bytes != 64 && row_bytes != 128) stop(kBoxPass, "a box's rows have 64 or 128 bytes");
  if (rows < 1 || rows > 256) stop(kBoxPass, "a box has 1 to 256 rows");
  if (bytes == 0 || bytes % kPatternBytes != 0)
    stop(kBoxPass, func + " is not a constant number of registers, in groups of eight rows");
  Survey(*this, thread_loop_of(kernel, kBoxPass)->name).mutate(kernel);
  if (global.empty()) stop(kBoxPass, func + " is not an element_or_zero()");
}

Stmt in_swizzled_memory(const Stmt& statement, const Boxes& boxes, const Expr& start,
                        const std::string& thread, int rows_of_warp) {
  return Swizzler(boxes, start, thread, rows_of_warp).mutate(statement);
}

}  // namespace autokernel::schedules
