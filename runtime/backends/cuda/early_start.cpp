#include "runtime/backends/cuda/early_start.h"

#include <algorithm>
#include <array>
#include <string_view>

namespace autokernel::runtime::cuda {
namespace {

// A kernel of few blocks leaves most of the device idle, so it lets the next one take its place
// early.
constexpr const char* kWait =
    "\tgriddepcontrol.wait;\n"
    "\t{ .reg .b32 blocks, side; .reg .pred few; mov.u32 blocks, %nctaid.x; mov.u32 side, "
    "%nctaid.y; "
    "mul.lo.u32 blocks, blocks, side; mov.u32 side, %nctaid.z; mul.lo.u32 blocks, blocks, side; "
    "setp.le.u32 few, blocks, 40; @few griddepcontrol.launch_dependents; }\n";

bool starts_with(std::string_view line, std::string_view start) {
  return line.substr(0, start.size()) == start;
}

// Arithmetic on the arguments.
bool may_come_first(std::string_view line) {
  if (line.empty()) return true;
  if (line.find(';') != line.rfind(';')) return false;
  constexpr std::array kHarmless{"\t.reg ", "\t//",   "// ",     "\tld.param.", "\tmov.", "\tcvt",
                                 "\tadd.",  "\tsub.", "\tneg.",  "\tmul.",      "\tmad.", "\tmin.",
                                 "\tmax.",  "\tand.", "\tor.",   "\txor.",      "\tnot.", "\tshl.",
                                 "\tshr.",  "\tbfe.", "\tsetp.", "\tselp."};
  return std::any_of(kHarmless.begin(), kHarmless.end(),
                     [&](const char* start) { return starts_with(line, start); });
}

// Kernels with a producer warp place their own waits, after their set-up.
bool waits_by_itself(std::string_view from_its_start) {
  const std::string_view body = from_its_start.substr(0, from_its_start.find(".entry "));
  return body.find("griddepcontrol.wait") < body.find("ld.global");
}

}  // namespace

bool prepare_for_early_start(std::string& ptx) {
  const bool is_for_hopper = ptx.find("\n.target sm_90") != std::string::npos;
  std::string result;
  result.reserve(ptx.size() + 256);
  bool in_header = false, must_wait = false;
  for (size_t start = 0, end = 0; start < ptx.size(); start = end + 1) {
    end = std::min(ptx.find('\n', start), ptx.size());
    const std::string_view line = std::string_view(ptx).substr(start, end - start);
    for (const char* old : {"\tshfl.", "\tvote."}) {
      if (starts_with(line, old) && line.find(".sync") == std::string_view::npos) return false;
    }
    if (must_wait && !may_come_first(line)) {
      result += kWait;
      must_wait = false;
    }
    if (!is_for_hopper && starts_with(line, ".version")) {
      result += ".version 8.0";
    } else if (!is_for_hopper && starts_with(line, ".target")) {
      result += ".target sm_90";
    } else if (const size_t at = line.find("ld.global.nc"); at != std::string_view::npos) {
      // The assembler takes such memory for constant, and may read it before the wait.
      result.append(line.substr(0, at)).append("ld.global").append(line.substr(at + 12));
    } else {
      result += line;
    }
    in_header |= line.find(".entry ") != std::string_view::npos;
    if (in_header && line == "{")
      in_header = false, must_wait = !waits_by_itself(std::string_view(ptx).substr(start));
    result += '\n';
  }
  ptx = std::move(result);
  return true;
}

}  // namespace autokernel::runtime::cuda
