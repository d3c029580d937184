import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from lookalike.search.feedback import fit_svm


@given(seed=st.integers(0, 1000), positives=st.integers(1, 30), negatives=st.integers(1, 120))
def test_it_finds_the_optimum_that_libsvm_finds(seed, positives, negatives):
    """A squared hinge is a hard margin on a kernel with a heavier diagonal."""
    random = np.random.default_rng(seed)
    is_positive = np.arange(positives + negatives) < positives
    points = random.normal(size=(len(is_positive), 4)) + is_positive[:, None]
    points[-1] = points[0]  # The user may contradict themselves.
    gram, costs = rbf_kernel(points, gamma=0.2), random.choice([10, 0.01], len(points))
    oracle = SVC(kernel="precomputed", C=1e6, tol=1e-6)
    oracle.fit(gram + np.diag(1 / (2 * costs)), is_positive)
    weights, bias = fit_svm(gram.astype(np.float32), is_positive, costs)
    np.testing.assert_allclose(gram @ weights + bias, oracle.decision_function(gram), atol=1e-3)
