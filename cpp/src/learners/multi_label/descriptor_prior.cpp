#include "learners/multi_label/descriptor_prior.hpp"

#include "linalg/cholesky.hpp"
#include "linalg/rowwise.hpp"
#include "simd/multiply.hpp"

namespace edml::multi_label {

namespace {

double compute_mean(std::span<const float> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

/// Solves ridge regressions on fixed inputs: minimises |inputs * w - targets|^2 + ridge * |w|^2.
class RidgeSolver {
 public:
  RidgeSolver(simd::Strided<float> inputs, double ridge, int threads)
      : inputs_(inputs), threads_(threads) {
    Matrix<float> gram = compute_product(as_transposed(inputs), inputs, threads);
    for (Index i = 0; i < gram.rows(); ++i) gram(i, i) += static_cast<float>(ridge);
    const Matrix<float> factor = compute_inverse_cholesky(std::move(gram), ridge / 2, threads);
    inverse_ = compute_product(as_transposed(factor), as_strided(factor), threads);
  }

  Matrix<float> solve(const Matrix<float>& targets) const {
    const auto moments = compute_product(as_transposed(inputs_), as_strided(targets), threads_);
    return compute_product(as_strided(inverse_), as_strided(moments), threads_);
  }
  /// Returns the transpose of the matrix that maps targets to weights.
  Matrix<float> compute_dual_basis() const {
    return compute_product(inputs_, as_strided(inverse_), threads_);
  }

 private:
  simd::Strided<float> inputs_;
  int threads_;
  Matrix<float> inverse_;
};

/// Gives the scores of all instances and classes together a standard deviation of `deviation`, and
/// the biases a mean of 0. The differences between the classes remain.
LinearScores standardize_scores(LinearScores scores, const Bags& sample, double deviation,
                                int threads) {
  const Matrix<float> values = scores.apply(sample.instances, threads);
  const double mean = compute_mean(values.values()), mean_bias = compute_mean(scores.bias);
  double variance = 0;
  for (const float value : values.values()) variance += (value - mean) * (value - mean);
  variance /= static_cast<double>(values.size());
  const auto factor = static_cast<float>(variance > 1e-20 ? deviation / std::sqrt(variance) : 0);
  for (float& weight : scores.weights.values()) weight *= factor;
  for (float& bias : scores.bias) bias = factor * (bias - static_cast<float>(mean_bias));
  return scores;
}

/// Returns the threshold t at which the mean of sigmoid(sharpness * (score - t)) is `prevalence`.
double find_prevalence_threshold(std::span<const float> scores, double sharpness,
                                 double prevalence) {
  constexpr int max_iterations = 30;
  double threshold = compute_mean(scores);
  for (int iteration = 0; iteration < max_iterations; ++iteration) {
    double total = 0, derivative = 0;
    for (const float score : scores) {
      const double probability = compute_sigmoid(sharpness * (score - threshold));
      total += probability;
      derivative += sharpness * probability * (1 - probability);
    }
    const double excess = total - prevalence * static_cast<double>(scores.size());
    const double step = std::clamp(excess / (derivative + 1e-9), -1.0, 1.0);
    threshold += step;
    if (std::abs(step) < 1e-2) break;
  }
  return threshold;
}

/// Fits two normal components of equal variance by EM, from a split at `threshold`, and returns the
/// score at which they are equally probable.
double find_mixture_threshold(std::span<const float> scores, double threshold, int iterations) {
  const auto count = static_cast<double>(scores.size());
  const double mean = compute_mean(scores);
  double variance = 0, slope = 1;
  for (const float score : scores) variance += (score - mean) * (score - mean) / count;
  for (int iteration = 0; iteration < iterations; ++iteration) {
    double upper_count = 0, upper_sum = 0;
    for (const float score : scores) {
      const double responsibility = compute_sigmoid(slope * (score - threshold));
      upper_count += responsibility;
      upper_sum += responsibility * (score - mean);
    }
    const double lower_count = count - upper_count;
    if (std::min(upper_count, lower_count) < 1 || upper_sum <= 1e-6 * count) break;
    const double upper_mean = upper_sum / upper_count, lower_mean = -upper_sum / lower_count;
    const double between_variance = -upper_mean * lower_mean;
    slope = (upper_mean - lower_mean) / std::max(variance - between_variance, 1e-3 * variance);
    threshold = mean + (upper_mean + lower_mean) / 2 - std::log(upper_count / lower_count) / slope;
  }
  const auto [low, high] = std::ranges::minmax(scores);
  return std::clamp<double>(threshold, low, high);
}

/// Returns each class's coefficient in a ridge regression of a row on the unit descriptors, so that
/// similar descriptors compete for a row. `classes` receives the classes that have a descriptor.
LinearScores regress_on_descriptors(const Matrix<double>& descriptors,
                                    const FeatureMap& feature_map,
                                    const DescriptorParameters& parameters, int threads,
                                    RowList& classes) {
  const Index width = feature_map.get_linear_count();
  const Matrix<float> origin = feature_map.apply(Matrix<double>(1, descriptors.cols()));
  Matrix<float> directions = feature_map.apply(descriptors);
  for (Index c = 0; c < directions.rows(); ++c) {
    const std::span<float> direction = directions.row(c).first(width);
    std::ranges::transform(direction, origin.row(0), direction.begin(), std::minus());
    const double norm =
        std::sqrt(std::inner_product(direction.begin(), direction.end(), direction.begin(), 0.0));
    if (norm < 1e-6) continue;
    for (float& value : direction) value /= static_cast<float>(norm);
    classes.push_back(c);
  }
  if (classes.empty()) return {};
  directions = take_rows(directions, classes);
  const RidgeSolver solver({directions.data(), width, directions.rows(), 1, directions.cols()},
                           parameters.ridge, threads);
  LinearScores scores = {solver.compute_dual_basis(), std::vector<float>(classes.size())};
  // The features are centred, so the mean row is at minus `origin`.
  const Matrix<float> origin_scores = scores.apply(origin);
  for (Index c = 0; c < origin_scores.cols(); ++c)
    scores.bias[c] = static_cast<float>(-parameters.mean_row_weight * origin_scores(0, c));
  return scores;
}

/// Adds to `scores` the ridge regression of their own soft labels on the whole rows. This brings in
/// the features that occur together with a descriptor's.
LinearScores self_train(LinearScores scores, const Bags& sample, double prevalence,
                        const Parameters& parameters, int threads) {
  const DescriptorParameters& descriptor_parameters = parameters.descriptors;
  const Index width = scores.weights.rows();
  const Matrix<float> rows = sample.take_whole_rows();
  // The penalty is the mean eigenvalue of the Gram matrix.
  const RidgeSolver solver({rows.data(), rows.rows(), width, rows.cols(), 1},
                           static_cast<double>(rows.rows()) / static_cast<double>(width), threads);
  for (int round = 0; round < descriptor_parameters.self_training_rounds; ++round) {
    Matrix<float> targets =
        compute_bag_logits(sample, scores, parameters.logistic.pooling_sharpness, threads);
    const double threshold = find_prevalence_threshold(
        targets.values(), descriptor_parameters.pseudo_label_sharpness, prevalence);
    for (float& value : targets.values())
      value = static_cast<float>(
          compute_sigmoid(descriptor_parameters.pseudo_label_sharpness * (value - threshold)));
    LinearScores update = {solver.solve(targets)};
    for (const double total : compute_column_sums(targets))
      update.bias.push_back(static_cast<float>(total / static_cast<double>(targets.rows())));
    update = standardize_scores(std::move(update), sample, descriptor_parameters.slope, threads);
    std::ranges::transform(scores.weights.values(), update.weights.values(), scores.weights.data(),
                           std::plus());
    std::ranges::transform(scores.bias, update.bias, scores.bias.begin(), std::plus());
    scores = standardize_scores(std::move(scores), sample, descriptor_parameters.slope, threads);
  }
  return scores;
}

}  // namespace

void apply_descriptors(const Matrix<double>& descriptors, const FeatureMap& feature_map,
                       const Bags& sample, const Parameters& parameters, int threads,
                       ClassPrior& prior) {
  if (descriptors.empty()) return;
  const DescriptorParameters& descriptor_parameters = parameters.descriptors;
  RowList classes;
  LinearScores scores =
      regress_on_descriptors(descriptors, feature_map, descriptor_parameters, threads, classes);
  if (classes.empty()) return;
  const double prevalence =
      std::min(descriptor_parameters.classes_per_row / static_cast<double>(classes.size()),
               descriptor_parameters.max_prevalence);
  scores = self_train(
      standardize_scores(std::move(scores), sample, descriptor_parameters.slope, threads), sample,
      prevalence, parameters, threads);
  const Matrix<float> logits =
      compute_bag_logits(sample, scores, parameters.logistic.pooling_sharpness, threads);
  // The prior prevalence is too high for a partial codebook, and the mixture misses frequent
  // classes.
  const double prior_threshold = find_prevalence_threshold(logits.values(), 1, prevalence);
  const double mixture_threshold = find_mixture_threshold(logits.values(), prior_threshold,
                                                          descriptor_parameters.mixture_iterations);
  for (Index i = 0; i < std::ssize(classes); ++i) {
    for (Index j = 0; j < scores.weights.rows(); ++j)
      prior.scores.weights(j, classes[i]) = scores.weights(j, i);
    prior.scores.bias[classes[i]] = scores.bias[i];
    prior.offsets[classes[i]] = -(prior_threshold + mixture_threshold) / 2;
  }
}

}  // namespace edml::multi_label
