"""What a run has measured, and the targets that it is held to."""

import json
import operator
from dataclasses import asdict, dataclass, field
from pathlib import Path

MB = 1e6

TARGETS = {
    ("build:M", "speed against buildah"): "≥ 8",
    ("build:M", "speed against by hand"): "≥ 2.5",
    ("build:M", "% smaller than buildah's layers"): "≥ 12",
    ("build:M", "peak memory, MB"): "≤ 300",
    ("build:M", "peak disk over the output"): "≤ 1.2",
    ("build:L", "speed against buildah"): "≥ 5",
    ("build:L", "speed against by hand"): "≥ 2",
    ("build:L", "peak memory, MB"): "≤ 300",
    ("build:L", "peak disk over the output"): "≤ 1.2",
    ("build:torch", "speed against buildah"): "≥ 3",
    ("gzip:M", "speed against buildah"): "≥ 3",
    ("again:M", "seconds"): "≤ 0.2",
    ("add:M", "speed against buildah"): "≥ 50",
    ("add:M", "MB of new layers"): "≤ 20",
    ("share:M", "large packages converted again"): "≤ 0",
    ("download:M", "time over the download alone"): "≤ 1.15",
    ("check:M", "% of a cold build"): "≤ 10",
    ("sif:M", "speed against micromamba, apptainer"): "≥ 5",
    ("squashfs:M", "speed against micromamba, mksquashfs"): "≥ 1",
    ("squashfs:M", "size over that of mksquashfs"): "≤ 1",
    ("push:M", "speed against skopeo"): "≥ 1",
    ("env:M", "speed against micromamba"): "≥ 1",
    ("run:M", "seconds"): "≤ 0.05",
    ("remote:S", "seconds after a one-line edit"): "≤ 0.5",
    ("lock:M", "speed against micromamba, new index"): "≥ 2",
    ("lock:M", "speed against micromamba, warm index"): "≥ 2",
    ("million:M", "speed against micromamba, new index"): "≥ 2",
    ("million:M", "speed against micromamba, warm index"): "≥ 2",
    ("cores:host", "speed of 16 cores against one"): "≥ 5",
}


@dataclass
class Usage:
    """Seconds and bytes. The sum of two is that of running them in turn, with the first one's files still there."""

    wall: float
    cpu: float
    memory: float
    disk: float
    output: int | None = None

    def __add__(self, then: "Usage") -> "Usage":
        memory = max(self.memory, then.memory)
        return Usage(self.wall + then.wall, self.cpu + then.cpu, memory, self.disk + then.disk, then.output)


def number(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def table(heads: list[str], alignment: str, rows: list[list[str]]) -> str:
    """In Markdown. `alignment` has an l or an r for each column."""
    rule = "|" + "|".join({"l": "---", "r": "--:"}[side] for side in alignment) + "|"
    lines = ["| " + " | ".join(cells) + " |" for cells in [heads, *rows]]
    return "\n".join([lines[0], rule, *lines[1:]])


@dataclass
class Results:
    machine: str
    timings: list[dict] = field(default_factory=list)
    figures: list[dict] = field(default_factory=list)
    not_run: dict[str, str] = field(default_factory=dict)

    def add_timing(self, case: str, tool: str, usage: Usage) -> None:
        self.timings.append({"case": case, "tool": tool, **asdict(usage)})

    def add_figure(self, case: str, name: str, value: float) -> None:
        target = TARGETS.get((case, name))
        met = target and {"≥": operator.ge, "≤": operator.le}[target[0]](value, float(target[1:]))
        self.figures.append({"case": case, "figure": name, "value": value, "target": target, "met": met})

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1, ensure_ascii=False) + "\n")

    def markdown(self) -> str:
        verdicts = {True: "met", False: "**missed**", None: ""}
        figures = [
            [f"`{row['case']}`", row["figure"], number(row["value"]), row["target"] or "", verdicts[row["met"]]]
            for row in sorted(self.figures, key=lambda row: not row["target"])
        ]
        timings = [
            [f"`{row['case']}`", row["tool"], number(row["wall"]), number(row["cpu"])]
            + [number(row[size] and round(row[size] / MB)) for size in ("memory", "disk", "output")]
            for row in self.timings
        ]
        heads = ["Case", "Tool", "Wall s", "CPU s", "Memory MB", "Disk MB", "Output MB"]
        parts = [f"Measured on {self.machine}.", table(["Case", "Figure", "Measured", "Target", ""], "llrrl", figures)]
        parts += [table(heads, "llrrrrr", timings)]
        return "\n\n".join(parts + [f"`{case}` did not run: {why}" for case, why in self.not_run.items()])
