#include "schedules/passes/turing.h"

#include <regex>
#include <sstream>
#include <utility>

#include "schedules/passes/ir.h"

namespace autokernel::schedules {
namespace {

constexpr const char* kTuring = "lowered_for_turing";

// $1 to $4 are the sums, $5 to $8 are A's registers, and $9 and $10 are B's.
std::regex product_of(const std::string& shape_and_types) {
  const std::string two = R"((%\w+),(%\w+))", four = R"(\{)" + two + "," + two + R"(\})";
  return std::regex(R"(mma\.sync\.aligned\.)" + shape_and_types + " " + four + ", " + four +
                    R"(, \{)" + two + R"(\}, \{.*?\};)");
}

// The registers of an Ampere fragment are those of Turing's smaller ones, down and then along K.
std::string with_shallower_products(std::string line) {
  static const std::regex halves = product_of(R"(m16n8k16\.row\.col\.f32\.f16\.f16\.f32)");
  static const std::regex bytes = product_of(R"(m16n8k32\.row\.col\.s32\.[su]8\.s8\.s32)");
  const std::string half = "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {$1,$2,$3,$4}, ";
  line = std::regex_replace(
      line, halves,
      half + "{$5,$6}, {$9}, {$1,$2,$3,$4}; " + half + "{$7,$8}, {$10}, {$1,$2,$3,$4};");
  const std::string quarter = std::string("mma.sync.aligned.m8n8k16.row.col.s32.") +
                              (line.find(".u8.") != std::string::npos ? "u8" : "s8") + ".s8.s32 ";
  return std::regex_replace(line, bytes,
                            quarter + "{$1,$2}, {$5}, {$9}, {$1,$2}; " +       //
                                quarter + "{$3,$4}, {$6}, {$9}, {$3,$4}; " +   //
                                quarter + "{$1,$2}, {$7}, {$10}, {$1,$2}; " +  //
                                quarter + "{$3,$4}, {$8}, {$10}, {$3,$4};");
}

std::string with_single_roundings(const std::string& line) {
  static const std::regex pair(R"(cvt\.rn\.f16x2\.f32 (\S+), (\S+), (\S+);)");
  return std::regex_replace(line, pair,
                            "{ .reg .b16 low, high; cvt.rn.f16.f32 high, $2; "
                            "cvt.rn.f16.f32 low, $3; mov.b32 $1, {low, high}; }");
}

class Copies {
 public:
  std::string load_for(const std::string& line) {
    static const std::regex copy(
        R"(\t(.*)cp\.async\.c[ag]\.shared\.global\S* \[(\S+)\+(\d+)\], \[from\], 16, zeros; \})");
    std::smatch parts;
    if (!std::regex_match(line, parts, copy)) stop(kTuring, "it has an unknown copy: " + line);
    const std::string name = "%copy" + std::to_string(count_++) + "_";
    const auto word = [&](int index) { return name + std::to_string(index); };
    const std::string vector = "{" + word(0) + "," + word(1) + "," + word(2) + "," + word(3) + "}";
    std::string text =
        "\t.reg .b32 " + name + "<5>; mov.b32 " + word(4) + ", " + parts.str(2) + ";";
    for (int index = 0; index < 4; ++index) text += " mov.b32 " + word(index) + ", 0;";
    stores_ += "\tst.shared.v4.b32 [" + word(4) + "+" + parts.str(3) + "], " + vector + ";\n";
    return text + "\n\t" + parts.str(1) + "@!zeros ld.global.v4.b32 " + vector + ", [from]; }";
  }

  std::string take_stores() { return std::exchange(stores_, ""); }

 private:
  int count_ = 0;
  std::string stores_;
};

}  // namespace

std::string lowered_for_turing(const std::string& ptx) {
  std::istringstream lines(ptx);
  std::string result;
  Copies copies;
  for (std::string line; std::getline(lines, line);) {
    const auto has = [&](const char* text) { return line.find(text) != std::string::npos; };
    const bool ends_copies = has("cp.async.commit_group") || has("cp.async.wait_");
    const bool is_label = ir::starts_with(line, "$L");
    if (ends_copies || is_label || has("bra") || has("brx.") || has("bar.") || has("ret;"))
      result += copies.take_stores();
    if (ends_copies) continue;
    if (has("cp.async.")) line = copies.load_for(line);
    if (has("mma.sync.")) line = with_shallower_products(line);
    if (has("f16x2.f32")) line = with_single_roundings(line);
    if (line == ".target sm_80") line = ".target sm_75";
    for (const char* newer : {".bf16", ".tf32", "m16n8k16", "m16n8k32", ".target sm_9"}) {
      if (has(newer)) stop(kTuring, "Turing cannot run " + line);
    }
    result += line + '\n';
  }
  return result;
}

}  // namespace autokernel::schedules
