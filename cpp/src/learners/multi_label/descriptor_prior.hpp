// The log-odds of each class that follow from its name or markers, without any label.
#pragma once

#include "learners/multi_label/logistic.hpp"

namespace edml::multi_label {

/// Replaces the entries of `prior` for each class with a non-zero row in `descriptors`. `sample`
/// is a uniform sample of the rows.
void apply_descriptors(const Matrix<double>& descriptors, const FeatureMap& feature_map,
                       const Bags& sample, const Parameters& parameters, int threads,
                       ClassPrior& prior);

}  // namespace edml::multi_label
