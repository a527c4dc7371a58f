#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "edml/limits.hpp"
#include "optimize/minimize.hpp"
#include "optimize/strategy.hpp"
#include "support/require.hpp"

namespace edml {

namespace {

constexpr double worst_objective_value = std::numeric_limits<double>::infinity();

class RandomSearch final : public SearchStrategy {
 public:
  explicit RandomSearch(SearchState& search) : search_(search) {}

  void ask(Matrix<double>& trials) override {
    for (Index i = 0; i < trials.rows(); ++i) {
      for (Index j = 0; j < trials.cols(); ++j) trials(i, j) = search_.sample_gene(j);
    }
  }
  void tell(const Population& trials) override { select_survivors(search_.population, trials); }

 private:
  SearchState& search_;
};

std::unique_ptr<SearchStrategy> make_strategy(SearchState& search) {
  switch (search.options.method) {
    case Optimizer::Pso:
      return make_particle_swarm(search);
    case Optimizer::Rga:
      return make_genetic_algorithm(search);
    case Optimizer::Random:
      return std::make_unique<RandomSearch>(search);
    default:
      return make_differential_evolution(search);
  }
}

void check_problem(const Problem& problem, const OptimizeOptions& options) {
  require(!problem.lower.empty() && problem.lower.size() == problem.upper.size(),
          "bounds must have a lower and an upper value for each of at least 1 variable, got ",
          problem.lower.size(), " lower and ", problem.upper.size(), " upper values");
  for (Index j = 0; j < std::ssize(problem.lower); ++j) {
    const double width = problem.upper[j] - problem.lower[j];
    require(width >= 0 && std::isfinite(width), "the bounds of variable ", j,
            " must be finite, with the lower first, got (", problem.lower[j], ", ",
            problem.upper[j], ")");
  }
  require(problem.evaluate != nullptr, "problem.evaluate must not be null");
  check_options(options, std::ssize(problem.lower));
  require(options.start.empty() || options.start.cols() == std::ssize(problem.lower),
          "the starting points have ", options.start.cols(), " variables, but the bounds have ",
          problem.lower.size());
  check_finite(options.start);
}

/// Runs a strategy: evaluates its candidates, tracks the best, and tests the stopping criteria.
class SearchDriver {
 public:
  SearchDriver(const Problem& problem, const OptimizeOptions& options, Monitor& monitor)
      : search_{problem, options, Rng(options.seed), {}}, options_(options), monitor_(monitor) {}

  OptimizeResult run() {
    initialize_population();
    const auto strategy = make_strategy(search_);
    std::optional<StopReason> reason;
    while (!(reason = finish_generation())) {
      strategy->ask(trials_.genes);
      evaluate(trials_);
      strategy->tell(trials_);
    }
    result_.stop_reason = *reason;
    result_.population = search_.population.genes;
    auto& genes = result_.population;
    std::ranges::copy(genes.row(0), genes.row(search_.population.find_best_index()).begin());
    std::ranges::copy(result_.x, genes.row(0).begin());
    return std::move(result_);
  }

 private:
  /// Step 1 of section 2.7 of the paper: GOjDE also evaluates the opposite of each member.
  void initialize_population() {
    const auto& problem = search_.problem;
    const Index variable_count = search_.variable_count(),
                size = resolve_population_size(options_, variable_count);
    auto& genes = search_.population.genes;
    genes.assign(size, variable_count);
    trials_.genes.assign(size, variable_count);
    for (Index i = 0; i < size; ++i) {
      for (Index j = 0; j < variable_count; ++j) {
        const double low = problem.lower[j], high = problem.upper[j];
        genes(i, j) = i < options_.start.rows() ? std::clamp(options_.start(i, j), low, high)
                                                : search_.sample_gene(j);
        trials_.genes(i, j) = std::clamp(low + (high - genes(i, j)), low, high);
      }
    }
    evaluate(search_.population);
    if (options_.method != Optimizer::Gojde) return;
    evaluate(trials_);
    select_survivors(search_.population, trials_);
  }

