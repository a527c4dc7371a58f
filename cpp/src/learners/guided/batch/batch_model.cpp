#include "learners/guided/batch/batch_model.hpp"

#include "model/outputs.hpp"
#include "model/reduced_model.hpp"

namespace edml::guided {

BatchModel::BatchModel(RowEncoder encoder, batch::Correction correction,
                       std::shared_ptr<const Model> inner)
    : CompositeModel(std::move(inner)),
      encoder_(std::move(encoder)),
      correction_(std::move(correction)) {}

BatchModel::BatchModel(const Archive& archive, const std::shared_ptr<const Model>& inner)
    : BatchModel({archive, inner->columns()}, {archive, inner->columns()}, inner) {}

Matrix<double> BatchModel::components() const {
  if (const auto& reduction = encoder_.reduction())
    return make_reduced_model(*reduction)->components();
  return apply_column_scales(apply_metric(Points(inner()->components())),
                             encoder_.compute_linear_scales());
}

std::vector<double> BatchModel::feature_importances() const {
  const auto& reduction = encoder_.reduction();
  return reduction ? make_reduced_model(*reduction)->feature_importances()
                   : inner()->feature_importances();
}

std::unique_ptr<Model> BatchModel::make_reduced_model(const Reduction& reduction) const {
  return std::make_unique<ReducedModel>(
      Reduction(reduction.scaling(), correction_.apply_metric(reduction.axes()), 0), inner());
}

Matrix<double> BatchModel::apply_metric(const Points& features) const {
  return copy_rows(correction_.apply_metric(features).view(), make_index_range(features.count()));
}

DataView BatchModel::read_block(DataView data, Index first, Index count,
                                Matrix<double>& storage) const {
  return storage = apply_metric(encoder_.apply(data, first, count));
}

DataView BatchModel::read_block(SparseView data, Index first, Index count,
                                Matrix<double>& storage) const {
  return storage = apply_metric(encoder_.apply(data, first, count));
}

void BatchModel::store(Archive& archive) const {
  CompositeModel::store(archive);
  encoder_.store(archive);
  correction_.store(archive);
}

}  // namespace edml::guided
