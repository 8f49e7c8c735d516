#include "schedules/contract.h"
#include "schedules/elements.h"
#include "schedules/ops/transpose.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// output = input, where the output is dense along dimension 0 and the input along dimension 1.
class TransposingCopy : public Generator<TransposingCopy> {
 public:
  GeneratorParam<std::string> types{"types", "i32"};

  Input<Buffer<int32_t, contract::kPointwiseRank>> input{"input"};
  Output<Buffer<int32_t, contract::kPointwiseRank>> output{"output"};

  void generate() {
    const std::vector<Var> at = coordinates(contract::kPointwiseRank);
    output(at) = input(at);
  }

  void schedule() { transpose_on_cpu(get_pipeline(), output, input, get_target()); }
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::TransposingCopy, transposing_copy)
