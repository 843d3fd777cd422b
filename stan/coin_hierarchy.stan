// Coins from one mint (Kruschke, Doing Bayesian Data Analysis, section 9.2):
//
//   omega    ~ beta(a, b)                                          the mint's mode
//   theta[s] ~ beta(omega (K - 2) + 1, (1 - omega) (K - 2) + 1)
//   heads[s] ~ binomial(flips[s], theta[s])
//
// theta is summed out, which leaves a beta-binomial, and is drawn afterwards from its beta
// posterior. The concentration K is fixed, or K - 2 has a prior.
functions {
  #include include/priors.stanfunctions
}
data {
  // Distinct results, and how many coins gave each
  int<lower=1> N;
  vector<lower=0>[N] heads;
  vector<lower=0>[N] tails;
  vector<lower=1>[N] coins;

  real<lower=0> omega_a, omega_b;
  int<lower=0, upper=1> learns_concentration;
  real<lower=2> fixed_concentration;
  row_vector[4] excess_prior; // on K - 2

  // The whitening of logit(omega) and log(K - 2)
  vector[1 + learns_concentration] mode;
  matrix[1 + learns_concentration, 1 + learns_concentration] root;
}
parameters {
  vector[1 + learns_concentration] z;
}
transformed parameters {
  vector[1 + learns_concentration] unconstrained = mode + root * z;
  real omega = inv_logit(unconstrained[1]);
  real concentration = learns_concentration ? 2 + exp(unconstrained[2]) : fixed_concentration;
}
model {
  // Both priors include their Jacobians.
  target += omega_a * log_inv_logit(unconstrained[1]) + omega_b * log1m_inv_logit(unconstrained[1]);
  if (learns_concentration) {
    target += log_prior(exp(unconstrained[2]), excess_prior) + unconstrained[2];
  }
  real a = omega * (concentration - 2) + 1;
  real b = (1 - omega) * (concentration - 2) + 1;
  target += dot_product(coins, lbeta(a + heads, b + tails)) - sum(coins) * lbeta(a, b);
}
