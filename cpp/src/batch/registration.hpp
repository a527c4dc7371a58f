// Point-set registration: the translation that best superimposes one batch on the others.
#pragma once

#include "batch/quantization.hpp"

namespace edml::batch {

/// Returns the shift to subtract from `query`, by multi-start iterative closest point matching of
/// the centres. Unlike the difference of the means, it does not depend on the classes' proportions,
/// and a class may be absent from either side.
std::vector<double> find_shift(const Quantization& query, const Quantization& reference,
                               const AlignmentParameters& parameters, int threads);

/// Returns a shift for each batch, as a row. In descending order of size, each batch is registered
/// to the union of those before it.
Matrix<double> register_batches(std::span<const Points> batches, Rng& rng,
                                const AlignmentParameters& parameters, Monitor& monitor);

}  // namespace edml::batch
