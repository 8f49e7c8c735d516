// The work that every back end's contests share: its data, and the check of each contender's
// result.
#pragma once

#include "benchmarks/contest.h"

namespace autokernel::benchmarks {

struct Product {
  // With `dense_layer`, a bias is added and the result goes through ReLU.
  Product(const Context& context, DLDataType type, const ProductShape& extents,
          bool dense_layer = false);

  Arguments arguments() const;

  // Throws if the contender's result is wrong, or is less precise than the type allows.
  void check(const Contender& contender);

  // Checks ours and each peer, and holds the contest.
  void compete(const std::string& group, const Arguments& ours, const std::vector<Contender>& peers,
               bool every_variant = false);

  ProductShape shape;
  bool has_bias;
  bool allows_tf32 = false;
  Data a;
  Data b;
  Data bias;
  Data c;
};

// One 8 by 3200 by 3200 product beside eight matrix-vector calls of our own.
void compete_with_row_by_row(const std::string& backend, const Context& context);

// An RGB image of bytes, and a gamma table.
struct Picture {
  enum Work : uint8_t { kLut, kSharpen, kSharpenLut };
  static constexpr std::array kAll{kLut, kSharpen, kSharpenLut};

  static const ak_op* op(Work work);

  Picture(const Context& context, const ImageShape& extents);

  Arguments arguments(Work work) const;
  int64_t bytes() const { return int64_t{3} * shape.width * shape.height; }

  // Checks ours and each peer, which may round the sharpened value the other way, and holds the
  // contest in bytes read and written.
  void compete(const std::string& group, Work work, const std::vector<Contender>& peers);

  ImageShape shape;
  Data input;
  Data output;
  Data table;

 private:
  void check(Work work, const Contender& contender, int slack);
};

// z = x + y, where `y` has one row if it is `broadcast`.
struct Sum {
  Sum(const Context& context, DLDataType type, int64_t rows, int64_t columns,
      bool broadcast = false);

  // In bytes read and written. Only contenders that `add` are checked.
  void compete(const std::string& group, const std::string& name, const Contender& peer, bool adds);
  int64_t bytes() const;

  Data x;
  Data y;
  Data z;
};

}  // namespace autokernel::benchmarks
