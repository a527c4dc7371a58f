#include "learners/multi_label/logistic.hpp"

#include "linalg/rowwise.hpp"
#include "optimize/lbfgs.hpp"
#include "simd/multiply.hpp"

namespace edml::multi_label {

namespace {

/// The negative log-posterior. Its variables have standard normal priors, and are in this order:
/// the weights, the term weights, the class slopes, the shared slope, the class offsets and the
/// shared offset.
class LogisticLoss {
 public:
  LogisticLoss(const Bags& bags, const Matrix<float>& targets, const ClassPrior& prior,
               const WeightPrior& weight_prior, const LogisticParameters& parameters, int threads)
      : bags_(bags),
        targets_(targets),
        prior_(prior),
        term_scales_(weight_prior.term_scales),
        sharpness_(parameters.pooling_sharpness),
        threads_(threads),
        feature_count_(weight_prior.feature_count),
        class_count_(std::ssize(prior.offsets)),
        terms_start_(feature_count_ * class_count_),
        slopes_start_(terms_start_ + std::ssize(term_scales_.values)),
        offsets_start_(slopes_start_ + class_count_ + 1),
        weight_scale_(std::sqrt(weight_prior.variance)),
        class_slope_scale_(std::sqrt(parameters.class_slope_variance)),
        shared_slope_scale_(std::sqrt(parameters.shared_slope_variance)),
        class_offset_scale_(std::sqrt(parameters.class_offset_variance)),
        shared_offset_scale_(std::sqrt(parameters.shared_offset_variance)) {}

  Index get_variable_count() const { return offsets_start_ + class_count_ + 1; }

  LinearScores make_scores(std::span<const double> x) const {
    LinearScores scores = {Matrix<float>(feature_count_, class_count_), {}, term_scales_};
    for (Index i = terms_start_; float& weight : scores.term_weights.values)
      weight *= static_cast<float>(x[i++]);
    std::vector<float> slopes;
    for (Index c = 0; c < class_count_; ++c) {
      slopes.push_back(static_cast<float>(1 + class_slope_scale_ * x[slopes_start_ + c] +
                                          shared_slope_scale_ * x[slopes_start_ + class_count_]));
      scores.bias.push_back(static_cast<float>(
          slopes[c] * prior_.scores.bias[c] + prior_.offsets[c] +
          class_offset_scale_ * x[offsets_start_ + c] + shared_offset_scale_ * x.back()));
    }
    for (Index i = 0; i < terms_start_; ++i)
      scores.weights.data()[i] = static_cast<float>(weight_scale_ * x[i]);
    for (Index j = 0; j < prior_.scores.weights.rows(); ++j) {
      for (Index c = 0; c < class_count_; ++c)
        scores.weights(j, c) += slopes[c] * prior_.scores.weights(j, c);
    }
    return scores;
  }

  double operator()(std::span<const double> x, std::span<double> gradient) const {
    Matrix<float> residuals = make_scores(x).apply(bags_, threads_);
    const double loss = replace_with_residuals(residuals);
    const Matrix<float>& instances = bags_.instances;
    const Matrix<float> weight_gradient = compute_product<float>(
        {instances.data(), feature_count_, instances.rows(), 1, instances.cols()},
        as_strided(residuals), threads_);
    const std::vector<double> bias_gradient = compute_column_sums(residuals);
    std::vector<double> slope_gradient(class_count_);
    for (Index j = 0; j < prior_.scores.weights.rows(); ++j) {
      for (Index c = 0; c < class_count_; ++c)
        slope_gradient[c] += weight_gradient(j, c) * prior_.scores.weights(j, c);
    }
    std::ranges::copy(x, gradient.begin());
    for_each_term_weight(bags_.terms, term_scales_, [&](Index i, Index entry) {
      gradient[terms_start_ + entry] +=
          term_scales_.values[entry] * residuals(i, term_scales_.columns[entry]);
    });
    for (Index i = 0; i < terms_start_; ++i)
      gradient[i] += weight_scale_ * weight_gradient.data()[i];
    for (Index c = 0; c < class_count_; ++c) {
      slope_gradient[c] += bias_gradient[c] * prior_.scores.bias[c];
      gradient[slopes_start_ + c] += class_slope_scale_ * slope_gradient[c];
      gradient[slopes_start_ + class_count_] += shared_slope_scale_ * slope_gradient[c];
      gradient[offsets_start_ + c] += class_offset_scale_ * bias_gradient[c];
      gradient.back() += shared_offset_scale_ * bias_gradient[c];
    }
    return loss + std::inner_product(x.begin(), x.end(), x.begin(), 0.0) / 2;
  }

 private:
  /// Returns the log-loss, and replaces each of `logits` with the loss's derivative in it.
  double replace_with_residuals(Matrix<float>& logits) const {
    constexpr float max_logit = 20;  // Avoids slow subnormal numbers.
    const Matrix<float> pooled = pool_logits(logits, bags_.starts, sharpness_, threads_);
    std::vector<double> losses(bags_.size());
    parallel_blocks(bags_.size(), 512, threads_, [&](Index first, Index count, int) {
      for (Index bag = first; bag < first + count; ++bag) {
        for (Index c = 0; c < class_count_; ++c) {
          const float logit = pooled(bag, c), target = targets_(bag, c);
          const float odds = std::exp(-std::min(std::abs(logit), max_logit));
          losses[bag] += std::max(logit, 0.0F) - target * logit + std::log(1 + odds);
          const float residual = (logit > 0 ? 1 : odds) / (1 + odds) - target;
          for (Index i = bags_.starts[bag]; i < bags_.starts[bag + 1]; ++i)
            logits(i, c) *= residual;
        }
      }
    });
    return std::accumulate(losses.begin(), losses.end(), 0.0);
  }

  const Bags& bags_;
  const Matrix<float>& targets_;
  const ClassPrior& prior_;
  const SparseBlock& term_scales_;
  double sharpness_;
  int threads_;
  Index feature_count_, class_count_, terms_start_, slopes_start_, offsets_start_;
  double weight_scale_, class_slope_scale_, shared_slope_scale_;
  double class_offset_scale_, shared_offset_scale_;
};

}  // namespace

ClassPrior make_constant_prior(const Matrix<float>& targets, Index linear_count) {
  const double total = std::accumulate(targets.values().begin(), targets.values().end(), 0.0);
  const double odds = (total + 1) / (static_cast<double>(targets.size()) - total + 1);
  return {{Matrix<float>(linear_count, targets.cols()), std::vector<float>(targets.cols())},
          std::vector<double>(targets.cols(), std::log(odds))};
}

LinearScores fit_logistic(const Bags& bags, const Matrix<float>& targets, const ClassPrior& prior,
                          const WeightPrior& weight_prior, const LogisticParameters& parameters,
                          Monitor& monitor) {
  const LogisticLoss loss(bags, targets, prior, weight_prior, parameters, monitor.threads());
  std::vector<double> x(loss.get_variable_count());
  if (!targets.empty()) {
    minimize_lbfgs(loss, x, {parameters.max_iterations, 5, parameters.tolerance}, monitor);
  }
  return loss.make_scores(x);
}

}  // namespace edml::multi_label
