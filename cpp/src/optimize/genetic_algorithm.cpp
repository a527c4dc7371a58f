// A real-coded genetic algorithm: simplex crossover, Gaussian mutation, minimal generation gap.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "optimize/strategy.hpp"

namespace edml {

namespace {

/// A generation consists of several families, so that its batch size equals the population size.
/// Each family replaces two of its parents by its best member and one from linear rank selection.
class GeneticAlgorithm final : public SearchStrategy {
 public:
  explicit GeneticAlgorithm(SearchState& search)
      : search_(search),
        population_size_(search.population.size()),
        family_count_(std::max<Index>(population_size_ / children_per_family, 1)),
        parent_count_(std::min(search.variable_count() + 1, population_size_ / 2)),
        order_(population_size_) {
    std::iota(order_.begin(), order_.end(), 0);
  }

  void ask(Matrix<double>& trials) override {
    search_.rng.shuffle(order_);
    for (Index child = 0; child < population_size_; ++child)
      generate_child(child % family_count_, trials.row(child));
  }

  void tell(const Population& trials) override {
    Population& population = search_.population;
    for (Index family = 0; family < family_count_; ++family) {
      Population members = {Matrix<double>(0, search_.variable_count()), {}};
      const auto add_member = [&](const Population& source, Index i) {
        members.genes.resize_rows(members.size() + 1);
        members.values.push_back(0);
        members.copy_member(members.size() - 1, source, i);
      };
      for (Index child = family; child < population_size_; child += family_count_)
        add_member(trials, child);
      add_member(population, get_parent_index(family, 0));
      add_member(population, get_parent_index(family, 1));
      std::vector<Index> ranked(members.size());
      std::iota(ranked.begin(), ranked.end(), 0);
      std::ranges::stable_sort(ranked, {}, [&](Index i) { return members.values[i]; });
      // The minimum of two uniform samples has a probability that decreases linearly with rank.
      const Index first_rank = search_.rng.uniform_index(members.size() - 1);
      const Index second_rank = search_.rng.uniform_index(members.size() - 1);
      population.copy_member(get_parent_index(family, 0), members, ranked[0]);
      population.copy_member(get_parent_index(family, 1), members,
                             ranked[1 + std::min(first_rank, second_rank)]);
    }
  }

 private:
  static constexpr Index children_per_family = 10;

  /// Positions 0 and 1, the parents that are replaced, are disjoint between families.
  Index get_parent_index(Index family, Index position) const {
    return order_[(2 * family + position) % population_size_];
  }

  /// Simplex crossover, then Gaussian mutation. The child is uniform in the parents' simplex,
  /// expanded about its centroid to preserve their covariance.
  void generate_child(Index family, std::span<double> child) {
    Rng& rng = search_.rng;
    const auto parent_count = static_cast<double>(parent_count_);
    simplex_weights_.resize(parent_count_);
    for (double& simplex_weight : simplex_weights_)
      simplex_weight = 1e-300 - std::log(1 - rng.uniform());
    const double total = std::accumulate(simplex_weights_.begin(), simplex_weights_.end(), 0.0);
    std::ranges::fill(child, 0);
    for (Index p = 0; p < parent_count_; ++p) {
      const double weight = 1 / parent_count + std::sqrt(parent_count + 1) *
                                                   (simplex_weights_[p] / total - 1 / parent_count);
      const auto genes = search_.population.genes.row(get_parent_index(family, p));
      for (Index j = 0; j < std::ssize(child); ++j) child[j] += weight * genes[j];
    }
    const double mutation_rate = 0.1 / static_cast<double>(child.size());
    for (Index j = 0; j < std::ssize(child); ++j) {
      const double low = search_.problem.lower[j], high = search_.problem.upper[j];
      if (rng.uniform() < mutation_rate) child[j] += 0.1 * (high - low) * rng.normal();
      child[j] = std::clamp(child[j], low, high);
    }
  }

  SearchState& search_;
  Index population_size_, family_count_, parent_count_;
  std::vector<Index> order_;
  std::vector<double> simplex_weights_;
};

}  // namespace

std::unique_ptr<SearchStrategy> make_genetic_algorithm(SearchState& search) {
  return std::make_unique<GeneticAlgorithm>(search);
}

}  // namespace edml
