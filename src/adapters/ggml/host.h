// ggml's headers, and how the plug-in reports to its host.
#pragma once

#include <ggml-backend-impl.h>
#include <ggml-impl.h>

#include <cstdio>

#include "autokernel/autokernel.hpp"

namespace autokernel::ggml {

constexpr const char* kName = "AutoKernel";

// Not through ggml's log, which llama.cpp's programs often silence.
inline void complain(const std::string& text) {
  std::fprintf(stderr, "%s: %s\n", kName, text.c_str());
}

// Empty if the ggml in this process is the one that the plug-in was built for.
std::string incompatibility();

}  // namespace autokernel::ggml
