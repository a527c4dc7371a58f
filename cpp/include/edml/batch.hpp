// GuidedClustering with a batch variable, such as donor, site or language, which must not drive the
// clusters. See docs/batches.md.
#pragma once

#include <span>

#include "edml/guided.hpp"
#include "edml/sparse_view.hpp"
#include "edml/validate.hpp"

namespace edml {

/// Each row's batch: any non-negative id, or `no_batch` for a row that gets no correction.
using BatchIds = std::span<const std::int32_t>;
inline constexpr std::int32_t no_batch = -1;
/// A batch with fewer distinct rows gets no correction, and is not stored in a model.
inline constexpr Index min_batch_rows = 20;

/// Estimates a correction for each batch, and runs `fit_guided` on the corrected rows. Predict with
/// `correct_batches`: the model's own methods treat every row as `no_batch`.
GuidedResult fit_batch_corrected(DataView data, BatchIds batches, const Supervision& supervision,
                                 const GuidedOptions& options = {}, const Control& control = {});
GuidedResult fit_batch_corrected(SparseView data, BatchIds batches, const Supervision& supervision,
                                 const GuidedOptions& options = {}, const Control& control = {});

/// Cross-validates `fit_batch_corrected`. The baseline is k-means on the corrected rows.
Validation validate_batch_corrected(DataView data, BatchIds batches, const Supervision& supervision,
                                    const GuidedOptions& options = {}, const Control& control = {},
                                    const FoldFits& fitted_folds = {});
Validation validate_batch_corrected(SparseView data, BatchIds batches,
                                    const Supervision& supervision,
                                    const GuidedOptions& options = {}, const Control& control = {},
                                    const FoldFits& fitted_folds = {});

struct CorrectedRows {
  /// The input of `get_corrected_model(model)`.
  Matrix<float> rows = {};
  /// The new batches with fewer than `min_batch_rows` distinct rows, in increasing order.
  Labels uncorrected_batches = {};
};

// These functions throw std::invalid_argument unless `model` is from `fit_batch_corrected`.

/// A known batch gets its stored correction, so the result for a row depends on no other row. A new
/// batch's correction is estimated from its own rows in `data`.
CorrectedRows correct_batches(const Model& model, DataView data, BatchIds batches,
                              const Control& control = {});
CorrectedRows correct_batches(const Model& model, SparseView data, BatchIds batches,
                              const Control& control = {});
/// Returns the model that assigns the rows from `correct_batches`.
std::shared_ptr<const Model> get_corrected_model(const Model& model);

/// Returns the ids of the batches with a stored correction, in increasing order. It is empty if
/// `model` was fitted without batches.
Labels get_known_batches(const Model& model);

}  // namespace edml
