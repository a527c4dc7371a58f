// Parameters of batch alignment.
#pragma once

#include "edml/matrix.hpp"

namespace edml::batch {

struct AlignmentParameters {
  // These four affect the quality.

  /// Weight of a shift's log squared length in its cost. Of equally good shifts, the shortest wins.
  double shift_penalty = 0.1;
  /// Temperature of the soft assignment, over the mean squared distance to the nearest centre.
  double temperature = 0.1;
  /// Pseudo-count that shrinks a batch's offset in one cluster towards the batch's shift.
  double offset_ridge = 3;
  /// Weight of the offsets' covariance in the metric, relative to the within-cluster variance.
  double offset_variance_weight = 4;

  // These bound the cost.

  /// Rows sampled from all batches together.
  Index sample_rows = 20'000;
  /// Rows sampled from each batch, however many batches there are.
  Index min_sample_rows_per_batch = 300;
  /// Rows that represent the batches which are already aligned.
  Index reference_rows = 4000;
  /// Principal components in which the batches are aligned.
  Index max_dimensions = 100;
  /// Rows per k-means centre, between the next two bounds.
  Index rows_per_center = 20;
  /// Centres for a small sample, and for a batch whose shift is searched.
  Index min_centers = 30;
  /// Centres for a large sample.
  Index max_centers = 100;
  /// A batch's centres that are each matched to every reference centre, to give initial shifts.
  Index starting_centers = 5;
  /// Iterations of closest-point matching for a shift.
  int matching_iterations = 3;
  /// Iterations of k-means, of the soft clustering, and of each least-squares fit within it.
  int iterations = 10;
  /// Iterations of the soft clustering over which the temperature falls to `temperature`.
  int annealing_iterations = 7;

  /// A stored centre or offset averages at least this many rows, so that it discloses none.
  Index min_rows_per_statistic = 3;
};

}  // namespace edml::batch
