#include "linalg/scatter.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "linalg/eigen.hpp"
#include "linalg/principal.hpp"
#include "simd/multiply.hpp"

namespace edml {

namespace {

/// Writes sqrt(weight) * (row - mean) for each member; their outer products sum to the scatter.
void write_deviations(const Points& points, simd::SparseRows members, const float* mean,
                      float* out) {
  for (Index entry_index = members.starts[0]; entry_index < members.starts[1];
       ++entry_index, out += points.stride()) {
    const float sqrt_weight = std::sqrt(members.values[entry_index]),
                *row = points.row(members.columns[entry_index]);
    for (Index j = 0; j < points.stride(); ++j) out[j] = sqrt_weight * (row[j] - mean[j]);
  }
}

/// Sums the scatter matrices of `count` clusters, starting at `first`. Sets only the `sum` field.
Scatter compute_range_scatter(const Points& points, const SparseMembership& members, Index first,
                              Index count, const Points& means, int threads) {
  const Index* starts = members.slice(first, count).starts;
  Points deviations(starts[count] - starts[0], points.dims());
  parallel_for(count, threads, [&](Index c, int) {
    write_deviations(points, members.slice(first + c, 1), means.row(first + c),
                     deviations.row(starts[c] - starts[0]));
  });
  Scatter scatter = {compute_second_moments(deviations, threads)};
  as_eigen(scatter.sum) *= static_cast<double>(deviations.count());
  return scatter;
}

}  // namespace

double Scatter::compute_mean_variance() const {
  return std::max(
      as_eigen(sum).trace() / static_cast<double>(sum.rows()) / std::max(degrees_of_freedom, 1e-9),
      1e-8);
}

Matrix<double> Scatter::compute_covariance(double shrinkage) const {
  Matrix<double> result =
      from_eigen(as_eigen(sum) * ((1 - shrinkage) / std::max(degrees_of_freedom, 1e-9)));
  as_eigen(result).diagonal().array() += shrinkage * compute_mean_variance();
  return result;
}

void Scatter::add(const Scatter& other, double weight) {
  as_eigen(sum) += weight * as_eigen(other.sum);
  degrees_of_freedom += weight * other.degrees_of_freedom;
}

SparseMembership::SparseMembership(const Matrix<float>& weights, float min_weight)
    : sizes_(weights.cols()) {
  constexpr Index chunk_size = 4096;
  const std::vector<float> thresholds(chunk_size + simd::padding_lanes, min_weight);
  std::vector<float> values(thresholds.size());
  Labels indices(thresholds.size());
  std::vector<Entry> entries;
  for (Index first = 0; first < weights.size(); first += chunk_size) {
    const Index count = std::min(chunk_size, weights.size() - first);
    std::copy_n(weights.data() + first, count, values.begin());
    const Index match_count =
        simd::kernels().list_less_equal(thresholds.data(), values.data(), count, indices.data());
    for (const Index index : std::span(indices).first(match_count)) {
      entries.push_back({static_cast<std::int32_t>((first + index) / weights.cols()),
                         static_cast<std::int32_t>((first + index) % weights.cols()),
                         values[index]});
    }
  }
  build_from_entries(entries);
}

SparseMembership::SparseMembership(const Labels& labels, Index clusters) : sizes_(clusters) {
  std::vector<Entry> entries;
  for (std::int32_t row = 0; row < std::ssize(labels); ++row) {
    if (labels[row] >= 0) entries.push_back({row, labels[row], 1});
  }
  build_from_entries(entries);
}

void SparseMembership::build_from_entries(const std::vector<Entry>& entries) {
  starts_.resize(sizes_.size() + 1);
  for (const Entry& entry : entries) ++starts_[entry.cluster + 1];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  rows_.resize(entries.size());
  weights_.resize(entries.size());
  std::vector<Index> next_slot = starts_;
  for (const auto [row, cluster, weight] : entries) {
    rows_[next_slot[cluster]] = row;
    weights_[next_slot[cluster]++] = weight;
    sizes_[cluster] += weight;
  }
}

Points compute_cluster_means(const Points& points, const SparseMembership& members, int threads) {
  // The kernel rereads the rows for each strip of columns, so a chunk of them must fit in cache.
  constexpr Index chunk_size = 32;
  Points means(members.cluster_count(), points.dims());
  parallel_for(means.count(), threads, [&](Index c, int) {
    std::fill_n(means.row(c), means.stride(), 0.F);
    const auto [starts, rows, weights, count] = members.slice(c, 1);
    for (Index entry_index = starts[0]; entry_index < starts[1]; entry_index += chunk_size) {
      const std::array entry_range = {entry_index, std::min(entry_index + chunk_size, starts[1])};
      simd::kernels().multiply_sparse({entry_range.data(), rows, weights, count}, points,
                                      static_cast<float>(1 / members.sizes()[c]), 1, means.row(c));
    }
  });
  return means;
}

Scatter compute_cluster_scatter(const Points& points, const SparseMembership& members,
                                Index cluster, const Points& means) {
  return {compute_range_scatter(points, members, cluster, 1, means, 1).sum,
          members.sizes()[cluster]};
}

Scatter compute_within_scatter(const Points& points, const SparseMembership& members, int threads) {
  Scatter within = compute_range_scatter(points, members, 0, members.cluster_count(),
                                         compute_cluster_means(points, members, threads), threads);
  for (const double size : members.sizes()) within.degrees_of_freedom += std::max(size - 1, 0.0);
  return within;
}

}  // namespace edml
