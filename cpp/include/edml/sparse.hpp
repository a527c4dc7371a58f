// GuidedClustering on a sparse matrix, such as word counts or single-cell expression counts.
#pragma once

#include "edml/guided.hpp"
#include "edml/sparse_view.hpp"
#include "edml/validate.hpp"

namespace edml {

/// Fits on the first 100 principal components, which are computed without densifying `data`. The
/// model accepts sparse and dense rows. Data with at most 100 columns is densified and fitted
/// directly.
GuidedResult fit_guided(SparseView data, const Supervision& supervision,
                        const GuidedOptions& options = {}, const Control& control = {});

/// Cross-validates the sparse `fit_guided`. The baseline is k-means on the same components.
Validation validate_guided(SparseView data, const Supervision& supervision,
                           const GuidedOptions& options = {}, const Control& control = {},
                           const FoldFits& fitted_folds = {});

}  // namespace edml
