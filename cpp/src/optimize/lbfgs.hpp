// Limited-memory BFGS with a backtracking (Armijo) line search.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "support/monitor.hpp"

namespace edml {

/// Returns the loss at the first argument, and writes its gradient to the second.
using SmoothLoss = std::function<double(std::span<const double>, std::span<double>)>;

struct LbfgsOptions {
  int max_iterations = 100;
  /// The number of correction pairs that approximate the inverse Hessian.
  int history_size = 8;
  /// Stop when an iteration reduces the loss by at most tolerance * max(|loss|, 1).
  double tolerance = 1e-8;
};

struct LbfgsResult {
  double loss = 0;
  int iterations = 0;
  StopReason stop_reason = StopReason::Converged;
};

/// Minimises `loss` from `x`, updating `x` in place. The loss never increases.
LbfgsResult minimize_lbfgs(const SmoothLoss& loss, std::vector<double>& x,
                           const LbfgsOptions& options, Monitor& monitor);

}  // namespace edml
