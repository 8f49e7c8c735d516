#include "src/graph/run/tensors.h"

namespace autokernel::graph {

void check_element_type(DLDataType type) { limits_of(type); }

Tensor checked_tensor(const ak_tensor* tensor, const std::string& name, bool needs_data) {
  const auto refuse = [&](const auto&... parts) { reject("\"", name, "\" ", parts...); };
  if (tensor == nullptr) refuse("is null");
  if (tensor->rank < 0 || tensor->rank > AK_MAX_RANK)
    refuse("has rank ", tensor->rank, "; expected 0 to ", AK_MAX_RANK);
  if (tensor->layout != AK_LAYOUT_STRIDED) refuse("is packed; a graph packs its own weights");
  check_element_type(tensor->dtype);
  check_size(Dims(*tensor));
  if (is_empty(*tensor)) return *tensor;
  if (needs_data && tensor->data == nullptr) refuse("has no data");
  double reach = 0;
  for (int axis = 0; axis < tensor->rank; ++axis)
    reach += std::fabs(static_cast<double>(tensor->strides[axis])) *
             static_cast<double>(tensor->shape[axis] - 1);
  if (reach > AK_MAX_ELEMENTS)
    fail(AK_TOO_LARGE, "\"", name, "\" spans more than ", AK_MAX_ELEMENTS, " elements");
  return *tensor;
}

std::vector<Tensor> checked_inputs(const Graph& graph, const ak_tensor* const* inputs,
                                   int32_t count, bool needs_data) {
  if (count != static_cast<int32_t>(graph.inputs.size()) || (count > 0 && inputs == nullptr))
    reject("got ", inputs != nullptr ? count : 0, " inputs; expected ", graph.inputs.size());
  std::vector<Tensor> checked;
  checked.reserve(count);
  for (const int index : graph.inputs) {
    const Value& value = graph.values[index];
    const Tensor& input = checked.emplace_back(
        checked_tensor(inputs[checked.size()], value.name, needs_data || value.is_known));
    if (!same_type(input.dtype, value.type))
      reject("\"", value.name, "\" has type ", type_name(input.dtype), "; expected ",
             type_name(value.type));
    const auto fits = [](int64_t declared, int64_t extent) {
      return declared == AK_OPEN || declared == extent;
    };
    if (value.rank != AK_OPEN && !std::equal(value.shape.begin(), value.shape.end(), input.shape,
                                             input.shape + input.rank, fits))
      reject("\"", value.name, "\" has shape ", shape_text(input), "; expected ",
             value.shape.text());
  }
  return checked;
}

Footprint::Footprint(const std::vector<Tensor>& tensors) {
  for (const Tensor& tensor : tensors) {
    if (!is_empty(tensor)) ranges_.push_back(range_of(tensor));
  }
  std::sort(ranges_.begin(), ranges_.end());
  for (size_t i = 1; i < ranges_.size(); ++i)
    ranges_[i].second = std::max(ranges_[i].second, ranges_[i - 1].second);
}

bool Footprint::meets(const Tensor& tensor) const {
  if (is_empty(tensor)) return false;
  const std::pair<Place, Place> range = range_of(tensor);
  const auto after = std::partition_point(
      ranges_.begin(), ranges_.end(), [&](const auto& each) { return each.first < range.second; });
  return after != ranges_.begin() && (after - 1)->second > range.first;
}

std::pair<Footprint::Place, Footprint::Place> Footprint::range_of(const Tensor& tensor) {
  const Tensor bytes = span_bytes(tensor);
  const auto data = reinterpret_cast<uintptr_t>(bytes.data);
  const bool is_handle =
      tensor.device.device_type == kDLOpenCL || tensor.device.device_type == kDLMetal;
  const Place start =
      is_handle ? Place(data, bytes.byte_offset) : Place(0, data + bytes.byte_offset);
  return {start, {start.first, start.second + bytes.shape[0]}};
}

}  // namespace autokernel::graph
