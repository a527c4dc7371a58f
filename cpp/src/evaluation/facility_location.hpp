// Weighted facility location by lazy greedy maximisation (Minoux, 1978).
#pragma once

#include <queue>
#include <tuple>
#include <vector>

#include "simd/points.hpp"

namespace edml {

/// Selects rows one at a time. A candidate's gain is the weighted reduction in the squared distance
/// from each row to its nearest facility, so dense regions are preferred to outliers.
class FacilityLocation {
 public:
  /// Whether a reduction in squared distance counts in full, or as a fraction of the current value.
  enum class GainKind { Absolute, Relative };

  /// `weights` has one element per row of `points`, which must outlive this object.
  FacilityLocation(const Points& points, const std::vector<float>& weights, GainKind gain_kind);

  void add_facility(Index row);
  /// Makes `row` selectable, with its gain multiplied by `gain_factor`.
  void add_candidate(Index row, float gain_factor);
  /// Returns the largest gain of any candidate, or -1 if there is no candidate.
  float find_best_gain();
  /// Makes a facility of the candidate that `find_best_gain` has just scored, and returns its row.
  Index select_best_candidate();

 private:
  /// Fills `scratch_` with the squared distance from `row` to each demand point.
  void compute_distances(Index row);

  const Points& points_;
  GainKind gain_kind_;
  /// An evenly spaced sample of the rows, on which gains are estimated.
  Points demand_points_;
  std::vector<float> demand_weights_;
  /// The squared distance from each demand point to its nearest facility.
  std::vector<float> min_distances_;
  std::vector<float> scratch_;
  /// Each candidate's upper bound on its gain, its row, and its gain factor.
  std::priority_queue<std::tuple<float, Index, float>> candidates_;
};

}  // namespace edml
