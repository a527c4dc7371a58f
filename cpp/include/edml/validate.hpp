// Cross-validation that tests whether supervision improves a learner over a k-means baseline.
#pragma once

#include <cstdint>
#include <functional>

#include "edml/control.hpp"
#include "edml/guided.hpp"
#include "edml/supervision.hpp"

namespace edml {

/// Fits a new learner to the data with the supervision, and returns every row's cluster.
using FitFunction = std::function<Labels(DataView, const Supervision&)>;

/// The outcome of the comparison with the baseline. `TooLittle`: too few annotations can be held
/// out. `NoSignal`: neither the learner nor the baseline scores significantly above chance.
enum class Verdict { Helped, NoClearGain, Hurt, TooLittle, NoSignal };

/// Agreement is chance-corrected balanced accuracy: 1 if every held-out annotation is satisfied,
/// and 0 at chance level. Classes have equal weight, and so do must-links and cannot-links. With
/// `TooLittle`, only `held_out` is set.
struct Validation {
  Verdict verdict = Verdict::TooLittle;
  double agreement = 0;
  /// The agreement of k-means on z-scored columns, with the same cluster count.
  double baseline = 0;
  /// A 99% confidence interval for `agreement - baseline`.
  double low = 0, high = 0;
  /// The number of held-out annotations.
  Index held_out = 0;
  /// False if the supervised rows are a biased sample, so that the scores may not generalise.
  bool representative = true;
};

/// Five-fold cross-validation over the supervised rows: each fit receives no annotation that
/// involves a row of its test fold. The unsupervised rows of large data are subsampled.
Validation validate(DataView data, const Supervision& supervision, const FitFunction& fit,
                    std::uint64_t seed = 0, const Control& control = {});

/// `validate` for `fit_guided`. The folds get a fifth of the unsupervised rows, and the time limit
/// applies to each. `fitted_folds` from a fit with the same arguments are reused, which gives the
/// same result sooner. Those from any other fit are ignored.
Validation validate_guided(DataView data, const Supervision& supervision,
                           const GuidedOptions& options = {}, const Control& control = {},
                           const FoldFits& fitted_folds = {});

}  // namespace edml
