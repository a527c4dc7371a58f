// Differential evolution: GOjDE (section 2.7 of the paper). Without opposition-based learning it is
// jDE, and without parameter adaptation too it is DE/rand/1/bin.
#include <algorithm>
#include <array>

#include "optimize/strategy.hpp"

namespace edml {

namespace {

class DifferentialEvolution final : public SearchStrategy {
 public:
  explicit DifferentialEvolution(SearchState& search)
      : search_(search),
        adaptation_probability_(search.options.method == Optimizer::De ? 0 : 0.1),
        opposition_probability_(
            search.options.method == Optimizer::Gojde ? search.options.opposition_probability : 0),
        parameters_(search.population.size()),
        trial_parameters_(parameters_) {}

  void ask(Matrix<double>& trials) override {
    is_opposition_step_ = search_.rng.uniform() < opposition_probability_;
    if (is_opposition_step_) return generate_opposites(trials);
    for (Index i = 0; i < trials.rows(); ++i) generate_trial(i, trials.row(i));
  }

  void tell(const Population& trials) override {
    Population& population = search_.population;
    if (is_opposition_step_) {
      select_survivors(population, trials);
      return;
    }
    for (Index i = 0; i < population.size(); ++i) {
      // Ties favour the trial, so that the search can cross plateaus.
      if (trials.values[i] > population.values[i]) continue;
      population.copy_member(i, trials, i);
      parameters_[i] = trial_parameters_[i];
    }
  }

 private:
  struct ControlParameters {
    double scale_factor = 0.5, crossover_rate = 0.9;
  };

  /// Generalised opposition-based learning (Eq. 21 and 22).
  void generate_opposites(Matrix<double>& trials) {
    const auto& genes = search_.population.genes;
    const double k = search_.rng.uniform();
    for (Index j = 0; j < genes.cols(); ++j) {
      double low = genes(0, j), high = low;
      for (Index i = 1; i < genes.rows(); ++i) {
        low = std::min(low, genes(i, j));
        high = std::max(high, genes(i, j));
      }
      for (Index i = 0; i < genes.rows(); ++i) {
        const double opposite = k * (low + high) - genes(i, j);
        trials(i, j) =
            search_.is_within_bounds(j, opposite) ? opposite : search_.rng.uniform(low, high);
      }
    }
  }

  /// jDE parameter adaptation, rand/1 mutation and binomial crossover (Eq. 23 to 26).
  void generate_trial(Index target, std::span<double> trial) {
    Rng& rng = search_.rng;
    const auto& genes = search_.population.genes;
    ControlParameters& parameters = trial_parameters_[target] = parameters_[target];
    if (rng.uniform() < adaptation_probability_) parameters.scale_factor = rng.uniform(0.1, 1);
    if (rng.uniform() < adaptation_probability_) parameters.crossover_rate = rng.uniform();

    std::array<Index, 4> indices = {target};
    for (auto next = indices.begin() + 1; next != indices.end();) {
      *next = rng.uniform_index(genes.rows());
      if (std::find(indices.begin(), next, *next) == next) ++next;
    }
    const Index forced_index = rng.uniform_index(genes.cols());
    for (Index j = 0; j < genes.cols(); ++j) {
      const double mutant = genes(indices[1], j) +
                            parameters.scale_factor * (genes(indices[2], j) - genes(indices[3], j));
      const std::array choices = {genes(target, j), mutant};  // an unpredictable branch is slower
      trial[j] = choices[rng.uniform() < parameters.crossover_rate || j == forced_index ? 1 : 0];
      if (!search_.is_within_bounds(j, trial[j])) trial[j] = search_.sample_gene(j);
    }
  }

  SearchState& search_;
  double adaptation_probability_, opposition_probability_;
  std::vector<ControlParameters> parameters_, trial_parameters_;
  bool is_opposition_step_ = false;
};

}  // namespace

std::unique_ptr<SearchStrategy> make_differential_evolution(SearchState& search) {
  return std::make_unique<DifferentialEvolution>(search);
}

}  // namespace edml
