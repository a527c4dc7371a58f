// Chooses K-EDML's kernel by cross-validation.
#pragma once

#include "learners/evolutionary/plan.hpp"

namespace edml {

/// Returns the kernel, from a grid scaled to the data, whose merged clusters agree best with
/// held-out supervision under a few near-Euclidean metrics. Returns `default_kernel` if none is
/// significantly better, or if the supervision or the evaluation budget is too small for the test.
Kernel choose_kernel(const Objective::Plan& plan, const Kernel& default_kernel,
                     const MetricSpace& space, int n_clusters, Monitor& monitor);

}  // namespace edml
