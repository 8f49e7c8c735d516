#include "runtime/call/bound_call.h"
#include "runtime/core/shared_library.h"

using namespace autokernel;
using namespace autokernel::runtime;

struct ak_registry {
  std::vector<const ak_op*> ops;

  const ak_op* find(const char* name) const {
    const auto found = std::find_if(ops.begin(), ops.end(), [name](const ak_op* op) {
      return std::strcmp(op->name, name) == 0;
    });
    return found != ops.end() ? *found : nullptr;
  }
};

ak_status ak_registry_create(ak_registry** registry) {
  return guarded([&] {
    ak_registry*& result = present(registry, "registry");
    result = new ak_registry;
  });
}

void ak_registry_destroy(ak_registry* registry) { delete registry; }

ak_status ak_registry_add(ak_registry* registry, const ak_op* op) {
  return guarded_for(op, [&](const ak_op& definition) {
    const ak_op* existing = present(registry, "registry").find(definition.name);
    if (existing == nullptr) {
      registry->ops.push_back(op);
    } else if (existing != op) {
      reject("the registry has another op of this name");
    }
  });
}

ak_status ak_registry_load(ak_registry* registry, const char* path) {
  return guarded([&] {
    ak_registry extended = present(registry, "registry");
    // A bare name would be searched for, and might find another file.
    const std::string file =
        concat(std::strchr(&present(path, "path"), '/') != nullptr ? "" : "./", path);
    decltype(&ak_op_library) list = nullptr;
    SharedLibrary("op library", {file.c_str()}).bind(list, "ak_op_library");
    for (int32_t index = 0; const ak_op* op = list(index); ++index) {
      const ak_status status = ak_registry_add(&extended, op);
      if (status != AK_OK) fail(status, path, ": ", ak_last_error());
    }
    *registry = std::move(extended);
  });
}

ak_status ak_registry_find(const ak_registry* registry, const char* name, const ak_op** op) {
  return guarded([&] {
    present(op, "op") = present(registry, "registry").find(&present(name, "name"));
    if (*op != nullptr) return;
    const std::string names =
        joined(registry->ops, ", ", [](const ak_op* known) { return known->name; });
    reject("there is no op \"", name, "\"; the registry has ", names.empty() ? "none" : names);
  });
}

int32_t ak_registry_count(const ak_registry* registry) {
  return registry != nullptr ? static_cast<int32_t>(registry->ops.size()) : 0;
}

const ak_op* ak_registry_at(const ak_registry* registry, int32_t index) {
  return index >= 0 && index < ak_registry_count(registry) ? registry->ops[index] : nullptr;
}
