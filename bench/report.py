"""Benchmark results as Markdown."""

import statistics


def duration(seconds):
    unit, scale = next(((u, s) for u, s in (("s", 1), ("ms", 1e3), ("µs", 1e6)) if seconds * s >= 1), ("ns", 1e9))
    return f"{figure(seconds * scale)} {unit}"


def figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def times(ratio):
    return f"{figure(ratio)}×"


def table(header, rows):
    lines = [header, ["---"] + ["--:"] * (len(header) - 1), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def versus(results, prefix, title="job", mean=False):
    """For each group that starts with `prefix`: spinelearn beside its fastest rival and its reference."""
    rows, ratios = [], []
    for group, entries in results.items():
        if group.startswith(prefix):
            seconds = {name: entry["seconds"] for name, entry in entries.items()}
            ours, twin = seconds.pop("spinelearn"), seconds.pop("reference", None)
            rival = min(seconds, key=seconds.get, default=None)
            ratios += [seconds[rival] / ours] if rival else []
            beaten = [rival, duration(seconds[rival]), times(ratios[-1])] if rival else ["", "", ""]
            rows.append([group.removeprefix(prefix), duration(ours), *beaten, times(twin / ours) if twin else ""])
    if mean:
        rows.append(["**geometric mean**", "", "", "", f"**{times(statistics.geometric_mean(ratios))}**", ""])
    header = [title, "spinelearn", "fastest rival", "its time", "speed-up", "over the reference"]
    used = [i for i in range(len(header)) if any(row[i] for row in rows)]
    return table([header[i] for i in used], [[row[i] for i in used] for row in rows])
