#include <algorithm>

#include "kernel_cache.h"
#include "opencl/program_builder.h"

namespace autokernel::runtime {
namespace opencl {
namespace {

// What the ICD loader returns when no driver is installed.
constexpr cl_int kNoPlatform = -1001;

Owned<cl_context> create_context(const Api& api, cl_device_id device) {
  auto* platform = api.value<cl_platform_id>(device, CL_DEVICE_PLATFORM);
  const std::array<cl_context_properties, 3> properties{
      CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(platform), 0};
  cl_int result = CL_SUCCESS;
  Owned<cl_context> context(
      api.create_context(properties.data(), 1, &device, nullptr, nullptr, &result),
      api.release_context);
  check(result, "clCreateContext");
  return context;
}

Owned<cl_command_queue> create_queue(const Api& api, cl_context context, cl_device_id device) {
  cl_int result = CL_SUCCESS;
  Owned<cl_command_queue> queue(api.create_queue(context, device, 0, &result), api.release_queue);
  check(result, "clCreateCommandQueue");
  return queue;
}

class OpenClDevice final : public Device {
 public:
  OpenClDevice(const Api& api, cl_device_id device, const DeviceSettings& settings)
      : api_(api),
        device_(device),
        context_(create_context(api_, device)),
        queue_(create_queue(api_, context_.get(), device)),
        builder_(api_, context_.get(), device, settings) {}

  ~OpenClDevice() override { api_.finish(queue_.get()); }

  void* allocate(size_t bytes) override {
    cl_int result = CL_SUCCESS;
    cl_mem memory = api_.create_buffer(context_.get(), CL_MEM_READ_WRITE, bytes, nullptr, &result);
    check(result, "clCreateBuffer");
    return memory;
  }

  void release(void* memory) noexcept override { api_.release_buffer(static_cast<cl_mem>(memory)); }

  void upload(const void* source, ak_address destination, size_t bytes) override {
    check(api_.write_buffer(queue_.get(), static_cast<cl_mem>(destination.data), CL_TRUE,
                            destination.byte_offset, bytes, source, 0, nullptr, nullptr),
          "clEnqueueWriteBuffer");
  }

  void download(ak_address source, void* destination, size_t bytes) override {
    check(api_.read_buffer(queue_.get(), static_cast<cl_mem>(source.data), CL_TRUE,
                           source.byte_offset, bytes, destination, 0, nullptr, nullptr),
          "clEnqueueReadBuffer");
  }

  void check_memory(const char* name, void* memory, uint64_t end) override {
    auto* buffer = static_cast<cl_mem>(memory);
    cl_context owner = nullptr;
    size_t size = 0;
    check(api_.buffer_info(buffer, CL_MEM_CONTEXT, sizeof(cl_context), static_cast<void*>(&owner),
                           nullptr),
          "clGetMemObjectInfo", name);
    check(api_.buffer_info(buffer, CL_MEM_SIZE, sizeof size, &size, nullptr), "clGetMemObjectInfo",
          name);
    if (owner != context_.get()) reject(name, " belongs to another OpenCL context");
    if (end > size) reject(name, " ends at byte ", end, " of a buffer of ", size, " bytes");
  }

  void load(const ak_kernel& kernel, const GpuLaunch& launch) override {
    require_group_size(kernel, launch, function(kernel, launch).max_group_size);
  }

  void launch(const ak_kernel& kernel, const GpuLaunch& launch) override {
    cl_kernel handle = function(kernel, launch).handle.get();
    std::array<size_t, 3> group{};
    std::array<size_t, 3> items{};
    for (size_t axis = 0; axis < 3; ++axis) {
      group[axis] = launch.group[axis];
      items[axis] = group[axis] * launch.grid[axis];
    }
    const std::lock_guard lock(arguments_mutex_);
    cl_uint index = 0;
    for (; launch.sizes[index] != 0; ++index) {
      const void* value = launch.arguments[index];
      size_t size = launch.sizes[index];
      if (launch.is_buffer[index] != 0) {
        value = &static_cast<const KernelBuffer*>(value)->device;
        size = sizeof(cl_mem);
      }
      check(api_.set_argument(handle, index, size, value), "clSetKernelArg", kernel.name);
    }
    // Halide always ends with a local-memory argument, and OpenCL refuses one of size 0.
    check(api_.set_argument(handle, index, std::max(launch.shared_bytes, 1), nullptr),
          "clSetKernelArg", kernel.name);
    check(api_.enqueue_kernel(queue_.get(), handle, 3, nullptr, items.data(), group.data(), 0,
                              nullptr, nullptr),
          "clEnqueueNDRangeKernel", kernel.name);
  }

  void synchronize() override { check(api_.finish(queue_.get()), "clFinish"); }

