"""Finding groups in mail that nobody has labelled."""

import math
import warnings
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize

from ..features.extraction import Features, Field, unpack
from ..features.tokens import PLACEHOLDERS
from ..features.vocabulary import Vocabulary
from .estimators import FIELDS

_VOCABULARY = 10_000
_DIMENSIONS = 50
_MOST_GROUPS = 20
_FEWEST_MEMBERS = 3
_NAMING_WORDS = 4
_COMMON_SHARE = 0.55


class Cluster(NamedTuple):
    words: list[str]
    members: list[int]  # positions in the input, the most typical first


def cluster(messages: Sequence[Features], spellings: Mapping[int, str]) -> list[Cluster]:
    """k-means on TF-IDF, reduced by SVD. The largest group is first."""
    if len(messages) < 2 * _FEWEST_MEMBERS:
        return []
    vocabulary = Vocabulary.choose(messages, _VOCABULARY, FIELDS["opening"], min_messages=2)
    field, first, second = unpack(vocabulary.keys)
    is_text = np.isin(field, (Field.SENDER, Field.SUBJECT, Field.BODY, Field.FILE_NAME))
    columns = np.flatnonzero(is_text & ~np.isin(first, PLACEHOLDERS))
    if len(columns) < 2:
        return []
    rows = normalize(vocabulary.matrix(messages)[:, columns])
    count = min(max(round(math.sqrt(len(messages) / 2)), 2), _MOST_GROUPS)
    means = KMeans(count, n_init=5, random_state=0)
    with warnings.catch_warnings(), np.errstate(invalid="ignore", divide="ignore"):
        # Identical messages can make fewer groups than were asked for.
        warnings.simplefilter("ignore", ConvergenceWarning)
        reducer = TruncatedSVD(min(_DIMENSIONS, *rows.shape), random_state=0)
        distances = means.fit_transform(normalize(reducer.fit_transform(rows)))
    # "Your" may set a group apart, but it does not name one.
    is_common = rows.getnnz(axis=0) > _COMMON_SHARE * len(messages)
    usual = is_common + np.asarray(rows.mean(axis=0))[0]
    clusters = []
    for number in range(count):
        members = np.flatnonzero(means.labels_ == number)
        if len(members) >= _FEWEST_MEMBERS:
            telling = columns[np.argsort(usual - np.asarray(rows[members].mean(axis=0))[0])[:100]]
            words = [spellings[term] for term in first[telling[second[telling] == 0]].tolist()]
            name = [
                word
                for word in dict.fromkeys(words)
                if word.isalpha() and (len(word) > 3 or not word.isascii())
            ][:_NAMING_WORDS]
            clusters.append(Cluster(name, members[distances[members, number].argsort()].tolist()))
    return sorted(clusters, key=lambda found: -len(found.members))
