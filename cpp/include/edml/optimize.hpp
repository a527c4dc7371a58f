// Derivative-free minimisation under box constraints, independent of the clustering code.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <vector>

#include "edml/control.hpp"
#include "edml/matrix.hpp"

namespace edml {

/// Writes the objective value of each row of `candidates`. NaN ranks as the worst value.
using BatchFunction = std::function<void(const Matrix<double>& candidates, std::span<double>)>;

struct Problem {
  std::vector<double> lower = {};
  std::vector<double> upper = {};
  BatchFunction evaluate = nullptr;
  /// Optional: makes a candidate feasible, in place, before it is evaluated.
  std::function<void(std::span<double>)> repair = nullptr;
};

enum class Optimizer {
  Gojde,   ///< jDE with generalised opposition-based learning
  Jde,     ///< Differential evolution that adapts each individual's F and CR
  De,      ///< rand/1/bin with F = 0.5 and CR = 0.9
  Pso,     ///< Particle swarm
  Rga,     ///< Real-coded genetic algorithm
  Random,  ///< Uniform random search
};

/// The state of a search after one generation.
struct Generation {
  /// 0 for the initial population.
  Index number = 0;
  Index evaluations = 0;
  double best = 0;
};

struct OptimizeOptions {
  static constexpr Index unlimited = std::numeric_limits<Index>::max();

  Optimizer method = Optimizer::Gojde;
  /// At least 4. 0 selects from 20 to 40, depending on the variable count.
  Index population_size = 0;
  Index max_generations = 1000;
  Index max_evaluations = unlimited;
  /// Early stopping: stop when the best value improves by at most `tolerance` over this many
  /// generations.
  Index patience = unlimited;
  double tolerance = 0;
  /// Stop at or below this value.
  double target = -std::numeric_limits<double>::infinity();
  /// GOjDE's probability of an opposition step in each generation.
  double opposition_probability = 0.05;
  /// Rows that seed the initial population: initial guesses, or a previous result's `population`.
  Matrix<double> start = {};
  std::uint64_t seed = 0;
  /// Called after each generation. Returns true to stop.
  std::function<bool(const Generation&)> on_generation = nullptr;
};

struct OptimizeResult {
  std::vector<double> x = {};
  double value = 0;
  std::vector<Generation> history = {};
  /// The final population, with the best candidate first.
  Matrix<double> population = {};
  StopReason stop_reason = StopReason::IterationLimit;
};

OptimizeResult minimize(const Problem& problem, const OptimizeOptions& options = {},
                        const Control& control = {});

}  // namespace edml
