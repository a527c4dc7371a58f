// The stored batch correction of a table of features.
#pragma once

#include <map>

#include "batch/alignment.hpp"
#include "edml/batch.hpp"

namespace edml::batch {

/// Returns the row indices of each batch id. Throws if `batches` is invalid for `row_count` rows.
std::map<std::int32_t, RowList> group_rows_by_batch(BatchIds batches, Index row_count);

class Correction {
 public:
  /// Throws std::invalid_argument unless a batch has `min_batch_rows` distinct rows.
  Correction(const Matrix<float>& features, BatchIds batches, std::uint64_t seed, Monitor& monitor);
  /// Throws ModelFileError unless the entries are consistent, for `column_count` features.
  Correction(const Archive& archive, Index column_count);
  static bool is_stored_in(const Archive& archive) { return archive.has("batch_ids"); }
  void store(Archive& archive) const;

  const Labels& known_batches() const { return batch_ids_; }
  /// Corrects `features` in place. Returns the new batches that are too small for a correction.
  Labels apply(Matrix<float>& features, BatchIds batches, Monitor& monitor) const;
  /// Returns `rows` after only the linear step, which is the same for every batch, and symmetric.
  Points apply_metric(const Points& rows) const { return correct_rows(rows, nullptr, 0); }

 private:
  void initialize_maps();
  Points project_rows(const Points& rows) const;
  /// `aligner` is null for rows that get no correction.
  Points correct_rows(const Points& rows, const Aligner* aligner, Index batch) const;

  AlignmentParameters parameters_;
  Labels batch_ids_;
  /// The principal axes in which the batches are aligned, or empty for the features themselves.
  Matrix<double> axes_;
  Alignment alignment_;
  /// The distribution of the corrected rows, to which a new batch is aligned.
  Quantization reference_;
  LinearMap to_components_, from_components_, metric_;
};

}  // namespace edml::batch
