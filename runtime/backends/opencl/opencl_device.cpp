#include "runtime/backends/opencl/opencl_device.h"

#include <algorithm>

#include "runtime/backends/kernel_cache.h"
#include "runtime/backends/opencl/program_builder.h"

namespace autokernel::runtime::opencl {
namespace {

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

struct Function {
  Owned<cl_kernel> handle;
  int64_t max_group_size;
};

// What all queues of one context and device have in common.
struct Shared {
  Shared(const Api& functions, Owned<cl_context> owned, cl_device_id id,
         const DeviceSettings& settings)
      : api(functions),
        device(id),
        context(std::move(owned)),
        builder(api, context.get(), id, settings),
        is_cpu((api.value<cl_device_type>(id, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0) {}

  const Api api;
  cl_device_id device;
  Owned<cl_context> context;
  ProgramBuilder builder;
  const bool is_cpu;
  KernelCache<Owned<cl_program>, Function> kernels;
  std::mutex arguments_mutex;  // Arguments are state of the shared kernel object.
};

std::unique_ptr<Device> borrow_queue(const std::shared_ptr<Shared>& shared, cl_command_queue queue);

class OpenClDevice final : public Device {
 public:
  OpenClDevice(std::shared_ptr<Shared> shared, Owned<cl_command_queue> queue, bool borrowed)
      : shared_(std::move(shared)),
        api_(shared_->api),
        queue_(std::move(queue)),
        borrowed_(borrowed),
        out_of_order_(borrowed &&
                      (api_.value<cl_command_queue_properties>(queue_.get(), CL_QUEUE_PROPERTIES) &
                       CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0) {}

  // Enqueued work keeps its objects alive, but on our own queue nobody else could wait for it.
  ~OpenClDevice() override {
    if (!borrowed_) api_.finish(queue_.get());
  }

  void* allocate(size_t bytes) override {
    cl_int result = CL_SUCCESS;
    // Unless it is asked for host memory, PoCL allocates on first use, and aborts if that fails.
    const cl_mem_flags flags = CL_MEM_READ_WRITE | (shared_->is_cpu ? CL_MEM_ALLOC_HOST_PTR : 0);
    cl_mem memory = api_.create_buffer(shared_->context.get(), flags, bytes, nullptr, &result);
    check(result, "clCreateBuffer");
    return memory;
  }

  void release(void* memory) noexcept override { api_.release_buffer(static_cast<cl_mem>(memory)); }

  void upload(const void* source, ak_address destination, size_t bytes) override {
    keep_order();
    check(api_.write_buffer(queue_.get(), static_cast<cl_mem>(destination.data), CL_TRUE,
                            destination.byte_offset, bytes, source, 0, nullptr, nullptr),
          "clEnqueueWriteBuffer");
    keep_order();  // A blocking write may return as soon as it has read its source.
  }

  void download(ak_address source, void* destination, size_t bytes) override {
    keep_order();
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
    if (owner != shared_->context.get()) reject(name, " belongs to another OpenCL context");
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
    const std::lock_guard lock(shared_->arguments_mutex);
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
    keep_order();
    check(api_.enqueue_kernel(queue_.get(), handle, 3, nullptr, items.data(), group.data(), 0,
                              nullptr, nullptr),
          "clEnqueueNDRangeKernel", kernel.name);
    keep_order();
  }

  void synchronize() override { check(api_.finish(queue_.get()), "clFinish"); }

  ak_handles handles() const noexcept override {
    return {sizeof(ak_handles), shared_->context.get(), queue_.get()};
  }

  std::unique_ptr<Device> on_queue(void* queue) override {
    return borrow_queue(shared_, checked_queue(queue));
  }

 private:
  void keep_order() {
    if (!out_of_order_) return;
    check(api_.enqueue_barrier(queue_.get(), 0, nullptr, nullptr), "clEnqueueBarrierWithWaitList");
  }

  const Function& function(const ak_kernel& kernel, const GpuLaunch& launch) {
    const auto find = [&](const Owned<cl_program>& program) {
      cl_int result = CL_SUCCESS;
      Owned<cl_kernel> handle(api_.create_kernel(program.get(), launch.function, &result),
                              api_.release_kernel);
      check(result, "clCreateKernel", kernel.name);
      size_t limit = 0;
      check(api_.kernel_group_info(handle.get(), shared_->device, CL_KERNEL_WORK_GROUP_SIZE,
                                   sizeof limit, &limit, nullptr),
            "clGetKernelWorkGroupInfo", kernel.name);
      return Function{std::move(handle), static_cast<int64_t>(limit)};
    };
    return shared_->kernels.function(
        kernel, launch.function, [&] { return shared_->builder.build(kernel); }, find);
  }

  const std::shared_ptr<Shared> shared_;
  const Api& api_;
  Owned<cl_command_queue> queue_;
  const bool borrowed_;
  const bool out_of_order_;
};

std::unique_ptr<Device> borrow_queue(const std::shared_ptr<Shared>& shared,
                                     cl_command_queue queue) {
  const Api& api = shared->api;
  if (api.value<cl_context>(queue, CL_QUEUE_CONTEXT) != shared->context.get() ||
      api.value<cl_device_id>(queue, CL_QUEUE_DEVICE) != shared->device) {
    reject("the queue belongs to another OpenCL context or device");
  }
  check(api.retain_queue(queue), "clRetainCommandQueue");
  Owned<cl_command_queue> retained(queue, api.release_queue);
  return std::make_unique<OpenClDevice>(shared, std::move(retained), true);
}

}  // namespace

cl_command_queue checked_queue(void* queue) {
  if (queue == nullptr) reject("the OpenCL queue is null");
  return static_cast<cl_command_queue>(queue);
}

std::unique_ptr<Device> open_device(const Api& api, cl_device_id device,
                                    const DeviceSettings& settings) {
  auto shared = std::make_shared<Shared>(api, create_context(api, device), device, settings);
  return std::make_unique<OpenClDevice>(shared, create_queue(api, shared->context.get(), device),
                                        false);
}

std::unique_ptr<Device> borrow_device(const Api& api, const DeviceSettings& settings) {
  cl_command_queue queue = checked_queue(settings.borrowed->queue);
  auto* context = api.value<cl_context>(queue, CL_QUEUE_CONTEXT);
  if (settings.borrowed->context != nullptr && settings.borrowed->context != context) {
    reject("the queue belongs to another OpenCL context");
  }
  auto* device = api.value<cl_device_id>(queue, CL_QUEUE_DEVICE);
  check(api.retain_context(context), "clRetainContext");
  Owned<cl_context> retained(context, api.release_context);
  return borrow_queue(std::make_shared<Shared>(api, std::move(retained), device, settings), queue);
}

}  // namespace autokernel::runtime::opencl
