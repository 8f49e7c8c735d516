// Records the calls that nodes come to. Some calls on known values are made at once, on the host.
#pragma once

#include "src/graph/engine.h"
#include "src/graph/program.h"
#include "src/graph/views.h"

namespace autokernel::graph {

using Inputs = std::vector<std::optional<Ref>>;
using Attributes = std::vector<ak_attribute>;

class Builder {
 public:
  Builder(const Engine& engine, const Context& host, Program& program)
      : engine_(engine), host_(host), program_(program) {}

  // Later steps belong to this node. The plan may depend on the elements of its results.
  void begin(int node, bool is_needed = false) {
    node_ = node;
    is_needed_ = is_needed;
  }

  bool on_cpu() const { return engine_.on_cpu(); }
  const Allowances& allowed() const { return engine_.allowed(); }

  // Memory for a result of `op`, which is known if it is worked out with the plan.
  Ref allocate(const ak_op* op, DLDataType type, const Shape& shape, const Order& order,
               const Inputs& sources) const;

  // By default a result is laid out like the first input that has its shape.
  Ref call(const ak_op* op, const Inputs& inputs, const Attributes& attributes = {},
           const std::optional<Order>& order = {});
  std::vector<Ref> call_for_all(const ak_op* op, const Inputs& inputs, const Attributes& attributes,
                                const std::optional<Order>& order = {});
  void copy(const Ref& source, const Ref& destination);

  // These copy only if they must.
  Ref reshaped(const Ref& value, const Shape& shape);
  Ref arranged(const Ref& value, const Order& order);

  // Makes the value the program's next output.
  void give(const Ref& value);

 private:
  void record(const ak_op* op, const Inputs& inputs, const std::vector<Ref>& outputs,
              const Attributes& attributes);
  Tensor on_device(const Ref& value) const;

  const Engine& engine_;
  const Context& host_;
  Program& program_;
  int node_ = 0;
  bool is_needed_ = false;
};

// Null unless it is known, and has one element.
std::optional<float> known_number(const Ref& value);

Ref known_scalar(float value);
Ref known_integers(const Shape& values, const Shape& shape, DLDataType type = AK_I64);

}  // namespace autokernel::graph
