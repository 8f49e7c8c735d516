#include "runtime/core/copy.h"
#include "runtime/core/overlap.h"

using namespace autokernel;
using namespace autokernel::runtime;

ak_tensor ak_host_tensor(const void* data, DLDataType dtype, int32_t rank, const int64_t* shape) {
  Tensor tensor(data, dtype, {});
  tensor.rank = rank;
  if (rank < 0 || rank > AK_MAX_RANK) return tensor;
  for (int axis = 0; axis < rank; ++axis) tensor.shape[axis] = shape != nullptr ? shape[axis] : -1;
  tensor.make_dense();
  return tensor;
}

ak_tensor ak_device_tensor(const ak_context* context, const void* data, uint64_t byte_offset,
                           DLDataType dtype, int32_t rank, const int64_t* shape) {
  ak_tensor tensor = ak_host_tensor(data, dtype, rank, shape);
  tensor.byte_offset = byte_offset;
  // With no context, it is on no device, and the call that uses it says so.
  tensor.device = context != nullptr ? context->state->place() : DLDevice{kDLExtDev, 0};
  return tensor;
}

ak_status ak_tensor_from_dlpack(const DLTensor* source, ak_tensor* tensor) {
  return guarded([&] {
    const DLTensor& given = present(source, "source");
    if (given.ndim > 0) present(given.shape, "the source's shape");
    ak_tensor result = ak_host_tensor(given.data, given.dtype, given.ndim, given.shape);
    result.device = given.device;
    result.byte_offset = given.byte_offset;
    if (given.strides != nullptr && given.ndim <= AK_MAX_RANK) {
      std::copy_n(given.strides, std::max(given.ndim, 0), result.strides);
    }
    checked_tensor("source", &result);
    present(tensor, "tensor") = result;
  });
}

ak_status ak_tensor_to_dlpack(ak_tensor* tensor, DLTensor* result) {
  return guarded([&] {
    if (is_packed(checked_tensor("tensor", tensor))) reject("packed weights have no DLPack form");
    present(result, "result") = {tensor->data,  tensor->device,  tensor->rank,       tensor->dtype,
                                 tensor->shape, tensor->strides, tensor->byte_offset};
  });
}

ak_status ak_tensor_allocate(ak_context* context, DLDataType dtype, int32_t rank,
                             const int64_t* shape, ak_tensor* tensor) {
  return guarded([&] {
    Context& state = *present(context, "context").state;
    present(tensor, "tensor");
    ak_tensor result = ak_host_tensor(nullptr, dtype, rank, shape);
    const size_t bytes = bytes_of(checked_tensor("tensor", &result));
    result.device = state.place();
    result.data = state.device_memory().own(bytes).release();
    *tensor = result;
  });
}

void ak_tensor_free(ak_context* context, ak_tensor* tensor) {
  if (context == nullptr || tensor == nullptr || tensor->data == nullptr) return;
  context->state->device_memory().release(tensor->data);
  tensor->data = nullptr;
}

ak_status ak_copy(ak_context* context, const ak_tensor* source, const ak_tensor* destination) {
  return guarded([&] {
    Context& state = *present(context, "context").state;
    const auto usable = [&](const char* name, const ak_tensor* given) {
      const Tensor tensor = checked_tensor(name, given);
      if (is_packed(tensor)) reject("copy: ", name, " is packed weights");
      check_place(name, tensor, state);
      check_address(name, tensor, Reach(tensor), address_of(tensor), state);
      return tensor;
    };
    const Tensor from = usable("source", source);
    const Tensor to = usable("destination", destination);
    if (!same_type(from.dtype, to.dtype) || !same_shape(from, to)) {
      reject("copy: destination is ", type_name(to.dtype), " ", shape_text(to), "; expected ",
             type_name(from.dtype), " ", shape_text(from));
    }
    check_writable("destination", to);
    const Overlap overlap =
        find_overlap(from, Reach(from), address_of(from), to, Reach(to), address_of(to));
    if (overlap == Overlap::kPartial) reject("copy: destination partly overlaps source");
    // Reading a result is a wait.
    if (!on_host(from) && !state.capturing()) state.index_fault().report();
    if (overlap == Overlap::kNone) copy_tensor(state, from, to);
  });
}
