#pragma once

#include "schedules/passes/ir.h"

namespace autokernel::schedules {

// Transposes the registers `square`, which hold as many vectors of type `row` as that has lanes.
Stmt transposed_square(const std::string& square, Halide::Type row);

// For a copy that reads along `outer` and writes along `inner`, a serial loop directly inside it of
// a constant multiple of `lanes`: where the input's stride is 1, loads squares of `lanes` vectors,
// and transposes them in registers. Stops the build if there is no such copy.
void transpose_in_registers(const Halide::Pipeline& pipeline, const std::string& outer,
                            const std::string& inner, int lanes);

}  // namespace autokernel::schedules
