// The part of Ascend C that emitted kernels use, on the model. Written from Huawei's public
// documentation; it stands in for CANN's header of this name.
#pragma once

#include <cstring>

#include "tests/ascend/model/core.h"

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses)
#define __global__
#define __vector__
#define __aicore__
#define __gm__
#define GM_ADDR uint8_t*

// In place of <<<cores, nullptr, stream>>>, which only CANN's compiler reads. A stream is a Device.
#define AK_ASCEND_LAUNCH(kernel, cores, stream)                                                    \
  [&](auto... arguments) {                                                                         \
    static_cast<autokernel::testing::npu::Device*>(stream)->launch(cores,                          \
                                                                   [&] { kernel(arguments...); }); \
  }
// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses)

using half = _Float16;

enum Pipeline { PIPE_V };

namespace AscendC {

namespace npu = autokernel::testing::npu;

using TPosition = npu::Position;

enum class RoundMode { CAST_NONE, CAST_RINT };

inline int64_t GetBlockIdx() { return npu::Core::running().index(); }

template <class T>
struct GlobalTensor {
  npu::GlobalView view;

  void SetGlobalBuffer(T* data, uint64_t length) {
    npu::require(reinterpret_cast<uintptr_t>(data) % sizeof(T) == 0, "misaligned global tensor");
    view = {reinterpret_cast<uint8_t*>(data), length * sizeof(T)};
  }

  GlobalTensor operator[](uint64_t offset) const {
    return {{view.data, view.bytes, view.offset + offset * sizeof(T)}};
  }
};

template <class T>
struct LocalTensor {
  npu::View view;

  LocalTensor operator[](uint32_t offset) const {
    return {{view.buffer, view.allocation, view.offset + offset * sizeof(T)}};
  }
};

template <TPosition Position, int32_t Depth>
class TQue {
  static_assert(Position != TPosition::VECCALC && Depth > 0);

 public:
  template <class T>
  LocalTensor<T> AllocTensor() {
    return {npu::Core::allocate(queue())};
  }
  template <class T>
  bool EnQue(const LocalTensor<T>& tensor) {
    npu::Core::running().enqueue(queue(), tensor.view);
    return true;
  }
  template <class T>
  LocalTensor<T> DeQue() {
    return {npu::Core::dequeue(queue())};
  }
  template <class T>
  void FreeTensor(LocalTensor<T>& tensor) {
    npu::Core::running().release(queue(), tensor.view);
  }

 private:
  friend struct TPipe;

  npu::Queue& queue() const {
    npu::require(queue_ != nullptr, "use of a queue before InitBuffer");
    return *queue_;
  }

  npu::Queue* queue_ = nullptr;
};

template <TPosition Position>
class TBuf {
  static_assert(Position == TPosition::VECCALC);

 public:
  template <class T>
  LocalTensor<T> Get() {
    return {view_};
  }

 private:
  friend struct TPipe;
  npu::View view_;
};

struct TPipe {
  TPipe() { npu::Core::running().open_pipe(); }

  template <TPosition Position, int32_t Depth>
  bool InitBuffer(TQue<Position, Depth>& queue, uint8_t buffers, uint32_t bytes) {
    npu::require(queue.queue_ == nullptr, "InitBuffer twice on one queue");
    queue.queue_ = npu::Core::running().make_queue(Position, Depth, buffers, bytes);
    return true;
  }

