// Selects the training rows of the kernel methods: supervised rows, plus pseudo-labelled ones.
#pragma once

#include "learners/guided/supervision_likelihood.hpp"

namespace edml::guided {

struct PseudoLabelParameters {
  /// Maximum fraction of a discovered cluster's rows that act as its labels.
  double discovered_cluster_fraction = 0.3;
  /// Every cluster is filled up to this many training rows, if it has them.
  static constexpr double min_rows_per_cluster = 5;
  /// Budget of pseudo-labelled rows over all discovered clusters, without supervision.
  static constexpr double base_budget = 200;
  /// Increase in that budget per supervised row.
  static constexpr double budget_per_supervised_row = 2;
};

/// Returns at most `max_rows` sorted rows: the supervised ones, and pseudo-labelled ones for the
/// clusters that have too few.
RowList select_training_rows(const SampledSupervision& supervision,
                             const Responsibilities& responsibilities, Index max_rows,
                             const PseudoLabelParameters& parameters);

/// Returns true if `max_rows` training rows allow `min_rows_per_cluster` for every cluster.
bool has_training_capacity(Index cluster_count, Index max_rows,
                           const PseudoLabelParameters& parameters);

}  // namespace edml::guided
