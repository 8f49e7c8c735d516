#include "runtime/backends/metal/pipelines.h"

#include <cstdlib>

#include "autokernel/op.hpp"

namespace autokernel::runtime::metal {

Pipelines::Pipelines(const Api& api, Id device, const DeviceSettings& settings)
    : api_(api),
      device_(device),
      tracer_(settings.tracer),
      metallib_(load_metallib(settings.metallib != nullptr ? settings.metallib
                                                           : std::getenv("AUTOKERNEL_METALLIB"))) {}

Owned Pipelines::load_metallib(const char* path) const {
  if (path == nullptr || *path == '\0') return api_.adopted(nullptr);
  const Api::Pool pool(api_);
  Id url = api_.file_url(api_.class_named("NSURL"), api_.string_of(path));
  Id error = nullptr;
  Owned library = api_.adopted(api_.new_library_with_url(device_, url, &error));
  if (!library) fail(AK_UNAVAILABLE, "cannot load ", path, ": ", api_.describe_error(error));
  return library;
}

Owned Pipelines::function_in(Id library, const char* name) const {
  return api_.adopted(api_.new_function(library, api_.string_of(name)));
}

// A function's name holds a hash of its source, so another build's metallib cannot be mistaken for
// this one's.
Owned Pipelines::library_for(const ak_kernel& kernel, const char* function) const {
  Owned library = api_.adopted(nullptr);
  tracer_.record(AK_EVENT_BUILD, AK_BACKEND_METAL, [&](ak_event& event) {
    const Api::Pool pool(api_);
    const bool cached = function_in(metallib_.get(), function) != nullptr;
    library = cached ? api_.retained(metallib_.get()) : compile(kernel);
    event.kernel = kernel.name;
    event.detail = cached ? "cached" : "compiled";
  });
  return library;
}

Owned Pipelines::compile(const ak_kernel& kernel) const {
  const Owned options = api_.adopted(api_.make(api_.class_named("MTLCompileOptions")));
  api_.set_fast_math(options.get(), 0);  // It would assume NaN and infinity away.
  Id error = nullptr;
  Owned library = api_.adopted(api_.new_library_with_source(
      device_, api_.string_of(unpacked(kernel.source).c_str()), options.get(), &error));
  // A library may come with an error, which then holds warnings.
  if (!library) fail(AK_DEVICE_ERROR, "building ", kernel.name, ": ", api_.describe_error(error));
  return library;
}

const Pipelines::Pipeline& Pipelines::get(const ak_kernel& kernel, const char* function) {
  const auto make_state = [&](const Owned& library) {
    const Api::Pool pool(api_);
    const Owned entry = function_in(library.get(), function);
    if (!entry) fail(AK_DEVICE_ERROR, "Metal finds no function ", function, " in ", kernel.name);
    Id error = nullptr;
    Owned state = api_.adopted(api_.new_pipeline(device_, entry.get(), &error));
    if (!state) {
      fail(AK_DEVICE_ERROR, "making a pipeline state for ", kernel.name, ": ",
           api_.describe_error(error));
    }
    const auto limit = static_cast<int64_t>(api_.most_threads(state.get()));
    return Pipeline{std::move(state), limit};
  };
  return cache_.function(
      kernel, function, [&] { return library_for(kernel, function); }, make_state);
}

}  // namespace autokernel::runtime::metal
