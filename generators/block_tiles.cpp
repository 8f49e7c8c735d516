#include "schedules/ops/block_tiles.h"

#include "generators/epilogue.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// block_matmul on tensor cores, in f16 or bf16. The scales have that type too, and each weight is
// rounded to it once.
class BlockMatmulInTiles : public Generator<BlockMatmulInTiles>, public GemmParameters {
 public:
  GeneratorParam<std::string> types{"types", "f16"};
  GeneratorParam<int> bits{"bits", 4};

  Input<Buffer<uint16_t, 2>> input{"input"};   // (k, row)
  Input<Buffer<uint8_t, 2>> weights{"bytes"};  // (byte, column)
  Input<Buffer<uint16_t, 2>> scales{"narrow_scales"};
  Input<Buffer<uint8_t, 2>> zero_points{"zero_points"};
  Input<Buffer<uint16_t, 2>> residual{"residual"};
  Epilogue epilogue;
  Input<int> block_shift{"block_shift"};  // A block has 32 weights, doubled so many times.
  Input<int> has_zero_points{"has_zero_points"}, halved_zero_points{"halved_zero_points"};

  Output<Buffer<uint16_t, 2>> output{"output"};

  void configure() { epilogue.declare(Element::named(types), 1); }

  void generate() {
    const Element element = Element::named(types);
    plan_ = (kind == GemmKind::kDots ? streamed_blocks : staged_blocks)(tuning(), element, bits,
                                                                        get_target());
    const Var column("column"), row("row");
    const auto terms = [&](const Expr& run, const Expr& of_column) {
      const Expr block = clamp(run >> cast<uint32_t>(block_shift), 0, scales.width() - 1);
      const Expr own = min(of_column, scales.height() - 1);
      const Expr halved = cast<uint32_t>(halved_zero_points);
      const Expr byte =
          zero_points(unsafe_promise_clamped(block >> halved, 0, zero_points.width() - 1), own);
      const Expr zero =
          cast<int>(byte) >> ((cast<uint32_t>(block) & halved) * 4) & select(halved != 0, 15, 255);
      return std::pair<Expr, Expr>(scales(block, own),
                                   branch(has_zero_points != 0, zero, 1 << (bits - 1)));
    };
    const Func sums = plan_->product(input, weights, terms);
    output(column, row) = narrowed_in_pairs(
        element, epilogue(sums(row, column), {column}, residual(column, row), get_target()));
  }

  void schedule() {
    any_strides(epilogue.vectors());
    any_strides({scales, zero_points, residual, output});
    plan_->apply(get_pipeline(), output, {"narrow_scales", "zero_points", has_zero_points});
  }

 private:
  std::unique_ptr<BlockTiles> plan_;
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::BlockMatmulInTiles, block_tiles)
