// Cross-validation over the supervised rows. A fold holds out rows together with every label and
// constraint that involves them, so that nothing about a held-out row leaks into training.
#pragma once

#include "supervision/constraints.hpp"
#include "support/rng.hpp"

namespace edml {

/// The number of folds of `validate`.
constexpr int validation_fold_count = 5;
/// Fewer held-out annotations than this support no conclusion.
constexpr Index min_held_out_annotations = 15;

class Folds {
 public:
  /// A class label, whose row is both ends of `rows`, or a constraint, whose `label` is -1.
  struct Annotation {
    Constraint rows;
    std::int32_t label;
    int fold;
  };

  /// Stratifies the folds by class. `supervision` must outlive this object.
  Folds(const Supervision& supervision, Index row_count, int fold_count, Rng& rng);

  /// The testable annotations. A class's only label is excluded, as no training set can predict it.
  const std::vector<Annotation>& annotations() const { return annotations_; }
  Supervision make_training_set(int fold) const;
  Supervision make_test_set(int fold) const;

 private:
  const Supervision& supervision_;
  /// The fold in which each row is held out, or -1.
  std::vector<std::int8_t> row_folds_;
  std::vector<Annotation> annotations_;
};

}  // namespace edml
