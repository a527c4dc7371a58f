// Validation, default gamma, SIMD conversion and serialisation of a Kernel.
#pragma once

#include "edml/archive.hpp"
#include "edml/kernel_kmeans.hpp"
#include "simd/points.hpp"

namespace edml {

/// Validates the parameters of `kernel`, and replaces gamma = 0 by a default scaled to `rows`.
Kernel resolve_kernel(Kernel kernel, const Points& rows);

simd::PairFunction to_pair_function(const Kernel& kernel);

/// K(x, x) for each row.
std::vector<double> compute_kernel_diagonal(simd::PairFunction function, const Points& rows);

/// Returns true if translating all rows by the same vector leaves the clusters unchanged.
bool is_translation_invariant(KernelKind kind);

[[noreturn]] void throw_kernel_overflow();

void store_kernel(const Kernel& kernel, Archive& archive);
Kernel load_kernel(const Archive& archive);

}  // namespace edml
