// GuidedClustering: the default semi-supervised learner. See docs/guided.md.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "edml/advice.hpp"
#include "edml/codebook.hpp"
#include "edml/model.hpp"
#include "edml/supervision.hpp"

namespace edml {

struct GuidedOptions {
  /// 0 selects the count automatically, never below the number of labelled classes.
  int n_clusters = 0;
  std::uint64_t seed = 0;
  /// The fit samples up to this many supervised rows and as many unsupervised ones. The sample is
  /// smaller with many columns, and larger with many clusters.
  Index sample_size = 20'000;
  /// Applies when `n_clusters` is 0. Values above 1 discover more and finer clusters, and values
  /// below 1 fewer. 0 disables discovery, and requires labels.
  double resolution = 1;
  /// Allows library-size normalisation and log1p of count data with unequal row totals.
  bool profiles = true;
  /// Warm start: empty, or each row's cluster in a previous clustering, with -1 for a new row.
  /// Clusters that persist keep their indices.
  Labels start = {};
  /// For each cluster of `start`, its class in the current labels, or `unlabelled`. A class
  /// that has no label now is kept, and is learned from the rows that `start` gives it.
  Labels start_classes = {};
  /// The half-open column range of each embedding that is mixed with other columns. An embedding
  /// gets the weight of a few columns, whatever its width.
  std::vector<Pair> embeddings = {};
  /// Whether the columns have a common scale, as principal components do, and are not rescaled.
  bool one_unit = false;
  /// How well the rows match the classes' names or markers, which labels outweigh.
  ClassEvidence class_evidence = {};
};

/// The cross-validation folds that a fit ran for its calibration, which `validate_guided` can
/// reuse.
struct FoldFits {
  /// The fit's `GuidedOptions::seed`.
  std::uint64_t seed = 0;
  /// A hash of the rows, supervision and options of the folds.
  std::uint64_t fingerprint = 0;
  /// For each of the leading folds, the clusters of the rows that it sampled.
  std::vector<Labels> clusters = {};
};

struct GuidedResult {
  std::shared_ptr<const Model> model = nullptr;
  Labels labels = {};
  /// Probable annotation errors, by decreasing probability.
  std::vector<Suspect> suspects = {};
  /// For `suggest_rows` and `suggest_pairs`.
  OpenQuestions questions = {};
  StopReason stop_reason = StopReason::Converged;
  /// For each cluster, the estimated fraction of its unlabelled rows that are assigned correctly.
  /// For a cluster without labels, this is a prior that no data has tested.
  std::vector<double> accuracies = {};
  /// For each discovered cluster, the nearest labelled class. Otherwise `unlabelled`.
  Labels nearest_classes = {};
  /// Outliers: the indices of the rows in which a value was clipped to its column's bounds.
  std::vector<Index> wild_rows = {};
  /// Whether library-size normalisation was applied. See `GuidedOptions::profiles`.
  bool used_profiles = false;
  /// A 90% interval for each of `accuracies`, or NaN for a cluster without labels or rows.
  std::vector<std::array<double, 2>> accuracy_intervals = {};
  FoldFits folds = {};
};

/// Returns fewer than `n_clusters` clusters only if too few rows are distinguishable.
GuidedResult fit_guided(DataView data, const Supervision& supervision,
                        const GuidedOptions& options = {}, const Control& control = {});

}  // namespace edml
