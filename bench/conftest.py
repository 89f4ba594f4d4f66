import pytest


@pytest.fixture
def measure(benchmark):
    """Time `function` as one contender of a group. `setup` runs untimed before each round and gives the argument."""

    def run(group, contender, function, setup=None, rounds=5, **facts):
        benchmark.group = group
        benchmark.extra_info.update(contender=contender, **facts)
        prepare = None if setup is None else lambda: ((setup(),), {})
        return benchmark.pedantic(function, setup=prepare, rounds=rounds)

    run.note = benchmark.extra_info.update
    return run
