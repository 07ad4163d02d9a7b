# The time and memory of marginaleffects on an rstanarm fit. effects.py runs it: Rscript effects.R DATA.csv DRAWS
library(rstanarm); library(marginaleffects)
arguments <- commandArgs(trailingOnly = TRUE)
trial <- read.csv(arguments[1], stringsAsFactors = TRUE)
fit <- stan_glm(y ~ arm * sex + age + bmi, binomial, trial, algorithm = "optimizing", draws = as.integer(arguments[2]),
                importance_resampling = FALSE, QR = TRUE, seed = 1, refresh = 0)
before <- sum(gc(reset = TRUE)[, 2])
time <- system.time(effect <- avg_comparisons(fit, variables = "arm"))
memory <- gc()
cat(sprintf("marginaleffects: %.1f CPU s, %.0f MB, difference %.4f\n", time[[1]] + time[[2]], sum(memory[, ncol(memory)]) - before, effect$estimate))
