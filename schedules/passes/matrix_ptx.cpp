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
bool has_bytes(const MatrixProduct& product) { return product.element.type.bits() == 8; }

// "k16.f32.f16.f16", with `layouts` after the shape.
std::string shape_and_types(const MatrixProduct& product, const std::string& layouts) {
  if (has_bytes(product))
    return "k32" + layouts + (product.element.type.is_int() ? ".s32.s8.s8" : ".s32.u8.s8");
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
    if (product.element.type.bits() == 16 && !operand->in_fragments)
      transposes += operand->dense_along_k ? ", 0" : ", 1";
  }
  std::string text = "{ .reg .b32 low; .reg .b64 left, right; wgmma.fence.sync.aligned;\n\t";
  for (int slice = 0; slice < slices_of(product); ++slice) {
    text += descriptor("right", "$0", b, slice);
    if (!a.in_fragments) text += descriptor("left", "$1", a, slice);
    text += "wgmma.mma_async.sync.aligned.m64n" + to_string(tile.columns) +
            shape_and_types(product, "") + " " + fragment_list(product.sums, 0, sum_count(tile)) +
            ", " + (a.in_fragments ? fragment_list(a.func, 4 * slice, 4) : "left") + ", right, " +
            (step.overwrites && slice == 0 ? "0" : "1") + (has_bytes(product) ? "" : ", 1, 1") +
            transposes + ";\n\t";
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

// The registers of a B in fragments, for its `square` of 8 columns.
std::string held_columns(const MatrixProduct& product, int square, int slice) {
  const int halves = std::min(product.tile.columns / 8, 2);
  const int first = (square / halves * product.depth / 8 + 2 * slice) * halves + square % halves;
  return "{" + fragment_name(product.b.func, first) + "," +
         fragment_name(product.b.func, first + halves) + "}";
}

// Slices take turns between two sets of registers, so that one is loaded while the other is used.
std::string registers_of(const MatrixProduct& product, const char* side, int slice) {
  return product.sums + side + to_string(slice % 2);
}

Stmt load_slice(const MatrixProduct& product, const Expr& thread, int slice) {
  const MatrixTile& tile = product.tile;
  const Panels a(product.a, tile.rows, product.depth), b(product.b, tile.columns, product.depth);
  const int warps_across = tile.columns / tile.warp_columns;
  const Expr warp = thread / 32, lane = thread & 31;
  const std::string left = registers_of(product, "_left", slice),
                    right = registers_of(product, "_right", slice);
  std::vector<Stmt> work{declare_fragments(left, tile.warp_rows / 4),
                         declare_fragments(right, tile.warp_columns / 4)};
  for (int i = 0; i < tile.warp_rows / 16 && !a.in_fragments; ++i) {
    work.push_back(load_fragments(a, fragment_list(left, 4 * i, 4),
                                  warp / warps_across * tile.warp_rows, 16 * i, slice, lane,
                                  false));
  }
  for (int j = 0; j < tile.warp_columns / 16 && !b.in_fragments; ++j) {
    work.push_back(load_fragments(b, fragment_list(right, 4 * j, 4),
                                  warp % warps_across * tile.warp_columns, 16 * j, slice, lane,
                                  true));
  }
  return ir::Block::make(work);
}

Stmt multiply_slice(const MatrixProduct& product, int slice) {
  const int down = product.tile.warp_rows / 16, across = product.tile.warp_columns / 8;
  std::string text;
  for (int i = 0; i < down * across; ++i) {
    const int row = i / across, column = row % 2 == 0 ? i % across : across - 1 - i % across;
    const std::string sums = fragment_list(product.sums, 4 * (row * across + column), 4);
    text += "mma.sync.aligned.m16n8" + shape_and_types(product, ".row.col") +
            (has_bytes(product) ? ".s32 " : ".f32 ") + sums + ", " +
            (product.a.in_fragments
                 ? fragment_list(product.a.func, (row * slices_of(product) + slice) * 4, 4)
                 : fragment_list(registers_of(product, "_left", slice), row * 4, 4)) +
            ", " +
            (product.b.in_fragments
                 ? held_columns(product, column, slice)
                 : fragment_list(registers_of(product, "_right", slice), column * 2, 2)) +
            ", " + sums + ";\n\t";
  }
  return ptx(text);
}

// If the sums outlive the step, its last slice waits for the next one, whose barrier it then hides.
bool defers_last_slice(const MatrixProduct& product, const MatrixStep& step) {
  return !product.tile.by_warp_groups && !step.finishes && !product.b.in_fragments &&
         slices_of(product) % 2 == 0;
}

Stmt multiply_by_warps(const MatrixProduct& product, const MatrixStep& step) {
  const int slices = slices_of(product), lag = defers_last_slice(product, step) ? 1 : 0;
  std::vector<Stmt> work{ptx(".target sm_80")};
  if (step.overwrites) work.push_back(zero_sums(product));
  for (int slice = 0; slice < slices; ++slice) {
    work.push_back(load_slice(product, step.thread, slice));
    work.push_back(multiply_slice(product, (slice + slices - lag) % slices));
  }
  return ir::Block::make(work);
}

Stmt zero_registers(const std::string& name, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += "mov.b32 " + fragment_name(name, i) + ", 0; ";
  return ptx(text);
}

}  // namespace

Stmt zero_sums(const MatrixProduct& product) {
  return zero_registers(product.sums, sum_count(product.tile));
}

Stmt around_steps(const MatrixProduct& product, const MatrixStep& step, const Stmt& loop) {
  if (!defers_last_slice(product, step)) return loop;
  const int last = slices_of(product) - 1;
  return ir::Block::make(
      {zero_registers(registers_of(product, "_left", last), product.tile.warp_rows / 4),
       zero_registers(registers_of(product, "_right", last), product.tile.warp_columns / 4), loop,
       multiply_slice(product, last)});
}

Stmt multiply_step(const MatrixProduct& product, const MatrixStep& step) {
  return (product.tile.by_warp_groups ? multiply_by_warp_groups : multiply_by_warps)(product, step);
}

}  // namespace autokernel::schedules
