// A histogram's update.
#pragma once

#include "schedules/default/accesses.h"
#include "schedules/default/nest.h"

namespace autokernel::schedules::nests {

struct Bins {
  // Null unless the nest only adds to one buffer, at places in a range that is known beforehand.
  static std::optional<Bins> of(const Nest& nest, const Plan& plan);

  // The nest's body, adding to `copy` at `first` plus the bin's number.
  Stmt update_of(const std::string& copy, const Expr& first) const;

  // Adds a bin of a copy to the real one. The range may be wider than the buffer, so a bin that
  // holds nothing is left alone.
  Stmt add_back(const Expr& bin, const Expr& amount,
                const std::function<Stmt(const Stmt&)>& guard = {}) const;

  Stmt body;
  Touch target;
  Expr least;  // Index.
  Expr count;  // In 64 bits.
};

}  // namespace autokernel::schedules::nests
