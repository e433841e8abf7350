"""Learning to move mail between the starter's own classes."""

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from ..features.extraction import Field
from ..tagging.adapted import LEAST_PROBABILITY
from ..tagging.scorers import Scores
from .dataset import Mask

# Leads are differences of log-probabilities. An anchor asks only to keep the lead that it has.
_LABEL_LEAD, _ANCHOR_LEAD = 5.0, 2.0
_ANCHOR_WEIGHT = 0.5
# A reader's corrections are most often about who sent the mail.
_SENDER_SCALE = 3.0
# With this many examples that stayed in a kind, half of the adjustment applies to it.
_HALF_TRUST = 3


def trust_of(prior: Scores, is_right: Mask) -> Scores:
    """For each kind, from 0 to 1. Only mail that stayed in a kind shows what must not move."""
    stayed: Scores = (prior * is_right).sum(axis=0)
    return stayed / (stayed + _HALF_TRUST)


def fit_adjustment(
    rows: sparse.csr_matrix, fields: np.ndarray, prior: Scores, is_right: Mask, is_anchor: Mask
) -> Scores:
    """The smallest weights that, added to the starter's scores, give each label a clear lead.

    This is a multi-class SVM with the starter as a fixed offset. `prior` holds the starter's
    probabilities, and `is_right` which of its classes would do: both are (examples, classes).
    The result is (features, classes).
    """
    offsets = np.log(np.maximum(prior, LEAST_PROBABILITY))
    truth = np.where(is_right, offsets, -np.inf).argmax(axis=1)[:, None]
    leads = np.take_along_axis(offsets, truth, 1) - offsets
    wanted = np.where(is_anchor[:, None], np.minimum(leads, _ANCHOR_LEAD), _LABEL_LEAD)
    shortfalls = np.where(is_right, -np.inf, wanted - leads)
    # Only the features of labels that the starter falls short on can have anything to teach.
    teaching = rows[(shortfalls > 0).any(axis=1)]
    columns = np.flatnonzero((teaching.getnnz(axis=0) > 0) & (fields < Field.WHOLE_TEXT))
    weights = np.zeros((len(fields), prior.shape[1]))
    if not len(columns):
        return weights
    scales = np.where(np.isin(fields[columns], (Field.SENDER, Field.ORIGIN)), _SENDER_SCALE, 1.0)
    rows = rows[:, columns] @ sparse.diags(scales)
    costs = np.where(is_anchor, _ANCHOR_WEIGHT, 1)[:, None]

    def loss(flat: Scores) -> tuple[float, Scores]:
        shifts = rows @ flat.reshape(len(columns), -1)
        misses = np.maximum(shortfalls - np.take_along_axis(shifts, truth, 1) + shifts, 0)
        slopes = misses * costs
        total = float((slopes * misses).sum() + flat @ flat / 2)
        np.put_along_axis(slopes, truth, -slopes.sum(axis=1, keepdims=True), 1)
        return total, flat + 2 * (rows.T @ slopes).ravel()

    start = np.zeros(len(columns) * prior.shape[1])
    limits = {"maxiter": 40, "maxcor": 5, "ftol": 1e-4}
    best = minimize(loss, start, jac=True, method="L-BFGS-B", options=limits).x
    weights[columns] = best.reshape(len(columns), -1) * scales[:, None]
    return weights
