"""Distances between two samples, from SciPy or from their definitions."""

import math
from collections import Counter

import pyarrow as pa
from scipy import stats

from incql import no_drift
from incql.frame.lazy import as_frame


def present(values):
    return [each for each in values if each is not None]


def ks(ours, theirs):
    return stats.ks_2samp(present(ours), present(theirs), method="asymp").statistic


def shares(ours, theirs):
    a, b = Counter(ours), Counter(theirs)
    names = list(a | b)
    return [a[n] / len(ours) for n in names], [b[n] / len(theirs) for n in names]


def total_variation(ours, theirs):
    return math.fsum(abs(a - b) for a, b in zip(*shares(ours, theirs), strict=True)) / 2


def psi(ours, theirs):
    a, b = shares(ours, theirs)
    return stats.entropy(a, b) + stats.entropy(b, a)


def drift_of(session, ours, theirs, **options):
    current, reference = (pa.table({"x": values}) for values in (ours, theirs))
    check = no_drift("x", as_frame(reference).named("before"), **options)
    return session.observe_quality(current, [check])[0]
