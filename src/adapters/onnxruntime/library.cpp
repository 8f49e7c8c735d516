// What ONNX Runtime looks up when it loads this library.
#include "src/adapters/onnxruntime/cuda_memory.h"
#include "src/adapters/onnxruntime/custom_ops.h"
#include "src/adapters/onnxruntime/provider.h"

namespace autokernel::onnx {
namespace {

// It binds to the CPU, which every machine has, and an option chooses the back end. Only a host
// that asks for CUDA memory has the driver loaded to find it.
struct Factory : OrtEpFactory {
  explicit Factory(std::string_view name) : OrtEpFactory{} {
    const auto ends_in = [name](std::string_view end) {
      return name.size() >= end.size() && name.substr(name.size() - end.size()) == end;
    };
    if (ends_in(AK_ORT_CUDA)) gpus = cuda_allocators(!ends_in(AK_ORT_VENDORLESS_CUDA));
    ort_version_supported = ORT_API_VERSION;
    GetName = [](const OrtEpFactory*) noexcept { return AK_ORT_PROVIDER; };
    GetVendor = [](const OrtEpFactory*) noexcept { return "AutoKernel"; };
    GetVendorId = [](const OrtEpFactory*) noexcept { return uint32_t{0}; };
    GetVersion = [](const OrtEpFactory*) noexcept { return ak_version(); };
    IsStreamAware = [](const OrtEpFactory*) noexcept { return false; };
    GetSupportedDevices = [](OrtEpFactory* self, const OrtHardwareDevice* const* hardware,
                             size_t count, OrtEpDevice** devices, size_t room,
                             size_t* found) noexcept -> OrtStatus* {
      return status_of([&] {
        const auto* cpu =
            std::find_if(hardware, hardware + count, [](const OrtHardwareDevice* each) {
              return Ort::ConstHardwareDevice(each).Type() == OrtHardwareDeviceType_CPU;
            });
        *found =
            cpu != hardware + count ? static_cast<Factory*>(self)->offer(*cpu, devices, room) : 0;
      });
    };
    CreateEp = [](OrtEpFactory* self, const OrtHardwareDevice* const*,
                  const OrtKeyValuePairs* const* metadata, size_t, const OrtSessionOptions* options,
                  const OrtLogger* logger, OrtEp** provider) noexcept {
      return status_of([&] {
        const char* cuda_device = Ort::GetApi().GetKeyValue(metadata[0], AK_ORT_CUDA);
        CudaAllocator* gpu = cuda_device != nullptr
                                 ? static_cast<Factory*>(self)->gpu(std::stoi(cuda_device))
                                 : nullptr;
        *provider = std::make_unique<Provider>(options, logger, gpu).release();
      });
    };
    CreateAllocator = [](OrtEpFactory* self, const OrtMemoryInfo* info, const OrtKeyValuePairs*,
                         OrtAllocator** allocator) noexcept {
      return status_of([&] {
        *allocator =
            info != nullptr
                ? static_cast<Factory*>(self)->gpu(Ort::ConstMemoryInfo(info).GetDeviceId())
                : nullptr;
      });
    };
    ReleaseAllocator = [](OrtEpFactory*, OrtAllocator*) noexcept {};
    ReleaseEp = [](OrtEpFactory*, OrtEp* provider) noexcept {
      delete static_cast<Provider*>(provider);
      trim_heap();
    };
    CreateDataTransfer = [](OrtEpFactory* self, OrtDataTransferImpl** transfer) noexcept {
      const std::optional<CudaAllocators>& all = static_cast<Factory*>(self)->gpus;
      return status_of([&] { *transfer = all ? new_cuda_transfer(*all) : nullptr; });
    };
    GetNumCustomOpDomains = [](OrtEpFactory*, size_t* count) noexcept -> OrtStatus* {
      *count = 1;
      return nullptr;
    };
    GetCustomOpDomains = [](OrtEpFactory*, OrtCustomOpDomain** domains, size_t) noexcept {
      return status_of([&] { *domains = domain_of(AK_ORT_DOMAIN, image_ops()); });
    };
  }

  // Null if there is none of that index.
  CudaAllocator* gpu(int index) const {
    if (!gpus) return nullptr;
    for (const auto& each : *gpus) {
      if (each->index() == index) return each.get();
    }
    return nullptr;
  }

  size_t offer(const OrtHardwareDevice* cpu, OrtEpDevice** devices, size_t room) {
    const size_t count = std::min(gpus ? gpus->size() : 1, room);
    for (size_t i = 0; i < count; ++i) {
      Ort::KeyValuePairs metadata;
      if (gpus) metadata.Add(AK_ORT_CUDA, concat((*gpus)[i]->index()).c_str());
      Ort::ThrowOnError(Ort::GetEpApi().CreateEpDevice(this, cpu, metadata, nullptr, &devices[i]));
      if (gpus)
        Ort::ThrowOnError(
            Ort::GetEpApi().EpDevice_AddAllocatorInfo(devices[i], (*gpus)[i]->info()));
    }
    return count;
  }

  std::optional<CudaAllocators> gpus;
};

// Null, unless the host is too old.
OrtStatus* connect_to(const OrtApiBase* base) {
  const OrtApi* api = base->GetApi(ORT_API_VERSION);
  if (api == nullptr)
    return base->GetApi(1)->CreateStatus(
        ORT_FAIL,
        "AutoKernel needs a newer ONNX Runtime; 1.24 is the oldest that it can be built for");
  Ort::InitApi(api);
  return nullptr;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

OrtStatus* CreateEpFactories(const char* name, const OrtApiBase* base, const OrtLogger* /*logger*/,
                             OrtEpFactory** factories, size_t room, size_t* count) {
  if (OrtStatus* refusal = connect_to(base)) return refusal;
  return status_of([&] {
    if (room == 0) autokernel::reject("there is no room for a factory");
    *factories = new Factory(name);
    *count = 1;
  });
}

OrtStatus* ReleaseEpFactory(OrtEpFactory* factory) {
  delete static_cast<Factory*>(factory);
  return nullptr;
}

// Declares the ops of the provider's op_libraries option, for that session alone.
OrtStatus* RegisterCustomOps(OrtSessionOptions* options, const OrtApiBase* base) {
  if (OrtStatus* refusal = connect_to(base)) return refusal;
  return status_of([&] {
    Ort::ThrowOnError(Ort::GetApi().AddCustomOpDomain(
        options, domain_of(AK_ORT_USER_DOMAIN, Settings(options).user_ops)));
  });
}
}
#pragma GCC visibility pop

}  // namespace autokernel::onnx
