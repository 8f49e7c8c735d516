#include "src/graph/plan/builder.h"

namespace autokernel::graph {
namespace {

enum PadInput : uint8_t { kPadded, kAmounts, kFiller, kPaddedAxes };

// How one axis changes. A negative amount crops first.
struct Margin {
  int64_t skipped, kept, before, after;
};

std::array<Margin, AK_MAX_RANK> margins_of(const Query& query) {
  const Dims& shape = query.shape(kPadded);
  const Dims axes = axes_in(
      query.node.has_input(kPaddedAxes) ? query.list(kPaddedAxes) : first_axes(shape.size()),
      shape.size());
  const Shape amounts = integers_in(*query.known(kAmounts));
  if (amounts.size() != size_t{2} * axes.size())
    reject("there are ", amounts.size(), " amounts; expected two for each of ", axes.size(),
           " axes");
  std::array<Margin, AK_MAX_RANK> margins{};
  for (int axis = 0; axis < shape.size(); ++axis) margins[axis].kept = shape[axis];
  for (int i = 0; i < axes.size(); ++i) {
    const int64_t before = amounts[i], after = amounts[i + axes.size()], extent = shape[axes[i]];
    if (std::min(before, after) < -AK_MAX_ELEMENTS || std::max(before, after) > AK_MAX_ELEMENTS ||
        extent + before + after < 0)
      reject("cannot pad an extent of ", extent, " by ", before, " and ", after);
    Margin& margin = margins[axes[i]];
    margin.skipped = std::max<int64_t>(-before, 0);
    margin.kept = std::max<int64_t>(extent - margin.skipped + std::min<int64_t>(after, 0), 0);
    margin.before = margin.kept > 0 ? std::max<int64_t>(before, 0) : 0;
    margin.after = extent + before + after - margin.before - margin.kept;
    if (margin.kept == 0 && margin.after > 0 && query.node.text("mode") != "constant")
      reject("axis ", axes[i], " has no element to repeat");
  }
  return margins;
}

void check_pad(Outline& outline) {
  for (const size_t list : {kAmounts, kPaddedAxes}) outline.length_of(list);
  outline.require_type(kFiller, {outline.input(kPadded).type});
  choice_of(outline.node.attribute("mode"), {"constant", "edge", "reflect", "wrap"});
  outline.give(outline.input(kPadded).type, outline.input(kPadded).rank);
}

void infer_pad(Query& query) {
  if (query.node.has_input(kFiller) && query.shape(kFiller).count() != 1)
    reject("the value has shape ", query.shape(kFiller).text(), "; expected one element");
  const auto margins = margins_of(query);
  Dims& shape = query.result_shape() = query.shape(kPadded);
  for (int axis = 0; axis < shape.size(); ++axis)
    shape[axis] = margins[axis].before + margins[axis].kept + margins[axis].after;
}

// The result without the margins of the axes from `first` on.
Ref inner_part(const Query& query, Ref whole, int first) {
  const auto margins = margins_of(query);
  for (int axis = first; axis < whole.rank; ++axis)
    whole = whole.part(axis, margins[axis].before, margins[axis].kept);
  return whole;
}

std::optional<Ref> home_in_pad(Site& site, int value, const Order& order) {
  if (value != site.node.inputs[kPadded]) return std::nullopt;
  const Ref middle = inner_part(site, site.result_preferably(order), 0);
  return Dims(middle) == site.shape(kPadded) ? std::optional(middle) : std::nullopt;
}

int64_t repeated_index(std::string_view mode, int64_t index, int64_t extent) {
  if (mode == "edge" || extent == 1) return std::clamp<int64_t>(index, 0, extent - 1);
  const int64_t period = mode == "wrap" ? extent : 2 * extent - 2;
  const int64_t phase = (index % period + period) % period;
  return phase < extent ? phase : period - phase;
}

// `first` is where the margin starts, counted from the start of `middle`.
void fill_margin(const Site& site, const Ref& middle, int axis, int64_t first, const Ref& margin) {
  Builder& build = site.build;
  const std::string_view mode = site.node.text("mode");
  if (is_empty(margin)) return;
  if (mode == "constant") {
    const Ref filler = site.node.has_input(kFiller) ? build.reshaped(site.input(kFiller), {})
                                                    : build.integer(0, margin.dtype);
    return build.copy(filler.spread(Dims(margin)), margin);
  }
  Shape sources(margin.shape[axis]);
  for (int64_t& source : sources) source = repeated_index(mode, first++, middle.shape[axis]);
  const Ref indices = build.table(Array::of_integers(sources, {margin.shape[axis]}, AK_I32));
  // No op reads and writes parts of one tensor that are interleaved.
  const Ref apart = build.temporary(margin.dtype, Dims(margin), order_of(margin));
  build.call({ak_gather_op(), {&middle, &indices}, apart, {int_attribute("axis", axis)}});
  build.copy(apart, margin);
}

void emit_pad(Site& site) {
  const auto margins = margins_of(site);
  Ref x = site.input(kPadded);
  const Ref& whole = site.result_preferably(repeats(x) ? Order() : order_of(x));
  for (int axis = 0; axis < x.rank; ++axis)
    x = x.part(axis, margins[axis].skipped, margins[axis].kept);
  if (const Ref middle = inner_part(site, whole, 0); !is_same_view(x, middle))
    site.build.copy(x, middle);
  for (int axis = 0; axis < x.rank; ++axis) {
    const auto [skipped, kept, before, after] = margins[axis];
    const Ref band = inner_part(site, whole, axis + 1), middle = band.part(axis, before, kept);
    fill_margin(site, middle, axis, -before, band.part(axis, 0, before));
    fill_margin(site, middle, axis, kept, band.part(axis, before + kept, after));
  }
}

}  // namespace

const Operators& pad_operators() {
  static const Operators all{{"pad",
                              2,
                              4,
                              check_pad,
                              infer_pad,
                              emit_pad,
                              0,
                              0b1010,
                              {string_attribute("mode", "constant")},
                              nullptr,
                              home_in_pad}};
  return all;
}

}  // namespace autokernel::graph
