// Infers how the labelled rows were chosen, which determines what a region without labels means.
//
// A fair sample bounds the share of the unseen classes. Examples of some classes leave large
// regions without labels, which are other classes. Exhaustive labels, such as all the hits of a
// search, say nothing about the other rows.
#pragma once

#include "learners/guided/discovery/parameters.hpp"
#include "learners/guided/preprocessing/sampled_supervision.hpp"
#include "simd/points.hpp"

namespace edml::guided {

/// Keeps `thinned_label_count` labels of each class whose labelled rows have mostly labelled
/// neighbours, unlike other rows. All of them would teach the search instead of the class.
/// Sets `exhaustive_fraction`.
SampledSupervision thin_exhaustive_labels(const Points& points, SampledSupervision supervision,
                                          const DiscoveryParameters& parameters);

/// A rank statistic for how much closer a class's labelled rows are to each other than to the
/// unlabelled rows of their subclusters. It is 0 for a random sample, and up to 0.5 for labels that
/// come from a similarity search.
double compute_label_concentration(const std::vector<RowList>& subcluster_rows,
                                   const Points& points, const SampledSupervision& supervision);

/// The numbers of rows and of labels in one part of a partition.
struct LabelCount {
  double rows, labels;
};

/// Returns the log Bayes factor for a zero-inflated Poisson model of the labels, in which some
/// parts were omitted from the labelling, against a fair sample of the rows.
double compute_omission_log_odds(const std::vector<LabelCount>& counts);

/// Returns the weight of missing labels as evidence against a merge. In a fair sample they are
/// missing by chance, and otherwise they indicate another class.
double compute_missing_label_weight(const std::vector<LabelCount>& counts,
                                    const SampledSupervision& supervision,
                                    const DiscoveryParameters& parameters);

/// Returns the amount by which to lower the merge threshold. It is high if the labels are a fair
/// sample in which few classes occur only once (Good, 1953), so that few rows are in other classes.
/// There must be at least one label.
double compute_closed_world_offset(const std::vector<LabelCount>& counts, double concentration,
                                   const SampledSupervision& supervision,
                                   const DiscoveryParameters& parameters);

}  // namespace edml::guided
