"""Times toprank in turns with its peers, and prints the table of ratios."""

import os
import time
import timeit

import pytest

import toprank

ROUNDS = 7
tables = {}


@pytest.fixture
def race(benchmark, request):
    """race(case, ours, peers): the best of several rounds. Taking turns spreads a noisy moment over everyone."""

    def race(case, ours, peers, calls=1, rounds=ROUNDS, rest=0.01):
        best = {}

        def time_peers():
            for name, peer in peers.items():
                if name not in best or best[name] < 3 * min(best.values()):
                    time.sleep(rest)  # lets the last runner's threads stop spinning
                    best[name] = min(best.get(name, float("inf")), timeit.timeit(peer, number=calls) / calls)
            time.sleep(rest)

        benchmark.pedantic(lambda: timeit.timeit(ours, number=calls), setup=time_peers, rounds=rounds)
        benchmark.extra_info["peers"] = best
        title = request.function.__doc__
        tables.setdefault(title, []).append(
            (case() if callable(case) else case, benchmark.stats.stats.min / calls, best)
        )

    return race


def pytest_terminal_summary(terminalreporter):
    write = terminalreporter.write_line
    write(f"{toprank.build_info()}, {os.cpu_count()} cores. A peer's figure is its time over toprank's.")
    for title, rows in tables.items():
        peers = list({peer: None for _, _, best in rows for peer in best})
        write(f"\n| {title} | ms | {' | '.join(peers)} |\n|---|{'--:|' * (1 + len(peers))}")
        for case, ours, best in rows:
            ratios = [f"{best[peer] / ours:.1f}x" if peer in best else "" for peer in peers]
            write(f"| {case} | {ours * 1e3:,.{3 if ours < 1e-3 else 1}f} | {' | '.join(ratios)} |")
