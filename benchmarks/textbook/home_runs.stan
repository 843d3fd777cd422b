data {
  int N, P;
  array[N] int player, n, y;
  vector[N] home;
}
parameters {
  vector[P] beta, alpha, delta, lambda;
}
model {
  vector[N] potential = beta[player] + alpha[player] .* home;
  vector[N] ability = delta[player] + lambda[player] .* home;
  append_row(append_row(beta, alpha), append_row(delta, lambda)) ~ normal(0, 5);
  for (i in 1 : N) {
    real counted = log_inv_logit(potential[i]) + binomial_logit_lpmf(y[i] | n[i], ability[i]);
    target += y[i] > 0 ? counted : log_sum_exp(log1m_inv_logit(potential[i]), counted);
  }
}
