suppressMessages(library(rstanarm))
invisible(Sys.setlocale("LC_COLLATE", "C"))
job <- jsonlite::fromJSON("job.json")
table <- read.csv("table.csv")
formula <- as.formula(job$formula)
family <- switch(job$family, gaussian = gaussian(), bernoulli = binomial(), negative_binomial = neg_binomial_2())
fitter <- if (grepl("|", job$formula, fixed = TRUE)) stan_glmer else stan_glm
# QR is much faster, and needs more than one predictor.
has_several <- length(attr(terms(lme4::nobars(formula)), "term.labels")) > 1

spent <- 0
for (seed in job$seeds) {
  seconds <- system.time(
    fit <- fitter(formula, table, family = family, QR = has_several, chains = 4,
                  cores = parallel::detectCores(), seed = seed, refresh = 0)
  )[["elapsed"]]
  draws <- as.array(fit)
  writeBin(as.vector(draws), paste0(seed, ".bin"))
  result <- list(labels = dimnames(draws)[[3]], seconds = seconds,
                 divergences = rstan::get_num_divergent(fit$stanfit))
  jsonlite::write_json(result, paste0(seed, ".json"), auto_unbox = TRUE)
  spent <- spent + seconds
  if (spent > job$patience) break
}
