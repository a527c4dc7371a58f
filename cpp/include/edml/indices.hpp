// Cluster validity indices smoothed over neighbouring clusters (the paper's Eq. 8 to 20).
#pragma once

#include <cstdint>

#include "edml/supervision.hpp"

namespace edml {

/// Higher is better. The first three require labels; the last also uses pairs and known groups.
enum class IndexKind { Purity, FMeasure, Entropy, PairwiseFMeasure };

/// Scores `clusters`, a zero-based cluster index per row, against `supervision`. Clusters at
/// distance r count as the same with weight exp(-r / sigma). `distances` is symmetric and may
/// contain infinity. If it is empty, the result is the classical index.
double smoothed_index(IndexKind index, const Supervision& supervision, const Labels& clusters,
                      const Matrix<double>& distances = {}, double sigma = 1);

/// Returns the sigma, from 0.25 to 16 in half octaves, at which the index differs most from its
/// mean under shuffled distances (the paper's section 5.1).
double select_sigma(IndexKind index, const Supervision& supervision, const Labels& clusters,
                    const Matrix<double>& distances, std::uint64_t seed = 0);

}  // namespace edml
