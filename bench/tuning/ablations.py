"""The parameter values that disable each component of the guided learner."""

ABLATIONS = {
    "relevance": {
        "metric_learning.relevance_exponent": 0,
        "metric_learning.gaussian_relevance_exponent": 0,
    },
    "tuning": {"metric_learning.min_tuning_heterogeneity": 1},
    "whitening": {
        "metric_learning.initial_whitening_strength": 0,
        "metric_learning.later_whitening_strength": 0,
    },
    "discriminant": {"metric_learning.discriminant_strength": 0},
    "instability": {"discovery.instability_weight": 0},
    "low_dim": {"discovery.low_dim_threshold": 0},
    "closed_world": {"discovery.closed_world_offset": 0},
    "thinning": {"discovery.min_exhaustive_excess": 1},
    "propagation": {"refinement.sparse_propagation_weight": 1e-6},
    "kernel": {"refinement.dense_kernel_weight": 0},
    "lda": {"refinement.sparse_lda_weight": 0, "refinement.dense_lda_weight": 0},
    "qda": {"refinement.sparse_qda_weight": 0, "refinement.dense_qda_weight": 0},
    "smoothing": {"refinement.graph_smoothing_weight": 0},
    "forest": {"forest.prior_weight": 0, "forest.prior_precision": 1e9},
}
