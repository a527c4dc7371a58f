#include "optimize/lbfgs.hpp"

#include <Eigen/Core>
#include <cmath>
#include <deque>

#include "edml/matrix.hpp"

namespace edml {

namespace {

using Vector = Eigen::VectorXd;

struct CorrectionPair {
  Vector step, gradient_change;
  double curvature;
};

/// The two-loop recursion.
Vector compute_descent_direction(const Vector& gradient,
                                 const std::deque<CorrectionPair>& history) {
  if (history.empty()) return -gradient / std::max(gradient.norm(), 1e-300);
  Vector direction = -gradient;
  std::vector<double> alphas(history.size());
  for (Index i = std::ssize(history) - 1; i >= 0; --i) {
    alphas[i] = history[i].step.dot(direction) / history[i].curvature;
    direction -= alphas[i] * history[i].gradient_change;
  }
  direction *= history.back().curvature / history.back().gradient_change.squaredNorm();
  for (Index i = 0; i < std::ssize(history); ++i) {
    direction += (alphas[i] - history[i].gradient_change.dot(direction) / history[i].curvature) *
                 history[i].step;
  }
  return direction;
}

}  // namespace

LbfgsResult minimize_lbfgs(const SmoothLoss& loss, std::vector<double>& x,
                           const LbfgsOptions& options, Monitor& monitor) {
  constexpr int max_halvings = 20;
  Vector point = Eigen::Map<Vector>(x.data(), std::ssize(x));
  Vector gradient(point.size()), next(point.size()), next_gradient(point.size());
  const auto evaluate = [&](const Vector& position, Vector& gradient_out) {
    return loss({position.data(), x.size()}, {gradient_out.data(), x.size()});
  };
  LbfgsResult result = {.loss = evaluate(point, gradient)};
  std::deque<CorrectionPair> history;
  while (result.iterations < options.max_iterations && !monitor.should_stop()) {
    const Vector direction = compute_descent_direction(gradient, history);
    const double slope = direction.dot(gradient);
    if (!(slope < 0)) return result;
    double next_loss = 0;
    for (int halvings = 0;; ++halvings) {
      if (halvings == max_halvings) return result;
      const double step_length = std::ldexp(1.0, -halvings);
      next = point + step_length * direction;
      next_loss = evaluate(next, next_gradient);
      if (next_loss <= result.loss + 1e-4 * step_length * slope) break;
    }

    CorrectionPair correction = {next - point, next_gradient - gradient, 0};
    correction.curvature = correction.step.dot(correction.gradient_change);
    if (correction.curvature > 1e-10 * correction.step.norm() * correction.gradient_change.norm()) {
      if (std::ssize(history) == options.history_size) history.pop_front();
      history.push_back(std::move(correction));
    } else {
      history.clear();  // The curvature condition failed, so restart from steepest descent.
    }
    const double improvement = result.loss - next_loss;
    point.swap(next);
    gradient.swap(next_gradient);
    std::copy(point.begin(), point.end(), x.begin());
    result.loss = next_loss;
    ++result.iterations;
    if (improvement <= options.tolerance * std::max(std::abs(next_loss), 1.0)) return result;
  }
  result.stop_reason = monitor.get_stop_reason_or(StopReason::IterationLimit);
  return result;
}

}  // namespace edml
