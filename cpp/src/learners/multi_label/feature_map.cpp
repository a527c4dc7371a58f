#include "learners/multi_label/feature_map.hpp"

#include <cmath>

#include "learners/guided/preprocessing/scaling_archive.hpp"
#include "linalg/principal.hpp"
#include "simd/multiply.hpp"
#include "support/rng.hpp"

namespace edml::multi_label {

namespace {

guided::Scaling fit_column_scaling(DataView data, const RowList& rows, const GuidedOptions& options,
                                   int threads) {
  const guided::PreprocessingParameters parameters;
  const double total = options.profiles && !options.one_unit
                           ? guided::compute_median_count_total(data, rows, parameters)
                           : 0;
  const bool is_counts = total > 0 && guided::has_sampled_counts(data, rows, parameters);
  return guided::fit_scaling(data, rows, is_counts ? total : 0, options, parameters, threads);
}

Matrix<float> draw_frequencies(Index linear_count, std::uint64_t seed,
                               const FeatureParameters& parameters) {
  const Index count = linear_count <= parameters.max_fourier_columns ? parameters.fourier_count : 0;
  Matrix<float> frequencies(linear_count, count);
  Rng rng(seed, 1);
  for (Index j = 0; j + 1 < count; j += 2) {
    const double gamma =
        std::exp(rng.uniform(std::log(parameters.min_gamma), std::log(parameters.max_gamma)));
    for (Index i = 0; i < linear_count; ++i) {
      frequencies(i, j) = static_cast<float>(std::sqrt(2 * gamma) * rng.normal());
      frequencies(i, j + 1) = frequencies(i, j);
    }
  }
  return frequencies;
}

}  // namespace

FeatureMap::FeatureMap(DataView data, const RowList& sample_rows, const GuidedOptions& options,
                       const FeatureParameters& parameters, Monitor& monitor)
    : scaling_(fit_column_scaling(data, sample_rows, options, monitor.threads())) {
  Points sample = scaling_.apply(data, sample_rows);
  if (data.cols() > parameters.max_columns) {
    const Matrix<double> axes =
        compute_principal_axes(sample, parameters.component_count, monitor).vectors;
    axes_.assign(axes.cols(), axes.rows());
    for (Index i = 0; i < axes_.rows(); ++i) {
      for (Index j = 0; j < axes_.cols(); ++j) axes_(i, j) = static_cast<float>(axes(j, i));
    }
    sample = Points(compute_product(as_strided(sample), as_strided(axes_), monitor.threads()));
  }
  const std::vector<double> mean = subtract_column_means(sample, monitor.threads());
  mean_.assign(mean.begin(), mean.end());
  double variance = 0;
  for (Index i = 0; i < sample.count(); ++i) {
    const float* row = sample.row(i);
    variance += std::inner_product(row, row + sample.dims(), row, 0.0) / sample.count();
  }
  inverse_deviation_ = variance > 1e-20 ? static_cast<float>(1 / std::sqrt(variance)) : 1;
  frequencies_ = draw_frequencies(get_linear_count(), options.seed, parameters);
}

FeatureMap::FeatureMap(const Archive& archive, Index column_count)
    : scaling_(guided::read_scaling(archive, "membership_", column_count)),
      inverse_deviation_(archive.number<float>("membership_inverse_deviation")) {
  if (archive.has("membership_axes")) {
    axes_ = archive.matrix<float>("membership_axes", column_count);
    Archive::expect(!axes_.empty(), "membership_axes");
  }
  mean_ = archive.vector<float>("membership_mean", axes_.empty() ? column_count : axes_.cols());
  if (archive.has("membership_frequencies"))
    frequencies_ = archive.matrix<float>("membership_frequencies", get_linear_count());
}

void FeatureMap::store(Archive& archive) const {
  guided::store_scaling(archive, "membership_", scaling_);
  archive.put_vector("membership_mean", mean_);
  archive.put_number("membership_inverse_deviation", inverse_deviation_);
  if (!axes_.empty()) archive.put("membership_axes", axes_);
  if (!frequencies_.empty()) archive.put("membership_frequencies", frequencies_);
}

Matrix<float> FeatureMap::apply(DataView rows) const {
  Points scaled;
  scaling_.apply(rows, scaled);
  if (!axes_.empty()) scaled = Points(compute_product(as_strided(scaled), as_strided(axes_)));
  const Index linear_count = get_linear_count(), width = get_feature_count();
  Matrix<float> features(rows.rows(), width);
  for (Index i = 0; i < features.rows(); ++i) {
    for (Index j = 0; j < linear_count; ++j)
      features(i, j) = (scaled.row(i)[j] - mean_[j]) * inverse_deviation_;
  }
  if (frequencies_.empty()) return features;
  const Matrix<float> phases = compute_product<float>(
      {features.data(), features.rows(), linear_count, width, 1}, as_strided(frequencies_));
  const float amplitude = std::sqrt(2 / static_cast<float>(phases.cols()));
  for (Index i = 0; i < phases.rows(); ++i) {
    for (Index j = 0; j < phases.cols(); ++j) {
      features(i, linear_count + j) =
          amplitude * (j % 2 == 0 ? std::cos(phases(i, j)) : std::sin(phases(i, j)));
    }
  }
  return features;
}

Matrix<float> FeatureMap::to_column_weights(const Matrix<float>& weights) const {
  Matrix<float> result =
      axes_.empty() ? weights : compute_product(as_strided(axes_), as_strided(weights));
  for (float& weight : result.values()) weight *= inverse_deviation_;
  return result;
}

std::vector<double> FeatureMap::compute_sensitivities(const Matrix<float>& weights,
                                                      const Matrix<float>& features) const {
  const Index linear_count = get_linear_count();
  // Without Fourier features, the derivative is the same for every row.
  const Index row_count = frequencies_.empty() ? 1 : std::min<Index>(features.rows(), 100);
  std::vector<double> sensitivities(scaling_.log_scale.size());
  for (Index i = 0; i < row_count; ++i) {
    Matrix<float> derivatives = weights;
    derivatives.resize_rows(linear_count);
    Matrix<float> phase_derivatives(frequencies_.cols(), weights.cols());
    for (Index j = 0; j < phase_derivatives.rows(); ++j) {
      const Index feature = linear_count + j;
      const float slope = j % 2 == 0 ? -features(i, feature + 1) : features(i, feature - 1);
      for (Index c = 0; c < weights.cols(); ++c)
        phase_derivatives(j, c) = slope * weights(feature, c);
    }
    if (!frequencies_.empty()) {
      multiply(as_strided(frequencies_), as_strided(phase_derivatives), derivatives.data(),
               derivatives.cols(), true);
    }
    derivatives = to_column_weights(derivatives);
    for (Index j = 0; j < derivatives.rows(); ++j) {
      for (const float derivative : derivatives.row(j)) sensitivities[j] += derivative * derivative;
    }
  }
  return sensitivities;
}

std::vector<double> FeatureMap::compute_column_slopes() const {
  std::vector<double> slopes = scaling_.linear.scale;
  for (std::size_t j = 0; j < slopes.size(); ++j) {
    const double gain = scaling_.log_scale[j], center = (scaling_.low[j] + scaling_.high[j]) / 2;
    if (gain != 0) slopes[j] *= gain * std::exp(-std::abs(center) / gain);
  }
  return slopes;
}

}  // namespace edml::multi_label
