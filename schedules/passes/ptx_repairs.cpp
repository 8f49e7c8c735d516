#include "schedules/passes/ptx_repairs.h"

#include <regex>
#include <sstream>

namespace autokernel::schedules {
namespace {

void replace_line(std::string& source, const std::string& start, const std::string& line) {
  const size_t at = source.find("\n" + start) + 1;
  source.replace(at, source.find('\n', at) - at, line);
}

}  // namespace

std::string with_header_for(std::string source, std::string target) {
  if (target.empty() && source.find("f16x2.f32") != std::string::npos) target = ".target sm_80";
  if (!target.empty()) {
    replace_line(source, ".target", target);
    const bool mixes_signs =
        source.find("k32.s32.u8.s8") != std::string::npos;  // In wgmma, from 8.4.
    replace_line(source, ".version",
                 target == ".target sm_80" ? ".version 7.5"
                 : mixes_signs             ? ".version 8.4"
                                           : ".version 8.0");
    return source;
  }
  // The oldest target and version lack these, and Halide does not ask for newer ones.
  const auto has = [&](const char* text) { return source.find(text) != std::string::npos; };
  const bool has_dots = has("\tdp4a.") || has("\tdp2a.");
  if (has_dots && has(".target sm_5")) replace_line(source, ".target", ".target sm_61");
  if ((has_dots || has("\tshfl.sync.") || has("\tbrx.idx")) && has(".version 4."))
    replace_line(source, ".version", ".version 6.0");
  return source;
}

std::string with_narrow_stores_truncated(const std::string& source) {
  const std::regex store(R"((\tst[.a-z]*\.b(8|16|32) \t\[.*\], )(%r(d?)\d+);)");
  std::istringstream lines(source);
  std::string result;
  for (std::string line; std::getline(lines, line);) {
    std::smatch parts;
    if (line.rfind("\tst.", 0) == 0 && std::regex_match(line, parts, store) &&
        (parts[2] != "32" || parts[4] == "d")) {
      const std::string to = parts[2] == "32" ? "32" : "16", from = parts[4] == "d" ? "64" : "32";
      line =
          parts.format("\t{ .reg .b" + to + " low; cvt.u" + to + ".u" + from + " low, $3;$1low; }");
    }
    result += line + '\n';
  }
  return result;
}

}  // namespace autokernel::schedules
