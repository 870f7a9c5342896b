"""How often the splits of estimated trees are true, by their support."""

import numpy as np

import phylomds

SUPPORT_BANDS = ("true at support < .5", ".5 to .7", ".7 to .95", ".95 and above")


def support_hits(truths, trees):
    """(support, whether the split is true) for every labelled edge."""
    return np.array(
        [
            (float(label), float(hit))
            for truth, tree in zip(truths, trees)
            for label, hit in zip(tree.labels, phylomds.with_supports(tree, [truth]).labels)
            if label and hit
        ]
    )


def true_shares(hits):
    bands = np.digitize(hits[:, 0], [0.5, 0.7, 0.95])
    found = (hits[bands == band, 1] for band in range(len(SUPPORT_BANDS)))
    return [f"{each.mean():.0%} of {len(each)}" if len(each) else None for each in found]


def missed_share(truths, trees):
    labels = [
        phylomds.with_supports(truth.unrooted(), [t]).labels for truth, t in zip(truths, trees)
    ]
    return float(np.mean([label == "0" for each in labels for label in each if label]))
