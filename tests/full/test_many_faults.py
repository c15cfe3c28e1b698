"""The seeded faults of tests/cli/test_faults.py, at length."""

from collections import Counter

from support.faults import Trials
from support.server import Server


def test_500_kills_and_faults(small):
    with Server(small.channel.folder) as server:
        trials = Trials(small, server)
        outcomes = Counter(trials.run(seed) for seed in range(500))
    print(outcomes)
    for fault in ("kill", "interrupt", "kill_at_a_commit", "failing_disk", "bad_download"):
        assert outcomes[fault, True] >= 10, f"{fault} hardly ever struck"
