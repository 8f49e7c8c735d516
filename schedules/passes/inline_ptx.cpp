#include "schedules/passes/inline_ptx.h"

#include <sstream>

#include "schedules/passes/ptx_repairs.h"

namespace autokernel::schedules {
namespace {

constexpr std::string_view kPrefix = "ak_ptx_";
constexpr std::string_view kDigits = "0123456789abcdef";

// The text that the call's name spells, from `start` on.
std::string decoded(const std::string& line, size_t start) {
  std::string text;
  for (size_t at = start; at + 1 < line.size() && kDigits.find(line[at]) != std::string::npos;
       at += 2) {
    text += static_cast<char>(kDigits.find(line[at]) * 16 + kDigits.find(line[at + 1]));
  }
  return text;
}

std::string between(const std::string& line, size_t start, char end) {
  start = line.find_first_not_of(" \t", start);
  return line.substr(start, line.find(end, start) - start);
}

// LLVM writes a call as a block that stores each parameter, calls, and loads the result. Empty if
// the call is not one of ours.
std::string instruction_for(const std::vector<std::string>& block) {
  std::string text;
  std::vector<std::pair<std::string, std::string>> operands;
  for (const std::string& line : block) {
    if (const size_t name = line.find(kPrefix); name != std::string::npos) {
      text = decoded(line, name + kPrefix.size());
    } else if (line.find("st.param") != std::string::npos) {
      operands.emplace_back("$" + between(line, line.find("[param") + 6, ']').substr(0, 1),
                            between(line, line.find("],") + 2, ';'));
    } else if (line.find("ld.param") != std::string::npos) {
      operands.emplace_back("$r", between(line, line.find('%'), ','));
    }
  }
  for (const auto& [place, operand] : operands) text = ir::replace_all(text, place, operand);
  if (text.find('$') != std::string::npos) stop("inline PTX", "an operand is missing in " + text);
  return text;
}

std::string encoded(const std::string& text) {
  std::string name(kPrefix);
  for (const unsigned char byte : text) name += {kDigits[byte / 16], kDigits[byte % 16]};
  return name;
}

}  // namespace

Expr ptx_value(Halide::Type type, const std::string& text, const std::vector<Expr>& arguments) {
  return ir::Call::make(type, encoded(text), arguments, ir::Call::Extern);
}

Expr ptx_function(Halide::Type type, const std::string& text, const std::vector<Expr>& arguments) {
  return ir::Call::make(type, encoded(text), arguments, ir::Call::PureExtern);
}

Expr warp_uniform(const Expr& value) {
  return ptx_function(value.type(), "shfl.sync.idx.b32 $r, $0, 0, 31, -1;", {value});
}

Stmt ptx(const std::string& text, const std::vector<Expr>& arguments) {
  return ir::Evaluate::make(ptx_value(Halide::Int(32), text, arguments));
}

Expr device_address(const std::string& buffer) {
  return ir::Variable::make(Halide::UInt(64), buffer + ".address");
}

Stmt with_device_address(const std::string& buffer, const Stmt& kernel) {
  const Expr descriptor =
      ir::Variable::make(Halide::type_of<halide_buffer_t*>(), buffer + ".buffer");
  return ir::LetStmt::make(
      buffer + ".address",
      ir::Call::make(Halide::UInt(64), ir::Call::buffer_get_device, {descriptor}, ir::Call::Extern),
      kernel);
}

std::string ptx_in(const ir::Call* call) {
  return call->name.rfind(kPrefix, 0) == 0 ? decoded(call->name, kPrefix.size()) : "";
}

void keep_blocks_resident(const Halide::Pipeline& pipeline, const std::string& variable, int blocks,
                          const Halide::Target& target) {
  if (!target.has_feature(Halide::Target::CUDA)) return;
  add_pass(pipeline, [variable, blocks](const Stmt& statement) {
    return replace_loops(statement, "keep_blocks_resident", variable, [&](const ir::For* loop) {
      return ir::Block::make(ptx(".minnctapersm " + std::to_string(blocks)), loop);
    });
  });
}

std::string with_inline_ptx_expanded(const std::string& source) {
  std::istringstream lines(source);
  std::string result;
  std::string target;
  size_t kernel_brace = 0;
  for (std::string line; std::getline(lines, line);) {
    if (ir::starts_with(line, ".extern .func") && line.find(kPrefix) != std::string::npos) {
      while (line.find(';') == std::string::npos && std::getline(lines, line)) continue;
      continue;
    }
    if (line.find("{ // callseq") == std::string::npos) {
      if (line == "{") kernel_brace = result.size();
      result += line + '\n';
      continue;
    }
    std::vector<std::string> block{line};
    while (line.find("} // callseq") == std::string::npos && std::getline(lines, line))
      block.push_back(line);
    const std::string text = instruction_for(block);
    if (text.empty()) {
      for (const std::string& kept : block) result += kept + '\n';
    } else if (ir::starts_with(text, ".target")) {
      target = std::max(target, text);
    } else if (ir::starts_with(text, ".minnctapersm")) {
      result.insert(kernel_brace, text + '\n');
      kernel_brace += text.size() + 1;
    } else if (ir::starts_with(text, ".param")) {
      result.insert(result.rfind("\n)", kernel_brace), ",\n\t" + text);
      kernel_brace += text.size() + 3;
    } else if (ir::starts_with(text, ".reg")) {
      // LLVM may have copied the call.
      if (result.find(text, kernel_brace) == std::string::npos)
        result.insert(kernel_brace + 2, '\t' + text + '\n');
    } else {
      result += '\t' + text + '\n';
    }
  }
  return with_narrow_stores_truncated(with_header_for(result, target));
}

}  // namespace autokernel::schedules
