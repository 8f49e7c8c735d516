// A stable merge sort of keys and their indices, whose runs are cut to the length that is wanted.
#include "schedules/contract.h"
#include "schedules/default.h"
#include "schedules/ieee.h"
#include "schedules/ops/merge.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// Makes an element's highest word an i32 that sorts as wanted. NaN is the largest float.
struct Ordering {
  Expr operator()(const Expr& word) const {
    const Expr magnitude = magnitude_bits(word);
    const Expr of_float = select(holds_nan(word), INT32_MAX, word < 0, -magnitude, magnitude);
    return select(kind == contract::kFloatKey, of_float, kind == contract::kSignedKey, word,
                  word ^ INT32_MIN) ^
           flip;
  }

  GeneratorInput<int> kind{"kind"}, flip{"flip"};  // All bits are flipped for a descending order.
};

// The index of the first in order along dimension 0, for elements of one word.
class First : public Generator<First> {
 public:
  GeneratorParam<std::string> types{"types", "i32"};

  Input<Buffer<int32_t, 4>> input{"input"};
  Ordering key;
  Output<Buffer<int32_t, 3>> output{"output"};

  void generate() {
    const Var i("i"), j("j"), k("k");
    const RDom all(0, input.width(), "all");
    output(i, j, k) = argmin(key(input(all, i, j, k)))[0];
  }

  void schedule() {
    any_strides({input, output});
    schedule_by_default(get_pipeline(), get_target());
  }
};

// Runs of one record each. A record is an index and then a key's words, the highest first.
class Records : public Generator<Records> {
 public:
  GeneratorParam<std::string> types{"types", "i32"};

  Input<Buffer<int32_t, 2>> low{"low"}, high{"high"};
  Ordering key;
  Output<Buffer<int32_t, 3>> records{"records"};

  void generate() {
    const Var x("x"), field("field"), row("row");
    records(x, field, row) =
        select(field == 0, x, field == 1, key(high(x, row)), low(x, row) ^ INT32_MIN ^ key.flip);
  }

  void schedule() {
    any_strides({low, high, records});
    DefaultTuning tuning;
    tuning.expects_dense = false;
    schedule_by_default(get_pipeline(), get_target(), tuning);
  }
};

// Merges each pair of neighbouring runs, in chunks. What lies past a run's length is meaningless.
class Merge : public Generator<Merge> {
 public:
  GeneratorParam<std::string> types{"types", "i32"};

  Input<Buffer<int32_t, 4>> runs{"runs"};  // (record, field, run, row)
  Input<int> last_length{"last_length"}, bisections{"bisections"};
  Output<Buffer<int32_t, 5>> merged{"merged"};  // (record, field, chunk, pair, row)

  void generate() {
    const Var x("x"), field("field"), chunk("chunk"), pair("pair"), row("row");
    const Expr last_run = runs.dim(2).extent() - 1;
    const auto length_of = [&](const Expr& run) {
      return select(run < last_run, runs.width(), run == last_run, last_length, 0);
    };
    const auto read = [&](const Expr& place, const Expr& which, const Expr& side) {
      return runs(clamp(place, 0, runs.width() - 1), clamp(which, 0, runs.height() - 1),
                  clamp(2 * pair + side, 0, last_run), row);
    };
    const auto left_comes_first = [&](const Expr& left, const Expr& right) {
      const Expr a = read(left, 1, 0), b = read(right, 1, 1);
      return left < length_of(2 * pair) && (right >= length_of(2 * pair + 1) || a < b ||
                                            (a == b && read(left, 2, 0) <= read(right, 2, 1)));
    };
    // How many of the records before each have come from the left run.
    const auto taken = [&](const Expr& place) { return taken_(place, chunk, pair, row); };
    const Expr first = chunk * merged.width();
    taken(x) = undef<int32_t>();
    taken(0) = 0;
    const RDom bit(0, bisections, "bit");
    const Expr more = taken(0) + (1 << cast<uint32_t>(bisections - 1 - bit));
    taken(0) = select(more <= first && left_comes_first(more - 1, first - more), more, taken(0));
    const RDom step(0, min(merged.width(), contract::kMergeChunk), "step");
    taken(step + 1) =
        taken(step) + select(left_comes_first(taken(step), first + step - taken(step)), 1, 0);
    const Expr place = clamp(x, 0, contract::kMergeChunk - 1), before = taken(place);
    const Expr is_left = taken(place + 1) != before;
    merged(x, field, chunk, pair, row) =
        read(select(is_left, before, first + x - before), field, select(is_left, 0, 1));
  }

  void schedule() {
    any_strides({runs, merged});
    schedule_merge(get_pipeline(), merged, taken_, get_target());
  }

 private:
  Func taken_{"taken"};
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::Merge, arg_sort)
HALIDE_REGISTER_GENERATOR(autokernel::generators::Records, arg_sort_records)
HALIDE_REGISTER_GENERATOR(autokernel::generators::First, arg_sort_first)
