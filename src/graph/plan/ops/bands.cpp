// Convolutions in a row, a band of the image at a time, so that what lies between them stays in
// cache.
#include "src/graph/plan/ops/windows.h"

namespace autokernel::graph {
namespace {

// Each thread's share of the largest tensor of a band: about a second-level cache.
constexpr int64_t kBandFloats = 256 << 10;

// A band's first and last rows are computed twice, and the depthwise kernel takes four at a time.
constexpr int64_t kFewestRows = 4;

int64_t floats_in_band(const Query& query) {
  return kBandFloats * query.shapes.target().context.device().compute_units;
}

// Of the tensors in between, for one image.
int64_t most_floats(const Query& query) {
  int64_t most = 0;
  for (size_t i = 0; i + 1 < query.node.parts.size(); ++i)
    most = std::max(most, query.shapes[query.node.parts[i].outputs[0]].count(1));
  return most;
}

bool bands_suit(const Query& query) {
  const Dims& shape = query.result_shape();
  if (shape.count() == 0 || most_floats(query) * shape[0] < 2 * floats_in_band(query)) return false;
  return std::all_of(query.node.parts.begin(), query.node.parts.end(), [&](const Node& part) {
    const Query conv{query.shapes, part};
    return (part.parts.empty() || part.op->suits(conv)) && conv.shape(kData).count() > 0 &&
           has_bands(conv);
  });
}

class Bands {
 public:
  explicit Bands(Site& site) : site_(site) {
    for (const Node& part : site.node.parts)
      epilogues_.emplace_back(convs_.emplace_back(Site{{site.shapes, part}, site.build}), 1);
  }

  void emit() {
    const Ref x = for_windows(convs_[0]), result = site_.result(channels_last());
    const int64_t batch = result.shape[0], height = result.shape[2], most = most_floats(site_),
                  room = floats_in_band(site_);
    const int64_t images = std::clamp<int64_t>(room / most, 1, batch);
    const int64_t fewest = kFewestRows * site_.shapes.target().context.device().compute_units;
    const int64_t rows =
        most <= room ? height : std::max(height * room / most / fewest, int64_t{1}) * fewest;
    for (int64_t image = 0; image < batch; image += images) {
      images_ = {image, std::min(images, batch - image)};
      for (int64_t row = 0; row < height; row += rows) {
        const Rows band{row, std::min(rows, height - row)};
        fill(convs_.size() - 1, x, band, part_of(result, band));
      }
    }
  }

 private:
  Ref part_of(const Ref& whole, const Rows& rows) const {
    return whole.part(0, images_.first, images_.count).part(2, rows.first, rows.count);
  }

  void fill(size_t index, const Ref& x, const Rows& rows, const Ref& result) {
    const Site& conv = convs_[index];
    const Rows read = rows_read(conv, rows);
    const Dims& shape = conv.shape(kData);
    const Ref source =
        index == 0 ? part_of(x, read)
                   : site_.build.temporary(AK_F32, {images_.count, shape[1], read.count, shape[3]},
                                           channels_last());
    if (index > 0) fill(index - 1, x, read, source);
    Epilogue epilogue = epilogues_[index];
    if (epilogue.residual) epilogue.residual = part_of(*epilogue.residual, rows);
    convolve_band(conv, epilogue, source, result, rows.first);
  }

  Site& site_;
  std::vector<Site> convs_;
  std::vector<Epilogue> epilogues_;
  Rows images_{};
};

}  // namespace

const Operators& band_operators() {
  static const Operators all{{"convs in bands",
                              0,
                              0,
                              nullptr,
                              nullptr,
                              [](Site& s) { Bands(s).emit(); },
                              0,
                              0,
                              {},
                              bands_suit}};
  return all;
}

}  // namespace autokernel::graph
