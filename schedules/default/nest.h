// Loop nests of scalar code, and the ways to rearrange them.
#pragma once

#include "schedules/default/plan.h"

namespace autokernel::schedules::nests {

// A new name. Two of Halide's own may become one as the names of functions.
std::string fresh(const std::string& stem);

// It counts from zero.
struct Loop {
  Expr variable() const { return variable_of(name); }

  std::string name;
  Expr extent;
};

// Loops directly inside one another, whose extents do not depend on one another.
struct Nest {
  Stmt statement() const;
  Nest without(size_t loop) const;
  Expr points() const;  // A float, which cannot overflow.

  // Only `count` iterations of a loop, from `first` on.
  Nest part(size_t loop, const Expr& first, const Expr& count) const;

  std::vector<Loop> loops;  // Innermost first.
  Stmt body;
};

// The loops from `outermost` on that have its stage and its kind.
Nest nest_at(const ir::For* outermost, const Plan& plan);

Stmt with_indices_filled_in(const Stmt& statement);

// Ready for the steps here: indices have no lets, short reductions are unrolled, and each small
// allocation is in registers, within the innermost loop that holds all its uses.
Stmt normalised(const Stmt& statement, const Plan& plan);

// Undoes what that and those steps cost: simplifies, and shares and hoists repeated work.
Stmt tidied(const Stmt& statement);

// Whether a let's name is one that Halide makes for a repeated or hoisted value.
bool is_hoisted(const std::string& let);

std::vector<const ir::For*> loops_in(const Stmt& statement);
Stmt replace_outermost_loops(const Stmt& statement,
                             const std::function<Stmt(const ir::For*)>& replace);

// About how many stores the statement makes, as a float. It uses none of the `nest`'s variables.
Expr work_of(const Stmt& statement, const Nest& nest = {});

// A loop over `variable`, of up to `most` iterations, moved within all the loops of `body` that do
// not depend on it. `around` makes the loop around each part. The body's allocations grow to suit.
Stmt sunk(const Stmt& body, const std::string& variable, int most,
          const std::function<Stmt(const Stmt&)>& around);

// `body` for `count` values of `variable` side by side, which `value` gives for 0, 1 and so on.
Stmt jammed(const Stmt& body, const std::string& variable, int count,
            const std::function<Expr(const Expr&)>& value);

// Unrolls each loop of a few iterations within the others, if any others remain.
Nest with_channels_unrolled(Nest nest);

// Names values that a statement uses more than once.
class Lets {
 public:
  Expr operator()(const std::string& name, const Expr& value);
  Stmt around(Stmt statement) const;

 private:
  std::vector<std::pair<std::string, Expr>> lets_;
};

// Turns each division by a float that `variable` leaves alone into a product, which is quicker.
Stmt with_reciprocals(const Stmt& body, const std::string& variable, Lets& lets);

// For counts that are not negative, which need no fix-up of the sign.
Expr quotient(const Expr& count, const Expr& size);
Expr parts_for(const Expr& count, const Expr& size);

Stmt in_order(const std::vector<Stmt>& statements);  // Undefined ones are left out.
Stmt when(const Expr& condition, const Stmt& taken, const Stmt& otherwise = {});
Expr element(const std::string& buffer, Halide::Type type, const Expr& index);
Stmt set_element(const std::string& buffer, const Expr& index, const Expr& value);
Stmt with_buffer(const std::string& name, Halide::Type type, const Expr& size, const Stmt& body,
                 Halide::MemoryType memory = Halide::MemoryType::Auto);

}  // namespace autokernel::schedules::nests
