#include "schedules/passes/matrix_ptx.h"

#include "schedules/passes/async_staging.h"
#include "schedules/passes/inline_ptx.h"

namespace autokernel::schedules {
namespace {

using std::to_string;

// One instruction takes a slice of 32 bytes of K.
constexpr int kSlicesInRow = kMatrixRowBytes / 32;

int sum_count(const MatrixTile& tile) { return tile.warp_rows * tile.warp_columns / 32; }
int slices_of(const MatrixProduct& product) {
  return product.depth * product.element.type.bytes() / 32;
}

bool is_tf32(const MatrixProduct& product) { return product.element.type.bits() == 32; }

// "k16.f32.f16.f16", with `layouts` after the shape.
std::string shape_and_types(const MatrixProduct& product, const std::string& layouts) {
  const std::string half = product.element.type.is_bfloat() ? ".bf16" : ".f16";
  const std::string type = is_tf32(product) ? ".tf32" : half;
  return (is_tf32(product) ? "k8" : "k16") + layouts + ".f32" + type + type;
}

// An operand's tile in shared memory.
struct Panels : MatrixOperand {
  Panels(const MatrixOperand& operand, int extent, int depth)
      : MatrixOperand(operand), bytes((dense_along_k ? extent : depth) * kMatrixRowBytes) {}

