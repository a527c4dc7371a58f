// The row sample on which the guided learner trains, and the supervision restricted to it.
#pragma once

#include <unordered_map>

#include "learners/guided/preprocessing/parameters.hpp"
#include "supervision/constraints.hpp"
#include "support/rows.hpp"

namespace edml::guided {

/// Labels and constraints, by sample index. Class c is cluster c throughout training, and any
/// further clusters are discovered ones.
struct SampledSupervision {
  /// For every row, `unlabelled` or a class below `class_count`.
  Labels labels;
  int class_count = 0;
  std::vector<Constraint> constraints = {};
  /// For each class, its id in the caller's `Supervision`.
  Labels class_ids = {};
  /// The fraction of the classes whose labels are exhaustive, such as all the hits of a search.
  /// For those, a missing label is no evidence of another class.
  double exhaustive_fraction = 0;

  Index row_count() const { return std::ssize(labels); }
  /// Returns the number of labels of each class.
  std::vector<double> compute_class_sizes() const;
  /// Returns the rows that have a label or a constraint, in increasing order.
  RowList find_supervised_rows() const;
  /// Returns the supervision restricted to `rows`, which must be increasing, and re-indexed.
  SampledSupervision select_rows(const RowList& rows) const;
};

/// Returns a sigmoid of the fraction of rows that are supervised: 0 for none, 0.5 at
/// `half_coverage_fraction`, and near 1 well above it.
double compute_coverage(const SampledSupervision& supervision, double half_coverage_fraction);

/// A sample of distinct rows in hash order, which is pseudo-random and independent of the order of
/// the input rows.
class RowSample {
 public:
  /// Samples `size` rows uniformly, then rows of every class, then up to `size` supervised rows.
  RowSample(DataView data, const Supervision& supervision, Index size, std::uint64_t seed,
            const PreprocessingParameters& parameters, int threads);

  const RowList& rows() const { return rows_; }
  /// Returns true if every input row, or a duplicate of it, is in the sample.
  bool is_complete() const { return is_complete_; }
  /// Returns the index in `rows()` of an input row or of its duplicate, or -1.
  Index find_index(Index row) const;
  /// Appends up to `max_count` of the `candidates` that are not yet in the sample.
  void add_rows(RowList candidates, Index max_count);

  /// Restricts `supervision` to the sample. A known group becomes a few must-links per row. So does
  /// each class, if there are more classes than `n_clusters`, or than the cluster limit if that is
  /// 0.
  SampledSupervision sample_supervision(const Supervision& supervision, int n_clusters,
                                        const PreprocessingParameters& parameters) const;

 private:
  /// The hash of every input row.
  std::vector<std::uint64_t> hashes_;
  RowList rows_;
  std::unordered_map<std::uint64_t, Index> index_by_hash_;
  bool is_complete_ = false;
};

}  // namespace edml::guided
