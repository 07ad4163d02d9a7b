# Writes four public data sets, R's fits to them, and what marginaleffects and emmeans make of those fits.
# Run it in this folder: Rscript make.R
library(marginaleffects); library(emmeans); library(survival); library(splines); library(lme4)
options(marginaleffects_safe = FALSE)

colon <- subset(survival::colon, etype == 1)[, c("rx", "sex", "age", "node4", "time", "status")]
birthwt <- MASS::birthwt[, c("low", "bwt", "age", "lwt", "race", "smoke", "ui")]
epil <- MASS::epil[, c("y", "trt", "base", "age", "subject", "period")]
cbpp <- lme4::cbpp
for (name in c("colon", "birthwt", "epil", "cbpp")) write.csv(get(name), paste0(name, ".csv"), row.names = FALSE, quote = FALSE)

values <- list()
keep <- function(name, estimate, se = NULL) values[[name]] <<- c(list(estimate = I(as.numeric(estimate))), if (!is.null(se)) list(se = I(se)))
keep_rows <- function(name, rows) keep(name, rows$estimate, rows$std.error)
keep_means <- function(name, grid) { rows <- as.data.frame(summary(grid, type = "response")); keep(name, rows[[which(names(rows) == "SE") - 1]], rows$SE) }
fits <- list()
keep_fit <- function(name, predictor, ...) fits[[name]] <<- list(predictor = I(unname(predictor)), ...)

# The knots are those of ns(age, 3), written out so that they cannot move with the ages at which a slope is taken.
fit <- glm(status ~ rx * factor(sex) + ns(age, knots = c(56, 66), Boundary.knots = c(18, 85)) + node4, binomial, colon)
keep_fit("colon", predict(fit))
arms <- list(rx = c("Obs", "Lev+5FU"))
keep_rows("colon difference", avg_comparisons(fit, variables = arms))
keep_rows("colon ratio", avg_comparisons(fit, variables = arms, comparison = "ratioavg"))
keep("colon odds ratio", avg_comparisons(fit, variables = arms, comparison = "lnoravg", transform = exp)$estimate)
keep_rows("colon by sex", avg_comparisons(fit, variables = arms, by = "sex"))
keep_rows("colon between sexes", avg_comparisons(fit, variables = arms, by = "sex", hypothesis = "b2 - b1 = 0"))
keep_rows("colon pairs", avg_comparisons(fit, variables = list(rx = "pairwise")))
keep_rows("colon at", avg_comparisons(fit, variables = arms, newdata = transform(colon, age = 60, node4 = 1)))
keep_rows("colon ages", avg_comparisons(fit, variables = list(age = c(60, 70))))
keep_rows("colon slope", avg_slopes(fit, variables = "age"))
keep_rows("colon means", avg_predictions(fit, variables = "rx"))
keep_means("colon emmeans", emmeans(fit, "rx"))

fit <- survreg(Surv(time, status) ~ rx + age + node4, colon)
keep_fit("colon weibull", predict(fit, type = "lp"), shape = 1 / fit$scale)
weibull <- function(arm) { scale <- exp(predict(fit, transform(colon, rx = arm), type = "lp")); Vectorize(function(t) mean(pweibull(t, 1 / fit$scale, scale, lower.tail = FALSE))) }
keep("colon weibull", sapply(arms$rx, function(arm) c(weibull(arm)(c(365, 1825)), integrate(weibull(arm), 0, 1825, rel.tol = 1e-9)$value)))

fit <- coxph(Surv(time, status) ~ rx + age + node4, colon, ties = "breslow")
cox <- function(arm) { curves <- survfit(fit, transform(colon, rx = arm), se.fit = FALSE); c(mean(summary(curves, times = 1825)$surv), mean(summary(curves, rmean = 1825)$table[, "rmean"])) }
keep("colon cox", cox("Lev+5FU") - cox("Obs"))

fit <- lm(bwt ~ smoke * factor(race) + log(lwt) + poly(age, 2) + ui, birthwt)
keep_fit("birthwt", predict(fit), sigma = sigma(fit))
keep_rows("birthwt difference", avg_comparisons(fit, variables = "smoke"))
keep_rows("birthwt slope", avg_slopes(fit, variables = "lwt", numderiv = "fdcenter"))
keep_means("birthwt emmeans", emmeans(fit, "smoke"))
keep_means("birthwt emmeans by race", emmeans(fit, "smoke", by = "race"))
keep_means("birthwt emmeans contrast", pairs(emmeans(fit, "smoke"), reverse = TRUE))
keep_means("birthwt emtrends", emtrends(fit, ~1, var = "lwt", delta.var = 1e-6))

fit <- glm(low ~ smoke + factor(race) + lwt, binomial("probit"), birthwt)
keep_fit("low", predict(fit))
keep_rows("low by race", avg_comparisons(fit, variables = "smoke", by = "race"))

fit <- MASS::glm.nb(y ~ trt * age + offset(log(base)), epil)
keep_fit("rates", predict(fit), size = fit$theta)
keep_rows("rates means", avg_predictions(fit, variables = "trt"))
keep_rows("rates for one", avg_predictions(fit, variables = "trt", newdata = transform(epil, base = 1)))

population <- function(fit, data, inverse) {
  sd <- attr(VarCorr(fit)[[1]], "stddev")
  mean(sapply(predict(fit, data, re.form = NA), function(eta) integrate(function(z) inverse(eta + sd * z) * dnorm(z), -12, 12, rel.tol = 1e-10)$value))
}
mixed <- function(name, fit) keep_fit(name, predict(fit, re.form = NA), sd = unname(attr(VarCorr(fit)[[1]], "stddev")), b = ranef(fit)[[1]][, 1])

fit <- glmer(y ~ trt * log(base) + log(age) + factor(period) + (1 | subject), epil, poisson, control = glmerControl("bobyqa"))
mixed("epil", fit)
keep_rows("epil typical", avg_comparisons(fit, variables = "trt", re.form = NA))
keep_rows("epil fitted", avg_comparisons(fit, variables = "trt", by = "period"))
keep_means("epil emmeans", emmeans(fit, "trt"))
keep("epil population", sapply(levels(epil$trt), function(arm) population(fit, transform(epil, trt = arm), exp)))

fit <- glmer(cbind(incidence, size - incidence) ~ period + (1 | herd), cbpp, binomial)
mixed("cbpp", fit)
keep_means("cbpp emmeans", emmeans(fit, "period"))
keep_rows("cbpp fitted", avg_comparisons(fit, variables = "period", newdata = cbpp, wts = "size"))
keep_rows("cbpp herd 5", predictions(fit, newdata = datagrid(herd = "5", period = levels(cbpp$period)), type = "response"))
keep("cbpp population", sapply(levels(cbpp$period), function(level) population(fit, transform(cbpp, period = level), plogis)))

versions <- sapply(c("marginaleffects", "emmeans", "survival", "lme4", "MASS"), function(name) as.character(packageVersion(name)))
writeLines(jsonlite::toJSON(list(versions = as.list(versions), values = values, fits = fits), auto_unbox = TRUE, digits = I(9)), "values.json")
