"""How likely each row's label is to be wrong, by a mixture that is fitted to the rows themselves.

Wrong labels are taken to fall at random, in proportion to how common each label is. If the rows are
explained better by one label being put for a particular other one, that is assumed instead.
"""

import numpy as np

from pytest_decisiongate.stats.resampling import Floats, Ints, codes

_ROUNDS = 12
_FIRST_SHARE, _LEAST_SHARE, _MOST_SHARE = 0.05, 0.02, 0.5
"""Of the labels that are taken to be wrong."""
_ROWS_AT_RANDOM = 60
"""As many imagined rows draw the rate for each pair of labels toward that of chance."""
_CLEARLY_BETTER = 5


def odds_of_a_wrong_label(gold: Ints, rival: Ints, of_gold: Floats, of_rival: Floats) -> Floats:
    """`rival` is the model's pick. Where that is gold, its probability `of_rival` is 0."""
    sizes = np.bincount(gold, minlength=rival.max() + 1)
    usual = sizes[gold] / np.maximum(len(gold) - sizes[rival], 1)
    pairs, of_others = codes(gold * len(sizes) + rival), (1 - of_gold - of_rival).clip(min=0)

    def fitted(trust: Floats) -> tuple[float, Floats]:
        """The log likelihood and the odds, with this `trust` in each pair's other rows."""
        share, swapped = _FIRST_SHARE, np.zeros(len(gold))
        for _ in range(_ROUNDS):
            like_it = (np.bincount(pairs, swapped)[pairs] - swapped) / np.maximum(sizes[rival], 1)
            by_chance = (1 - trust) * share * usual
            by_rival = of_rival * (trust * like_it + by_chance)
            wrong, right = by_rival + of_others * by_chance, of_gold * (1 - share)
            swapped = by_rival / (wrong + right)
            share = float(np.mean(wrong / (wrong + right)).clip(_LEAST_SHARE, _MOST_SHARE))
        return float(np.log(wrong + right).sum()), wrong / right

    (at_random, odds), (in_pairs, paired_odds) = map(
        fitted, (np.zeros(len(gold)), sizes[rival] / (sizes[rival] + _ROWS_AT_RANDOM))
    )
    return paired_odds if in_pairs > at_random + _CLEARLY_BETTER else odds
