"""Stan's names for the rows of the function and distribution tables."""

# Each takes a vector as well as a number.
ELEMENTWISE = {
    **{
        name: name
        for name in [
            "exp",
            "log",
            "log1p",
            "expm1",
            "sqrt",
            "abs",
            "floor",
            "lgamma",
            "inv_logit",
            "logit",
            "sin",
            "cos",
            "tan",
            "sinh",
            "cosh",
            "tanh",
        ]
    },
    "softplus": "log1p_exp",
    "phi": "Phi",
    "probit": "inv_Phi",
    "arcsin": "asin",
    "arccos": "acos",
    "arctan": "atan",
    "minimum": "fmin",
    "maximum": "fmax",
    "power": "pow",
}
SCALAR = {
    "log_phi": "std_normal_lcdf",  # never normal_lccdf, which is -inf ten SDs out
    "logaddexp": "log_sum_exp",
    "gamma_p": "gamma_p",
    "gamma_q": "gamma_q",
    "inc_beta": "inc_beta",
}
ON_ARRAYS = {
    **{name: name for name in ["sum", "prod", "max", "min", "softmax", "inverse"]},
    "logsumexp": "log_sum_exp",
    "cumsum": "cumulative_sum",
    "sort": "sort_asc",
    "logdet": "log_determinant",
}
# The primitives that Stan lacks.
DEFINITIONS = {
    "running_logsumexp": [
        "vector running_logsumexp(vector terms, vector continues) {",
        "  vector[rows(terms)] totals = terms;",
        "  for (i in 2:rows(terms)) {",
        "    if (continues[i] != 0) totals[i] = log_sum_exp(totals[i - 1], terms[i]);",
        "  }",
        "  return totals;",
        "}",
    ]
}

_PLAIN = {
    "normal": ("normal", "{mean}, {sd}"),
    "log_normal": ("lognormal", "{meanlog}, {sdlog}"),
    "student_t": ("student_t", "{df}, {location}, {scale}"),
    "cauchy": ("cauchy", "{location}, {scale}"),
    "laplace": ("double_exponential", "{location}, {scale}"),
    "logistic": ("logistic", "{location}, {scale}"),
    "gamma": ("gamma", "{shape}, {rate}"),
    "exponential": ("exponential", "{rate}"),
    "inverse_gamma": ("inv_gamma", "{shape}, {scale}"),
    "weibull": ("weibull", "{shape}, {scale}"),
    "pareto": ("pareto", "{minimum}, {shape}"),
    "beta": ("beta", "{alpha}, {beta}"),
    "uniform": ("uniform", "{lower}, {upper}"),
    "dirichlet": ("dirichlet", "{alpha}"),
    "multivariate_normal": ("multi_normal", "{mean}, {covariance}"),
    "multivariate_normal_precision": ("multi_normal_prec", "{mean}, {precision}"),
    "multivariate_t": ("multi_student_t", "{df}, {location}, {scale}"),
    "wishart": ("wishart", "{df}, {scale}"),
    "inverse_wishart": ("inv_wishart", "{df}, {scale}"),
}
_COUNTS = {
    "bernoulli": ("bernoulli", "{p}"),
    "bernoulli_logit": ("bernoulli_logit", "{logit}"),
    "binomial": ("binomial", "{n}, {p}"),
    "poisson": ("poisson", "{mean}"),
    "poisson_log": ("poisson_log", "{log_mean}"),
    "negative_binomial": ("neg_binomial_2", "{mean}, {size}"),
}

# `target +=` with the full density, because `~` drops the constants. `count` is the number of terms.
DENSITIES = {
    **{key: f"{name}_lpdf({{x}} | {arguments})" for key, (name, arguments) in _PLAIN.items()},
    **{key: f"{name}_lpmf({{x}} | {arguments})" for key, (name, arguments) in _COUNTS.items()},
    "binomial_logit": "binomial_logit_lpmf({x} | {n}, {logit})",
    "half_normal": "normal_lpdf({x} | 0, {sd}) + {count}log2()",
    "half_cauchy": "cauchy_lpdf({x} | 0, {scale}) + {count}log2()",
}
# For a linear predictor `alpha + design * beta`: the keyword that holds it, and the fused density.
REGRESSIONS = {
    "bernoulli_logit": ("logit", "bernoulli_logit_glm_lpmf({x} | {logit})"),
    "binomial_logit": ("logit", "binomial_logit_glm_lpmf({x} | {n}, {logit})"),
    "poisson_log": ("log_mean", "poisson_log_glm_lpmf({x} | {log_mean})"),
    "normal": ("mean", "normal_id_glm_lpdf({x} | {mean}, {sd})"),
}
# These factorise their matrix once for a whole array of vectors.
BATCHED = {"multivariate_normal", "multivariate_normal_precision", "multivariate_t"}

DRAWS = {
    **{key: f"{name}_rng({arguments})" for key, (name, arguments) in (_PLAIN | _COUNTS).items()},
    "multivariate_normal_precision": "multi_normal_rng({mean}, inverse_spd({precision}))",
    "half_normal": "abs(normal_rng(0, {sd}))",
    "half_cauchy": "abs(cauchy_rng(0, {scale}))",
    "weibull_multiplier": "weibull_rng({shape}, pow({multiplier}, -inv({shape})))",
    "binomial_logit": "binomial_rng({n}, inv_logit({logit}))",
    "bernoulli_probit": "bernoulli_rng(Phi({probit}))",
    "binomial_probit": "binomial_rng({n}, Phi({probit}))",
    "beta_binomial": "beta_binomial_rng({n}, {alpha}, {beta})",
    "discrete_uniform": "discrete_range_rng({lower}, {upper})",
    "categorical": "categorical_rng(softmax(log({p}))) - 1",
    "categorical_logit": "categorical_rng(softmax({logits})) - 1",
}

CONSTRAINED_TYPES = {"simplex": "simplex", "positive_definite": "cov_matrix", "correlation": "corr_matrix"}
