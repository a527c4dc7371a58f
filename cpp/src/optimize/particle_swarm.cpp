// Global-best particle swarm optimisation, with the parameters of section 5.3 of the paper.
#include <algorithm>

#include "optimize/strategy.hpp"

namespace edml {

namespace {

/// The population holds each particle's personal best position.
class ParticleSwarm final : public SearchStrategy {
 public:
  explicit ParticleSwarm(SearchState& search)
      : search_(search),
        positions_(search.population.genes),
        velocities_(positions_.rows(), positions_.cols()) {}

  void ask(Matrix<double>& trials) override {
    constexpr double inertia = 0.729, acceleration = 1.49445;
    const auto& personal_bests = search_.population.genes;
    const Index global_best = search_.population.find_best_index();
    for (Index i = 0; i < positions_.rows(); ++i) {
      for (Index j = 0; j < positions_.cols(); ++j) {
        const double position = positions_(i, j);
        double velocity = inertia * velocities_(i, j);
        velocity += acceleration * search_.rng.uniform() * (personal_bests(i, j) - position);
        velocity +=
            acceleration * search_.rng.uniform() * (personal_bests(global_best, j) - position);
        trials(i, j) =
            std::clamp(position + velocity, search_.problem.lower[j], search_.problem.upper[j]);
        // Reverse and damp the velocity at a bound, or the swarm would converge on the bound.
        velocities_(i, j) = trials(i, j) == position + velocity ? velocity : -velocity / 2;
      }
    }
  }

  void tell(const Population& trials) override {
    positions_ = trials.genes;
    for (Index i = 0; i < trials.size(); ++i) {
      if (trials.values[i] <= search_.population.values[i])
        search_.population.copy_member(i, trials, i);
    }
  }

 private:
  SearchState& search_;
  Matrix<double> positions_, velocities_;
};

}  // namespace

std::unique_ptr<SearchStrategy> make_particle_swarm(SearchState& search) {
  return std::make_unique<ParticleSwarm>(search);
}

}  // namespace edml
