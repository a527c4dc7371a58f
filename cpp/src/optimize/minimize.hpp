// Internal entry points of the derivative-free optimisers.
#pragma once

#include "edml/optimize.hpp"
#include "support/monitor.hpp"

namespace edml {

/// Like the public `minimize`, but uses the `monitor` of an enclosing computation.
OptimizeResult minimize(const Problem& problem, const OptimizeOptions& options, Monitor& monitor);

/// Returns `options.population_size`, or the default for `variable_count` if that is 0.
Index resolve_population_size(const OptimizeOptions& options, Index variable_count);

/// Throws std::invalid_argument if an option is out of range.
void check_options(const OptimizeOptions& options, Index variable_count);

}  // namespace edml
