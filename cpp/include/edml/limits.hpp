// Input that exceeds these limits throws std::invalid_argument before anything is allocated.
#pragma once

#include "edml/matrix.hpp"

namespace edml::limits {

inline constexpr Index rows = 1'000'000'000;
inline constexpr Index columns = 100'000;
/// Enough for a large vocabulary, or for hashed words.
inline constexpr Index sparse_columns = 5'000'000;
/// Clusters, micro-clusters, SOM nodes and labelled classes.
inline constexpr Index clusters = 4'096;
/// Must-links and cannot-links together.
inline constexpr Index pairs = 50'000'000;
/// The dimension of the metric in an evolutionary search.
inline constexpr Index searched_dimensions = 512;
/// The column count up to which a model returns its full metric, a square matrix.
inline constexpr Index metric_columns = 16'384;
inline constexpr Index landmarks = 4'096;
/// The elements of an optimiser's population: its size times the variable count.
inline constexpr Index population_values = 100'000'000;

/// Both throw if the shape is empty or exceeds the limits. They read no values.
void check_shape(DataView data);
void check_sparse_shape(Index n_rows, Index n_columns);

}  // namespace edml::limits
