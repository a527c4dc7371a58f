#include "edml/prototype_model.hpp"

#include <cmath>
#include <limits>
#include <numeric>

#include "cluster/prototypes.hpp"
#include "edml/limits.hpp"
#include "edml/supervision.hpp"
#include "model/outputs.hpp"
#include "preprocess/preparer.hpp"
#include "simd/multiply.hpp"
#include "support/require.hpp"

namespace edml {

/// Uses the same float arithmetic as the fit, so that `predict` reproduces the training labels.
struct PrototypeModel::Transforms {
  Preparer preparer;
  LinearMap factor;

  /// The result is thread-local, and valid until this thread's next call.
  const Points& apply(DataView block) const {
    thread_local Points prepared, transformed;
    preparer.apply(block, prepared);
    if (factor.empty()) return prepared;
    factor.apply(prepared, transformed);
    return transformed;
  }
};

namespace {

PrototypeModel::Parts load_parts(const Archive& archive) {
  PrototypeModel::Parts parts = {.kind = archive.text("kind")};
  auto& preparation = parts.preparation;
  preparation.offset = archive.vector<double>("offset");
  const Index columns = preparation.columns();
  Archive::expect(columns >= 1 && columns <= limits::columns, "offset");
  preparation.scale = archive.vector<double>("scale", columns);
  parts.deviations = archive.vector<double>("deviations", columns);
  if (archive.has("projection")) {
    preparation.projection = archive.matrix<double>("projection", Archive::any, columns);
  }
  const Index dimensions = preparation.dimensions();
  Archive::expect(dimensions <= columns, "projection");
  if (archive.has("factor"))
    parts.factor = archive.matrix<double>("factor", dimensions, dimensions);
  parts.prototypes = load_prototypes(archive, dimensions);

  parts.cluster_of_micro =
      archive.vector<std::int32_t>("cluster_of_micro", parts.prototypes->count());
  parts.cluster_classes = archive.vector<std::int32_t>("cluster_classes");
  const auto [min_cluster, max_cluster] = std::ranges::minmax(parts.cluster_of_micro);
  Archive::expect(min_cluster == 0 && max_cluster == std::ssize(parts.cluster_classes) - 1,
                  "cluster_of_micro");
  const auto class_range = std::ranges::minmax(parts.cluster_classes);
  Archive::expect(class_range.min >= unlabelled && class_range.max < limits::clusters,
                  "cluster_classes");
  parts.temperature = archive.number<double>("temperature");
  Archive::expect(parts.temperature > 0, "temperature");
  return parts;
}

/// Returns factor * projection, which is L without the column scales. Empty means the identity.
Matrix<double> compose_projection(const PrototypeModel::Parts& parts) {
  const auto& projection = parts.preparation.projection;
  if (parts.factor.empty()) return projection;
  return projection.empty() ? parts.factor
                            : compute_product(as_strided(parts.factor), as_strided(projection));
}

}  // namespace

PrototypeModel::PrototypeModel(Parts parts)
    : parts_(std::move(parts)),
      transforms_(std::make_shared<Transforms>(
          Transforms{Preparer(parts_.preparation), LinearMap(parts_.factor)})) {}

PrototypeModel::PrototypeModel(const Archive& archive) : PrototypeModel(load_parts(archive)) {}

void PrototypeModel::store(Archive& archive) const {
  archive.put_vector("offset", parts_.preparation.offset);
  archive.put_vector("scale", parts_.preparation.scale);
  archive.put_vector("deviations", parts_.deviations);
  if (!parts_.preparation.projection.empty())
    archive.put("projection", parts_.preparation.projection);
  if (!parts_.factor.empty()) archive.put("factor", parts_.factor);
  parts_.prototypes->store(archive);
  archive.put_vector("cluster_of_micro", parts_.cluster_of_micro);
  archive.put_vector("cluster_classes", parts_.cluster_classes);
  archive.put_number("temperature", parts_.temperature);
}

Matrix<double> PrototypeModel::components() const {
  Matrix<double> result = compose_projection(parts_);
  if (result.empty()) {
    require(columns() <= limits::metric_columns, "a square matrix on ", columns(),
            " columns exceeds the limit of ", limits::metric_columns, "; use transform");
    result = Matrix<double>::identity(columns());
  }
  return apply_column_scales(std::move(result), parts_.preparation.scale);
}

std::vector<double> PrototypeModel::feature_importances() const {
  const Matrix<double> projection = compose_projection(parts_);
  std::vector<double> importances(columns(), projection.empty() ? 1 : 0);
  for (Index i = 0; i < projection.rows(); ++i) {
    for (Index j = 0; j < columns(); ++j) importances[j] += projection(i, j) * projection(i, j);
  }
  for (Index j = 0; j < columns(); ++j) {
    importances[j] *= std::pow(parts_.preparation.scale[j] * parts_.deviations[j], 2);
  }
  const double total = std::accumulate(importances.begin(), importances.end(), 0.0);
  for (double& importance : importances)
    importance = total > 0 ? importance / total : 1 / static_cast<double>(columns());
  return importances;
}

Labels PrototypeModel::predict_micro(DataView data, const Control& control) const {
  Labels result(data.rows());
  for_each_block(data, control, [&](DataView block, Index first) {
    parts_.prototypes->assign(transforms_->apply(block), &result[first]);
  });
  return result;
}

Matrix<double> PrototypeModel::distances(DataView data, const Control& control) const {
  Matrix<double> result(data.rows(), n_micro_clusters());
  for_each_block(data, control, [&](DataView block, Index first) {
    const auto distances_squared =
        parts_.prototypes->compute_squared_distances(transforms_->apply(block));
    std::ranges::transform(
        distances_squared.values(), result.row(first).data(),
        [](float distance_squared) { return std::sqrt(std::max(distance_squared, 0.F)); });
  });
  return result;
}

void PrototypeModel::predict_block(DataView block, std::int32_t* out) const {
  parts_.prototypes->assign(transforms_->apply(block), out);
  const bool is_identity_mapping =
      n_micro_clusters() == n_clusters() && std::ranges::is_sorted(parts_.cluster_of_micro);
  if (is_identity_mapping) return;
  for (Index i = 0; i < block.rows(); ++i) out[i] = parts_.cluster_of_micro[out[i]];
}

void PrototypeModel::predict_proba_block(DataView block, double* out) const {
  const Points& rows = transforms_->apply(block);
  Labels predicted(rows.count());
  parts_.prototypes->assign(rows, predicted.data());
  const auto distances_squared = parts_.prototypes->compute_squared_distances(rows);
  const auto inverse_temperature = static_cast<float>(std::min(1 / parts_.temperature, 1e30));
  Matrix<float> scores(rows.count(), n_clusters(), -std::numeric_limits<float>::infinity());
  for (Index i = 0; i < rows.count(); ++i) {
    for (Index micro = 0; micro < distances_squared.cols(); ++micro) {
      float& max_score = scores(i, parts_.cluster_of_micro[micro]);
      max_score = std::max(max_score, std::min(0.F, (distances_squared(i, predicted[i]) -
                                                     distances_squared(i, micro)) *
                                                        inverse_temperature));
    }
    predicted[i] = parts_.cluster_of_micro[predicted[i]];
  }
  write_probabilities(std::move(scores), predicted, out);
}

void PrototypeModel::transform_block(DataView block, double* out) const {
  const Matrix<double> prepared = prepare(parts_.preparation, block);
  if (parts_.factor.empty()) {
    std::ranges::copy(prepared.values(), out);
  } else {
    multiply(as_strided(prepared), as_transposed(parts_.factor), out, dimensions());
  }
}

}  // namespace edml
