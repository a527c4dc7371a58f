// The ask-and-tell interface of the population-based optimisers.
#pragma once

#include <memory>

#include "edml/optimize.hpp"
#include "support/rng.hpp"

namespace edml {

/// Candidate solutions, one per row of `genes`, and their objective values.
struct Population {
  Matrix<double> genes;
  std::vector<double> values;

  Index size() const { return genes.rows(); }
  Index find_best_index() const;
  /// Overwrites member `target_index` with member `source_index` of `source`.
  void copy_member(Index target_index, const Population& source, Index source_index);
};

/// The state that the driver shares with a strategy.
struct SearchState {
  const Problem& problem;
  const OptimizeOptions& options;
  Rng rng;
  /// Initialised and evaluated by the driver, then updated by the strategy.
  Population population;

  Index variable_count() const { return std::ssize(problem.lower); }
  double sample_gene(Index j) { return rng.uniform(problem.lower[j], problem.upper[j]); }
  bool is_within_bounds(Index j, double gene) const {
    return gene >= problem.lower[j] && gene <= problem.upper[j];
  }
};

class SearchStrategy {
 public:
  virtual ~SearchStrategy() = default;
  /// Writes the next generation's candidates to `trials`: one per member, all within the bounds.
  virtual void ask(Matrix<double>& trials) = 0;
  /// Receives the repaired and evaluated `trials`. An unevaluated trial has the value infinity.
  virtual void tell(const Population& trials) = 0;
};

std::unique_ptr<SearchStrategy> make_differential_evolution(SearchState& search);
std::unique_ptr<SearchStrategy> make_particle_swarm(SearchState& search);
std::unique_ptr<SearchStrategy> make_genetic_algorithm(SearchState& search);

/// Elitist (mu + lambda) selection: `population` keeps the best members of itself and `trials`.
/// Ties favour `trials`.
void select_survivors(Population& population, const Population& trials);

}  // namespace edml
