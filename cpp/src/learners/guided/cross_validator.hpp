// Cross-validation of the guided learner. A fit and `validate_guided` use the same folds.
#pragma once

#include "learners/guided/refitter.hpp"
#include "supervision/folds.hpp"

namespace edml::guided {

/// Splits the supervised rows into folds, and refits without each. The refits use a subsample of
/// the unsupervised rows. Nothing depends on the order of the input rows.
class CrossValidator {
 public:
  /// `options.start` is ignored, as a warm start may leak the held-out annotations.
  CrossValidator(DataView data, const Supervision& supervision, GuidedOptions options,
                 const GuidedParameters& parameters, int threads);
  CrossValidator(const CrossValidator&) = delete;

  /// The subsample. All row indices of the other members refer to it.
  DataView data() const { return data_; }
  /// The input row of each row of `data()`.
  const RowList& input_rows() const { return input_rows_; }
  const Supervision& supervision() const { return supervision_; }
  const Folds& folds() const { return folds_; }

  /// Returns a hash of everything that the refits depend on, except `GuidedParameters`.
  std::uint64_t compute_fingerprint(int threads) const;
  /// Refits the folds in [`first_fold`, `end_fold`). `fold_control` applies to each refit.
  /// `on_progress` is called between refits, with the index of the next fold. If it returns
  /// false, the result is empty.
  std::vector<FoldPrediction> fit_folds(int first_fold, int end_fold, const Control& fold_control,
                                        const std::function<bool(int)>& on_progress) const;

 private:
  GuidedOptions options_;
  GuidedParameters parameters_;
  RowList input_rows_;
  Matrix<double> data_;
  Supervision supervision_;
  Rng rng_;
  Folds folds_;
};

}  // namespace edml::guided
