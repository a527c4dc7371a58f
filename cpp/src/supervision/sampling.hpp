// Random samples of supervised data: of rows, and of same-cluster pairs.
#pragma once

#include "edml/supervision.hpp"
#include "support/rng.hpp"

namespace edml {

/// Row indices in increasing order, with the supervision reindexed to refer to positions in `rows`.
struct SupervisedSubset {
  std::vector<Index> rows;
  Supervision supervision;
};

/// Returns the rows that have a label, a constraint or a known group, in increasing order.
std::vector<Index> find_supervised_rows(const Supervision& supervision, Index row_count);

/// Returns the annotations among the distinct `rows`, reindexed to refer to positions in `rows`.
Supervision restrict_supervision(const Supervision& supervision, Index row_count,
                                 const std::vector<Index>& rows);

/// Selects every supervised row, and up to `max_unsupervised` others uniformly at random.
SupervisedSubset draw_sample(Index row_count, const Supervision& supervision,
                             Index max_unsupervised, Rng& rng);

/// Returns the same-cluster pairs implied by must-links, known groups and equal labels. If there
/// are more than `max_pairs`, samples that many uniformly with replacement, without enumerating
/// them.
std::vector<Pair> sample_same_cluster_pairs(const Supervision& supervision, Index max_pairs,
                                            Rng& rng);

}  // namespace edml
