"""The benchmark's output: Markdown tables, and a chart."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape


@dataclass
class Report:
    figures: list[tuple[str, ...]] = field(default_factory=list)
    bars: list[tuple[str, str, float, float]] = field(default_factory=list)  # scenario, rival, theirs, ours

    def add(self, scenario: str, measured: str) -> None:
        self.figures.append((scenario, measured))

    def chart(self) -> str:
        scale = 430 / max(max(seconds) for _, _, *seconds in self.bars)
        parts = []
        for row, (scenario, rival, theirs, ours) in enumerate(self.bars):
            top = 44 + 70 * row
            parts.append(f'<text x="16" y="{top + 8}" font-weight="600">{escape(scenario)}</text>')
            for y, name, seconds, colour in (
                (top + 16, "dsh-sounder", ours, "#2f6fed"),
                (top + 36, rival, theirs, "#aab2bf"),
            ):
                parts += [
                    f'<text x="140" y="{y + 12}" text-anchor="end">{name}</text>',
                    f'<rect x="148" y="{y}" width="{seconds * scale:.0f}" height="15" fill="{colour}"/>',
                    f'<text x="{154 + seconds * scale:.0f}" y="{y + 12}">{seconds:.2f} s</text>',
                ]
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="660" height="{44 + 70 * len(self.bars)}" '
            'font-family="sans-serif" font-size="13" fill="#1f2328">\n'
            '<rect width="100%" height="100%" fill="#fff"/>\n'
            '<text x="16" y="24" fill="#59636e">Median wait for a tool call (simulated latencies)</text>\n'
            + "\n".join(parts)
            + "\n</svg>\n"
        )


def print_table(title: str, head: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in (head, ["---"] * len(head), *rows)]
    print(f"\n### {title}\n", *lines, sep="\n", flush=True)
