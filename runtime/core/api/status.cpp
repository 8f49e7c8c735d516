#include "autokernel/status.h"

#include <cstring>

namespace {

// Plain bytes: a thread-local destructor would run after our library was unloaded.
thread_local char last_error[AK_MESSAGE_SIZE];

}  // namespace

const char* ak_last_error() { return last_error; }

void ak_set_last_error(const char* message) {
  if (message == nullptr) message = "";
  const size_t length = strnlen(message, AK_MESSAGE_SIZE - 1);
  std::memmove(last_error, message, length);
  last_error[length] = '\0';
}

const char* ak_version() { return AUTOKERNEL_VERSION; }
