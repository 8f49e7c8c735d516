// Every message that the back end sends to Metal and Foundation.
#pragma once

#include <string>
#include <vector>

#include "runtime/backends/metal/objc.h"

namespace autokernel::runtime::metal {

struct Size {  // MTLSize.
  Count width;
  Count height;
  Count depth;
};

enum class Storage : Count { kShared = 0, kManaged = 1, kPrivate = 2 };
enum class CommandStatus : Count { kCompleted = 4, kError = 5 };
constexpr Count kNotPermitted = 7;  // An MTLCommandBufferError: an iOS app is in the background.
constexpr Count kUntracked = 1;     // An MTLHazardTrackingMode.

// MTLResourceOptions for a buffer whose hazards Metal tracks.
constexpr Count options_for(Storage storage) { return static_cast<Count>(storage) << 4; }

class Api : public ObjC {
 public:
  Api();
  Api(const Api&) = delete;
  Api& operator=(const Api&) = delete;

  std::vector<Owned> all_devices() const;

  // These need a Pool.
  Id string_of(const char* text) const;
  std::string text_of(Id string) const;
  std::string describe_error(Id error) const;

  // Rejects a caller's handle that is not a `kind`, which alone understands `selector`.
  void require_kind(Id object, void* selector, const char* name, const char* kind) const;

  // Foundation.
  Message<Id()> make{this, "new"};
  Message<Flag(void*)> responds_to{this, "respondsToSelector:"};
  Message<Id(const char*)> string_with_utf8{this, "stringWithUTF8String:"};
  Message<const char*()> utf8{this, "UTF8String"};
  Message<Id()> localized_description{this, "localizedDescription"};
  Message<Count()> error_code{this, "code"};
  Message<Id(Id)> file_url{this, "fileURLWithPath:"};
  Message<Count()> count{this, "count"};
  Message<Id(Count)> object_at{this, "objectAtIndex:"};
  Message<Id()> process_info{this, "processInfo"};
  Message<Id()> system_version{this, "operatingSystemVersionString"};

  // MTLDevice.
  Message<Id()> name{this, "name"};
  Message<uint64_t()> registry_id{this, "registryID"};
  Message<Flag()> is_low_power{this, "isLowPower"};
  Message<Flag()> has_unified_memory{this, "hasUnifiedMemory"};
  Message<Size()> largest_group{this, "maxThreadsPerThreadgroup"};
  Message<Count()> group_memory{this, "maxThreadgroupMemoryLength"};
  Message<Count()> largest_buffer{this, "maxBufferLength"};
  Message<uint64_t()> working_set{this, "recommendedMaxWorkingSetSize"};
  Message<Id()> new_queue{this, "newCommandQueue"};
  Message<Id(Count, Count)> new_buffer{this, "newBufferWithLength:options:"};
  Message<Id(Id, Id, Id*)> new_library_with_source{this, "newLibraryWithSource:options:error:"};
  Message<Id(Id, Id*)> new_library_with_url{this, "newLibraryWithURL:error:"};
  Message<Id(Id, Id*)> new_pipeline{this, "newComputePipelineStateWithFunction:error:"};

  // MTLCompileOptions, MTLLibrary and MTLComputePipelineState.
  Message<void(Flag)> set_fast_math{this, "setFastMathEnabled:"};
  Message<Id(Id)> new_function{this, "newFunctionWithName:"};
  Message<Count()> most_threads{this, "maxTotalThreadsPerThreadgroup"};

  // MTLBuffer. A queue has a device too.
  Message<Id()> device{this, "device"};
  Message<Count()> length{this, "length"};
  Message<void*()> contents{this, "contents"};
  Message<Storage()> storage{this, "storageMode"};
  Message<Count()> hazard_tracking{this, "hazardTrackingMode"};

  // MTLCommandQueue and MTLCommandBuffer.
  Message<Id()> command_buffer{this, "commandBuffer"};
  Message<Id()> compute_encoder{this, "computeCommandEncoder"};
  Message<Id()> blit_encoder{this, "blitCommandEncoder"};
  Message<void()> commit{this, "commit"};
  Message<void()> wait{this, "waitUntilCompleted"};
  Message<CommandStatus()> status{this, "status"};
  Message<Id()> error{this, "error"};

  // The encoders.
  Message<void(Id)> set_pipeline{this, "setComputePipelineState:"};
  Message<void(const void*, Count, Count)> set_bytes{this, "setBytes:length:atIndex:"};
  Message<void(Id, Count, Count)> set_buffer{this, "setBuffer:offset:atIndex:"};
  Message<void(Count, Count)> set_group_memory{this, "setThreadgroupMemoryLength:atIndex:"};
  Message<void(Size, Size)> dispatch{this, "dispatchThreadgroups:threadsPerThreadgroup:"};
  Message<void(Id, Count, Id, Count, Count)> copy{
      this, "copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:"};
  Message<void()> end_encoding{this, "endEncoding"};

 private:
  explicit Api(const SharedLibrary& framework);

  Id (*default_device_)() = nullptr;
  Id (*copy_all_devices_)() = nullptr;  // Null on iOS before 18.
};

}  // namespace autokernel::runtime::metal
