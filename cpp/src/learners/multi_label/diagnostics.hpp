// The outputs of a multi-label fit that describe its model: importances, precisions and questions.
#pragma once

#include "learners/multi_label/model_selection.hpp"

namespace edml::multi_label {

/// Returns each column's fraction of the log-odds' variation over the sample: its variance, times
/// the mean squared derivative of the log-odds in it.
std::vector<double> compute_importances(DataView data, const TrainingSet& set,
                                        const LinearScores& scores);

/// Sets the accuracies and their intervals from `result.memberships` and the held-out rows.
void estimate_precisions(const TrainingSet& set, const Selection& selection,
                         const Parameters& parameters, MultiLabelResult& result);

/// Sets each uncertainty in `result.questions` to the probability that the row's clusters are
/// wrong.
void update_uncertainties(const std::vector<Index>& labeled_rows, MultiLabelResult& result);

}  // namespace edml::multi_label
