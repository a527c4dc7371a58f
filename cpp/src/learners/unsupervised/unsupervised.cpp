// The public entry points of k-means, kernel k-means and the SOM, which take no supervision.
#include <cmath>

#include "cluster/kernel_kmeans/exact.hpp"
#include "cluster/kernel_kmeans/landmark.hpp"
#include "cluster/kmeans/lloyd.hpp"
#include "cluster/kmeans/seeding.hpp"
#include "cluster/som/batch_som.hpp"
#include "edml/supervision.hpp"
#include "graph/cluster_graph.hpp"
#include "kernel_methods/kernel_function.hpp"
#include "model/outputs.hpp"
#include "preprocess/preparer.hpp"
#include "support/require.hpp"
#include "support/rows.hpp"

namespace edml {

namespace {

/// The rows and the initial centres in float, after a shift and a uniform scale at most.
struct ClusteringInput {
  Preparation preparation;
  Points rows, start;

  ClusteringInput(Preparation preprocessing, DataView data, const Matrix<double>& initial_centers,
                  int threads, std::span<const Index> sample = {})
      : preparation(std::move(preprocessing)) {
    const Preparer preparer(preparation);
    if (sample.empty()) {
      preparer.apply(data, rows, threads);
    } else {
      rows = preparer.apply(data, sample, threads);
    }
    if (!initial_centers.empty()) preparer.apply(initial_centers, start);
  }

  double unscale_inertia(double inertia) const {
    return inertia / preparation.scale[0] / preparation.scale[0];
  }

  void store_result(const char* kind, const Clusterer& clusterer, Convergence convergence,
                    double inertia, Clustering& result) const {
    const Labels identity_mapping = make_singleton_labels(clusterer.cluster_count());
    result.model = std::make_shared<PrototypeModel>(
        PrototypeModel::Parts{.kind = kind,
                              .preparation = preparation,
                              .deviations = std::vector<double>(rows.dims(), 1),
                              .prototypes = clusterer.make_prototypes(),
                              .cluster_of_micro = identity_mapping,
                              .cluster_classes = Labels(clusterer.cluster_count(), unlabelled),
                              .temperature = compute_softmax_temperature(inertia, rows.count())});
    result.labels.assign(clusterer.labels().begin(), clusterer.labels().end());
    result.iterations = convergence.iterations;
    result.stop_reason = convergence.stop_reason;
  }
};

}  // namespace

KMeansResult kmeans(DataView data, const KMeansOptions& options, const Control& control) {
  check_options(options, data);
  Monitor monitor(control);
  const ClusteringInput input(fit_median_centering(data, true), data, options.start,
                              control.threads);
  Lloyd lloyd(options.max_iterations, options.tolerance);
  KMeansResult result;
  fit_with_restarts(lloyd, input.rows, options, input.start, monitor,
                    [&](Convergence convergence, double inertia) {
                      input.store_result("kmeans", lloyd, convergence, inertia, result);
                      result.centres = invert_preparation(input.preparation, lloyd.centers());
                      result.inertia = input.unscale_inertia(inertia);
                    });
  result.stop_reason = monitor.get_stop_reason_or(result.stop_reason);
  return result;
}

KernelKMeansResult kernel_kmeans(DataView data, const KernelKMeansOptions& options,
                                 const Control& control) {
  check_options(options, data);
  Monitor monitor(control);
  KernelKMeansResult result;
  result.landmarks =
      resolve_landmark_count(options.landmarks, data.rows(), options.n_clusters, 8192, 256);
  // The Nystrom features take about a kilobyte per row, so large data is fitted on a sample.
  const Index sample_size = std::max<Index>(50'000, 50 * Index{options.n_clusters});
  const bool is_sampled = result.landmarks > 0 && data.rows() > sample_size;
  const auto sample =
      Rng(options.seed, ~0ULL).sample_indices(is_sampled ? sample_size : 0, data.rows());
  const ClusteringInput input(is_translation_invariant(options.kernel.kind)
                                  ? fit_median_centering(data, false)
                                  : make_identity_preparation(data.cols()),
                              data, options.start, control.threads, sample);
  result.kernel = resolve_kernel(options.kernel, input.rows);
  const auto clusterer =
      result.landmarks == 0
          ? make_exact_kernel_kmeans(result.kernel, options.max_iterations)
          : make_landmark_kernel_kmeans(
                result.kernel,
                Rng(~options.seed).sample_indices(result.landmarks, input.rows.count()),
                options.max_iterations, options.tolerance);
  fit_with_restarts(
      *clusterer, input.rows, options, input.start, monitor,
      [&](Convergence convergence, double inertia) {
        input.store_result("kernel_kmeans", *clusterer, convergence, inertia, result);
        result.inertia = inertia;
        const Matrix<float> distances_squared = compute_squared_center_distances(*clusterer);
        result.centre_distances.assign(distances_squared.rows(), distances_squared.cols());
        std::ranges::transform(distances_squared.values(), result.centre_distances.data(),
                               [](double distance_squared) { return std::sqrt(distance_squared); });
      });
  if (is_sampled) {
    result.labels = result.model->predict(data, {.threads = control.threads});
    result.inertia *= static_cast<double>(data.rows()) / static_cast<double>(sample_size);
  }
  result.stop_reason = monitor.get_stop_reason_or(result.stop_reason);
  return result;
}

SomResult som(DataView data, const SomOptions& options, const Control& control) {
  check_shape(data);
  check_options(options);
  Monitor monitor(control);
  const ClusteringInput input(fit_median_centering(data, true), data, {}, control.threads);
  BatchSom batch_som(options);
  const Convergence convergence = batch_som.fit(input.rows, {}, monitor);
  const double inertia = batch_som.compute_inertia(control.threads);
  SomResult result;
  input.store_result("som", batch_som, convergence, inertia, result);
  result.nodes = invert_preparation(input.preparation, batch_som.centers());
  result.grid_distances = make_grid_graph(options.rows, options.cols).to_distance_matrix();
  result.inertia = input.unscale_inertia(inertia);
  return result;
}

}  // namespace edml
