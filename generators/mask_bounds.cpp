#include "schedules/contract.h"
#include "schedules/ops/attention_tiles.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// What attention's tiles can skip of a mask, for each block of rows. Keys outside one range are
// left out of every row, and those inside another have 0 in every row.
class MaskBounds : public Generator<MaskBounds> {
 public:
  GeneratorParam<std::string> types{"types", "f16"};

  Input<Buffer<uint16_t, 3>> mask{"mask"};  // (key, row, batch)
  Input<int> rows{"rows"}, minus_infinity{"minus_infinity"};
  Output<Buffer<int32_t, 3>> bounds{"bounds"};  // (MaskBound, block, batch)

  void generate() {
    constexpr int kLive = 1, kNonzero = 2, kRun = MaskStages::kRun, kLanes = MaskStages::kLanes;
    const Var key("key"), lane("lane"), block("block"), batch("batch"), which("which");
    auto& [kinds, shares, found] = stages_;
    const RDom row(0, kRun, 0, (rows - 1) / kRun + 1, "row");
    const Expr own = min(block * rows + min(row.y * kRun + row.x, rows - 1), mask.height() - 1);
    const Expr bits =
        cast<int>(mask(key, unsafe_promise_clamped(own, 0, mask.height() - 1), batch));
    kinds(key, block, batch) = 0;
    kinds(key, block, batch) = kinds(key, block, batch) | select(bits != minus_infinity, kLive, 0) |
                               select((bits & 0x7fff) != 0, kNonzero, 0);

    const RDom turn(0, (mask.width() - 1) / kLanes + 1, "turn"), each(0, kLanes, "each");
    const Expr at = turn * kLanes + lane, is_inside = at < mask.width();
    const Expr kind = kinds(min(at, mask.width() - 1), block, batch);
    const Expr is_live = is_inside && (kind & kLive) != 0,
               is_plain = is_inside && (kind & kNonzero) == 0;
    shares(lane, block, batch) = nothing();
    shares(lane, block, batch) = merged(
        shares(lane, block, batch),
        {select(is_live, at, INT32_MAX), select(is_live, at + 1, 0),
         select(is_plain, at, INT32_MAX), select(is_plain, at + 1, 0), select(is_plain, 1, 0)});
    found(block, batch) = nothing();
    found(block, batch) = merged(found(block, batch), shares(each, block, batch));

    const Tuple all = found(block, batch);
    // An even end lets the tiles read pairs.
    const Expr end = (all[kEndOfLive] + 1) / 2 * 2;
    const Expr has_gaps = all[kEndOfPlain] - all[kFirstPlain] != all[kPlainCount];
    bounds(which, block, batch) = mux(which, {min(all[kFirstLive], end), end, all[kFirstPlain],
                                              select(has_gaps, 0, all[kEndOfPlain])});
  }

  void schedule() {
    any_strides({mask, bounds});
    schedule_mask_bounds(stages_, bounds);
  }

 private:
  static constexpr int kFirstLive = contract::kFirstLive, kEndOfLive = contract::kEndOfLive,
                       kFirstPlain = contract::kFirstPlain, kEndOfPlain = contract::kEndOfPlain,
                       kPlainCount = contract::kMaskBounds;

  static Tuple nothing() { return {INT32_MAX, 0, INT32_MAX, 0, 0}; }
  static Tuple merged(const Tuple& a, const Tuple& b) {
    return {min(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), max(a[3], b[3]), a[4] + b[4]};
  }

  MaskStages stages_;
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::MaskBounds, mask_bounds)
