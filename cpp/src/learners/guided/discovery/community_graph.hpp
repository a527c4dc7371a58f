// Sufficient statistics of communities, and the log-odds that two of them belong to one cluster.
#pragma once

#include <map>

#include "learners/guided/discovery/label_selection.hpp"
#include "learners/guided/discovery/local_geometry.hpp"
#include "learners/guided/preprocessing/sampled_supervision.hpp"

namespace edml::guided {

/// The number of rows with each label.
using LabelHistogram = std::map<std::int32_t, double>;

/// A community, or a subcluster of merged communities.
struct Community {
  double row_count = 0;
  /// The sum of its rows' weighted degrees.
  double volume = 0;
  /// The sum of its rows' `LocalGeometry::log_radii`.
  double log_radius_sum = 0;
  /// The sum of its rows' squared distances to their mean.
  double scatter = 0;
  /// The weight of the edges that leave it.
  double boundary_weight = 0;
  /// The sum of its original communities' boundary weights.
  double initial_boundary_weight = 0;
  /// The largest cut between one of its original communities and any other, or between two parts
  /// that were merged into it.
  double max_cut_weight = 0;
  double label_count = 0;
  /// Its endpoints of must-links, weighted by how much each resembles a random pair.
  double random_endpoints = 0;
  /// Its endpoints of must-links to an exemplar: a row with more constraints.
  double exemplar_endpoints = 0;
  LabelHistogram label_histogram = {};
  LabelHistogram warm_start_histogram = {};

  /// Requires `label_count` > 0.
  std::int32_t find_majority_label() const;
};

class CommunityGraph {
 public:
  /// Each of `partitions` holds each row's community. This graph is of the one with the index
  /// `run`. `parameters` must outlive this object.
  CommunityGraph(const Points& points, const LocalGeometry& geometry,
                 const SampledSupervision& supervision, const Labels& warm_start_labels,
                 const std::vector<Labels>& partitions, Index run,
                 const DiscoveryParameters& parameters);

  /// The number of communities, including those that were merged into others.
  Index size() const { return std::ssize(communities_); }
  Community& operator[](Index community) { return communities_[community]; }
  const Community& operator[](Index community) const { return communities_[community]; }
  std::vector<LabelCount> count_labels(const RowList& communities) const;

  /// Returns the log-odds that two communities belong to one cluster, from the geometry alone.
  double compute_unsupervised_log_odds(Index first, Index second) const;
  /// The same, with the supervision and the warm start.
  double compute_log_odds(Index first, Index second) const;
  bool has_cannot_link_majority(Index first, Index second) const {
    return edges_(first, second).cannot_links > edges_(first, second).must_links;
  }
  /// Merges `source` into `target`. `source` must not be used afterwards.
  void merge_communities(Index target, Index source);

 private:
  struct CommunityEdge {
    /// The total weight of the k-NN edges between the two communities.
    float cut_weight = 0;
    /// The weighted sum, over those edges, of their two rows' mean log-radius.
    float log_radius_sum = 0;
    /// The part of `cut_weight` that another partition does not cut, on average.
    float unstable_cut_weight = 0;
    /// Weighted numbers of constraints.
    float must_links = 0, cannot_links = 0;
    /// Between the two means.
    float squared_distance = 0;
  };

  const DiscoveryParameters& parameters_;
  std::vector<Community> communities_;
  Matrix<CommunityEdge> edges_;
  double total_volume_ = 0;
  /// Starts at 1 to avoid division by 0.
  double must_link_endpoints_ = 1;
  double intrinsic_dimension_;
  /// The weight of the low-dimensional model of the log-odds, in [0, 1].
  double low_dim_weight_;
  /// Scales the penalty for merging a labelled community with an unlabelled one.
  double missing_label_weight_ = 0;
};

}  // namespace edml::guided
