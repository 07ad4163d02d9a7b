"""R's survival package is the reference: for each likelihood at R's own estimates, and for the curves."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pyjags
import pytest
from arviz_stats.base import array_stats
from given_draws import fit_with
from helpers import assert_moments
from scipy import special, stats

import bayesbio as bb
from bayesbio.analysis import product_limit
from bayesbio.analysis.assessment.ranking import check_comparable
from bayesbio.analysis.event_times import Times
from bayesbio.api import calls
from bayesbio.fields import survival

REFERENCES = """
library(survival); d <- read.csv(commandArgs(TRUE)[1]); out <- list()
sides <- list(right=Surv(d$time, d$event), left=Surv(d$time, d$event, type="left"),
              interval=Surv(d$lower, d$upper, type="interval2"))
for (side in names(sides)) for (law in c("weibull", "exponential", "lognormal", "loglogistic")) {
  f <- survreg(sides[[side]] ~ arm + age, d, dist=law)
  out[[paste(side, law)]] <- c(coef(f), f$scale, f$loglik[2])
}
f <- coxph(Surv(entry, time, event) ~ arm + age, d, ties="breslow")
base <- survfit(f, data.frame(arm="a", age=0), ctype=1)
out$cox <- c(coef(f), f$loglik[2]); out$cox_se <- sqrt(diag(vcov(f))); out$breslow <- base$cumhaz[base$n.event > 0]
s <- survSplit(Surv(entry, time, event) ~ arm + age, d, cut=c(4, 9), episode="piece")
f <- glm(event ~ arm + age + factor(piece) + offset(log(time - entry)), poisson, s)
out$piecewise <- c(coef(f), logLik(f) - sum(s$event * log(s$time - s$entry)))
k <- survfit(Surv(entry, time, event) ~ 1, d); out$km <- k$surv[k$n.event > 0]
out$turnbull <- summary(survfit(sides$interval ~ 1), times=c(4, 8, 12) + 0.01)$surv
f <- coxph(Surv(time, event) ~ arm + age + frailty(centre, distribution="gaussian"), d)
out$frailty <- coef(f)[1:2]
for (name in names(out)) writeLines(paste0(name, ":", paste(out[[name]], collapse=" ")))
"""
LEFT_SIDES = {
    "right": "Surv(time, event)",
    "left": 'Surv(time, event, type="left")',
    "interval": 'Surv(lower, upper, type="interval2")',
}


def study(count=240):
    rng = np.random.default_rng(14)
    arm, age, centre = np.arange(count) % 2, rng.normal(60, 10, count).round(), rng.integers(0, 20, count)
    log_hazard = -0.7 * arm + 0.03 * (age - 60) + rng.normal(0, 0.5, 20)[centre]
    true, end = 8 * (rng.exponential(size=count) / np.exp(log_hazard)) ** (1 / 1.4), rng.uniform(4, 30, count)
    time, event, visit = np.ceil(np.minimum(true, end) * 10) / 10, true <= end, np.ceil(true / 2) * 2
    exact = event & (np.arange(count) % 3 == 0)
    lower, upper = np.where(event, visit - 2, np.floor(end)), np.where(event, visit, np.nan)
    return pd.DataFrame(
        {
            "time": time,
            "event": event.astype(int),
            "arm": np.where(arm, "b", "a"),
            "age": age,
            "centre": centre,
            "entry": (time * rng.uniform(-1, 0.9, count)).clip(0).round(2),
            "lower": np.where(exact, time, np.where(lower > 0, lower, np.nan)),
            "upper": np.where(exact, time, upper),
        }
    )


DATA = study()


@pytest.fixture(scope="module")
def r(tmp_path_factory):
    if not shutil.which("Rscript"):
        pytest.skip("needs R")
    DATA.to_csv(path := tmp_path_factory.mktemp("r") / "study.csv", index=False)
    done = subprocess.run(["Rscript", "-", path], input=REFERENCES, capture_output=True, text=True, check=True)
    lines = (line.split(":") for line in done.stdout.splitlines())
    return {name: list(map(float, numbers.split())) for name, numbers in lines}


def fit_at(model, data=DATA, **values):
    return fit_with(model, data, **values)


def log_likelihood(fit):
    (terms,) = fit.log_likelihood().values()
    assert terms.shape[-1] == len(DATA)
    return terms[0, 0].sum()


@pytest.mark.parametrize("side", LEFT_SIDES)
@pytest.mark.parametrize("family", ["weibull", "weibull-aft", "exponential", "lognormal", "loglogistic"])
def test_each_likelihood_is_survregs(r, side, family):
    intercept, arm, age, scale, expected = r[f"{side} {family.removesuffix('-aft')}"]
    model, columns = survival.model(f"{LEFT_SIDES[side]} ~ arm + age", family=family), {"sigma": scale}
    if "weibull" in family or family == "exponential":
        columns = {} if family == "exponential" else {"shape": 1 / scale}
    if family in ("weibull", "exponential"):  # the Weibull's intercept is at the mean event time, rounded up to 10
        intercept, arm, age = np.array([intercept - np.log(10) * (family == "weibull"), arm, age]) / -scale
    assert log_likelihood(fit_at(model, intercept=intercept, beta_arm=arm, beta_age=age, **columns)) == pytest.approx(
        expected
    )


def test_the_cox_likelihood_at_breslows_hazard_is_the_partial_one(r):
    (arm, age, partial), deaths = r["cox"], DATA[DATA.event == 1].groupby("time").size().to_numpy()
    centre = np.mean(arm * (DATA.arm == "b") + age * DATA.age)
    model = survival.model("Surv(entry, time, event) ~ arm + age", family="cox")
    fit = fit_at(model, beta_arm=arm, beta_age=age, increment=np.diff(r["breslow"], prepend=0) * np.exp(centre))
    assert log_likelihood(fit) == pytest.approx(partial + (deaths * np.log(deaths) - deaths).sum())
    times = np.unique(DATA.time[DATA.event == 1])
    curve = survival.curves(fit, [0, *times], at={"arm": "b", "age": 50})["median"].to_numpy()
    assert curve == pytest.approx(np.exp(-np.r_[0, r["breslow"]] * np.exp(arm + 50 * age)))
    area = np.diff(np.r_[0, times[times < 12], 12]) @ curve[: 1 + (times < 12).sum()]
    summary = survival.summary(fit, at={"arm": "b", "age": 50}, until=12)["median"]
    assert summary.to_list() == pytest.approx([times[(curve[1:] <= 0.5).argmax()], area])
    with pytest.raises(bb.InputError, match="beyond the end of follow-up"):
        survival.curves(fit, [100])
    assert survival.kaplan_meier(fit)["survival"].to_numpy() == pytest.approx(r["km"])


def test_the_piecewise_likelihood_is_that_of_the_split_data(r):
    first, arm, age, second, third, expected = r["piecewise"]
    log_hazard = first + np.array([0, second, third]) + np.mean(arm * (DATA.arm == "b") + age * DATA.age)
    model = survival.model("Surv(entry, time, event) ~ arm + age", family="piecewise", cuts=[9, 4])
    assert log_likelihood(fit_at(model, beta_arm=arm, beta_age=age, log_hazard=log_hazard)) == pytest.approx(expected)


def test_turnbulls_curve(r):
    fit = fit_at(survival.model(f"{LEFT_SIDES['interval']} ~ 1", family="exponential"), intercept=-2)
    steps = survival.kaplan_meier(fit).loc["all", "survival"]
    assert steps[[4.0, 8.0, 12.0]].to_list() == pytest.approx(r["turnbull"], abs=0.002)  # R stops early
    assert "Turnbull" in [text.get_text() for text in survival.plot(fit).legends[0].texts]


def test_turnbulls_curve_allows_for_late_entry(r):
    """Intervals this narrow are exact times, so it must be Kaplan-Meier."""
    time, event, entry = DATA[["time", "event", "entry"]].to_numpy().T
    when, height = product_limit.steps(Times(time - 1e-6 * event, np.where(event, time, np.inf), entry))
    assert height[np.isin(when, time[event == 1])] == pytest.approx(r["km"], abs=1e-4)


def test_curves_average_over_patients_and_summaries_are_the_closed_forms(tmp_path):
    model = survival.model("Surv(time, event) ~ arm + age", family="weibull-aft")
    fit_at(model, intercept=3, beta_arm=0.5, beta_age=-0.02, shape=1.4).save(tmp_path / "fit.nc")
    fit, treated = bb.load(tmp_path / "fit.nc"), (DATA.arm == "b").to_numpy()
    others = stats.weibull_min(1.4, scale=np.exp(3.5 - 0.02 * DATA.age)).sf(6)
    assert survival.curves(fit, [6], by="arm").loc[("arm = b", 6), "mean"] == pytest.approx(others[treated].mean())
    assert survival.curves(fit, [6], at={"arm": "b"})["mean"].item() == pytest.approx(others.mean())
    scales = np.exp(2 + np.array([0, 0.5]))
    medians = scales * np.log(2) ** (1 / 1.4)
    means = scales * special.gamma(1 + 1 / 1.4) * special.gammainc(1 / 1.4, (15 / scales) ** 1.4)
    table = survival.summary(fit, at={"arm": ["a", "b"], "age": 50}, until=15)["mean"]
    expected = [medians[0], means[0], medians[1], means[1], np.diff(medians)[0], np.diff(means)[0]]
    assert table.to_list() == pytest.approx(expected, rel=2e-4)
    never = survival.summary(fit, at={"age": -200}).loc[("age = -200", "median survival")]
    assert (never["median"], np.isnan(never["mean"])) == (np.inf, True)


@pytest.mark.parametrize(
    ("left", "options", "changes", "message"),
    [
        ("Surv(time, event)", {}, {"event": DATA.event + 1}, "status == 2"),
        ("Surv(time, event)", {}, {"event": DATA.event * 0}, "no events"),
        ("Surv(time, event)", {}, {"time": -DATA.time}, "not negative"),
        ("Surv(time, event)", {}, {"time": DATA.time.where(DATA.index != 4)}, "row 5 is missing"),
        ("Surv(time, event)", {}, {"time": DATA.time.where(DATA.index != 4, 0)}, "row 5 is 0"),
        ('Surv(time, status == "dead")', {}, {"status": ["dead", "alive", "Dead."] * 80}, "differs from 'Dead.'"),
        ("Surv(time, entry, event)", {}, {}, "before the time"),
        ('Surv(upper, lower, type="interval2")', {}, {}, "above the lower"),
        (LEFT_SIDES["interval"], {"family": "cox"}, {}, "piecewise model takes intervals"),
        ("Surv(time, event)", {"family": "piecewise", "cuts": [5, 500]}, {}, "end of follow-up"),
        ("Surv(time, event)", {"cuts": [5]}, {}, "Only the piecewise"),
        ("Surv(time, event)", {"family": "wiebull"}, {}, "weibull"),
        ("Surv(age, event)", {}, {}, "part of the outcome"),
        ("time", {}, {}, "left of a survival formula"),
    ],
)
def test_bad_input(left, options, changes, message):
    with pytest.raises(bb.InputError, match=message):
        fit_at(survival.model(f"{left} ~ arm + age", **options), DATA.assign(**changes))


def test_a_model_declared_by_hand_checks_its_data_too():
    with pytest.raises(bb.InputError, match="event in row 1 is 2"):
        bb.fit("gastric", data={"time": [3, 4], "death": [2, 1], "arm": ["a", "b"]})


@pytest.mark.parametrize(
    ("event", "censored"),
    [
        ("dead", "alive"),
        ("Dead", "Living"),
        ("1:DECEASED", "0:LIVING"),
        ("death", "censored"),
        ("relapse", "no relapse"),
        ("event", "event-free"),
        ("not censored", "censored"),
        ("yes", "no"),
        ("T", "F"),
        ("TRUE", "FALSE"),
        (True, False),
    ],
)
@pytest.mark.parametrize("kind", [object, "category"])
def test_the_words_say_which_is_the_event(event, censored, kind):
    data = DATA.assign(status=DATA.event.map({1: event, 0: censored}).astype(kind))
    fit = fit_at(survival.model("Surv(time, event = status) ~ 1", family="exponential"), data, intercept=-2)
    assert log_likelihood(fit) == pytest.approx(-2 * DATA.event.sum() - np.exp(-2) * DATA.time.sum())


@pytest.mark.parametrize(
    "words", [["a", "b"], ["dead", "alive", "transplant"], ["dead", "relapse", "censored"], ["dead", "0", "1"]]
)
def test_unclear_words_are_refused(words):
    with pytest.raises(bb.InputError, match=r"could mean an event or a censored time.*status == "):
        fit_at(survival.model("Surv(time, status) ~ 1"), DATA.assign(status=np.resize(words, len(DATA))))


def labelled_file(path, event, censored, labels):
    data = DATA[["time"]].assign(status=np.where(DATA.event, event, censored))
    data.to_stata(path / "study.dta", write_index=False, value_labels={"status": labels})
    return path / "study.dta"


@pytest.mark.parametrize(
    ("event", "censored", "labels"),
    [(1, 2, {1: "Dead", 2: "Alive"}), (2, 1, {1: "Alive", 2: "Dead"}), (1, 0, {0: "In place", 1: "Removed"})],
)
def test_a_labelled_status_is_read_by_its_labels(tmp_path, event, censored, labels):
    model = survival.model("Surv(time, status) ~ 1", family="exponential")
    fit = fit_at(model, labelled_file(tmp_path, event, censored, labels), intercept=-2)
    assert log_likelihood(fit) == pytest.approx(-2 * DATA.event.sum() - np.exp(-2) * DATA.time.sum())


@pytest.mark.parametrize(
    ("event", "censored", "labels"),
    [(1, 2, {1: "Removed", 2: "In place"}), (1, 2, {1: "Dead"}), (0, 1, {0: "Dead", 1: "Alive"})],
)
def test_the_hint_for_a_labelled_status_names_labels_and_no_code(tmp_path, event, censored, labels):
    with pytest.raises(bb.InputError, match='status == "') as refusal:
        fit_at(survival.model("Surv(time, status) ~ 1"), labelled_file(tmp_path, event, censored, labels))
    assert "== 2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("left", "changes"),
    [
        (LEFT_SIDES["interval"], {"lower": DATA.lower.fillna(-np.inf), "upper": DATA.upper.fillna(np.inf)}),
        ("Surv(entry, time, event)", {"entry": DATA.entry.replace(0, -np.inf)}),
    ],
)
def test_an_infinite_limit_is_an_open_one(left, changes):
    model = survival.model(f"{left} ~ 1", family="lognormal")
    plain, infinite = (fit_at(model, data, intercept=2, sigma=1) for data in (DATA, DATA.assign(**changes)))
    assert log_likelihood(infinite) == pytest.approx(log_likelihood(plain))


@pytest.mark.parametrize("until", [1e-3, 5, 1e4, 1e12, 1e200])
@pytest.mark.parametrize(
    ("family", "name", "values", "law"),
    [
        ("weibull-aft", "shape", [0.2, 1.3, 8, 300], lambda shape, scale: stats.weibull_min(shape, scale=scale)),
        ("lognormal", "sigma", [0.002, 0.3, 1, 4], lambda sigma, scale: stats.lognorm(sigma, scale=scale)),
        ("loglogistic", "sigma", [0.01, 0.5, 0.9, 2], lambda sigma, scale: stats.fisk(1 / sigma, scale=scale)),
    ],
)
def test_the_median_and_the_restricted_mean_hold_at_any_horizon(family, name, values, law, until):
    intercepts = np.array([2, -9, 1, 7])
    model = survival.model("Surv(time, event) ~ 1", family=family)
    fit = fit_at(model, intercept=intercepts[:, None], **{name: np.array(values)[:, None]})
    medians, areas = survival.summary_draws(fit, until=until).values()
    for value, intercept, median, area in zip(values, intercepts, medians, areas, strict=True):
        times = law(value, np.exp(intercept))
        log_times = np.r_[np.linspace(-40, np.log(until), 400_000), intercept + np.linspace(-1, 1, 100_000)]
        log_times = np.sort(log_times[log_times <= np.log(until)])
        with np.errstate(all="ignore"):
            ratios = np.exp((log_times - intercept) / value)  # SciPy's log-logistic tail loses its digits
            heights = 1 / (1 + ratios) if family == "loglogistic" else times.sf(np.exp(log_times))
        assert area == pytest.approx(np.trapezoid(np.exp(log_times) * heights, log_times), rel=1e-5)
        assert median == pytest.approx(times.median() if times.median() < max(until, DATA.time.max()) else np.inf)


def test_the_piecewise_mean_at_a_long_horizon():
    model = survival.model("Surv(time, event) ~ 1", family="piecewise", cuts=[4, 9])
    hazards, widths = np.array([0.05, 0.9, 0.001]), np.array([4, 5, np.inf])
    median, area = survival.summary_draws(fit_at(model, log_hazard=np.log(hazards)), until=1e7).values()
    reached = np.exp(-np.r_[0, np.cumsum(hazards * widths)])
    assert area == pytest.approx(-np.diff(reached) @ (1 / hazards), rel=1e-6)
    assert median == pytest.approx(4 + (np.log(2) - 0.2) / 0.9)


def test_round_off_moves_no_event_across_a_cut():
    model = survival.model("Surv(time, event) ~ 1", family="piecewise", cuts=[2.1, 4.3])
    fits = (fit_at(model, DATA.assign(time=t), log_hazard=[-3, -1, -2]) for t in (DATA.time, DATA.time * (1 + 1e-14)))
    assert log_likelihood(next(fits)) == pytest.approx(log_likelihood(next(fits)))


def test_a_status_that_is_said_to_be_distinct_is_taken_as_written():
    data = {"time": [2, 3, 5], "status": ["dead", "Dead", "alive"]}
    model = survival.model('Surv(time, status == "dead") ~ 1', family="exponential")
    fit = bb.fit(model, data=data, distinct="status", progress=False)
    assert survival.kaplan_meier(fit).survival.tolist() == pytest.approx([2 / 3])


def test_an_event_may_be_a_word():
    data = DATA.assign(status=np.where(DATA.event, "dead", "alive"))
    fit = fit_at(survival.model('Surv(time, status == "dead") ~ 1', family="exponential"), data, intercept=-2)
    assert log_likelihood(fit) == pytest.approx(-2 * DATA.event.sum() - np.exp(-2) * DATA.time.sum())


@pytest.mark.slow
def test_the_cox_posterior_is_near_the_partial_likelihood(r, engine):
    model = survival.model("Surv(entry, time, event) ~ arm + age", family="cox")
    fit = bb.fit(model, data=DATA, backend=engine, seed=1)
    assert fit.converged
    for key, estimate, error in zip(("beta_arm[b]", "beta_age"), r["cox"], r["cox_se"], strict=False):
        assert_moments(fit, key, estimate, error)


@pytest.mark.slow
def test_a_shared_frailty_is_recovered(r):
    fit = bb.fit(survival.model("Surv(time, event) ~ arm + age + (1 | centre)"), data=DATA, seed=1)
    assert fit.converged
    for key, truth in {"beta_arm[b]": -0.7, "beta_age": 0.03, "shape": 1.4, "sd_centre": 0.5}.items():
        assert abs(fit.table[key]["mean"] - truth) < 3 * fit.table[key]["sd"]
    for key, estimate in zip(("beta_arm[b]", "beta_age"), r["frailty"], strict=True):
        assert abs(fit.table[key]["mean"] - estimate) < fit.table[key]["sd"] / 2


@pytest.mark.slow
@pytest.mark.parametrize("family", ["piecewise", "lognormal"])
def test_intervals_translate(family, engine):
    model = survival.model(f"{LEFT_SIDES['interval']} ~ arm", family=family)
    checks = bb.check_translation(model, data=DATA, backends=engine)
    assert checks
    assert all(check.equal for check in checks)


def test_a_cox_model_is_not_ranked_with_models_of_the_times():
    fits = [
        fit_at(survival.model("Surv(time, event) ~ 1", family="exponential"), intercept=-2),
        fit_at(
            survival.model("Surv(time, event) ~ 1", family="cox"),
            increment=[0.01] * DATA.time[DATA.event == 1].nunique(),
        ),
    ]
    with pytest.raises(bb.InputError, match="one gives probabilities"):
        check_comparable([fit.posterior for fit in fits])


# The book's models. Only `line`, the sum of beta0 and mu, is identified, so JAGS samples that from its implied prior.
GASTRIC = """model {
  for (k in 1:3) { s[k] ~ dunif(0, 5) }
  for (j in 1:2) { for (k in 1:2) { V[j, k] <- s[1]^2 + (j == k) * s[2]^2 } }
  for (j in 1:2) { log_shape[j] ~ dnorm(0, s[3]^-2); centred[j] ~ dnorm(0, 1.0E-6); line[j] <- centred[j] - shift[j] }
  sigma ~ dunif(0, 5)
  zero ~ dpois(1000 - logdensity.mnorm.vcov(line, rep(0, 2), V))
  %s
  for (i in 1:90) { zeros[i] ~ dpois(100 - term[i]) }
  deviance_ <- -2 * sum(term); difference <- line[1] - line[2]
}"""
WEIBULL = """for (j in 1:2) { shape[j] <- exp(log_shape[%s]); shift[j] <- 6.5 * shape[j] }
  for (i in 1:90) {
    H[i] <- exp(line[arm[i]]) * time[i]^shape[arm[i]]; term[i] <- death[i] * log(shape[arm[i]] * H[i] / time[i]) - H[i]
  }"""
LOGLOGISTIC = """for (j in 1:2) { shape[j] <- 1 / sigma; shift[j] <- -6 }
  for (i in 1:90) {
    z[i] <- (log(time[i] + 0.01) - line[arm[i]]) / sigma
    term[i] <- death[i] * (z[i] - log(sigma * (time[i] + 0.01))) - (1 + death[i]) * log(1 + exp(z[i]))
  }"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("variant", "likelihood", "names"),
    [
        ("weibull", WEIBULL % 1, {"shape": ("shape", 0)}),
        ("arm-shapes", WEIBULL % "j", {"shape[chemotherapy]": ("shape", 0), "shape[radiation]": ("shape", 1)}),
        ("loglogistic", LOGLOGISTIC, {"mu_diff": ("difference", 0)}),
    ],
    ids=["weibull", "arm-shapes", "loglogistic"],
)
def test_the_gastric_trial_agrees_with_jags(variant, likelihood, names):
    fit = bb.fit(f"gastric/{variant}", seed=1)
    data = dict(fit.problem.inputs.values)
    data |= {"arm": data["arm"] + 1, "zero": 0, "zeros": np.zeros(90)}
    starts = [{".RNG.name": "base::Mersenne-Twister", ".RNG.seed": chain} for chain in (1, 2)]
    model = pyjags.Model(GASTRIC % likelihood, data=data, init=starts, chains=2, progress_bar=False)
    theirs, ours = model.sample(8000, ["shape", "difference", "deviance_"]), {key: fit.element(key) for key in names}
    ours["deviance"] = -2 * fit.log_likelihood()["Surv"].sum(axis=-1)
    assert fit.converged
    for key, (name, place) in {**names, "deviance": ("deviance_", 0)}.items():
        draws = theirs[name][place].T
        assert abs(ours[key].mean() - draws.mean()) < 5 * np.hypot(array_stats.mcse(ours[key]), array_stats.mcse(draws))


@pytest.mark.slow
def test_the_spatial_model_recovers_the_simulated_truth():
    from bayesbio.case_studies.prostate import COUNTY_EFFECTS, SLOPES

    fit = bb.fit("prostate", seed=1)
    assert fit.converged
    for key, truth in {"sigma": 0.8, **{f"beta_{name}": slope for name, slope in SLOPES.items()}}.items():
        assert abs(fit.table[key]["mean"] - truth) < 3.5 * fit.table[key]["sd"]
    effects = np.concatenate(fit["b_icar"])
    assert np.corrcoef(effects.mean(axis=0), COUNTY_EFFECTS)[0, 1] > 0.8


def test_chains_do_not_start_where_frailties_explain_every_time():
    start = calls.plan("gastric/loglogistic-frailty", None, True, {}).start
    assert start.constrained(start.modes[0].point[None])["sigma"].item() > 0.1
