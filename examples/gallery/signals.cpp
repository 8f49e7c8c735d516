// Signal processing, as formulas with no schedule. Each row is a channel.
#include "Halide.h"

namespace {

using namespace Halide;

struct Fir : Generator<Fir> {
  Input<Buffer<float, 2>> signal{"signal"};
  Input<Buffer<float, 1>> taps{"taps"};
  Output<Buffer<float, 2>> output{"output"};

  void generate() {
    const Var time("time"), channel("channel");
    const RDom tap(0, taps.width());
    output(time, channel) = sum(taps(tap) * signal(time + tap, channel));
    output.dim(0).set_extent(signal.width() - taps.width() + 1);
  }
};

struct RunningSum : Generator<RunningSum> {
  Input<Buffer<float, 2>> signal{"signal"};
  Output<Buffer<float, 2>> output{"output"};

  void generate() {
    const Var time("time"), channel("channel");
    const RDom later(1, signal.width() - 1);
    output(time, channel) = signal(time, channel);
    output(later, channel) += output(later - 1, channel);
  }
};

struct Energy : Generator<Energy> {
  Input<Buffer<float, 2>> signal{"signal"};
  Output<Buffer<float, 1>> output{"output"};

  void generate() {
    const Var channel("channel");
    const RDom time(0, signal.width());
    output(channel) = sum(signal(time, channel) * signal(time, channel));
    output.dim(0).set_extent(signal.height());
  }
};

}  // namespace

HALIDE_REGISTER_GENERATOR(Fir, fir)
HALIDE_REGISTER_GENERATOR(RunningSum, running_sum)
HALIDE_REGISTER_GENERATOR(Energy, energy)
