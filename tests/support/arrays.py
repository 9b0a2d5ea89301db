import numpy as np

from panelscore.training.folds import subject_split


def planted(rows=40, columns=12, effect=1.0, seed=0, cases=None, shared=0.5):
    """Autoscaled, correlated values. The first three columns are higher in cases."""
    random = np.random.default_rng(seed)
    is_case = random.permutation(rows) < (cases or rows // 2)
    values = random.normal(size=(rows, columns)) + shared * random.normal(size=(rows, 1))
    values[is_case, :3] += effect
    return (values - values.mean(axis=0)) / values.std(axis=0), is_case


def splits(is_case, count, subjects=None):
    """Masks of the rows held out by 70/30 splits."""
    rows = np.arange(len(is_case))
    subjects = rows if subjects is None else subjects
    return np.array(
        [np.isin(rows, subject_split(is_case, subjects, seed, 0.3).test) for seed in range(count)]
    )
