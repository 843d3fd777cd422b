// The textbook non-centred model: correlated effects for one factor, and intercepts for a second.
data {
  int<lower=1> N, K, J, W;
  int<lower=0> L;
  vector[N] y;
  matrix[N, K] X;
  matrix[N, W] Z;
  array[N] int<lower=1, upper=J> first;
  array[L > 0 ? N : 0] int<lower=1, upper=L> second;
  array[L > 0 ? N : 0] int<lower=0, upper=1> outcomes; // with a second factor, the model is logistic
  real<lower=0> coefficient_scale, sd_scale;
}
parameters {
  vector[K] beta;
  vector<lower=0>[W] sds;
  cholesky_factor_corr[W] root;
  real<lower=0> other_scale; // sigma, or the second factor's sd
  matrix[W, J] standard;
  vector[L] second_standard;
}
transformed parameters {
  matrix[J, W] effects = (diag_pre_multiply(sds, root) * standard)';
}
model {
  beta ~ normal(0, coefficient_scale);
  sds ~ normal(0, sd_scale);
  other_scale ~ normal(0, sd_scale);
  root ~ lkj_corr_cholesky(2);
  to_vector(standard) ~ std_normal();
  second_standard ~ std_normal();
  vector[N] eta = X * beta + rows_dot_product(Z, effects[first]);
  if (L > 0) {
    outcomes ~ bernoulli_logit(eta + other_scale * second_standard[second]);
  } else {
    y ~ normal(eta, other_scale);
  }
}
