#include "model/reduced_model.hpp"

#include "simd/multiply.hpp"
#include "support/require.hpp"

namespace edml {

namespace {

Matrix<double> to_double_matrix(const Points& points) {
  return copy_rows(points.view(), make_index_range(points.count()));
}

}  // namespace

Matrix<double> ReducedModel::components() const {
  require(columns() <= limits::columns, "the components on ", columns(),
          " columns exceed the limit of ", limits::columns,
          "; use transform or the feature importances");
  const auto& [row_total, column_indices, scale] = reduction_.scaling();
  const Matrix<double> used_components = compute_product(
      as_strided(inner()->components()), as_transposed(to_double_matrix(reduction_.axes())));
  Matrix<double> result(dimensions(), columns());
  for (Index k = 0; k < result.rows(); ++k) {
    for (Index j = 0; j < result.cols(); ++j) {
      if (column_indices[j] >= 0)
        result(k, j) = used_components(k, column_indices[j]) * scale[column_indices[j]];
    }
  }
  return result;
}

std::vector<double> ReducedModel::feature_importances() const {
  const std::vector<double> component_importances = inner()->feature_importances();
  const auto& column_indices = reduction_.scaling().column_map;
  std::vector<double> result(column_indices.size());
  for (std::size_t j = 0; j < column_indices.size(); ++j) {
    if (column_indices[j] < 0) continue;
    const float* loadings = reduction_.axes().row(column_indices[j]);
    for (std::size_t k = 0; k < component_importances.size(); ++k)
      result[j] += component_importances[k] * loadings[k] * loadings[k];
  }
  const double total = std::reduce(result.begin(), result.end());
  for (double& importance : result)
    importance = total > 0 ? importance / total : 1 / static_cast<double>(result.size());
  return result;
}

DataView ReducedModel::read_block(DataView data, Index first, Index count,
                                  Matrix<double>& storage) const {
  return storage = to_double_matrix(reduction_.apply(data, first, count));
}

DataView ReducedModel::read_block(SparseView data, Index first, Index count,
                                  Matrix<double>& storage) const {
  return storage = to_double_matrix(reduction_.apply(data, first, count));
}

void ReducedModel::store(Archive& archive) const {
  CompositeModel::store(archive);
  reduction_.store(archive);
}

}  // namespace edml
