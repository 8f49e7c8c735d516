// The lets and checks at the top of a lowered pipeline.
#pragma once

#include "schedules/default/nest.h"

namespace autokernel::schedules::nests {

// Values for some of the buffers' extents and strides.
using Layout = std::map<std::string, Expr>;

struct Preamble {
  // `work`, simplified for a layout, with the integers that Halide hoisted out of it put back.
  Stmt given(const Layout& known, const Stmt& work) const;

  std::vector<std::pair<std::string, Expr>> lets;
};

// The strides of dimension 0 that the pipeline leaves open, each set to 1.
Layout dense_layout(const Stmt& work);

Expr holds(const Layout& known);

// Replaces what follows the preamble.
Stmt with_work_replaced(const Stmt& pipeline,
                        const std::function<Stmt(const Stmt&, const Preamble&)>& replace);

}  // namespace autokernel::schedules::nests
