import pytest

from tests.faults.failures import FAILURES
from tests.faults.rounds import run


@pytest.mark.slow
def test_a_round_of_each_failure_loses_nothing(home, tmp_path):
    counts = run(home, tmp_path, len(FAILURES), seed=1, has_models=False)

    assert all(counts[name] for name in ("messages", "hand_edits", "forgotten", *(each.__name__ for each in FAILURES)))
