// The default number of parents.
#pragma once

#include "hierarchy/ward.hpp"

namespace edml {

struct ParentCountParameters {
  /// The default cut has at most this many parents, unless nearly as many are declared.
  Index max_parent_count = 20;
  /// However many parents are declared, the other clusters may form this many more.
  Index extra_parent_count = 5;
  /// A mean silhouette up to this value shows no substantial structure (Kaufman and Rousseeuw,
  /// 1990). Its maximum is then noise, and is biased towards two parents.
  double min_silhouette = 0.25;
  /// Without such structure, k clusters get this factor times sqrt(k) parents, and at most k / 2.
  double square_root_factor = 2;
};

/// Returns the cut of `tree` at which the centroids of positive size have the highest mean
/// silhouette. If no cut shows structure, the count follows from the number of clusters.
Index choose_parent_count(const WardTree& tree, const Matrix<double>& centroids,
                          const std::vector<double>& sizes, const Labels& declared_parents,
                          const ParentCountParameters& parameters = {});

}  // namespace edml
