// What a Func's stages do, read from their formulas.
#pragma once

#include "schedules/default/reducer.h"

namespace autokernel::schedules::nests {

// A read of another Func or of a buffer, with no lets left in its indices.
struct Read {
  std::string name;
  Values indices;
};

// Those that are alike count once.
std::vector<Read> distinct_reads(const ir::Function& func, const ir::Definition& stage);

// A histogram or a scan: one of its points cannot be computed alone.
bool scatters(const ir::Function& func);

// A reduction with two axes that each share an operand, as a matmul's do.
bool is_contraction(const ir::Function& func);

// Whether some read moves both with `rvar` and with an axis, as a stencil's does.
bool is_window(const ir::Function& func, const ir::Definition& stage, const std::string& rvar);

// A guess, where the extent is not a constant.
int usual_extent(const Expr& extent);

// An update that walks along one axis, and reads no point of its own that lies ahead.
struct Scan {
  size_t axis;
  int direction;  // 1 or -1.
};
std::optional<Scan> scan_of(const ir::Function& func, const ir::Definition& stage);

// The reducer of a reduction or a histogram. For a scan, it joins each point to the one before.
std::optional<Reducer> reducer_of(const ir::Function& func, const ir::Definition& stage);

// Gives a Func's updates to a new one, which is computed for each point as the first stores it.
void reduce_point_by_point(ir::Function func);

// Hides each reduction's values from Halide until they have been lowered. It would shorten the
// loops where a boundary condition adds zeros, and so give neighbouring points different loops.
constexpr const char* kHidden = "ak_hidden";
void hide_reductions(const Halide::Pipeline& pipeline);

// If the first update is a scan, it computes its own starting values, which saves a pass.
void start_within_scan(ir::Function func);

}  // namespace autokernel::schedules::nests