  void evaluate(Population& candidates) {
    const auto& problem = search_.problem;
    const Index size = candidates.size();
    for (Index i = 0; problem.repair && i < size; ++i) problem.repair(candidates.genes.row(i));
    candidates.values.assign(size, worst_objective_value);
    const Index evaluation_count =
        monitor_.should_stop() ? 0 : std::min(size, options_.max_evaluations - evaluations_);
    if (evaluation_count == size) {
      problem.evaluate(candidates.genes, candidates.values);
    } else if (evaluation_count > 0) {
      Matrix<double> within_budget = candidates.genes;
      within_budget.resize_rows(evaluation_count);
      problem.evaluate(within_budget, std::span(candidates.values).first(evaluation_count));
    }
    evaluations_ += evaluation_count;
    std::ranges::replace_if(
        candidates.values, [](double value) { return std::isnan(value); }, worst_objective_value);
    const Index best_index = candidates.find_best_index();
    if (result_.x.empty() || candidates.values[best_index] < result_.value) {
      const auto best_genes = candidates.genes.row(best_index);
      result_.x.assign(best_genes.begin(), best_genes.end());
      result_.value = candidates.values[best_index];
    }
  }

  std::optional<StopReason> finish_generation() {
    auto& history = result_.history;
    const Index generation = std::ssize(history);
    history.push_back({generation, evaluations_, result_.value});
    const auto to_fraction = [](Index completed, Index total) {
      return static_cast<double>(completed) / static_cast<double>(std::max<Index>(total, 1));
    };
    monitor_.report_progress(0.99 * std::max(to_fraction(generation, options_.max_generations),
                                             to_fraction(evaluations_, options_.max_evaluations)));
    if (options_.on_generation && options_.on_generation(history.back()))
      return StopReason::Callback;
    if (monitor_.should_stop()) return monitor_.get_stop_reason_or(StopReason::Interrupted);
    if (result_.value <= options_.target) return StopReason::TargetReached;
    if (evaluations_ >= options_.max_evaluations) return StopReason::EvaluationLimit;
    if (generation >= options_.max_generations) return StopReason::IterationLimit;
    if (generation >= options_.patience &&
        !(history[generation - options_.patience].best - result_.value > options_.tolerance)) {
      return StopReason::Stalled;
    }
    return std::nullopt;
  }

  SearchState search_;
  const OptimizeOptions& options_;
  Monitor& monitor_;
  Population trials_;
  Index evaluations_ = 0;
  OptimizeResult result_;
};

}  // namespace

Index Population::find_best_index() const {
  return std::ranges::min_element(values) - values.begin();
}

void Population::copy_member(Index target_index, const Population& source, Index source_index) {
  std::ranges::copy(source.genes.row(source_index), genes.row(target_index).begin());
  values[target_index] = source.values[source_index];
}

void select_survivors(Population& population, const Population& trials) {
  const auto sort_by_value = [](const Population& members) {
    std::vector<Index> order(members.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](Index i) { return members.values[i]; });
    return order;
  };
  auto incumbents = sort_by_value(population);
  for (const Index trial : sort_by_value(trials)) {
    const double value = trials.values[trial];
    if (incumbents.empty() || value == worst_objective_value ||
        value > population.values[incumbents.back()])
      break;
    population.copy_member(incumbents.back(), trials, trial);
    incumbents.pop_back();
  }
}

Index resolve_population_size(const OptimizeOptions& options, Index variable_count) {
  return options.population_size > 0 ? options.population_size
                                     : std::clamp<Index>(3 * variable_count, 20, 40);
}

void check_options(const OptimizeOptions& options, Index variable_count) {
  require(options.population_size == 0 || options.population_size >= 4,
          "population_size must be at least 4, got ", options.population_size);
  const Index size = resolve_population_size(options, variable_count);
  require(size <= limits::population_values / variable_count, "population_size (", size,
          ") times the number of variables (", variable_count, ") exceeds the limit of ",
          limits::population_values);
  require(options.max_generations >= 0, "max_generations must be at least 0, got ",
          options.max_generations);
  require(options.max_evaluations >= 1, "max_evaluations must be at least 1, got ",
          options.max_evaluations);
  require(options.patience >= 1, "patience must be at least 1, got ", options.patience);
  require(options.tolerance >= 0, "tol must be at least 0, got ", options.tolerance);
  require(options.opposition_probability >= 0 && options.opposition_probability <= 1,
          "opposition_probability must be from 0 to 1, got ", options.opposition_probability);
}

OptimizeResult minimize(const Problem& problem, const OptimizeOptions& options, Monitor& monitor) {
  check_problem(problem, options);
  return SearchDriver(problem, options, monitor).run();
}

OptimizeResult minimize(const Problem& problem, const OptimizeOptions& options,
                        const Control& control) {
  Monitor monitor(control);
  return minimize(problem, options, monitor);
}

}  // namespace edml
