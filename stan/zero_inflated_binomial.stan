// The zero-inflated binomial, with its indicator summed out:
//
//   P(y = 0) = zi + (1 - zi) (1 - p)^trials
//   P(y)     =      (1 - zi) binomial(y | trials, p)    for y > 0
//
// p and zi have a linear predictor each.
functions {
  #include include/priors.stanfunctions
  #include include/predictor.stanfunctions
  #include include/groups.stanfunctions
  #include include/links.stanfunctions
}
data {
  // Distinct rows, in order of their share of successes, so the zeros come first
  int<lower=1> N;
  int<lower=0, upper=N> zeros;
  vector<lower=0>[N] weights;
  vector<lower=0>[zeros] zero_trials;
  int<lower=0, upper=N - zeros> success_rows, failure_rows;
  vector<lower=0>[success_rows] successes;
  vector<lower=0>[failure_rows] failures;
  int<lower=3, upper=5> link; // logit, probit, cloglog

  // The linear predictor of p
  int<lower=1> K;
  matrix[N, K] X;
  matrix[K, K] basis; // from the coefficients that have the priors to those of X
  int<lower=0, upper=N> offset_rows;
  vector[offset_rows] offsets;
  int<lower=0> Z_size;
  tuple(vector[Z_size], array[Z_size] int, array[Z_size > 0 ? N + 1 : 0] int) Z;

  // The logit of zi
  int<lower=1> zi_K;
  matrix[N, zi_K] zi_X;
  matrix[zi_K, zi_K] zi_basis; // from the coefficients that have the priors to those of zi_X
  int<lower=0, upper=N> zi_offset_rows;
  vector[zi_offset_rows] zi_offsets;
  int<lower=0> zi_Z_size;
  tuple(vector[zi_Z_size], array[zi_Z_size] int, array[zi_Z_size > 0 ? N + 1 : 0] int) zi_Z;

  // Priors (include/priors.stanfunctions) and the whitening
  int<lower=K> D;
  matrix[D, 5] priors;
  vector[D] mode;
  matrix[D, D] root;
  int<lower=0, upper=K> H;
  array[H] int<lower=1, upper=K> shrunk;
  matrix[H > 0 ? H + 2 : 0, 7] horseshoe;

  // Group effects (include/groups.stanfunctions)
  int<lower=0> Q, T, curvature_size, nesting_size;
  array[T, 3] int<lower=1> terms;
  matrix[Q, 1 + D] pulls;
  vector[curvature_size] curvature;
  tuple(vector[nesting_size], array[nesting_size] int, array[Q + 1] int) nesting;
}
parameters {
  vector[D] z;
  vector[Q] w;
  vector[rows(horseshoe)] shrinkage;
}
transformed parameters {
  // Unconstrained: the coefficients of p and of zi, then the groups' scales.
  vector[D] theta = shrink_jacobian(mode + root * z, shrinkage, shrunk, horseshoe);
  vector[K] beta = basis * theta[1 : K];
  vector[zi_K] zi_beta = zi_basis * theta[(K + 1) : (K + zi_K)];
  vector[Q] effects = group_effects_jacobian(w, theta, terms, pulls, nesting, curvature, 1);
}
model {
  target += log_priors(theta, priors) + log_horseshoe(theta[shrunk], shrinkage, horseshoe)
            + log_population(effects, theta, terms);
  vector[N] eta = linear_predictor(X, beta, Z, effects, offsets);
  vector[N] zi_eta = linear_predictor(zi_X, zi_beta, zi_Z, effects, zi_offsets);

  vector[zeros] log_no_success = zero_trials .* log_failure(eta[1 : zeros], link);
  target += dot_product(weights[1 : zeros], log_inflated_zero(zi_eta[1 : zeros], log_no_success));

  target += -dot_product(weights[(zeros + 1) : N], softplus(zi_eta[(zeros + 1) : N]));
  target += binomial_log_likelihood(successes, failures, eta[(zeros + 1) : N], link);
}
