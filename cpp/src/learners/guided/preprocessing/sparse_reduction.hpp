// Unsupervised reduction of a sparse matrix to its leading principal components.
#pragma once

#include "edml/guided.hpp"
#include "learners/guided/preprocessing/parameters.hpp"
#include "preprocess/reduction.hpp"

namespace edml::sparse {

/// Returns true if `data` has at most `sparse_max_components` columns, and so needs no reduction.
bool is_narrow(SparseView data, const guided::PreprocessingParameters& parameters = {});

/// A stop request ends the subspace iteration early, with less accurate components. A positive
/// `row_total` forces library-size normalisation to that total.
Reduction learn_reduction(SparseView data, const GuidedOptions& options, Monitor& monitor,
                          double row_total = 0,
                          const guided::PreprocessingParameters& parameters = {});

}  // namespace edml::sparse
