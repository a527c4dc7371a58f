// The statistics from which the clusters' precisions are estimated.
#pragma once

#include "learners/guided/calibration/precision.hpp"
#include "learners/guided/cross_validator.hpp"

namespace edml::guided {

/// Sets the stability and the held-out statistics of each cluster in `evidence` that has a class.
/// `predictions` are those of the leading folds of `validator`. `labels` is the final cluster of
/// each input row, and `cluster_classes` each cluster's class.
void add_fold_evidence(const CrossValidator& validator,
                       const std::vector<FoldPrediction>& predictions, const Labels& labels,
                       const Labels& cluster_classes, std::vector<ClusterEvidence>& evidence);

/// Returns about 1 if the labelled points are a random sample, and about 0 if they are far from the
/// others, as the hits of a search are. It is min(2 A, 1)^2, where A is the probability that an
/// unlabelled point is nearer than a labelled one to its nearest other labelled point. Only the
/// leading rows of each list are read, so both must be in random order.
double compute_representativeness(const Points& points, RowList labeled_rows,
                                  RowList unlabeled_rows);

}  // namespace edml::guided
