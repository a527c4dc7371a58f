// Checks the arguments of a multi-label fit, and encodes the rows from which it learns.
#pragma once

#include "learners/multi_label/logistic.hpp"
#include "preprocess/reduction.hpp"

namespace edml::multi_label {

struct TrainingSet {
  FeatureMap feature_map;
  /// A uniform sample of the distinct rows.
  RowList sample_rows = {};
  Bags sample = {};
  /// The labelled rows or a sample of them, in an order that depends only on their values.
  RowList labeled_rows = {};
  Bags labeled = {};
  /// The index of each of `labeled_rows` in `sample_rows`, or -1.
  RowList labeled_sample_indices = {};
  /// `labeled_rows` x classes: 1 if the class applies, and otherwise 0.
  Matrix<float> targets = {};
  ClassPrior prior = {};
};

/// Throws std::invalid_argument, with the cause, unless the arguments are valid for this shape.
void check_arguments(Index row_count, Index column_count, const MultiLabelSupervision& supervision,
                     const GuidedOptions& options);

TrainingSet make_training_set(DataView data, const MultiLabelSupervision& supervision,
                              const std::optional<Passages>& passages, const GuidedOptions& options,
                              const Parameters& parameters, Monitor& monitor);

/// The dense equivalent of the arguments of a sparse fit.
struct DenseArguments {
  /// Empty if the table is narrow enough to be used as it is.
  std::optional<Reduction> reduction = {};
  Matrix<float> reduced_rows = {};
  Matrix<double> narrow_rows = {};
  MultiLabelSupervision supervision = {};
  GuidedOptions options = {};

  DataView get_rows() const { return reduction ? DataView(reduced_rows) : DataView(narrow_rows); }
};

DenseArguments densify_arguments(SparseView data, const MultiLabelSupervision& supervision,
                                 const GuidedOptions& options, Monitor& monitor);

}  // namespace edml::multi_label