 private:
  struct Function {
    Owned<cl_kernel> handle;
    int64_t max_group_size;
  };

  const Function& function(const ak_kernel& kernel, const GpuLaunch& launch) {
    const auto find = [&](const Owned<cl_program>& program) {
      cl_int result = CL_SUCCESS;
      Owned<cl_kernel> handle(api_.create_kernel(program.get(), launch.function, &result),
                              api_.release_kernel);
      check(result, "clCreateKernel", kernel.name);
      size_t limit = 0;
      check(api_.kernel_group_info(handle.get(), device_, CL_KERNEL_WORK_GROUP_SIZE, sizeof limit,
                                   &limit, nullptr),
            "clGetKernelWorkGroupInfo", kernel.name);
      return Function{std::move(handle), static_cast<int64_t>(limit)};
    };
    return kernels_.function(kernel, launch.function, [&] { return builder_.build(kernel); }, find);
  }

  const Api api_;
  cl_device_id device_;
  Owned<cl_context> context_;
  Owned<cl_command_queue> queue_;
  ProgramBuilder builder_;
  KernelCache<Owned<cl_program>, Function> kernels_;
  std::mutex arguments_mutex_;  // Arguments are state of the shared kernel object.
};

class OpenClDriver final : public Driver {
 public:
  OpenClDriver() {
    // PoCL, for one, is not safe against two threads listing its devices for the first time.
    static std::mutex listing;
    const std::lock_guard lock(listing);
    cl_uint count = 0;
    const cl_int result = api_.platform_ids(0, nullptr, &count);
    if (result != kNoPlatform) check(result, "clGetPlatformIDs");
    if (count == 0) fail(AK_UNAVAILABLE, "no OpenCL platform is installed");
    std::vector<cl_platform_id> platforms(count);
    check(api_.platform_ids(count, platforms.data(), nullptr), "clGetPlatformIDs");

    // One broken platform must not hide the others.
    std::array<char, AK_MESSAGE_SIZE> failure{};
    for (cl_platform_id platform : platforms) capture(failure.data(), [&] { add(platform); });
    if (ids_.empty() && failure[0] != '\0') fail(AK_UNAVAILABLE, failure.data());
  }

  std::vector<ak_device_info> devices() override { return infos_; }

  std::unique_ptr<Device> open(const ak_device_info& device,
                               const DeviceSettings& settings) override {
    return std::make_unique<OpenClDevice>(api_, ids_[device.index], settings);
  }

 private:
  void add(cl_platform_id platform) {
    cl_uint count = 0;
    check(api_.device_ids(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count), "clGetDeviceIDs");
    std::vector<cl_device_id> found(count);
    check(api_.device_ids(platform, CL_DEVICE_TYPE_ALL, count, found.data(), nullptr),
          "clGetDeviceIDs");
    for (cl_device_id device : found) {
      infos_.push_back(describe(platform, device));
      ids_.push_back(device);
    }
  }

  ak_device_info describe(cl_platform_id platform, cl_device_id device) const {
    ak_device_info info = new_device_info(AK_BACKEND_OPENCL, static_cast<int32_t>(ids_.size()));
    set_text(info.platform, api_.text(platform, CL_PLATFORM_NAME));
    set_text(info.name, api_.text(device, CL_DEVICE_NAME));
    set_text(info.driver_version, api_.text(device, CL_DRIVER_VERSION));
    const auto type = api_.value<cl_device_type>(device, CL_DEVICE_TYPE);
    info.is_gpu = (type & CL_DEVICE_TYPE_GPU) != 0 && (type & CL_DEVICE_TYPE_CPU) == 0 ? 1 : 0;
    info.compute_units =
        static_cast<int32_t>(api_.value<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS));
    info.max_group_size =
        static_cast<int32_t>(api_.value<size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE));
    info.shared_memory_bytes = api_.value<cl_ulong>(device, CL_DEVICE_LOCAL_MEM_SIZE);
    info.memory_bytes = api_.value<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE);
    if (api_.value<cl_bool>(device, CL_DEVICE_AVAILABLE) == CL_FALSE) {
      set_text(info.unavailable_reason, "the driver marks the device as unavailable");
    } else if (api_.value<cl_bool>(device, CL_DEVICE_COMPILER_AVAILABLE) == CL_FALSE) {
      set_text(info.unavailable_reason, "the driver has no OpenCL C compiler");
    }
    return info;
  }

  const Api api_;
  std::vector<cl_device_id> ids_;
  std::vector<ak_device_info> infos_;
};

}  // namespace
}  // namespace opencl

std::unique_ptr<Driver> load_opencl() { return std::make_unique<opencl::OpenClDriver>(); }

}  // namespace autokernel::runtime
