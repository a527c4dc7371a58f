// A model fitted with batches: a row encoder, a batch correction, and a model of the result.
#pragma once

#include "batch/correction.hpp"
#include "learners/guided/batch/row_encoder.hpp"
#include "model/composite_model.hpp"
#include "support/parallel.hpp"

namespace edml::guided {

/// Encodes all rows. `outlier_flags`, if not null, receives a flag per row.
template <class View>
Matrix<float> encode_all_rows(const RowEncoder& encoder, View data, int threads,
                              char* outlier_flags = nullptr) {
  const Index width = encoder.reduction() ? encoder.reduction()->axes().dims() : data.cols();
  Matrix<float> features(data.rows(), width);
  parallel_blocks(
      data.rows(), get_rows_per_block(width), threads, [&](Index first, Index count, int) {
        const Points block =
            encoder.apply(data, first, count, outlier_flags ? outlier_flags + first : nullptr);
        std::ranges::copy(block.to_matrix().values(), &features(first, 0));
      });
  return features;
}

class BatchModel final : public CompositeModel {
 public:
  BatchModel(RowEncoder encoder, batch::Correction correction, std::shared_ptr<const Model> inner);
  /// Throws ModelFileError if the archive's entries are inconsistent with `inner`.
  BatchModel(const Archive& archive, const std::shared_ptr<const Model>& inner);

  const RowEncoder& encoder() const { return encoder_; }
  const batch::Correction& correction() const { return correction_; }
  Index columns() const override { return encoder_.get_column_count(); }
  Matrix<double> components() const override;
  std::vector<double> feature_importances() const override;

 private:
  /// After a sparse fit, returns a model with the same linear steps.
  std::unique_ptr<Model> make_reduced_model(const Reduction& reduction) const;
  Matrix<double> apply_metric(const Points& features) const;
  DataView read_block(DataView data, Index first, Index count,
                      Matrix<double>& storage) const override;
  DataView read_block(SparseView data, Index first, Index count,
                      Matrix<double>& storage) const override;
  void store(Archive& archive) const override;

  RowEncoder encoder_;
  batch::Correction correction_;
};

}  // namespace edml::guided
