// A model for sparse input: a dimensionality reduction, followed by a model of the reduced rows.
#pragma once

#include "model/composite_model.hpp"
#include "preprocess/reduction.hpp"

namespace edml {

class ReducedModel final : public CompositeModel {
 public:
  ReducedModel(Reduction reduction, std::shared_ptr<const Model> inner)
      : CompositeModel(std::move(inner)), reduction_(std::move(reduction)) {}

  Index columns() const override { return std::ssize(reduction_.scaling().column_map); }
  Matrix<double> components() const override;
  /// Each component's importance is divided among the columns by their squared loadings.
  std::vector<double> feature_importances() const override;

 private:
  DataView read_block(DataView data, Index first, Index count,
                      Matrix<double>& storage) const override;
  DataView read_block(SparseView data, Index first, Index count,
                      Matrix<double>& storage) const override;
  void store(Archive& archive) const override;

  Reduction reduction_;
};

}  // namespace edml
