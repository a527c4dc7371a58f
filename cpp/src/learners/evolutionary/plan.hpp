// The implementation of Objective: immutable shared state, and a workspace per thread.
#pragma once

#include <mutex>
#include <optional>

#include "cluster/clusterer.hpp"
#include "edml/objective.hpp"
#include "graph/cluster_graph.hpp"
#include "validity/scorer.hpp"

namespace edml {

class Objective::Plan {
 public:
  struct Workspace {
    Matrix<double> factor;
    LinearMap projection;
    Points transformed, initial_centers;
    std::unique_ptr<Clusterer> clusterer;
    Convergence convergence;
    /// Empty for a SOM, whose graph is the fixed grid.
    std::optional<HopCounter> hops;
    /// The smoothing weight h = exp(-distance / sigma) between every two clusters.
    Matrix<double> weights;
    ValidityScorer::Workspace scoring;
  };

  Plan(Points rows, Supervision supervision, const ObjectiveOptions& options, Monitor& monitor);

  const Points& rows() const { return rows_; }
  const Supervision& supervision() const { return supervision_; }
  const ObjectiveOptions& options() const { return options_; }
  const std::vector<Index>& start_rows() const { return start_rows_; }
  /// The count before capping at the number of distinct rows. `start_rows` depends on it.
  int requested_micro_clusters() const { return requested_micro_clusters_; }
  /// Returns true if the supervision implies at least one pair, without which fitness is constant.
  bool is_informative() const;

  std::unique_ptr<Workspace> make_workspace() const;
  /// Clusters the rows under `workspace.factor`. Returns false on overflow or a stop request.
  bool cluster(Workspace& workspace, Monitor& monitor) const;
  /// Returns true if the workspace's clusters keep `classes` separated.
  static bool separates_classes(const Labels& classes, Workspace& workspace);
  const ClusterGraph& graph(const Workspace& workspace) const;
  /// Returns the validity index of the workspace's clusters.
  double score(Workspace& workspace) const;

  /// Writes the factor L of candidate i.
  using FactorWriter = std::function<void(Index, Matrix<double>&)>;
  /// Clusters the candidates in parallel, and calls `callback(i, workspace)` for each that succeeds
  /// and satisfies `keep_apart`.
  void for_each_candidate(Index count, const FactorWriter& write_factor, Monitor& monitor,
                          const std::function<void(Index, Workspace&)>& callback) const;
  /// Returns each candidate's fitness, or NaN if it fails.
  std::vector<double> evaluate(Index count, const FactorWriter& write_factor,
                               Monitor& monitor) const;
  std::vector<double> evaluate(const MetricSpace& space, const Matrix<double>& genes,
                               Monitor& monitor) const;

 private:
  void set_sigma(double sigma);
  double choose_sigma(Monitor& monitor) const;
  double compute_custom_index(const Workspace& workspace, const Matrix<double>& distances,
                              double sigma) const;

  Points rows_;
  Supervision supervision_;
  ObjectiveOptions options_;
  int requested_micro_clusters_;
  ValidityScorer scorer_;
  std::vector<Index> start_rows_, landmark_rows_;
  ClusterGraph grid_;
  /// The smoothing weight for each of the graph's distinct distances.
  std::vector<double> weight_table_;

  /// A pool that keeps the workspaces between batches, so that a search allocates them once.
  mutable std::mutex pool_mutex_;
  mutable std::vector<std::unique_ptr<Workspace>> workspace_pool_;
};

using Plan = Objective::Plan;

/// Throws for options that are invalid regardless of the data.
void check_options(const ObjectiveOptions& options);

}  // namespace edml
