"""Standardisation: a quantity of each row, at chosen covariates, averaged over the rows in each draw.

    logit(p[i]) = a + b * arm[i] + c * age[i] + u[centre[i]]        u[j] ~ Normal(0, s)

With `arm` set to 1 and the random effects integrated out, `writing` turns p[i] into one expression,

    inv_logit(a + b + c * age[i] + s * z)

and `averaging` takes its mean over the rows i and over a standard normal z. Effects, means, and the curves of the
survival, longitudinal and bioassay summaries are all made in this way.
"""