  int bytes;  // Of one.
};

// wgmma's descriptor of a swizzled tile: its address, the distance between panels, and that between
// groups of eight rows, each in units of 16 bytes. As a register, for the instruction's text.
std::string descriptor(const std::string& name, const std::string& address, const Panels& tile,
                       int slice) {
  const int offset = tile.dense_along_k
                         ? slice / kSlicesInRow * tile.bytes + slice % kSlicesInRow * 32
                         : slice * 16 * kMatrixRowBytes;
  const int panels = tile.dense_along_k ? 1 : tile.bytes / 16;
  constexpr int kGroupsAndSwizzle = 8 * kMatrixRowBytes / 16 | 1 << 30;
  return "add.s32 low, " + address + ", " + to_string(panels << 16 | offset / 16) + "; mov.b64 " +
         name + ", {low, " + to_string(kGroupsAndSwizzle) + "}; ";
}

Stmt multiply_by_warp_groups(const MatrixProduct& product, const MatrixStep& step) {
  const MatrixTile& tile = product.tile;
  const Panels a(product.a, tile.rows, product.depth), b(product.b, tile.columns, product.depth);
  std::string transposes;
  for (const Panels* operand : {&a, &b}) {
    if (!is_tf32(product) && !operand->in_fragments)
      transposes += operand->dense_along_k ? ", 0" : ", 1";
  }
  std::string text = "{ .reg .b32 low; .reg .b64 left, right; wgmma.fence.sync.aligned;\n\t";
  for (int slice = 0; slice < slices_of(product); ++slice) {
    text += descriptor("right", "$0", b, slice);
    if (!a.in_fragments) text += descriptor("left", "$1", a, slice);
    text += "wgmma.mma_async.sync.aligned.m64n" + to_string(tile.columns) +
            shape_and_types(product, "") + " " + fragment_list(product.sums, 0, sum_count(tile)) +
            ", " + (a.in_fragments ? fragment_list(a.func, 4 * slice, 4) : "left") + ", right, " +
            (step.overwrites && slice == 0 ? "0" : "1") + ", 1, 1" + transposes + ";\n\t";
  }
  text += "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned " +
          to_string(step.finishes ? 0 : 1) + "; }";
  std::vector<Expr> addresses{slot_address(b.func) >> 4};
  if (!a.in_fragments) {
    const int group_bytes = a.dense_along_k ? 64 * kMatrixRowBytes : a.bytes;
    addresses.push_back((slot_address(a.func) + warp_uniform(step.thread / 128) * group_bytes) >>
                        4);
  }
  return ir::Block::make(ptx(".target sm_90a"), ptx(text, addresses));
}

// Loads 16 rows or columns by one slice of K, as four squares of 8 by 16 bytes. Each eighth of the
// warp addresses one. mma.sync wants them down and then along K for A, and the other way for B.
Stmt load_fragments(const Panels& operand, const std::string& into, const Expr& warp_start,
                    int start, int slice, const Expr& lane, bool second_is_along_k) {
  const Expr low = (lane >> 3) & 1;
  const Expr high = lane >> 4;
  const Expr along_k = second_is_along_k ? low : high;
  const Expr across = second_is_along_k ? high : low;
  const Expr line = lane & 7;
  int fixed = 16 * slice * kMatrixRowBytes;
  Expr offset;
  if (operand.dense_along_k) {
    fixed = slice / kSlicesInRow * operand.bytes + start * kMatrixRowBytes;
    offset = (warp_start + across * 8 + line) * kMatrixRowBytes +
             ((along_k + 2 * (slice % kSlicesInRow)) ^ line) * 16;
  } else {
    fixed += start / 64 * operand.bytes;
    const Expr square = (warp_start + start % 64) / 8 + across;
    offset = (square >> 3) * operand.bytes + (along_k * 8 + line) * kMatrixRowBytes +
             ((square & 7) ^ line) * 16;
  }
  return ptx(std::string("ldmatrix.sync.aligned.m8n8.x4") +
                 (operand.dense_along_k ? "" : ".trans") + ".shared.b16 " + into + ", [$0+" +
                 to_string(fixed) + "];",
             {slot_address(operand.func) + offset});
}

Stmt multiply_by_warps(const MatrixProduct& product, const MatrixStep& step) {
  const MatrixTile& tile = product.tile;
  const Panels a(product.a, tile.rows, product.depth), b(product.b, tile.columns, product.depth);
  const int down = tile.warp_rows / 16, across = tile.warp_columns / 8;
  const int warps_across = tile.columns / tile.warp_columns;
  const Expr warp = step.thread / 32, lane = step.thread & 31;
  const std::string left = product.sums + "_left", right = product.sums + "_right";
  std::vector<Stmt> work{declare_fragments(left, 4 * down), declare_fragments(right, 2 * across)};
  if (step.overwrites) work.push_back(zero_sums(product));
  for (int slice = 0; slice < slices_of(product); ++slice) {
    for (int i = 0; i < down && !a.in_fragments; ++i) {
      work.push_back(load_fragments(a, fragment_list(left, 4 * i, 4),
                                    warp / warps_across * tile.warp_rows, 16 * i, slice, lane,
                                    false));
    }
    for (int j = 0; j < across / 2; ++j) {
      work.push_back(load_fragments(b, fragment_list(right, 4 * j, 4),
                                    warp % warps_across * tile.warp_columns, 16 * j, slice, lane,
                                    true));
    }
    std::string text;
    for (int i = 0; i < down * across; ++i) {
      const std::string sums = fragment_list(product.sums, 4 * i, 4);
      text +=
          "mma.sync.aligned.m16n8" + shape_and_types(product, ".row.col") + ".f32 " + sums + ", " +
          (a.in_fragments ? fragment_list(a.func, (i / across * slices_of(product) + slice) * 4, 4)
                          : fragment_list(left, i / across * 4, 4)) +
          ", " + fragment_list(right, i % across * 2, 2) + ", " + sums + ";\n\t";
    }
    work.push_back(ptx(text));
  }
  return ir::Block::make(work);
}

}  // namespace

Stmt zero_sums(const MatrixProduct& product) {
  std::string text;
  for (int i = 0; i < sum_count(product.tile); ++i)
    text += "mov.b32 " + fragment_name(product.sums, i) + ", 0; ";
  return ptx(text);
}

Stmt multiply_step(const MatrixProduct& product, const MatrixStep& step) {
  return (product.tile.by_warp_groups ? multiply_by_warp_groups : multiply_by_warps)(product, step);
}

}  // namespace autokernel::schedules
