#include "schedules/passes/byte_triples.h"

namespace autokernel::schedules {
namespace {

constexpr int kRun = 16;

Expr shuffled(const std::vector<Expr>& vectors, int lanes, const std::function<int(int)>& source) {
  std::vector<int> indices(lanes);
  for (int i = 0; i < lanes; ++i) indices[i] = source(i);
  return ir::Shuffle::make(vectors, indices);
}

Expr runs_of(const Expr& bytes, int lanes, const std::function<int(int)>& source) {
  const Expr words = reinterpret(Halide::UInt(64, bytes.type().lanes() / 8), bytes);
  return reinterpret(bytes.type().with_lanes(lanes), shuffled({words}, lanes / 8, [&](int i) {
                       return 2 * source(i / 2) + i % 2;
                     }));
}

// Each lane from the vector that `which` names for its place in a run.
Expr blended(const std::vector<Expr>& three, const std::function<int(int)>& which) {
  const int lanes = three[0].type().lanes();
  Expr result = three[0];
  for (int next = 1; next < 3; ++next)
    result = shuffled({result, three[next]}, lanes,
                      [&](int i) { return which(i % kRun) == next ? lanes + i : i; });
  return result;
}

// Run r of 16 pixels is three runs of bytes, and a channel's bytes have other places in each.
Expr channel_of(const Expr& pixels, int channel) {
  const int lanes = pixels.type().lanes() / 3;
  std::vector<Expr> thirds(3);
  for (int third = 0; third < 3; ++third)
    thirds[third] = runs_of(pixels, lanes, [&](int run) { return 3 * run + third; });
  const Expr mixed = blended(thirds, [&](int place) { return (channel + 2 * place) % 3; });
  return shuffled({mixed}, lanes,
                  [&](int i) { return i / kRun * kRun + (3 * i + channel) % kRun; });
}

Expr pixels_of(const std::vector<Expr>& channels) {
  constexpr int kThirdOfOne = 11;  // Three times it is 1, modulo 16.
  const int lanes = channels[0].type().lanes();
  std::vector<Expr> placed(3), thirds(3);
  for (int channel = 0; channel < 3; ++channel) {
    placed[channel] = shuffled({channels[channel]}, lanes, [&](int i) {
      return i / kRun * kRun + (i + kRun - channel) * kThirdOfOne % kRun;
    });
  }
  for (int third = 0; third < 3; ++third)
    thirds[third] = blended(placed, [&](int place) { return (place + third) % 3; });
  return runs_of(ir::Shuffle::make_concat(thirds), 3 * lanes,
                 [&](int run) { return run % 3 * (lanes / kRun) + run / 3; });
}

}  // namespace

Stmt with_byte_triples_shuffled(const Stmt& statement) {
  return replace_nodes<ir::Shuffle>(statement, [](const ir::Shuffle* op) -> Expr {
    const int lanes = op->type.lanes();
    if (op->type.bits() != 8 || lanes % kRun != 0) return op;
    if (op->vectors.size() == 3 && op->is_interleave() && lanes % (3 * kRun) == 0)
      return pixels_of(op->vectors);
    const bool picks_channel = op->vectors.size() == 1 && op->is_slice() &&
                               op->slice_stride() == 3 &&
                               op->vectors[0].type().lanes() == 3 * lanes;
    return picks_channel ? channel_of(op->vectors[0], op->slice_begin()) : Expr(op);
  });
}

}  // namespace autokernel::schedules
