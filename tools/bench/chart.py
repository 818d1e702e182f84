"""A bar chart of speedups, as SVG."""

import math
from pathlib import Path
from xml.etree import ElementTree

_WIDTH, _LEFT, _RIGHT, _TOP, _ROW = 720, 140, 150, 56, 22


def write_speedups(path: Path, title: str, rows: list[tuple[str, float, str]]) -> None:
    """Draw (name, speedup, note) rows as bars that start from 1x on a logarithmic scale."""
    lowest = min(0, math.floor(math.log2(min(speedup for _, speedup, _ in rows))))
    highest = max(1, math.ceil(math.log2(max(speedup for _, speedup, _ in rows))))
    bottom = _TOP + _ROW * len(rows)
    size = {"width": str(_WIDTH), "height": str(bottom + 12), "viewBox": f"0 0 {_WIDTH} {bottom + 12}"}
    svg = ElementTree.Element("svg", size, xmlns="http://www.w3.org/2000/svg", style="font: 13px sans-serif")

    def add(tag: str, text: str | None = None, **attributes: float | str) -> None:
        values = {
            name.replace("_", "-"): value if isinstance(value, str) else f"{value:.1f}"
            for name, value in attributes.items()
        }
        ElementTree.SubElement(svg, tag, values).text = text

    def x_of(speedup: float) -> float:
        return _LEFT + (_WIDTH - _LEFT - _RIGHT) * (math.log2(speedup) - lowest) / (highest - lowest)

    add("rect", width="100%", height="100%", fill="white")
    add("text", title, x=12, y=22, font_weight="bold")
    for tick in (2.0**power for power in range(lowest, highest + 1)):
        add(
            "line",
            x1=x_of(tick),
            x2=x_of(tick),
            y1=_TOP - 4,
            y2=bottom,
            stroke="#444" if tick == 1 else "#ddd",
        )
        add("text", f"{tick:g}x", x=x_of(tick), y=_TOP - 10, text_anchor="middle")
    for index, (name, speedup, note) in enumerate(rows):
        top = _TOP + _ROW * index
        start, end = sorted([x_of(1), x_of(speedup)])
        add("text", name, x=_LEFT - 8, y=top + 15, text_anchor="end")
        add(
            "rect",
            x=start,
            y=top + 3,
            width=end - start,
            height=16,
            fill="#2a6fb0" if speedup >= 1 else "#c8553d",
        )
        add("text", f"{speedup:.2f}x {note}", x=end + 6, y=top + 15)
    ElementTree.indent(svg)
    path.write_text(ElementTree.tostring(svg, encoding="unicode") + "\n", encoding="utf-8")
