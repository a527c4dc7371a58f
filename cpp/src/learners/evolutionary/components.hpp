// A constraint that stops the search from overfitting a few labels by mixing separated groups.
//
// A connected component of the k-NN graph whose labels all agree is very likely one class. The
// validity index sees only the labelled rows, so it does not penalise a metric that mixes the
// unlabelled rows of two such components.
#pragma once

#include <span>

#include "edml/supervision.hpp"
#include "simd/points.hpp"

namespace edml {

/// Returns each sampled row's component class, if the component has at least 3 labels and all
/// agree, and otherwise `unlabelled`. The result is empty unless two classes have such a component.
Labels label_pure_components(const Points& rows, const Labels& labels, int threads);

/// Returns true if the purity of `clusters`, over the rows with a class, is at least 99.8%.
/// `counts` is scratch space.
bool are_classes_separated(const Labels& classes, std::span<const std::int32_t> clusters,
                           Index cluster_count, Matrix<double>& counts);

}  // namespace edml
