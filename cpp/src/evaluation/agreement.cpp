#include "evaluation/agreement.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>

namespace edml {

namespace {

using HeldOutAnnotation = Folds::Annotation;
using StratumSizes = std::map<std::int32_t, double>;

/// The stratum of a label is its class, so those of constraints are negative.
constexpr std::int32_t must_link_stratum = -1, cannot_link_stratum = -2;

std::int32_t get_stratum(const HeldOutAnnotation& annotation) {
  if (annotation.label >= 0) return annotation.label;
  return annotation.rows.same ? must_link_stratum : cannot_link_stratum;
}

/// Scores single annotations against one clustering.
class FoldEvaluator {
 public:
  FoldEvaluator(const Labels& clusters, const Labels& training_labels,
                const StratumSizes& stratum_sizes)
      : clusters_(clusters), predicted_classes_(std::ranges::max(clusters) + 1, unlabelled) {
    // A cluster predicts the class for which it contains the largest fraction of the labels.
    std::map<std::pair<std::int32_t, std::int32_t>, double> class_fractions;
    for (Index i = 0; i < std::ssize(training_labels); ++i) {
      const auto label = training_labels[i];
      if (label >= 0 && stratum_sizes.contains(label))
        class_fractions[{clusters[i], label}] += 1 / stratum_sizes.at(label);
    }
    std::vector<double> max_fractions(predicted_classes_.size());
    for (const auto& [key, fraction] : class_fractions) {
      const auto [cluster, label] = key;
      if (fraction > max_fractions[cluster]) {
        max_fractions[cluster] = fraction;
        predicted_classes_[cluster] = label;
      }
    }
    std::vector<double> cluster_sizes(predicted_classes_.size());
    double predicted_row_count = 0;
    for (const auto cluster : clusters) {
      ++cluster_sizes[cluster];
      predicted_row_count += predicted_classes_[cluster] >= 0 ? 1 : 0;
    }

    // With two or more equally weighted strata, the chance level is independent of the clustering.
    class_count_ = std::distance(stratum_sizes.lower_bound(0), stratum_sizes.end());
    label_chance_level_ = class_count_ > 1
                              ? 1 / static_cast<double>(class_count_)
                              : predicted_row_count / static_cast<double>(clusters.size());
    const bool has_both_constraint_kinds =
        stratum_sizes.contains(must_link_stratum) && stratum_sizes.contains(cannot_link_stratum);
    must_link_chance_level_ =
        has_both_constraint_kinds ? 0.5 : compute_same_cluster_probability(cluster_sizes);
  }

  /// Returns the probability that `annotation` is satisfied under the null model.
  double get_chance_level(const HeldOutAnnotation& annotation) const {
    if (annotation.label >= 0) return label_chance_level_;
    return annotation.rows.same ? must_link_chance_level_ : 1 - must_link_chance_level_;
  }

  /// Returns 1 if `annotation` is satisfied and 0 if not, minus the chance level.
  double score_annotation(const HeldOutAnnotation& annotation) const {
    const auto cluster = clusters_[annotation.rows.first];
    const bool is_label = annotation.label >= 0;
    // A cluster with no training label predicts no class, which counts as chance level.
    if (is_label && predicted_classes_[cluster] < 0 && class_count_ > 1) return 0;
    const bool is_satisfied =
        is_label ? predicted_classes_[cluster] == annotation.label
                 : (cluster == clusters_[annotation.rows.second]) == annotation.rows.same;
    return (is_satisfied ? 1 : 0) - get_chance_level(annotation);
  }

