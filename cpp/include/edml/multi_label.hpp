// GuidedClustering in which a row may be in several clusters, or in none. See docs/multi-label.md.
#pragma once

#include <optional>
#include <span>

#include "edml/guided.hpp"
#include "edml/sparse_view.hpp"
#include "edml/validate.hpp"

namespace edml {

/// A row is in each cluster whose membership is at least this.
inline constexpr double membership_threshold = 0.5;

struct MultiLabelSupervision {
  int class_count = 0;
  /// The labelled rows, in increasing order.
  std::vector<Index> rows = {};
  /// For each of `rows`, every class that applies. It may be empty.
  std::vector<Labels> classes = {};
  /// Empty, or a row for each class in the columns of the data: its embedded name, or indicators of
  /// its marker columns. A row of zeros describes nothing.
  Matrix<double> descriptors = {};
  /// Pairs and known groups, which shape only the discovered clusters. It must have no labels.
  Supervision constraints = {};
};

/// Parts of rows, such as the sentences of a text. A cluster applies to a row if it applies to the
/// whole row or to one of its passages.
struct Passages {
  /// A row for each passage, in the columns of the data.
  DataView features;
  /// The index of each passage's row, in non-decreasing order.
  std::span<const Index> rows;
  /// A row for each row of the data and then for each passage, non-zero at the words that it has.
  /// A model that was fitted with them needs them, in the same columns, for its memberships.
  std::optional<SparseView> terms = {};
};

/// The clusters are the classes, in order, and then the discovered clusters. `labels` is each row's
/// most probable cluster. `suspects` and `folds` are empty.
struct MultiLabelResult : GuidedResult {
  /// `predict_membership` of the training rows.
  Matrix<double> memberships = {};
};

/// `options.start` must be empty. The model's `transform` returns each cluster's log-odds, and its
/// `predict_proba` returns the memberships divided by their sum. Neither sees `passages`.
MultiLabelResult fit_multi_label(DataView data, const MultiLabelSupervision& supervision,
                                 const GuidedOptions& options = {}, const Control& control = {},
                                 const std::optional<Passages>& passages = {});
MultiLabelResult fit_multi_label(SparseView data, const MultiLabelSupervision& supervision,
                                 const GuidedOptions& options = {}, const Control& control = {});

/// Cross-validates the labelled rows. Agreement is the mean, over the classes, of the true positive
/// rate minus the false positive rate. The baseline gives each k-means cluster its majority's
/// classes.
Validation validate_multi_label(DataView data, const MultiLabelSupervision& supervision,
                                const GuidedOptions& options = {}, const Control& control = {},
                                const std::optional<Passages>& passages = {});
Validation validate_multi_label(SparseView data, const MultiLabelSupervision& supervision,
                                const GuidedOptions& options = {}, const Control& control = {});

/// Returns true if `model` is from `fit_multi_label`.
bool is_multi_label(const Model& model);

/// Returns rows x clusters: each cluster's own probability of applying. Throws
/// std::invalid_argument unless `is_multi_label(model)`.
Matrix<double> predict_membership(const Model& model, DataView data, const Control& control = {},
                                  const std::optional<Passages>& passages = {});
Matrix<double> predict_membership(const Model& model, SparseView data, const Control& control = {});

}  // namespace edml
