#include "src/ops/reduce/pass.h"

namespace autokernel::ops::reduce {

bool Pass::is_along() const {
  return !reduced.empty() && reduced[0].extent >= 16 &&
         (kept.empty() || std::abs(reduced[0].strides[0]) < std::abs(kept[0].strides[0]));
}

void Pass::launch(Planner& planner) const {
  const bool along = is_along();
  const auto at = [](const Place& place, const std::vector<Axis>& axes, int64_t offset, int role) {
    View view = View(place.operand).dimensions(axes, role);
    view.offset = place.offset + offset;
    return view;
  };
  if (reads && function <= kMean && reduced.size() == 1 && !along && !kept.empty() &&
      kept.size() <= 2) {
    const Axis matrices = kept.size() > 1 ? kept[1] : Axis{};
    Launch launch{"f32",
                  {at(source, {kept[0], reduced[0], matrices}, 0, 0),
                   at(destination, {kept[0], matrices}, 0, 1)}};
    if (planner.try_launch("columns", launch.set("divisor", divisor))) return;
  }
  // Partial results would be rounded between launches.
  if (is_narrow && (reduced.size() > 4 || !along)) Planner::give_up();
  for_each_part(kept, 3, [&](const std::vector<Axis>& points, const Offsets& offsets) {
    const View totals = at(destination, points, offsets[1], 1);
    double done = 0;
    for_each_part(reduced, 4, [&](const std::vector<Axis>& terms, const Offsets& first) {
      const View values = at(source, terms, first[0] + offsets[0], 0).dimensions(points, 0);
      const bool goes_on = done > 0;
      done += points_in(terms);
      Launch launch{"f32",
                    {values, totals, totals},
                    {},
                    planner.threads_for(points_in(points) * points_in(terms), 32e3)};
      launch.set("length", reads ? terms[0].extent : 0).set("rows", terms[1].extent);
      launch.set("planes", terms[2].extent).set("blocks", terms[3].extent);
      launch.set("takes_maximum", function >= kMax).set("goes_on", goes_on);
      launch.set("sign", function == kMin ? INT32_MIN : 0);
      launch.set("start", function >= kMax ? -HUGE_VALF : 0.0F);
      launch.set("divisor", done == points_in(reduced) ? divisor : 1.0F);
      planner.launch(along ? std::vector{"along", "across"} : std::vector{"across", "along"},
                     launch);
    });
  });
}

int64_t Pass::parts_for(int64_t units) const {
  constexpr double kFewestTerms = 16384, kPartAlong = 2048, kPartAcross = 128, kMostParts = 1024;
  const double terms = points_in(reduced), results = points_in(kept);
  if (!reads || terms < kFewestTerms) return 1;
  const double room = static_cast<double>(units) * (is_along() ? 8 : 1024) / results;
  const double parts = std::min({terms / (is_along() ? kPartAlong : kPartAcross), room, kMostParts,
                                 static_cast<double>(reduced.back().extent)});
  return parts < 8 ? 1 : static_cast<int64_t>(parts);
}

void Pass::launch_in_parts(Planner& planner, int64_t parts) const {
  if (is_narrow) Planner::give_up();
  const Axis cut = reduced.back();
  const int64_t length = divide_up(cut.extent, parts), whole = cut.extent / length;
  const int64_t count = divide_up(cut.extent, length);
  const Place partial{AK_VIEW_TEMPORARY, planner.temporary_start() / 4};
  Pass first = *this, second = *this;
  int64_t stride = is_along() ? count : 1;
  for (size_t i = 0; i < kept.size(); ++i)
    first.kept[i].strides[1] = second.kept[i].strides[0] =
        std::exchange(stride, stride * kept[i].extent);
  const int64_t part_stride = is_along() ? 1 : stride;
  first.destination = second.source = partial;
  first.divisor = 1;
  second.reduced = {{count, {part_stride}}};

  Pass rest = first;
  first.reduced.back().extent = length;
  first.kept.push_back({whole, {length * cut.strides[0], part_stride}});
  first.launch(planner);
  if (count > whole) {
    rest.reduced.back().extent = cut.extent % length;
    rest.source.offset += whole * length * cut.strides[0];
    rest.destination.offset += whole * part_stride;
    rest.launch(planner);
  }
  second.launch(planner);
}

}  // namespace autokernel::ops::reduce
