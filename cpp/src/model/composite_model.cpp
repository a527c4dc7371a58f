#include "model/composite_model.hpp"

namespace edml {

void CompositeModel::predict_block(DataView block, std::int32_t* out) const {
  inner_->predict(block, out, {.threads = 1});
}

void CompositeModel::predict_proba_block(DataView block, double* out) const {
  inner_->predict_proba(block, out, {.threads = 1});
}

void CompositeModel::transform_block(DataView block, double* out) const {
  inner_->transform(block, out, {.threads = 1});
}

void CompositeModel::score_block(DataView block, double* out) const {
  std::ranges::copy(inner_->score_samples(block, {.threads = 1}), out);
}

void CompositeModel::store(Archive& archive) const {
  const Archive inner = inner_->to_archive();
  for (const auto& [name, entry] : inner.entries()) archive.put(name, entry);
}

}  // namespace edml
