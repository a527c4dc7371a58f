// A model that transforms each row in `read_block`, and passes the result to an inner model.
#pragma once

#include "edml/model.hpp"

namespace edml {

class CompositeModel : public Model {
 public:
  explicit CompositeModel(std::shared_ptr<const Model> inner) : inner_(std::move(inner)) {}

  const std::shared_ptr<const Model>& inner() const { return inner_; }
  std::string kind() const override { return inner_->kind(); }
  Index dimensions() const override { return inner_->dimensions(); }
  const Labels& cluster_classes() const override { return inner_->cluster_classes(); }
  std::optional<double> familiar_score() const override { return inner_->familiar_score(); }

 protected:
  /// Stores the entries of the inner model.
  void store(Archive& archive) const override;

 private:
  void predict_block(DataView block, std::int32_t* out) const override;
  void predict_proba_block(DataView block, double* out) const override;
  void transform_block(DataView block, double* out) const override;
  void score_block(DataView block, double* out) const override;

  std::shared_ptr<const Model> inner_;
};

}  // namespace edml
