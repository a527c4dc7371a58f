// Hyperparameters of cluster discovery.
#pragma once

#include "edml/matrix.hpp"

namespace edml::guided {

struct DiscoveryParameters {
  // The k-NN graph.

  /// k = this * sqrt(rows), up to the next bound. A low k keeps small clusters separate.
  double neighbors_per_sqrt_row = 0.55;
  /// Upper bound on k.
  static constexpr Index max_neighbors = 15;
  /// Candidates that the approximate search compares with each row.
  static constexpr Index search_candidates = 640;
  /// An edge's weight is proportional to exp(-this * (distance / k-th neighbour's distance)^2).
  double edge_weight_decay = 1.2;

  // Louvain communities.

  /// Number of runs in the consensus. Merging is greedy, so runs differ.
  static constexpr Index consensus_run_count = 5;
  /// With more classes there is one run: errors average out, and the cost is quadratic.
  static constexpr Index max_consensus_classes = 400;
  /// Minimum modularity resolution.
  double modularity_resolution = 8;
  /// Approximate number of communities per unit of resolution.
  static constexpr double communities_per_resolution = 8;
  /// The communities may be fewer than the classes by one in this many. Below that, k-means
  /// partitions the rows instead.
  static constexpr Index classes_per_missing_community = 10;

  // Log-odds of a merge from the graph. They interpolate between a high-dimensional model, in which
  // the normalised cut decides, and a low-dimensional one, in which any strong cut connects, as in
  // rings. The latter's weight is min(low_dim_threshold / intrinsic dimension, 1) ^ exponent.

  /// Intrinsic dimension up to which only the low-dimensional model applies.
  double low_dim_threshold = 2.5;
  /// Exponent in the low-dimensional model's weight.
  double low_dim_exponent = 2.4;
  /// Intercept of the low-dimensional model.
  double low_dim_bias = 1.5;
  /// Coefficient of log(cut / the smaller `max_cut_weight`).
  double low_dim_cut_weight = 0.7;
  /// Coefficient of minus the density drop.
  double low_dim_density_drop_weight = 6;
  /// Intercept of the high-dimensional model.
  double high_dim_bias = 1.38;
  /// Coefficient of log(graph volume / the pair's volume).
  double high_dim_volume_weight = 0.47;
  /// Coefficient of log(cut / (the smaller boundary weight + 1)).
  double high_dim_boundary_weight = 0.5;
  /// Coefficient of minus the density drop.
  double high_dim_density_drop_weight = 1.75;
  /// Coefficient of instability ^ 2 * homogeneity ^ 3. The instability is the fraction of the cut
  /// that other Louvain runs do not cut. The homogeneity is in [0, 1].
  double instability_weight = 8;
  /// The homogeneity is 1 if the communities' conductance per intrinsic dimension reaches this, as
  /// it does where Louvain splits a uniform region.
  double homogeneous_conductance = 0.055;
  /// Bound on the absolute density drop: the rise in log k-NN radius on the cut, which is noisy.
  double max_density_drop = 0.3;
  /// Intercept for communities with no edge between them.
  double disconnected_bias = -4.9;
  /// Coefficient of -log(squared distance between their means / sum of their variances).
  double disconnected_separation_weight = 0.6;
  /// Coefficient of -log(half their harmonic mean volume / graph volume).
  double disconnected_volume_weight = 0.2;

  // Log-odds of a merge from the supervision.

  /// Added per must-link beyond the null model, and subtracted per cannot-link.
  double constraint_log_odds = 2;
  /// Subtracted if both communities have labels, and share none.
  double different_label_penalty = 2.3;
  /// Added if both have the same label distribution.
  double same_label_log_odds = 0.8;
  /// Added if both have the same warm-start clusters, and subtracted if they share none.
  static constexpr double warm_start_log_odds = 4;
  /// Coefficient of -log1p(expected labels) for an unlabelled community, in a fair sample.
  double fair_missing_label_weight = 0.2;
  /// The same coefficient if some regions were clearly omitted from the labelling.
  double omitted_missing_label_weight = 1.3;
  /// The value of `compute_omission_log_odds` at which the coefficient is halfway between those.
  double half_omission_log_odds = 40;
  /// Factor on the must-links expected under random pairing. It is below 1 as users choose pairs.
  double null_must_link_scale = 0.4;
  /// Largest shortfall of must-links below that expectation that counts against a merge.
  double max_must_link_deficit = 3;
  /// A constraint counts fully as a random pair if neither row has more constraints than this.
  static constexpr double random_pair_degree = 2;
  /// Fraction of rows that are must-linked to an exemplar outside their community's cluster.
  static constexpr double spurious_must_link_rate = 0.2;
  /// A row with more constraints than this is an exemplar, with which other rows were compared.
  static constexpr double exemplar_degree = 4;
  /// Upper bound on the graph's log-odds if cannot-links outweigh must-links.
  double max_log_odds_with_cannot_link = 2.5;
  /// Lower bound on the graph's log-odds if the net must-links exceed `min_net_must_links`.
  double min_log_odds_with_must_link = -1.4;
  /// Threshold on must-links beyond the null model, less cannot-links.
  static constexpr double min_net_must_links = 0.7;
  /// A community's labels are ignored below this ratio of observed to expected labels.
  double min_label_density_ratio = 0.45;
  /// Pseudo-count in that ratio's numerator and denominator.
  static constexpr double label_density_pseudo_count = 2;

  // The selection of the labels.

  /// A class's labels are exhaustive if their neighbours' labelled fraction exceeds that of all
  /// rows by this share of the remainder.
  double min_exhaustive_excess = 0.4;
  /// Labels of such a class that the first round keeps.
  static constexpr Index thinned_label_count = 10;
  /// Decrease in the merge threshold for a fair sample with no unseen class.
  double closed_world_offset = 2.7;
  /// Exponent of the Good-Turing estimate of the seen classes' share, a factor on that decrease.
  double seen_mass_exponent = 2;
  /// Intercept of the log-odds that the labels are a fair sample.
  double fair_sample_bias = 2;
  /// Coefficient of `compute_label_concentration`.
  double concentration_weight = 25;
  /// Coefficient of -asinh(`compute_omission_log_odds`).
  double omission_weight = 1.1;
  /// Coefficient of minus the fraction of rows in subclusters without labels.
  double unlabeled_fraction_weight = 3;

  // Unimodality test. Two subclusters merge if their separation is at most
  // unimodal_separation / balance ^ imbalance_exponent + sampling term.

  /// Squared distance between the means of a Gaussian's two halves, over their variance.
  static constexpr double unimodal_separation = 7;
  /// Exponent of balance = 4 n_a n_b / (n_a + n_b)^2. A Gaussian's tail is farther from the rest.
  static constexpr double imbalance_exponent = 0.25;
  /// sampling term = this * intrinsic dimension * (1 / n_a + 1 / n_b).
  static constexpr double sampling_separation_scale = 12;
  /// A pair is tested if its log-odds are within this of the merge threshold.
  static constexpr double unimodality_log_odds_margin = 3;

  // Agglomeration.

  /// Coefficient of -log(rows of the smaller subcluster) if `n_clusters` is set. Small subclusters
  /// then merge first, so that outliers do not use up a cluster.
  double fixed_count_size_weight = 1;
  /// That term applies once no pair has higher log-odds than this.
  double size_weighting_log_odds = 1.5;
  /// An unlabelled subcluster with fewer rows is merged, if the number of clusters is automatic.
  static constexpr double min_cluster_rows = 5;
};

}  // namespace edml::guided
