// The naming stage, which uses `ClassEvidence`: how well each row matches each class's name.
#pragma once

#include "learners/guided/discovery/discovery.hpp"
#include "learners/guided/naming/sampled_evidence.hpp"

namespace edml::guided {

/// Without evidence that predicts the labels, no method changes its input.
class ClassNamer {
 public:
  /// `context` and `evidence` must outlive this object.
  ClassNamer(const FitContext& context, const SampledEvidence& evidence);

  /// Discovers clusters, and gives each named class the rows that match it. The columns are the
  /// labelled classes, the other entries that have rows, and then the discovered clusters.
  Responsibilities find_clusters(const Points& points, const LocalGeometry& geometry,
                                 DiscoveryOptions options);
  /// Adds those entries as classes, and each class's best matches as pseudo-labels.
  SampledSupervision add_pseudo_labels(SampledSupervision supervision) const;
  /// Conditions leave-one-out probabilities on the scores, as far as that predicts the labels. The
  /// total probability of the classes with evidence does not change.
  Responsibilities apply_scores(Responsibilities leave_one_out, const Graph& graph) const;

 private:
  /// A class whose scores are used. Its index is its column in `scores_`.
  struct ScoredClass {
    Index id;
    /// -1 for an entry without labels, until it has rows.
    Index cluster;
  };

  /// Keeps the classes at `columns`, which must be increasing.
  void select_classes(const RowList& columns);
  /// Returns the index of each row's discovered cluster among those that remain, or -1 if the row
  /// joins a named class. `discovered_count` is the number to keep, or -1 to decide by `matches`.
  Labels select_discovered_rows(const Labels& assignments, Index cluster_count,
                                const std::vector<float>& matches, Index discovered_count) const;
  void select_pseudo_labels(const Labels& columns);

  const FitContext& context_;
  const NamingParameters& parameters_;
  const SampledEvidence& evidence_;
  /// The class id of each leading cluster.
  Labels cluster_classes_;
  std::vector<ScoredClass> classes_;
  Scores scores_;
  /// For each row, the column of its label in `scores_`, or `unlabelled`.
  Labels labels_;
  double inverse_temperature_ = 0;
  /// Each pseudo-label's row and cluster.
  std::vector<Pair> pseudo_labels_;
};

}  // namespace edml::guided