  template <TPosition Position>
  bool InitBuffer(TBuf<Position>& scratch, uint32_t bytes) {
    scratch.view_ = npu::Core::running().make_scratch(bytes);
    return true;
  }
};

struct DataCopyExtParams {
  uint16_t blockCount;
  uint32_t blockLen;  // In bytes.
  uint32_t srcStride;
  uint32_t dstStride;
  uint32_t rsv;
};

template <class T>
struct DataCopyPadExtParams {
  bool isPad;
  uint8_t leftPadding;
  uint8_t rightPadding;
  T paddingValue;
};

namespace detail {

// The hardware would round the length down, and say nothing.
inline size_t whole_blocks_only(size_t bytes) {
  npu::require(bytes % npu::kBlockBytes == 0, "misaligned DataCopy of ", bytes, " bytes");
  return bytes;
}

inline size_t bytes_in(const DataCopyExtParams& copy, size_t element) {
  npu::require(copy.blockCount == 1, "the model has no DataCopyPad of several runs");
  npu::require(copy.blockLen % element == 0, "misaligned DataCopyPad, of part of an element");
  return copy.blockLen;
}

template <class T>
uint8_t* address(const LocalTensor<T>& tensor, int32_t index) {
  return tensor.view.buffer->bytes.data() + tensor.view.offset + index * sizeof(T);
}

template <class T>
float load(const LocalTensor<T>& tensor, int32_t index) {
  T value;
  std::memcpy(&value, address(tensor, index), sizeof value);
  return value;
}

// Computing in float and then rounding to half gives what one half operation would.
template <class Compute, class T, class... Sources>
void vector_instruction(Compute compute, int32_t count, const LocalTensor<T>& result,
                        const LocalTensor<Sources>&... sources) {
  static_assert(std::is_same_v<T, half> || std::is_same_v<T, float>);
  const size_t length = count > 0 ? count : 0;
  npu::Core::running().start_vector({result.view, length * sizeof(T)},
                                    {npu::Span{sources.view, length * sizeof(Sources)}...});
  for (int32_t i = 0; i < count; ++i) {
    const T value = static_cast<T>(compute(load(sources, i)...));
    std::memcpy(address(result, i), &value, sizeof value);
  }
}

}  // namespace detail

template <class T>
void DataCopy(const LocalTensor<T>& to, const GlobalTensor<T>& from, uint32_t count) {
  npu::Core::running().copy_in(to.view, from.view, detail::whole_blocks_only(count * sizeof(T)));
}

template <class T>
void DataCopy(const GlobalTensor<T>& to, const LocalTensor<T>& from, uint32_t count) {
  npu::Core::running().copy_out(to.view, from.view, detail::whole_blocks_only(count * sizeof(T)));
}

template <class T>
void DataCopyPad(const LocalTensor<T>& to, const GlobalTensor<T>& from,
                 const DataCopyExtParams& copy, const DataCopyPadExtParams<T>& padding) {
  npu::require(padding.leftPadding == 0 && padding.rightPadding == 0, "the model has no padding");
  npu::Core::running().copy_in(to.view, from.view, detail::bytes_in(copy, sizeof(T)));
}

template <class T>
void DataCopyPad(const GlobalTensor<T>& to, const LocalTensor<T>& from,
                 const DataCopyExtParams& copy) {
  npu::Core::running().copy_out(to.view, from.view, detail::bytes_in(copy, sizeof(T)));
}

template <class T>
void Add(const LocalTensor<T>& to, const LocalTensor<T>& a, const LocalTensor<T>& b,
         int32_t count) {
  detail::vector_instruction(std::plus<float>(), count, to, a, b);
}

template <class T>
void Sub(const LocalTensor<T>& to, const LocalTensor<T>& a, const LocalTensor<T>& b,
         int32_t count) {
  detail::vector_instruction(std::minus<float>(), count, to, a, b);
}

template <class T>
void Mul(const LocalTensor<T>& to, const LocalTensor<T>& a, const LocalTensor<T>& b,
         int32_t count) {
  detail::vector_instruction(std::multiplies<float>(), count, to, a, b);
}

template <class T>
void Adds(const LocalTensor<T>& to, const LocalTensor<T>& from, const T& scalar, int32_t count) {
  detail::vector_instruction([&](float value) { return value + scalar; }, count, to, from);
}

template <class T>
void Muls(const LocalTensor<T>& to, const LocalTensor<T>& from, const T& scalar, int32_t count) {
  detail::vector_instruction([&](float value) { return value * scalar; }, count, to, from);
}

template <class T>
void Duplicate(const LocalTensor<T>& to, const T& scalar, int32_t count) {
  detail::vector_instruction([&] { return scalar; }, count, to);
}

template <class To, class From>
void Cast(const LocalTensor<To>& to, const LocalTensor<From>& from, RoundMode mode, int32_t count) {
  static_assert(!std::is_same_v<To, From>, "that rounds to an integer, which the model lacks");
  npu::require(sizeof(To) < sizeof(From) || mode == RoundMode::CAST_NONE,
               "a Cast from half to float takes only CAST_NONE");
  detail::vector_instruction([](float value) { return value; }, count, to, from);
}

template <Pipeline>
void PipeBarrier() {
  npu::Core::running().vector_barrier();
}

}  // namespace AscendC
