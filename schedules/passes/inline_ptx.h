// PTX that Halide cannot emit. A pass leaves a call in the kernel, whose name carries the text, and
// the build replaces each call once LLVM has compiled the rest.
#pragma once

#include "schedules/passes/ir.h"

namespace autokernel::schedules {

// In `text`, $0 to $9 are the arguments, of 32 or 64 bits, and $r is the result. These calls keep
// their order. Text that starts with .reg, .param, .minnctapersm or .target moves to where PTX
// wants it.
Expr ptx_value(Halide::Type type, const std::string& text, const std::vector<Expr>& arguments = {});
Stmt ptx(const std::string& text, const std::vector<Expr>& arguments = {});

// The same for an instruction whose result follows from its arguments. It may be used in a Func.
Expr ptx_function(Halide::Type type, const std::string& text, const std::vector<Expr>& arguments);

// A value that a whole warp shares. Saying so keeps it in uniform registers.
Expr warp_uniform(const Expr& value);

// Of a buffer's first element, in a kernel that with_device_address() has been given.
Expr device_address(const std::string& buffer);
Stmt with_device_address(const std::string& buffer, const Stmt& kernel);

// The text of such a call; empty for any other.
std::string ptx_in(const ir::Call* call);

// Has the compiler leave registers for `blocks` blocks on a multiprocessor, in each kernel that has
// a loop over `variable`. Other back ends ignore it.
void keep_blocks_resident(const Halide::Pipeline& pipeline, const std::string& variable, int blocks,
                          const Halide::Target& target);

std::string with_inline_ptx_expanded(const std::string& source);

}  // namespace autokernel::schedules
