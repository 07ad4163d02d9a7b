# The time and memory of marginaleffects on an rstanarm fit. effects.py runs it: Rscript effects.R DATA.csv DRAWS
library(rstanarm); library(marginaleffects)
arguments <- commandArgs(trailingOnly = TRUE)
trial <- read.csv(arguments[1], stringsAsFactors = TRUE)
# What is timed depends on the rows and the draws, and not on the rows that were fitted, so a few of those will do.
fit <- stan_glm(y ~ arm * sex + age + bmi, binomial, trial[1:500, ], chains = 1, warmup = 300,
                iter = 300 + as.integer(arguments[2]), seed = 1, refresh = 0)
before <- sum(gc(reset = TRUE)[, 2])
time <- system.time(effect <- avg_comparisons(fit, variables = "arm", newdata = trial))
memory <- gc()
cat(sprintf("marginaleffects: %.1f CPU s, %.0f MB, difference %.4f\n", time[[1]] + time[[2]], sum(memory[, ncol(memory)]) - before, effect$estimate))
