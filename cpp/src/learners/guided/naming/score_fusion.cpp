#include "learners/guided/naming/score_fusion.hpp"

#include <cmath>

namespace edml::guided {

Scores center_scores(Scores scores) {
  const auto sums = compute_column_sums(scores);
  for (Index i = 0; i < scores.rows(); ++i) {
    for (Index c = 0; c < scores.cols(); ++c)
      scores(i, c) -= static_cast<float>(sums[c] / static_cast<double>(scores.rows()));
  }
  return scores;
}

Scores scale_scores(Scores scores) {
  const Scores centered = center_scores(scores);
  double squares = 1e-30;
  for (const double value : centered.values()) squares += value * value;
  const double scale = std::sqrt(static_cast<double>(scores.size()) / squares);
  for (float& score : scores.values()) score = static_cast<float>(score * scale);
  return scores;
}

Responsibilities fuse_scores(Scores logits, const Scores& scores, double inverse_temperature) {
  const auto factor = static_cast<float>(inverse_temperature);
  std::ranges::transform(logits.values(), scores.values(), logits.data(),
                         [&](float logit, float score) { return logit + factor * score; });
  return softmax(std::move(logits));
}

double fit_fusion_temperature(const Scores& logits, const Scores& scores, const Labels& labels,
                              double prior_median, double null_log_odds) {
  constexpr Index max_label_count = 2000;
  constexpr double label_noise = 0.05;
  RowList rows = make_index_range(logits.rows());
  std::erase_if(rows, [&](Index row) { return labels[row] < 0; });
  if (rows.empty()) return null_log_odds < 0 ? prior_median : 0;
  rows.resize(std::min(std::ssize(rows), max_label_count));
  const Scores label_logits = take_rows(logits, rows), label_scores = take_rows(scores, rows);
  const auto compute_log_likelihood = [&](double inverse_temperature) {
    const Responsibilities probabilities =
        fuse_scores(label_logits, label_scores, inverse_temperature);
    double sum = 0;
    for (Index i = 0; i < probabilities.rows(); ++i)
      sum += std::log(probabilities(i, labels[rows[i]]) +
                      label_noise / static_cast<double>(scores.cols()));
    return sum;
  };
  std::pair<double, double> best = {compute_log_likelihood(0) + null_log_odds, 0};
  for (const double log2_factor : {-2.0, -1.5, -1.0, -0.5, 0.0, 0.5, 1.0}) {
    const double value = prior_median * std::exp2(log2_factor);
    best = std::max(best, {compute_log_likelihood(value) - log2_factor * log2_factor, value});
  }
  return best.second;
}

}  // namespace edml::guided
