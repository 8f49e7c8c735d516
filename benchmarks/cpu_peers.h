// oneDNN, OpenBLAS and OpenCV, as far as the build found them.
#pragma once

#include "benchmarks/workloads.h"

namespace autokernel::benchmarks {

void note_peers();
void give_peers_threads(int threads);

// For f32. A dense layer's peer is oneDNN's matmul with packed weights and post-ops.
std::vector<Contender> product_peers(const Product& product);

std::vector<Contender> picture_peers(const Picture& picture, Picture::Work work);

}  // namespace autokernel::benchmarks
