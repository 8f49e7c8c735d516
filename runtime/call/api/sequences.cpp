#include "runtime/call/sequence.h"

using namespace autokernel;
using namespace autokernel::runtime;

ak_status ak_sequence_create(ak_context* context, const ak_planned_run* runs, int32_t count,
                             ak_sequence** sequence) {
  return guarded([&] {
    present(sequence, "sequence") = nullptr;
    *sequence = new ak_sequence{{present(context, "context").state, runs, count}};
  });
}

ak_status ak_sequence_run(const ak_sequence* sequence) {
  return guarded([&] { present(sequence, "sequence").sequence.run(); });
}

void ak_sequence_destroy(ak_sequence* sequence) { delete sequence; }
