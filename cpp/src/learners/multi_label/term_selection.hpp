// Selects the words that get a weight of their own for a class, beside the dense features.
#pragma once

#include "learners/multi_label/bags.hpp"

namespace edml::multi_label {

/// Returns terms x classes: the prior standard deviation of each selected weight. It is
/// proportional to the term's correlation, over the rows of `sample`, with the class's
/// `memberships`.
SparseBlock select_terms(const Bags& sample, const Matrix<float>& memberships,
                         const TermParameters& parameters);

}  // namespace edml::multi_label
