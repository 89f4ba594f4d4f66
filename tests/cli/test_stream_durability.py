"""`spinelearn stream --state` loses no label, however its process ends."""

import os
import signal
import subprocess
import sys

import pytest

import spinelearn as sl

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals")

KILL_AT = """
import os, signal
original, calls = os.{function}, []
def deadly(*arguments, **options):
    calls.append(1)
    if len(calls) == {call}:
        {before}
        os.kill(os.getpid(), signal.SIGKILL)
    return original(*arguments, **options)
os.{function} = deadly
"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ring.txt").write_text("".join(f"{v} {(v + 1) % 100}\n" for v in range(100)))


def start(setup="", graph=("ring.txt",)):
    program = f"import sys\nfrom spinelearn.cli import main\n{setup}\nsys.exit(main())"
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([sys.executable, "-c", program, "stream", *graph, "--state", "s.spl"], **pipes)


def teach(child, vertices):
    """Whether the question after these labels was answered."""
    os.write(child.stdin.fileno(), "".join([*(f"{v} {'ab'[v % 2]}\n" for v in vertices), "0\n"]).encode())
    return child.stdout.readline() == b"0,a\n"


def holds(vertices):
    learner = sl.load("s.spl")
    return [learner.predict_one(v) for v in vertices] == ["ab"[v % 2] for v in vertices]


@pytest.mark.parametrize(("ending", "code"), [("SIGINT", 130), ("SIGTERM", 130), ("SIGKILL", -9)])
def test_labels_survive_a_signal(ending, code):
    with start() as child:
        assert teach(child, range(50))
        child.send_signal(getattr(signal, ending))
        assert child.wait(60) == code
    assert holds(range(50)) and sorted(os.listdir()) == ["ring.txt", "s.spl"]


@pytest.mark.parametrize(
    ("function", "call", "before"),
    [
        ("write", 9, "original(arguments[0], arguments[1][:-3])"),  # a torn record
        ("fsync", 3, "pass"),  # while a snapshot is written
        ("replace", 3, "pass"),  # just before it takes the journal's place
        ("dup2", 3, "pass"),  # and just after
    ],
)
def test_labels_survive_a_kill_in_the_middle_of_a_write(function, call, before):
    often = "from spinelearn.storage import state_file; state_file.JOURNAL_SHARE = 0; state_file.JOURNAL_BYTES = 200"
    answered = 0
    with start(KILL_AT.format(function=function, call=call, before=before) + often) as child:
        while teach(child, range(answered, answered + 2)):
            answered += 2
        assert child.wait(60) == -9
    assert answered >= 8 and holds(range(answered))
    with start() as child:
        assert teach(child, range(answered, 100))
        child.kill()
    assert holds(range(100)) and sorted(os.listdir()) == ["ring.txt", "s.spl"]


@pytest.mark.parametrize(
    ("function", "call", "before"),
    [("write", 7, "original(arguments[0], arguments[1][:-3])"), ("replace", 3, "pass"), ("dup2", 4, "pass")],
)
def test_edges_survive_a_kill_in_the_middle_of_a_write(function, call, before):
    often = "from spinelearn.storage import state_file; state_file.JOURNAL_SHARE = 0; state_file.JOURNAL_BYTES = 200"
    answered = 0
    with start(KILL_AT.format(function=function, call=call, before=before) + often, graph=()) as child:
        os.write(child.stdin.fileno(), b"+ hub v0 1\nhub red\n")
        while True:
            os.write(child.stdin.fileno(), f"+ hub v{answered + 1} 2\nv{answered + 1}\n".encode())
            if not child.stdout.readline():
                break
            answered += 1
        assert child.wait(60) == -9
    degrees = sl.load("s.spl").graph.degrees.tolist()
    assert answered >= 3 and degrees[1:] in ([1] + [2] * answered, [1] + [2] * (answered + 1))


def test_labels_survive_a_failed_last_save():
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    setup = f"from spinelearn.cli import stream\nserve = stream._serve\ndef then_full(*a): serve(*a); {full}\n"
    with start(setup + "stream._serve = then_full") as child:
        assert teach(child, range(50))
        message = child.communicate()[1].decode()
    assert child.returncode == 1 and "s.spl: File too large; it keeps every label" in message
    assert holds(range(50)) and sorted(os.listdir()) == ["ring.txt", "s.spl"]


def test_a_second_writer_is_refused_by_name():
    with start() as first:
        assert teach(first, range(50)) and holds(range(50))
        with start() as second:
            assert b"s.spl: another process is writing" in second.communicate(b"0 b\n")[1]
        assert second.returncode == 1 and teach(first, range(50, 100))
    assert first.returncode == 0 and holds(range(100))
