// Consensus clustering of several discovery runs, by majority vote.
#pragma once

#include "learners/guided/supervision_likelihood.hpp"

namespace edml::guided {

struct DiscoveryRun {
  /// Each row's community.
  Labels row_communities;
  /// Each community's subcluster, identified by its root community.
  Labels roots;
  /// Root communities by classes: each subcluster's label distribution, or zeros if it has no
  /// labels.
  Matrix<float> label_fractions;

  std::int32_t get_subcluster(Index row) const { return roots[row_communities[row]]; }
};

/// Class c is cluster c, and a row's responsibility for it is proportional to the mean over the
/// runs. The discovered clusters follow. They consist of the first run's communities that most runs
/// leave unlabelled, merged where most of those runs merge them.
Responsibilities compute_consensus(const std::vector<DiscoveryRun>& runs);

}  // namespace edml::guided
