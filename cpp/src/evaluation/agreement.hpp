// Chance-corrected agreement of clusterings with held-out annotations, and its significance test.
#pragma once

#include <map>
#include <vector>

#include "edml/validate.hpp"
#include "supervision/folds.hpp"

namespace edml {

/// Scores clusterings against the held-out annotations of cross-validation folds. The annotations
/// are stratified: there is one stratum per class, one for must-links and one for cannot-links.
class AgreementScorer {
 public:
  /// One learner's results, with one element per annotation.
  struct AnnotationScores {
    explicit AnnotationScores(Index count) : achieved(count), attainable(count) {}

    /// 1 if the annotation is satisfied and 0 if not, minus the chance level.
    std::vector<double> achieved;
    /// 1 minus the chance level.
    std::vector<double> attainable;
  };

  /// `folds` must outlive this object.
  explicit AgreementScorer(const Folds& folds);

  /// Writes the elements of `scores` for the annotations that `fold` holds out.
  void score_fold(const Labels& clusters, int fold, AnnotationScores& scores) const;
  /// Runs a paired test of `learner` against `baseline`. Does not set `representative`.
  Validation compare_scores(const AnnotationScores& learner,
                            const AnnotationScores& baseline) const;

 private:
  const Folds& folds_;
  /// The annotation count of each stratum.
  std::map<std::int32_t, double> stratum_sizes_;
};

}  // namespace edml
