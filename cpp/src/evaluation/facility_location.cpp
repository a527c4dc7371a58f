#include "evaluation/facility_location.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/rows.hpp"

namespace edml {

namespace {

constexpr Index max_demand_points = 1500;
/// The squared distance to a facility before there is one. Only outliers are farther apart.
constexpr float initial_facility_distance = 4;

}  // namespace

FacilityLocation::FacilityLocation(const Points& points, const std::vector<float>& weights,
                                   GainKind gain_kind)
    : points_(points),
      gain_kind_(gain_kind),
      min_distances_(std::min(points.count(), max_demand_points), initial_facility_distance),
      scratch_(min_distances_) {
  const RowList demand_rows = select_evenly_spaced_rows(points.count(), max_demand_points);
  demand_points_ = take_rows(points, demand_rows);
  for (const Index i : demand_rows)
    demand_weights_.push_back(weights[i] * static_cast<float>(points.count()) /
                              static_cast<float>(demand_rows.size()));
}

void FacilityLocation::add_facility(Index row) {
  compute_distances(row);
  std::ranges::transform(min_distances_, scratch_, min_distances_.begin(), std::ranges::min);
}

void FacilityLocation::add_candidate(Index row, float gain_factor) {
  candidates_.emplace(HUGE_VALF, row, gain_factor);
}

float FacilityLocation::find_best_gain() {
  // Gains never increase as facilities are added, so a stale gain is an upper bound.
  while (!candidates_.empty()) {
    const auto [upper_bound, row, gain_factor] = candidates_.top();
    candidates_.pop();
    compute_distances(row);
    for (std::size_t i = 0; i < min_distances_.size(); ++i)
      scratch_[i] = demand_weights_[i] * std::max(min_distances_[i] - scratch_[i], 0.F) /
                    (gain_kind_ == GainKind::Relative ? min_distances_[i] + 1e-6F : 1);
    const float gain = gain_factor * std::reduce(scratch_.begin(), scratch_.end());
    candidates_.emplace(gain, row, gain_factor);
    if (std::get<Index>(candidates_.top()) == row) return gain;
  }
  return -1;
}

Index FacilityLocation::select_best_candidate() {
  const Index row = std::get<Index>(candidates_.top());
  candidates_.pop();
  add_facility(row);
  return row;
}

void FacilityLocation::compute_distances(Index row) {
  for (Index i = 0; i < demand_points_.count(); ++i)
    scratch_[i] = simd::kernels().compute_squared_distance(points_.row(row), demand_points_.row(i),
                                                           demand_points_.stride());
}

}  // namespace edml
