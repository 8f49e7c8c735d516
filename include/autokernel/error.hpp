// Errors are exceptions in C++, and become status codes at each C boundary.
#pragma once

#include <cstdio>
#include <new>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "autokernel/status.h"

namespace autokernel {

class Error : public std::runtime_error {
 public:
  Error(ak_status status, const std::string& message)
      : std::runtime_error(message), status_(status) {}
  ak_status status() const noexcept { return status_; }

 private:
  ak_status status_;
};

namespace detail {

template <class T>
void append(std::string& text, const T& part) {
  if constexpr (std::is_floating_point_v<T>) {
    char digits[32];
    std::snprintf(digits, sizeof digits, "%.9g", static_cast<double>(part));
    text += digits;
  } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    text += std::to_string(+part);
  } else {
    text += part;
  }
}

}  // namespace detail

// Joins strings and numbers.
template <class... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  (detail::append(text, parts), ...);
  return text;
}

// Each item's text, with `separator` between them.
template <class Items, class TextOf>
std::string joined(const Items& items, const char* separator, TextOf&& text_of) {
  std::string text;
  const char* before = "";
  for (const auto& item : items) text += concat(std::exchange(before, separator), text_of(item));
  return text;
}

template <class Items>
std::string joined(const Items& items, const char* separator) {
  return joined(items, separator, [](const auto& item) { return item; });
}

template <class... Parts>
[[noreturn]] void fail(ak_status status, const Parts&... parts) {
  throw Error(status, concat(parts...));
}

template <class... Parts>
[[noreturn]] void reject(const Parts&... parts) {
  fail(AK_INVALID_ARGUMENT, parts...);
}

// Throws what a C function reported.
inline void check(ak_status status) {
  if (status != AK_OK) throw Error(status, ak_last_error());
}

// Runs `body`, and turns what it throws into a status and AK_MESSAGE_SIZE bytes of `message`.
template <class Body>
ak_status capture(char* message, Body&& body) noexcept {
  const auto report = [message](ak_status status, const char* text) {
    std::snprintf(message, AK_MESSAGE_SIZE, "%s", text);
    return status;
  };
  try {
    body();
    return AK_OK;
  } catch (const Error& error) {
    return report(error.status(), error.what());
  } catch (const std::bad_alloc&) {
    return report(AK_OUT_OF_MEMORY, "out of host memory");
  } catch (const std::exception& error) {
    return report(AK_INTERNAL_ERROR, error.what());
  } catch (...) {
    return report(AK_INTERNAL_ERROR, "an unknown exception");
  }
}

// The whole body of a C function: what `body` throws becomes its status and ak_last_error().
template <class Body>
ak_status guarded(Body&& body) noexcept {
  char message[AK_MESSAGE_SIZE];
  const ak_status status = capture(message, body);
  if (status != AK_OK) ak_set_last_error(message);
  return status;
}

}  // namespace autokernel
