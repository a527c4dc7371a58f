#include "learners/guided/calibration/calibration.hpp"

#include <cmath>

#include "learners/guided/model_format.hpp"
#include "simd/kernels.hpp"

namespace edml::guided {

namespace {

/// Returns logits in which an unused cluster id has no probability, however small the factor.
Scores compute_masked_logits(const LinkFunction& link, const Scores& scores) {
  Scores logits = link.compute_logits(scores);
  for (Index i = 0; i < logits.size(); ++i) {
    if (scores.data()[i] <= model_format::unused_cluster_score)
      logits.data()[i] = model_format::unused_cluster_score;
  }
  return logits;
}

}  // namespace

Scores LinkFunction::compute_logits(Scores scores) const {
  const auto factor = static_cast<float>(inverse_temperature),
             unit = static_cast<float>(error_scale);
  if (error_scale == 0) {
    for (float& score : scores.values()) score *= factor;
    return scores;
  }
  Scores logits = scores;
  for (float& value : logits.values()) value = 1 + std::abs(value) / unit;
  simd::kernels().apply_log(logits.data(), logits.size());
  std::ranges::transform(
      logits.values(), scores.values(), logits.data(),
      [&](float magnitude, float score) { return std::copysign(factor * magnitude, score); });
  return logits;
}

Scores LinkFunction::compute_calibrated_logits(const Scores& scores,
                                               const Labels& assignments) const {
  if (cluster_factors.empty()) return compute_logits(scores);
  Scores logits = compute_masked_logits(*this, scores);
  for (Index i = 0; i < logits.rows(); ++i) {
    for (float& logit : logits.row(i)) logit *= cluster_factors[assignments[i]];
  }
  return logits;
}

float fit_logit_factor(const LinkFunction& link, const Scores& scores, double confidence) {
  const Scores logits = compute_masked_logits(link, scores);
  // Bisection over (-8, 8).
  double log2_factor = 0;
  for (int step = -2; step < 9; ++step) {
    const bool is_underconfident =
        compute_mean_confidence(softmax(logits, std::exp2(log2_factor))) < confidence;
    log2_factor += std::ldexp(is_underconfident ? 1 : -1, -step);
  }
  return static_cast<float>(std::exp2(log2_factor));
}

}  // namespace edml::guided
