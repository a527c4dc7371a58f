// A neighbour-preserving 2-D embedding of the rows, for visualisation.
#pragma once

#include <cstdint>

#include "edml/control.hpp"
#include "edml/matrix.hpp"

namespace edml {

struct LayoutOptions {
  /// At most this many rows are optimised. The others are positioned near their nearest of those.
  Index sample_size = 10'000;
  std::uint64_t seed = 0;
};

/// Returns two coordinates per row. Only neighbourhoods are meaningful: the axes, the sizes of
/// clusters and the distances between them are not.
Matrix<double> neighbor_layout(DataView data, const LayoutOptions& options = {},
                               const Control& control = {});

}  // namespace edml
