#include "learners/guided/preprocessing/scaled_sample.hpp"

#include <cmath>

#include "cluster/kmeans/lloyd.hpp"
#include "learners/guided/metric_learning/space.hpp"
#include "support/parallel.hpp"

namespace edml::guided {

namespace {

RowList find_flagged_rows(const std::vector<char>& flags) {
  RowList rows;
  for (Index i = 0; i < std::ssize(flags); ++i) {
    if (flags[i] != 0) rows.push_back(i);
  }
  return rows;
}

/// `outlier_indices`, if not null, receives the outliers' indices in `rows`.
Points scale_rows(DataView data, const RowList& rows, const Scaling& scaling, int threads,
                  RowList* outlier_indices = nullptr) {
  Points points(std::ssize(rows), data.cols());
  std::vector<char> outlier_flags(rows.size());
  parallel_blocks(
      points.count(), get_rows_per_block(data.cols()), threads, [&](Index first, Index count, int) {
        const Points block =
            scaling.apply(data, std::span(rows).subspan(first, count), &outlier_flags[first]);
        std::copy_n(block.row(0), count * block.stride(), points.row(first));
      });
  if (outlier_indices != nullptr) *outlier_indices = find_flagged_rows(outlier_flags);
  return points;
}

/// Returns the probability that a same-cluster pair is closer than a different-cluster pair (the
/// AUC), in the leading principal components.
double compute_pair_auc(Points scaled_rows, const SampledSupervision& supervision,
                        const GuidedParameters& parameters, int threads) {
  const Points points = project_on_principal_axes(std::move(scaled_rows),
                                                  parameters.preprocessing.normalization_components,
                                                  parameters.metric_learning, threads)
                            .points;
  std::vector<float> same_distances, different_distances;
  const auto add_pair = [&](Index a, Index b, bool is_same) {
    (is_same ? same_distances : different_distances)
        .push_back(simd::kernels().compute_squared_distance(points.row(a), points.row(b),
                                                            points.stride()));
  };
  for (const auto [first, second, is_must_link] : supervision.constraints)
    add_pair(first, second, is_must_link);
  const RowList supervised_rows = supervision.find_supervised_rows();
  for (const Index a : supervised_rows) {
    for (const Index b : supervised_rows) {
      if (b < a && supervision.labels[a] >= 0 && supervision.labels[b] >= 0)
        add_pair(a, b, supervision.labels[a] == supervision.labels[b]);
    }
  }
  if (different_distances.empty() || same_distances.empty()) return 0.5;
  std::ranges::sort(same_distances);
  double concordant_count = 0;
  for (const float distance : different_distances)
    concordant_count += static_cast<double>(std::ranges::lower_bound(same_distances, distance) -
                                            same_distances.begin());
  return concordant_count / static_cast<double>(different_distances.size()) /
         static_cast<double>(same_distances.size());
}

/// Returns rows in decreasing order of their squared `distances`, but only a few from each
/// neighbourhood, so that the most remote cluster does not displace the others.
RowList select_diverse_rows(DataView data, const std::vector<float>& distances,
                            const Scaling& scaling, const PreprocessingParameters& parameters,
                            int threads) {
  constexpr Index max_candidates = 4000, max_rows_per_neighborhood = 30;
  RowList candidates = make_index_range(data.rows());
  const Index candidate_count = std::min(data.rows(), max_candidates);
  std::ranges::partial_sort(candidates, candidates.begin() + candidate_count, std::greater(),
                            [&](Index row) { return distances[row]; });
  candidates.resize(candidate_count);
  const Points points = scale_rows(data, candidates, scaling, threads);
  RowList selected;
  for (Index i = 0; i < candidate_count && std::ssize(selected) < parameters.max_remote_rows; ++i) {
    const auto neighbor_count = std::ranges::count_if(selected, [&](Index other) {
      return simd::kernels().compute_squared_distance(points.row(i), points.row(other),
                                                      points.stride()) < distances[candidates[i]];
    });
    if (neighbor_count < max_rows_per_neighborhood) selected.push_back(i);
  }
  return take(candidates, selected);
}

/// Returns the rows farthest from the sample's k-means centres, which may be a small cluster that
/// the sample missed. The same pass over `data` sets `outlier_rows`.
RowList find_remote_rows(DataView data, const RowList& sample_rows, const Scaling& scaling,
                         const PreprocessingParameters& parameters, RowList& outlier_rows,
                         Monitor& monitor) {
  const Index row_count = std::min(std::ssize(sample_rows), parameters.scaling_sample_rows);
  const Points points =
      scale_rows(data, take(sample_rows, make_index_range(row_count)), scaling, monitor.threads());
  Lloyd kmeans(5);
  kmeans.fit(
      points,
      take_rows(points, make_index_range(std::min(points.count(), parameters.remote_center_count))),
      monitor);
  // A centre with very few rows may belong to such a cluster, so it is dropped.
  const auto members = group_rows_by_label(kmeans.labels(), kmeans.cluster_count());
  RowList retained = make_index_range(kmeans.cluster_count());
  std::erase_if(retained, [&](Index c) {
    return std::ssize(members[c]) < parameters.min_rows_per_statistic;
  });
  if (retained.empty()) retained = make_index_range(kmeans.cluster_count());
  const Points centers = take_rows(kmeans.centers(), retained);
  const CenterPrototypes center_search(centers);
  std::vector<float> distances(data.rows());
  std::vector<char> outlier_flags(data.rows());
  parallel_blocks(data.rows(), get_rows_per_block(data.cols()), monitor.threads(),
                  [&](Index first, Index count, int) {
                    thread_local Points block;
                    scaling.apply(data.slice(first, count), block, &outlier_flags[first]);
                    if (monitor.should_stop()) return;
                    Labels assignments(count);
                    center_search.assign(block, assignments.data());
                    for (Index i = 0; i < count; ++i)
                      distances[first + i] = simd::kernels().compute_squared_distance(
                          block.row(i), centers.row(assignments[i]), block.stride());
                  });
  outlier_rows = find_flagged_rows(outlier_flags);
  return select_diverse_rows(data, distances, scaling, parameters, monitor.threads());
}

}  // namespace

ScaledSample::ScaledSample(DataView data, const RowList& rows, Scaling column_scaling,
                           const PreprocessingParameters& parameters, int threads)
    : scaling(std::move(column_scaling)),
      points(scale_rows(data, rows, scaling, threads, &outlier_indices)),
      means(subtract_column_means(points, threads)),
      covariance(points.slice(0, std::min(points.count(), parameters.covariance_sample_rows)),
                 threads) {}

ScalingSelector::ScalingSelector(DataView data, const RowList& sample_rows,
                                 const GuidedOptions& options, const GuidedParameters& parameters,
                                 int threads)
    : data_(data), sample_rows_(sample_rows), parameters_(parameters) {
  const PreprocessingParameters& preprocessing = parameters.preprocessing;
  candidates_.push_back(fit_scaling(data, sample_rows, 0, options, preprocessing, threads));
  const double row_total = options.profiles && !options.one_unit
                               ? compute_median_count_total(data, sample_rows, preprocessing)
                               : 0;
  if (row_total == 0) return;
  candidates_.push_back(fit_scaling(data, sample_rows, row_total, options, preprocessing, threads));
  normalization_prior_ = has_sampled_counts(data, sample_rows, preprocessing)
                             ? preprocessing.normalization_prior
                             : -preprocessing.normalization_prior;
}

const Scaling& ScalingSelector::select_scaling(const SampledSupervision& supervision,
                                               int threads) const {
  const PreprocessingParameters& preprocessing = parameters_.preprocessing;
  RowList indices = supervision.find_supervised_rows();
  if (candidates_.size() == 1 || indices.empty()) return candidates_[normalization_prior_ > 0];
  indices.resize(std::min(std::ssize(indices), preprocessing.normalization_supervised_rows));
  const double evidence =
      std::min(static_cast<double>(indices.size()), preprocessing.normalization_max_evidence);
  for (const Index index : make_index_range(
           std::min(std::ssize(sample_rows_), preprocessing.normalization_sample_rows)))
    indices.push_back(index);
  sort_unique(indices);
  const auto compute_auc = [&](const Scaling& scaling) {
    return compute_pair_auc(scale_rows(data_, take(sample_rows_, indices), scaling, threads),
                            supervision.select_rows(indices), parameters_, threads);
  };
  const double auc_gain = compute_auc(candidates_[1]) - compute_auc(candidates_[0]);
  return candidates_[normalization_prior_ + std::sqrt(evidence) * auc_gain > 0];
}

Index compute_sample_size(const GuidedOptions& options, Index column_count,
                          const Supervision& supervision,
                          const PreprocessingParameters& parameters) {
  // This bounds the memory for copies of a wide table, and for the responsibilities of many
  // clusters.
  const Index cluster_count = std::max(options.n_clusters, supervision.labelled_classes());
  const Index width = std::clamp(std::max(column_count, 2 * cluster_count),
                                 parameters.full_sample_width, parameters.max_sample_width);
  return std::max(options.sample_size * parameters.full_sample_width / width,
                  parameters.min_sampled_rows_per_cluster * cluster_count);
}

PreprocessedData preprocess_data(DataView data, const Supervision& supervision,
                                 const GuidedOptions& options, const GuidedParameters& parameters,
                                 Monitor& monitor) {
  const PreprocessingParameters& preprocessing = parameters.preprocessing;
  const int threads = monitor.threads();
  RowSample row_sample(data, supervision,
                       compute_sample_size(options, data.cols(), supervision, preprocessing),
                       options.seed, preprocessing, threads);
  SampledSupervision sampled_supervision =
      row_sample.sample_supervision(supervision, options.n_clusters, preprocessing);
  Scaling scaling = ScalingSelector(data, row_sample.rows(), options, parameters, threads)
                        .select_scaling(sampled_supervision, threads);
  RowList outlier_rows;
  if (!row_sample.is_complete()) {
    row_sample.add_rows(
        find_remote_rows(data, row_sample.rows(), scaling, preprocessing, outlier_rows, monitor),
        preprocessing.max_remote_rows);
    sampled_supervision =
        row_sample.sample_supervision(supervision, options.n_clusters, preprocessing);
  }
  ScaledSample sample(data, row_sample.rows(), std::move(scaling), preprocessing, threads);
  if (row_sample.is_complete() && !sample.outlier_indices.empty()) {
    for (Index row = 0; row < data.rows(); ++row) {
      if (std::ranges::binary_search(sample.outlier_indices, row_sample.find_index(row)))
        outlier_rows.push_back(row);
    }
  }
  return {std::move(row_sample), std::move(sampled_supervision), std::move(sample),
          std::move(outlier_rows)};
}

}  // namespace edml::guided
