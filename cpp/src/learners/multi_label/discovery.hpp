// Selects the clusters of an unsupervised clustering that no class explains.
#pragma once

#include "learners/multi_label/training_set.hpp"

namespace edml::multi_label {

/// Returns sample rows x discovered clusters: 1 if the row is in the cluster, and otherwise 0.
///
/// `clusters` is each row's cluster, and `class_logits` is sample rows x classes. A cluster is
/// discovered if it has no labelled row, and most of its rows are in no class. With
/// `options.n_clusters`, the clusters with the most such rows make up that count.
Matrix<float> find_unexplained_clusters(const Labels& clusters, const TrainingSet& set,
                                        const Matrix<float>& class_logits,
                                        const GuidedOptions& options);

}  // namespace edml::multi_label
