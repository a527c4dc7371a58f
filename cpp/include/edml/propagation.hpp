// Propagates a correction between two clusters, without a refit. See docs/review-propagation.md.
#pragma once

#include <optional>

#include "edml/control.hpp"
#include "edml/matrix.hpp"

namespace edml {

/// A row's part in a correction, which moved some rows from a source to a target cluster.
enum class RowRole : std::uint8_t {
  /// In the source cluster, and free to follow the moved rows.
  Source,
  /// In the source cluster, with a label.
  LabeledSource,
  /// In the target cluster before the correction.
  Target,
  /// The same, with a label.
  LabeledTarget,
  Moved,
};

struct Correction {
  /// The rows of both clusters, or a sample of them, under the learned metric.
  DataView points;
  std::vector<RowRole> roles;
  /// The probability, before the correction, that each row was in the right cluster.
  std::vector<float> confidence;
  /// Whether the moved rows may relabel the whole source cluster, if it has no label.
  bool is_representative = false;
};

struct PropagationParameters {
  /// Rounds of refinement. Each trains on the result of the last.
  int round_count = 4;
  /// A row follows only if refinement gives the target cluster more than this probability.
  double min_probability = 0.6;
  /// Added to the number of moved rows, when that is compared with the source cluster's labels.
  double label_pseudo_count = 7;
  /// A cut is sparse if its weight is below this fraction of that of a random cut.
  double max_mixing = 0.3;
  /// Minimum mean confidence at which the moved rows are typical of the source cluster.
  double min_typical_confidence = 2.0 / 3;
};

struct Propagation {
  /// The rows that follow, in increasing order. All have the role `Source`.
  std::vector<Index> rows;
  /// The probability that each of `rows` belongs to the target cluster.
  std::vector<float> confidence;
  /// If it is set, the whole source cluster follows with this probability, and `rows` is empty.
  std::optional<double> relabeling_probability;
};

/// Refines the two clusters under the new labels, and returns the rows that clearly change.
Propagation propagate_correction(const Correction& correction,
                                 const PropagationParameters& parameters = {},
                                 const Control& control = {});

}  // namespace edml
