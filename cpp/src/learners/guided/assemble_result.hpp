// Builds the model, and the labels of all the rows, from the result of training on a sample.
#pragma once

#include "learners/guided/model.hpp"
#include "learners/guided/preprocessing/scaled_sample.hpp"
#include "learners/guided/training_loop.hpp"

namespace edml::guided {

struct AssembledModel {
  /// Its probabilities are not yet calibrated.
  GuidedModel::State state;
  /// The model's scores for the sampled rows.
  Scores scores;
  /// Each cluster id's column in the training responsibilities, or -1 for an unused id.
  RowList cluster_columns;
};

/// Runs distillation, and sets the labels and nearest classes of `result`. Labelled clusters get
/// the lowest ids, unless `warm_start_labels` (`options.start` for the sampled rows) assigns
/// others.
AssembledModel assemble_result(DataView data, const Supervision& supervision,
                               const PreprocessedData& preprocessed, const TrainingResult& training,
                               const GuidedOptions& options, const Labels& warm_start_labels,
                               const GuidedParameters& parameters, Monitor& monitor,
                               GuidedResult& result);

}  // namespace edml::guided
