# Writes the stored chains, as CODA files, and coda's answers for them. Run it in this folder: Rscript make.R
library(coda)
set.seed(1)
n <- 1207 # no multiple of ten, so that the parts of a chain must be rounded
draw <- function(chain) cbind(
  independent = rnorm(n, 5),
  "ar[1]" = 2 + arima.sim(list(ar = 0.95), n),
  "ar[2]" = arima.sim(list(ar = c(-0.5, 0.2), ma = 0.3), n),
  transient = 3 + rnorm(n) + 3 * exp(-seq_len(n) / (40 * chain)),
  apart = exp(0.3 * chain + 0.4 * arima.sim(list(ar = 0.6), n)),
  count = rpois(n, exp(1.8 + 0.2 * arima.sim(list(ar = 0.8), n)))
)
for (chain in 1:3) {
  x <- draw(chain)
  writeLines(paste(1000 + seq_len(n), signif(x, 4)), sprintf("CODAchain%d.txt", chain))
}
writeLines(paste(colnames(x), n * (seq_len(ncol(x)) - 1) + 1, n * seq_len(ncol(x))), "CODAindex.txt")

chains <- mcmc.list(lapply(1:3, function(chain) {
  mcmc(as.matrix(read.coda(sprintf("CODAchain%d.txt", chain), "CODAindex.txt", quiet = TRUE)))
}))
by_chain <- function(f) do.call(rbind, lapply(1:3, function(chain) data.frame(quantity = colnames(x), chain, f(chains[[chain]]))))
write.csv(by_chain(function(one) cbind(
  z = geweke.diag(one)$z, z_wide = geweke.diag(one, 0.2, 0.4)$z, unclass(heidel.diag(one)),
  raftery.diag(one, r = 0.0125)$resmatrix, median = raftery.diag(one, 0.5, 0.03, 0.9)$resmatrix[, "N"]
)), "by-chain.csv", row.names = FALSE)

width <- function(draws) apply(as.matrix(draws), 2, function(v) diff(quantile(v, c(0.1, 0.9))))
psrf <- gelman.diag(chains, autoburnin = FALSE)$psrf
statistics <- summary(chains)$statistics
write.csv(data.frame(
  quantity = colnames(x), mean = statistics[, "Mean"], psrf = psrf[, 1], upper = psrf[, 2],
  interval_ratio = width(chains) / rowMeans(sapply(chains, width)), # coda has none
  naive = statistics[, "Naive SE"], spectral = statistics[, "Time-series SE"],
  batch_means = batchSE(chains, floor(sqrt(n))), batch_100 = batchSE(chains), ess = effectiveSize(chains),
  correlation = crosscorr(chains)[, "transient"]
), "pooled.csv", row.names = FALSE)
