// Execution settings of a long-running call: threads, time limit, cancellation and progress.
#pragma once

#include <functional>
#include <limits>
#include <stdexcept>
#include <string_view>

namespace edml {

/// Both callbacks run on the calling thread, a few times per second. Their exceptions propagate.
struct Control {
  /// 0 derives it from the affinity mask, the CPU quota and OpenMP. Results never depend on it.
  int threads = 0;
  /// Seconds after which a fit stops searching and returns its best result so far.
  double time_limit = std::numeric_limits<double>::infinity();
  /// Returns true to cancel. A fit then stops as at `time_limit`; other calls throw `Interrupted`.
  std::function<bool()> interrupted = nullptr;
  /// Receives the estimated fraction of the work that is complete, from 0 to 1.
  std::function<void(double)> progress = nullptr;
};

enum class StopReason {
  Converged,
  Stalled,
  TargetReached,
  IterationLimit,
  EvaluationLimit,
  TimeLimit,
  Interrupted,
  Callback,
};

/// Converts `reason` to a snake-case string, such as "time_limit".
std::string_view name_of(StopReason reason);

/// Thrown by an interrupted call that has no partial result to return.
struct Interrupted : std::runtime_error {
  Interrupted() : std::runtime_error("interrupted") {}
};

/// Returns the instruction set in use: "baseline", "avx2" or "avx512". It is the widest that the
/// CPU supports, unless the environment variable EDML_SIMD selects another.
std::string_view simd_level();

}  // namespace edml
