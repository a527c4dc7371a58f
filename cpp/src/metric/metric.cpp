#include "edml/metric.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "edml/limits.hpp"
#include "support/require.hpp"

namespace edml {

namespace {

/// Eq. 29 of the paper requires a positive diagonal.
constexpr double min_metric_diagonal = 1e-6;

/// Calls `callback(gene, row, column)` for each matrix entry that is a search variable.
template <class Callback>
void for_each_gene(MetricKind kind, Index dimensions, Callback callback) {
  Index gene = 0;
  for (Index i = 0; i < dimensions; ++i) {
    const Index end = kind == MetricKind::Diagonal ? i + 1 : dimensions;
    for (Index j = i; j < end; ++j) callback(gene++, i, j);
  }
}

/// In-place Cholesky factorisation of the upper triangle. A numerically zero pivot gives a row of
/// zeros, which is correct for a singular matrix. Returns true if `matrix` was positive
/// semi-definite.
bool factorize_upper(Matrix<double>& matrix) {
  const Index size = matrix.rows();
  bool is_semi_definite = true;
  // The unused first column, below the diagonal, temporarily stores the original diagonal.
  for (Index i = 1; i < size; ++i) matrix(i, 0) = matrix(i, i);
  for (Index i = 0; i < size; ++i) {
    const double original_diagonal = matrix(i, 0), pivot = matrix(i, i);
    const bool is_singular = !(pivot > 1e-13 * original_diagonal);
    const double inverse_root = is_singular ? 0 : 1 / std::sqrt(pivot);
    is_semi_definite =
        is_semi_definite && pivot >= -1e-6 * original_diagonal && original_diagonal >= 0;
    for (Index j = i; j < size; ++j) {
      if (is_singular && j > i &&
          matrix(i, j) * matrix(i, j) > 1e-6 * original_diagonal * matrix(j, 0))
        is_semi_definite = false;
      matrix(i, j) *= inverse_root;
    }
    for (Index j = 0; j < i; ++j) matrix(i, j) = 0;
    for (Index j = i + 1; j < size; ++j) {
      const double multiplier = matrix(i, j);
      if (multiplier == 0) continue;
      for (Index k = j; k < size; ++k) matrix(j, k) -= multiplier * matrix(i, k);
    }
  }
  return is_semi_definite;
}

}  // namespace

MetricSpace::MetricSpace(MetricKind kind, Index dimensions) : kind_(kind), dimensions_(dimensions) {
  require(dimensions >= 1 && dimensions <= limits::searched_dimensions,
          "cannot search for a metric in ", dimensions,
          " dimensions; set n_components from 1 to the limit of ", limits::searched_dimensions);
  for_each_gene(kind, dimensions, [&](Index, Index i, Index j) {
    lower_.push_back(i == j ? min_metric_diagonal : -1);
    upper_.push_back(1);
  });
}

void MetricSpace::repair(std::span<double> genes) const {
  require(std::ssize(genes) == this->genes(), "genes must have length ", this->genes(), ", got ",
          genes.size());
  if (kind_ != MetricKind::Dominant) return;
  std::array<double, limits::searched_dimensions> row_scales;
  std::fill_n(row_scales.begin(), dimensions_, 0.0);
  // row_scales[i] accumulates row i's absolute off-diagonal sum, which is complete at the end of
  // iteration i, and is then replaced by the row's shrinkage factor.
  for (Index i = 0, gene = 0; i < dimensions_; ++i) {
    const double diagonal = genes[gene++];
    for (Index j = i + 1; j < dimensions_; ++j, ++gene) {
      row_scales[i] += std::abs(genes[gene]);
      row_scales[j] += std::abs(genes[gene]);
    }
    // The margin makes the repair idempotent despite rounding error in the sum.
    row_scales[i] = row_scales[i] > diagonal * (1 + 1e-14) ? diagonal / row_scales[i] : 1;
  }
  for_each_gene(kind_, dimensions_, [&](Index gene, Index i, Index j) {
    if (i != j) genes[gene] *= std::min(row_scales[i], row_scales[j]);
  });
}

void MetricSpace::factor(std::span<const double> genes, Matrix<double>& result) const {
  require(std::ssize(genes) == this->genes(), "genes must have length ", this->genes(), ", got ",
          genes.size());
  result.assign(dimensions_, dimensions_);
  for_each_gene(kind_, dimensions_,
                [&](Index gene, Index i, Index j) { result(i, j) = genes[gene]; });
  if (kind_ != MetricKind::Full) factorize_upper(result);
}

std::vector<double> MetricSpace::encode(const Matrix<double>& metric) const {
  require(metric.rows() == dimensions_ && metric.cols() == dimensions_, "metric must have shape (",
          dimensions_, ", ", dimensions_, "), got (", metric.rows(), ", ", metric.cols(), ")");
  Matrix<double> entries = metric;
  if (kind_ == MetricKind::Full) factorize_upper(entries);
  double max_magnitude = 0;
  for (const double entry : entries.values())
    max_magnitude = std::max(max_magnitude, std::abs(entry));
  std::vector<double> result(genes());
  for_each_gene(kind_, dimensions_, [&](Index gene, Index i, Index j) {
    result[gene] = std::max(max_magnitude > 0 ? entries(i, j) / max_magnitude : 0, lower_[gene]);
  });
  repair(result);
  return result;
}

void factorize(Matrix<double>& metric) {
  require(metric.rows() == metric.cols(), "metric must be square, got shape (", metric.rows(), ", ",
          metric.cols(), ")");
  for (Index i = 0; i < metric.rows(); ++i) {
    for (Index j = 0; j <= i; ++j) {
      const double asymmetry = std::abs(metric(i, j) - metric(j, i));
      require(asymmetry <= 1e-6 * (std::abs(metric(i, i)) + std::abs(metric(j, j))),
              "metric must be symmetric and finite, but is not at row ", i, ", column ", j);
    }
  }
  require(factorize_upper(metric),
          "metric must be positive semi-definite; construct it as L.T @ L from any matrix L");
}

}  // namespace edml
