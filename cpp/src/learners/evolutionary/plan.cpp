#include "learners/evolutionary/plan.hpp"

#include <cmath>

#include "cluster/kernel_kmeans/exact.hpp"
#include "cluster/kernel_kmeans/landmark.hpp"
#include "cluster/kmeans/lloyd.hpp"
#include "cluster/kmeans/seeding.hpp"
#include "cluster/som/batch_som.hpp"
#include "edml/limits.hpp"
#include "kernel_methods/kernel_function.hpp"
#include "learners/evolutionary/components.hpp"
#include "learners/evolutionary/pseudo_constraints.hpp"
#include "support/parallel.hpp"
#include "support/require.hpp"

namespace edml {

void check_options(const ObjectiveOptions& options) {
  if (options.n_micro_clusters != 0) {
    check_cluster_count("n_micro_clusters", options.n_micro_clusters, limits::rows);
  }
  if (options.structure == StructureKind::Som) check_options(options.som);
  require(options.n_neighbors >= 0, "n_neighbors must be non-negative, got ", options.n_neighbors);
  require(options.sigma >= 0 && std::isfinite(options.sigma),
          "sigma must be positive and finite, got ", options.sigma);
}

Plan::Plan(Points rows, Supervision supervision, const ObjectiveOptions& options, Monitor& monitor)
    : rows_(std::move(rows)),
      supervision_(std::move(supervision)),
      options_(options),
      requested_micro_clusters_(options.n_micro_clusters > 0 ? options.n_micro_clusters : 20),
      scorer_(make_scorer_with_pseudo_constraints(options.custom_index || supervision_.empty()
                                                      ? IndexKind::PairwiseFMeasure
                                                      : options.index,
                                                  supervision_, rows_, options.seed)) {
  check_options(options);
  Supervision{options.keep_apart}.check(rows_.count());
  require(rows_.dims() <= limits::searched_dimensions, "a metric on ", rows_.dims(),
          " dimensions exceeds the limit of ", limits::searched_dimensions,
          "; reduce the columns, for example with n_components");
  require(!options.custom_index || supervision_.empty() || supervision_.class_bound() > 0,
          "a custom index requires labels; pass y");

  if (options.structure == StructureKind::Som) {
    options_.n_micro_clusters = options.som.rows * options.som.cols;
    grid_ = make_grid_graph(options.som.rows, options.som.cols);
    if (options.n_neighbors == 0) {
      std::fill(grid_.distances.begin() + 1, grid_.distances.end(), HUGE_VAL);
    }
  } else {
    Rng rng(options.seed);
    start_rows_ = seed_kmeans_plusplus(rows_, requested_micro_clusters_, rng, monitor);
    options_.n_micro_clusters = static_cast<int>(start_rows_.size());
  }
  if (options.structure == StructureKind::KernelKMeans) {
    options_.kernel = resolve_kernel(options.kernel, rows_);
    const Index count = resolve_landmark_count(options.landmarks, rows_.count(),
                                               options_.n_micro_clusters, 512, 64);
    landmark_rows_ = Rng(options.seed, 1).sample_indices(count, rows_.count());
    options_.landmarks = count > 0 ? count : rows_.count();
  }
  set_sigma(options.sigma > 0 ? options.sigma : 1);
  if (options.sigma == 0 && is_informative()) set_sigma(choose_sigma(monitor));
}

bool Plan::is_informative() const {
  return scorer_.same_pair_count() + scorer_.different_pair_count() > 0;
}

void Plan::set_sigma(double sigma) {
  options_.sigma = sigma;
  const auto workspace = make_workspace();
  const auto& distances = graph(*workspace).distances;
  weight_table_.resize(distances.size());
  compute_smoothing_weights(distances, sigma, weight_table_);
}

double Plan::choose_sigma(Monitor& monitor) const {
  const auto workspace = make_workspace();
  workspace->factor = Matrix<double>::identity(rows_.dims());
  if (!cluster(*workspace, monitor)) return 1;
  const auto compute_index = [&](const Matrix<double>& distances, double sigma) {
    if (options_.custom_index) return compute_custom_index(*workspace, distances, sigma);
    compute_smoothing_weights(distances.values(), sigma, workspace->weights.values());
    return scorer_.score(workspace->clusterer->labels(), workspace->weights, workspace->scoring);
  };
  return select_sigma(compute_index, graph(*workspace).to_distance_matrix(), options_.seed,
                      [&] { return monitor.should_stop(); });
}

std::unique_ptr<Plan::Workspace> Plan::make_workspace() const {
  const KMeansOptions defaults;
  auto workspace = std::make_unique<Workspace>();
  if (options_.structure == StructureKind::Som) {
    workspace->clusterer = std::make_unique<BatchSom>(options_.som);
    return workspace;
  }
  workspace->hops.emplace(options_.n_micro_clusters, options_.n_neighbors);
  // Kernel k-means with the linear kernel is ordinary k-means.
  if (options_.structure == StructureKind::KMeans || options_.kernel.kind == KernelKind::Linear) {
    workspace->clusterer = std::make_unique<Lloyd>();
  } else if (landmark_rows_.empty()) {
    workspace->clusterer = make_exact_kernel_kmeans(options_.kernel, defaults.max_iterations);
  } else {
    workspace->clusterer = make_landmark_kernel_kmeans(options_.kernel, landmark_rows_,
                                                       defaults.max_iterations, defaults.tolerance);
  }
  return workspace;
}

bool Plan::cluster(Workspace& workspace, Monitor& monitor) const {
  workspace.projection.assign(workspace.factor);
  workspace.projection.apply(rows_, workspace.transformed, monitor.threads());
  workspace.initial_centers.gather(workspace.transformed, start_rows_);
  workspace.convergence =
      workspace.clusterer->fit(workspace.transformed, workspace.initial_centers, monitor);
  if (!workspace.convergence.is_finite || monitor.should_stop()) return false;
  if (workspace.hops) {
    workspace.clusterer->write_squared_center_distances(workspace.hops->center_distances(),
                                                        workspace.hops->stride());
    workspace.hops->count_hops();
  }
  if (workspace.hops || workspace.weights.empty())
    graph(workspace).map_distances(weight_table_, workspace.weights);
  return true;
}

bool Plan::separates_classes(const Labels& classes, Workspace& workspace) {
  const Clusterer& clusterer = *workspace.clusterer;
  return are_classes_separated(classes, clusterer.labels(), clusterer.cluster_count(),
                               workspace.scoring.counts);
}

const ClusterGraph& Plan::graph(const Workspace& workspace) const {
  return workspace.hops ? workspace.hops->graph() : grid_;
}

double Plan::score(Workspace& workspace) const {
  if (options_.custom_index)
    return compute_custom_index(workspace, graph(workspace).to_distance_matrix(), options_.sigma);
  return scorer_.score(workspace.clusterer->labels(), workspace.weights, workspace.scoring);
}

double Plan::compute_custom_index(const Workspace& workspace, const Matrix<double>& distances,
                                  double sigma) const {
  Labels clusters;
  for (const Index row : scorer_.labeled_rows())
    clusters.push_back(workspace.clusterer->labels()[row]);
  return options_.custom_index(scorer_.get_row_classes(), clusters, distances, sigma);
}

void Plan::for_each_candidate(Index count, const FactorWriter& write_factor, Monitor& monitor,
                              const std::function<void(Index, Workspace&)>& callback) const {
  std::vector<std::unique_ptr<Workspace>> workspaces;
  {
    const std::scoped_lock lock(pool_mutex_);
    workspaces.swap(workspace_pool_);
  }
  workspaces.resize(resolve_thread_count(monitor.threads()));
  parallel_for(count, monitor.threads(), [&](Index i, int thread) {
    if (monitor.should_stop()) return;
    auto& workspace = workspaces[thread];
    if (!workspace) workspace = make_workspace();
    write_factor(i, workspace->factor);
    if (cluster(*workspace, monitor) && separates_classes(options_.keep_apart, *workspace))
      callback(i, *workspace);
  });
  const std::scoped_lock lock(pool_mutex_);
  workspace_pool_.swap(workspaces);
}

std::vector<double> Plan::evaluate(Index count, const FactorWriter& write_factor,
                                   Monitor& monitor) const {
  std::vector<double> fitness(count, std::numeric_limits<double>::quiet_NaN());
  for_each_candidate(count, write_factor, monitor,
                     [&](Index i, Workspace& workspace) { fitness[i] = score(workspace); });
  return fitness;
}

std::vector<double> Plan::evaluate(const MetricSpace& space, const Matrix<double>& genes,
                                   Monitor& monitor) const {
  const auto decode = [&](Index i, Matrix<double>& factor) { space.factor(genes.row(i), factor); };
  return evaluate(genes.rows(), decode, monitor);
}

}  // namespace edml
