"""Prints docs/performance.svg: a bar for each ratio in the main table of docs/performance.md."""
import html
import math
import re
from pathlib import Path

PAGE = Path(__file__).resolve().parent.parent / "docs" / "performance.md"
LEFT, TOP, ROW, DECADE = 240, 34, 20, 130


def ratios() -> list[tuple[str, float, float]]:
    """The work, its ratio for names, and its ratio with lines."""
    rows = re.findall(r"^\| ([^|]+) \|.* ([\d,.]+)x \|.* ([\d,.]+)x \|$", PAGE.read_text(), re.M)
    return [(work, float(names.replace(",", "")), float(lines.replace(",", "")))
            for work, names, lines in rows]


def x_of(ratio: float) -> int:
    return round(LEFT + DECADE * math.log10(max(ratio, 1)))


def text(x: int, y: int, words: str, anchor: str, colour: str = "#222") -> str:
    return (f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">'
            f"{html.escape(words)}</text>")


def main() -> None:
    rows = ratios()
    bottom = TOP + ROW * len(rows)
    width = x_of(max(1000, *(max(row[1:]) for row in rows))) + 30
    colours = {"names": "#2166ac", "lines": "#d6801f"}
    print(f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom + 28}" '
          'font-family="sans-serif" font-size="12">')
    print('<rect width="100%" height="100%" fill="white"/>')
    print(text(LEFT - 8, 20, "Times faster than the best peer:", "end"))
    for i, (kind, colour) in enumerate(colours.items()):
        print(text(LEFT + 70 * i, 20, f"■ {kind}", "start", colour))
    for ratio in 1, 2, 10, 100, 1000:
        print(f'<path d="M{x_of(ratio)} {TOP - 4}V{bottom + 4}" stroke="#ccc"/>')
        print(text(x_of(ratio), bottom + 18, f"{ratio:,}x", "middle"))
    for i, (work, *pair) in enumerate(rows):
        y = TOP + ROW * i
        print(text(LEFT - 8, y + 12, work, "end"))
        for j, colour in enumerate(colours.values()):
            print(f'<rect x="{LEFT}" y="{y + 1 + 8 * j}" width="{x_of(pair[j]) - LEFT}" height="7" '
                  f'fill="{colour}"/>')
    print("</svg>")


if __name__ == "__main__":
    main()
