// The default evaluation budget. It uses a cost model instead of a clock, for reproducibility.
#pragma once

#include "learners/evolutionary/plan.hpp"

namespace edml {

/// Returns how many evaluations of `plan` take a few seconds on one core, and at least 8.
Index estimate_evaluation_budget(const Objective::Plan& plan);

}  // namespace edml