 private:
  const Labels& clusters_;
  /// For each cluster, its class or `unlabelled`.
  Labels predicted_classes_;
  Index class_count_;
  double label_chance_level_, must_link_chance_level_;
};

/// The total weight of the labels is their count, and so is that of the constraints. Within each of
/// the two, every stratum has the same total weight.
std::vector<double> compute_annotation_weights(const std::vector<HeldOutAnnotation>& annotations,
                                               const StratumSizes& stratum_sizes) {
  // Element 0 is for labels, and element 1 for constraints.
  std::array<double, 2> stratum_counts = {}, annotation_counts = {};
  for (const auto& [stratum, size] : stratum_sizes) {
    ++stratum_counts[stratum < 0];
    annotation_counts[stratum < 0] += size;
  }
  std::vector<double> weights;
  for (const HeldOutAnnotation& annotation : annotations) {
    const bool is_constraint = annotation.label < 0;
    weights.push_back(annotation_counts[is_constraint] / stratum_counts[is_constraint] /
                      stratum_sizes.at(get_stratum(annotation)));
  }
  return weights;
}

/// Returns one term per annotation. The terms sum to the agreement.
std::vector<double> compute_agreement_terms(const AgreementScorer::AnnotationScores& scores,
                                            const std::vector<double>& weights) {
  const double attainable_total =
      std::inner_product(weights.begin(), weights.end(), scores.attainable.begin(), 1e-9);
  std::vector<double> terms;
  for (std::size_t i = 0; i < weights.size(); ++i)
    terms.push_back(weights[i] * scores.achieved[i] / attainable_total);
  return terms;
}

/// Returns the half-width of a 99% confidence interval for the sum of `terms`.
double compute_margin_of_error(const std::vector<double>& terms,
                               const std::vector<double>& weights) {
  const auto count = static_cast<double>(terms.size());
  const double total = std::reduce(terms.begin(), terms.end()),
               total_weight = std::reduce(weights.begin(), weights.end());
  // One pseudo-observation with the opposite outcome keeps the variance positive.
  double variance = 1 / (count * count);
  for (std::size_t i = 0; i < terms.size(); ++i)
    variance += std::pow(terms[i] - total * weights[i] / total_weight, 2);
  // The first factor approximates the quantile of Student's t distribution.
  return (2.576 + 6 / count) * std::sqrt(variance * count / (count - 1));
}

}  // namespace

AgreementScorer::AgreementScorer(const Folds& folds) : folds_(folds) {
  for (const auto& annotation : folds.annotations()) ++stratum_sizes_[get_stratum(annotation)];
}

void AgreementScorer::score_fold(const Labels& clusters, int fold, AnnotationScores& scores) const {
  const FoldEvaluator evaluator(clusters, folds_.make_training_set(fold).labels, stratum_sizes_);
  const auto& annotations = folds_.annotations();
  for (Index i = 0; i < std::ssize(annotations); ++i) {
    if (annotations[i].fold != fold) continue;
    scores.achieved[i] = evaluator.score_annotation(annotations[i]);
    scores.attainable[i] = 1 - evaluator.get_chance_level(annotations[i]);
  }
}

Validation AgreementScorer::compare_scores(const AnnotationScores& learner,
                                           const AnnotationScores& baseline) const {
  const auto weights = compute_annotation_weights(folds_.annotations(), stratum_sizes_);
  const auto learner_terms = compute_agreement_terms(learner, weights),
             baseline_terms = compute_agreement_terms(baseline, weights);
  std::vector<double> differences(learner_terms.size());
  std::ranges::transform(learner_terms, baseline_terms, differences.begin(), std::minus());
  const double agreement = std::reduce(learner_terms.begin(), learner_terms.end()),
               baseline_agreement = std::reduce(baseline_terms.begin(), baseline_terms.end());
  const double improvement = agreement - baseline_agreement,
               margin = compute_margin_of_error(differences, weights),
               learner_margin = compute_margin_of_error(learner_terms, weights);
  // The baseline may be below chance level, so the learner must also exceed chance level.
  const bool is_improved = improvement > margin && agreement > learner_margin;
  // Three quarters of a 99% margin is about two standard errors.
  const bool is_at_chance_level =
      agreement < 0.75 * learner_margin &&
      baseline_agreement < compute_margin_of_error(baseline_terms, weights);
  const Verdict verdict = is_improved             ? Verdict::Helped
                          : is_at_chance_level    ? Verdict::NoSignal
                          : improvement < -margin ? Verdict::Hurt
                                                  : Verdict::NoClearGain;
  return {.verdict = verdict,
          .agreement = agreement,
          .baseline = baseline_agreement,
          .low = improvement - margin,
          // Agreement is at most 1, which bounds the improvement.
          .high = std::min(improvement + margin, 1 - baseline_agreement),
          .held_out = std::ssize(learner_terms)};
}

}  // namespace edml
