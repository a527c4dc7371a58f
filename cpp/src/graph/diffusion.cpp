#include "graph/diffusion.hpp"

#include <cmath>

#include "linalg/rowwise.hpp"
#include "support/parallel.hpp"

namespace edml {

namespace {

/// Returns the leading Chebyshev coefficients of 1 + x + ... + x^steps. Those of x^t are the
/// distribution of |position| after a t-step random walk on a line, so about 2 sqrt(t) suffice.
std::vector<double> compute_chebyshev_coefficients(int steps) {
  std::vector<double> power(steps + 2), sum(steps + 2);
  power[0] = sum[0] = 1;
  for (int t = 0; t < steps; ++t) {
    std::vector<double> next(power.size());
    for (int k = 0; k <= t; ++k) next[k + 1] += power[k] / 2, next[std::abs(k - 1)] += power[k] / 2;
    power = std::move(next);
    std::ranges::transform(sum, power, sum.begin(), std::plus());
  }
  sum.resize(std::min<std::size_t>(steps, std::lround(2 * std::sqrt(steps))) + 1);
  return sum;
}

}  // namespace

RandomWalk::RandomWalk(const Graph& graph, const Labels& clusters)
    : storage_indices_(clusters.size()) {
  RowList order;
  for (const RowList& members : group_rows_by_label(clusters, std::ranges::max(clusters) + 1))
    order.insert(order.end(), members.begin(), members.end());
  for (std::int32_t storage_index = 0; const Index node : order)
    storage_indices_[node] = storage_index++;
  auto& [starts, targets, weights] = transitions_;
  targets.resize(graph.targets.size());
  weights.resize(graph.weights.size());
  for (Index edge = 0; const Index node : order) {
    graph.for_each_edge(node, [&](Index target, float weight) {
      transitions_.targets[edge] = storage_indices_[target];
      transitions_.weights[edge++] = weight;
    });
    normalize_sum(std::span(weights).subspan(starts.back(), edge - starts.back()));
    starts.push_back(edge);
  }
}

void RandomWalk::multiply_transitions(const Points& in, float alpha, float beta, Points& out,
                                      int threads) const {
  const auto& [starts, targets, weights] = transitions_;
  if (in.count() * in.stride() < 100'000) threads = 1;
  parallel_blocks(in.count(), 1024, threads, [&](Index first, Index count, int) {
    simd::kernels().multiply_sparse({&starts[first], targets.data(), weights.data(), count}, in,
                                    alpha, beta, out.row(first));
  });
}

Points RandomWalk::gather_columns(const Matrix<float>& values, Index first, Index width) const {
  Points rows(values.rows(), width);
  for (Index i = 0; i < rows.count(); ++i) {
    float* row = rows.row(storage_indices_[i]);
    std::fill_n(row + rows.stride() - 4, 4, 0.F);
    std::copy_n(&values(i, first), width, row);
  }
  return rows;
}

Matrix<float> RandomWalk::diffuse_sources(const Matrix<float>& sources, int steps,
                                          Monitor& monitor) const {
  constexpr Index strip_width = 32;  // columns that stay in cache through all the steps
  const auto coefficients =
      compute_chebyshev_coefficients(monitor.should_stop() ? std::min(steps, 2) : steps);
  Matrix<float> result(sources.rows(), sources.cols());
  parallel_blocks(
      sources.cols(), strip_width, monitor.threads(), [&](Index first, Index width, int) {
        // Clenshaw's recurrence.
        const Points strip_sources = gather_columns(sources, first, width);
        const Index size = strip_sources.count() * strip_sources.stride();
        Points current = strip_sources, next = strip_sources;
        for (float& value : std::span(current.row(0), size))
          value *= static_cast<float>(coefficients.back());
        std::fill_n(next.row(0), size, 0.F);
        for (Index k = std::ssize(coefficients) - 2; k >= 0; --k) {
          const auto factor = static_cast<float>(coefficients[k]);
          std::transform(strip_sources.row(0), strip_sources.row(0) + size, next.row(0),
                         next.row(0),
                         [&](float source, float previous) { return factor * source - previous; });
          multiply_transitions(current, k > 0 ? 2 : 1, 1, next, monitor.threads());
          std::swap(current, next);
        }
        for (Index i = 0; i < current.count(); ++i) {
          std::transform(current.row(storage_indices_[i]), current.row(storage_indices_[i]) + width,
                         &result(i, first), [](float value) { return std::max(value, 0.F); });
        }
      });
  return result;
}

Matrix<float> RandomWalk::smooth_values(Matrix<float> values, double neighbor_weight,
                                        int threads) const {
  constexpr Index strip_width = 64;
  parallel_blocks(values.cols(), strip_width, threads, [&](Index first, Index width, int) {
    const Points in = gather_columns(values, first, width);
    Points out = in;
    multiply_transitions(in, static_cast<float>(neighbor_weight),
                         static_cast<float>(1 - neighbor_weight), out, threads);
    for (Index i = 0; i < out.count(); ++i)
      std::copy_n(out.row(storage_indices_[i]), width, &values(i, first));
  });
  return values;
}

}  // namespace edml
