// Regression for the families that have a mean mu and a dispersion:
//
//   y ~ student_t(nu, mu, sigma)
//   y ~ gamma(shape, shape / mu)
//   y ~ beta(mu phi, (1 - mu) phi)
//   y ~ beta_binomial(trials, mu phi, (1 - mu) phi)
//
// Each function gives the weighted log likelihood, up to a constant.
functions {
  #include include/priors.stanfunctions
  #include include/predictor.stanfunctions
  #include include/groups.stanfunctions
  #include include/links.stanfunctions

  real student_t_log_likelihood(data vector y, data vector weights, vector mu, real sigma, real nu) {
    vector[rows(y)] distance = square(y - mu) * inv(nu * square(sigma));
    real total;
    if (magnifies_rounding(nu)) {
      total = dot_product(weights, log1p(distance));
    } else {
      total = dot_product(weights, log(distance + 1));
    }
    return -sum(weights) * (lbeta(0.5 * nu, 0.5) + 0.5 * log(nu) + log(sigma))
           - 0.5 * (nu + 1) * total;
  }

  real gamma_log_likelihood(data vector log_y, data vector weights, vector log_mu, real shape) {
    vector[rows(log_y)] log_ratio = log_y - log_mu;
    return sum(weights) * (shape * log(shape) - lgamma(shape))
           + shape * dot_product(weights, log_ratio - exp(log_ratio));
  }

  /**
   * lgamma(x) + x less a constant, to 3e-11, in arithmetic that stays vectorised.
   *
   * It is Stirling's series for lgamma(t + 1/2) at t = x + 5.5, less the log of x (x + 1) ... (x + 5).
   * The last term is adjusted to stand for those that follow it.
   */
  vector stirling(vector x) {
    vector[rows(x)] pair = x .* (x + 5);
    vector[rows(x)] t = x + 5.5;
    vector[rows(x)] r = inv(t);
    vector[rows(x)] r2 = square(r);
    return t .* log(t) - log(pair .* (pair .* (pair + 10) + 24))
           + r .* (-1.0 / 24 + r2 .* (7.0 / 2880 + r2 .* (-31.0 / 40320 + r2 * (1.0 / 1770))));
  }

  real beta_log_likelihood(data vector log_y, data vector log_rest, data vector weights, vector a,
                           vector b, real phi) {
    return sum(weights) * (lgamma(phi) + phi)
           + dot_product(weights, log_y .* a + log_rest .* b - stirling(a) - stirling(b));
  }

  /** The log of x (x + 1) ... (x + count - 1), plus the count. */
  vector log_rising(vector x, data vector count) {
    vector[rows(x)] end = x + count;
    return stirling(end) - stirling(x);
  }
}
data {
  // Distinct rows
  int<lower=1> N;
  vector[N] y;
  vector<lower=0>[N] weights;
  int<lower=1, upper=5> link; // identity, log, logit, probit, cloglog
  int<lower=0, upper=1> is_student_t, is_gamma, is_beta, is_beta_binomial;
  vector<lower=0>[is_beta_binomial * N] failures;
  int<lower=0> V;
  vector<lower=1>[V] values; // the distinct numbers of trials
  vector<lower=0>[V] frequencies;

  // The linear predictor
  int<lower=1> K;
  matrix[N, K] X;
  matrix[K, K] basis; // from the coefficients that have the priors to those of X
  int<lower=0, upper=N> offset_rows;
  vector[offset_rows] offsets;
  int<lower=0> Z_size;
  tuple(vector[Z_size], array[Z_size] int, array[Z_size > 0 ? N + 1 : 0] int) Z;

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
transformed data {
  vector[N] log_y = is_gamma || is_beta ? log(y) : y;
  vector[N] log_rest = is_beta ? log1m(y) : y;
}
parameters {
  vector[D] z;
  vector[Q] w;
  vector[rows(horseshoe)] shrinkage;
}
transformed parameters {
  // Unconstrained: the coefficients, log(dispersion), then the groups' scales.
  vector[D] theta = shrink_jacobian(mode + root * z, shrinkage, shrunk, horseshoe);
  vector[K] beta = basis * theta[1 : K];
  vector[1 + is_student_t] dispersion = exp(theta[(K + 1) : (K + 1 + is_student_t)]);
  vector[Q] effects = group_effects_jacobian(w, theta, terms, pulls, nesting, curvature, 1);
}
model {
  target += log_priors(theta, priors) + log_horseshoe(theta[shrunk], shrinkage, horseshoe)
            + log_population(effects, theta, terms);
  vector[N] eta = linear_predictor(X, beta, Z, effects, offsets);
  if (is_student_t) {
    if (link != identity_link()) {
      eta = exp(eta);
    }
    target += student_t_log_likelihood(y, weights, eta, dispersion[1], dispersion[2]);
  } else if (is_gamma) {
    target += gamma_log_likelihood(log_y, weights, log_mean(eta, link), dispersion[1]);
  } else {
    real phi = dispersion[1];
    if (link != logit_link()) {
      eta = log_success(eta, link) - log_failure(eta, link);
    }
    vector[N] odds = exp(eta);
    vector[N] b = phi * inv(odds + 1);
    vector[N] a = b .* odds;
    if (is_beta) {
      target += beta_log_likelihood(log_y, log_rest, weights, a, b, phi);
    } else {
      target += dot_product(weights, log_rising(a, y) + log_rising(b, failures))
                + dot_product(frequencies, lbeta(values, phi));
    }
  }
}
