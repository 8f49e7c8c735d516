#include "src/adapters/onnxruntime/custom_ops.h"

#include <deque>
#include <mutex>
#include <set>

#include "autokernel/onnxruntime.h"
#include "src/adapters/onnxruntime/import.h"

namespace autokernel::onnx {
namespace {

// Of an op's inputs, and then its outputs.
using Types = std::vector<ONNXTensorElementDataType>;

// An op's samples reach all of its kernels, and so have all of its types.
std::set<Types> signatures_of(const ak_op& op) {
  struct Sink : ak_sample_sink {
    const ak_op* op;
    std::set<Types> found;
  } sink{{}, &op, {}};
  sink.add = [](ak_sample_sink* raw, const ak_arguments* sample) {
    auto& self = *static_cast<Sink*>(raw);
    Types types;
    for (int i = 0; i < self.op->input_count; ++i) {
      const bool is_given = i < sample->input_count && sample->inputs[i] != nullptr;
      types.push_back(onnx_type_of((is_given ? sample->inputs[i] : sample->outputs[0])->dtype));
    }
    for (int i = 0; i < sample->output_count; ++i)
      types.push_back(onnx_type_of(sample->outputs[i]->dtype));
    self.found.insert(types);
  };
  if (op.samples == nullptr || op.samples(&sink) != AK_OK)
    reject(op.name, " has no samples to tell its types");
  return sink.found;
}

struct Declaration : OrtCustomOp {
  Declaration(const ak_op* definition, Types signature)
      : OrtCustomOp{}, op(definition), types(std::move(signature)) {
    version = ORT_API_VERSION;
    GetName = [](const OrtCustomOp* raw) { return self(raw).op->name; };
    GetExecutionProviderType = [](const OrtCustomOp*) { return AK_ORT_PROVIDER; };
    GetInputTypeCount = [](const OrtCustomOp* raw) -> size_t { return self(raw).op->input_count; };
    GetOutputTypeCount = [](const OrtCustomOp* raw) -> size_t {
      return self(raw).op->output_count;
    };
    GetInputType = [](const OrtCustomOp* raw, size_t i) { return self(raw).types[i]; };
    GetOutputType = [](const OrtCustomOp* raw, size_t i) {
      return self(raw).types[self(raw).op->input_count + i];
    };
    GetInputCharacteristic = [](const OrtCustomOp* raw, size_t i) {
      return (self(raw).op->inputs[i].flags & AK_OPERAND_OPTIONAL) != 0 ? INPUT_OUTPUT_OPTIONAL
                                                                        : INPUT_OUTPUT_REQUIRED;
    };
    GetOutputCharacteristic = [](const OrtCustomOp*, size_t) { return INPUT_OUTPUT_REQUIRED; };
    GetInputMemoryType = [](const OrtCustomOp*, size_t) { return OrtMemTypeDefault; };
    CreateKernelV2 = [](const OrtCustomOp* raw, const OrtApi*, const OrtKernelInfo*, void**) {
      return status_of(
          [&] { fail(AK_UNSUPPORTED, self(raw).op->name, " runs only on ", AK_ORT_PROVIDER); });
    };
    KernelComputeV2 = [](void*, OrtKernelContext*) {
      return status_of([] { fail(AK_INTERNAL_ERROR, "there is no kernel"); });
    };
    KernelDestroy = [](void*) {};
  }

  static const Declaration& self(const OrtCustomOp* raw) {
    return *static_cast<const Declaration*>(raw);
  }

  const ak_op* op;
  Types types;
};

struct Domain {
  Ort::CustomOpDomain handle{nullptr};
  std::deque<Declaration> declarations;
};

}  // namespace

std::vector<const ak_op*> image_ops() {
  return {ak_lut_op(), ak_sharpen_op(), ak_sharpen_lut_op()};
}

OrtCustomOpDomain* domain_of(const char* name, const std::vector<const ak_op*>& ops) {
  // Never destroyed: at exit, ONNX Runtime may have gone first.
  static auto& domains = *new std::map<std::pair<std::string, std::vector<const ak_op*>>, Domain>;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  Domain& domain = domains[{name, ops}];
  if (domain.handle != nullptr) return domain.handle;
  Ort::CustomOpDomain handle(name);
  for (const ak_op* op : ops) {
    for (const Types& types : signatures_of(*op))
      handle.Add(&domain.declarations.emplace_back(op, types));
  }
  domain.handle = std::move(handle);
  return domain.handle;
}

}  // namespace autokernel::onnx
