"""Draws the sweep's ratios as SVG: a grid for each program, with a cell for each point."""

import math

Panel = tuple[str, str, dict[tuple[int, int], float]]  # name, description, ratios by (width, batch)

CELL_WIDTH, CELL_HEIGHT = 35, 26
LEFT, TOP, BOTTOM = 54, 72, 46  # the margins around a grid
# From each ratio up: the cell's colour and its number's.
SHADES = {
    0: ("#f4a582", "#000"),
    0.9: ("#eee", "#000"),
    1.1: ("#d1e5f0", "#000"),
    3: ("#92c5de", "#000"),
    10: ("#2166ac", "#fff"),
}


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:g}" y="{y:g}"{attributes}>{words}</text>'


def label(count: int) -> str:
    power = round(math.log10(count))
    return f"10{'⁰¹²³⁴⁵⁶⁷⁸⁹'[power]}" if 2 < power < 10 and count == 10**power else str(count)


def cell(x: int, y: int, ratio: float) -> str:
    fill, ink = SHADES[max(least for least in SHADES if least <= ratio)]
    box = f'<rect x="{x}" y="{y}" width="{CELL_WIDTH - 1}" height="{CELL_HEIGHT - 1}" fill="{fill}"/>'
    digits = 0 if ratio >= 9.95 else 1 if ratio >= 1 else 2
    return box + text(x + CELL_WIDTH // 2, y + 17, f"{ratio:.{digits}f}", f' fill="{ink}"')


def grid(panel: Panel, widths: list[int], batches: list[int]) -> list[str]:
    name, description, ratios = panel
    across, down = len(widths) * CELL_WIDTH, len(batches) * CELL_HEIGHT
    xs = {width: i * CELL_WIDTH for i, width in enumerate(widths)}
    ys = {batch: down - (i + 1) * CELL_HEIGHT for i, batch in enumerate(batches)}
    return [
        text(across / 2, -25, name, ' font-weight="bold" font-size="13"'),
        text(across / 2, -9, description, ' font-size="10"'),
        *(cell(xs[width], ys[batch], ratio) for (width, batch), ratio in ratios.items()),
        *(text(x + CELL_WIDTH // 2, down + 15, label(width)) for width, x in xs.items()),
        *(text(-5, y + 17, label(batch), ' text-anchor="end"') for batch, y in ys.items()),
        text(across / 2, down + 33, "numbers in a sample"),
        text(-down / 2, -35, "batch", ' transform="rotate(-90)"'),
    ]


def draw(panels: list[Panel], widths: list[int], batches: list[int]) -> str:
    pitch = LEFT + len(widths) * CELL_WIDTH
    across, down = len(panels) * pitch + 16, TOP + len(batches) * CELL_HEIGHT + BOTTOM
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{across}" height="{down}"'
        f' viewBox="0 0 {across} {down}" font-family="sans-serif" font-size="12" text-anchor="middle">',
        f'<rect width="{across}" height="{down}" fill="#fff"/>',
        text(across / 2, 21, "Times faster than JAX, in float32", ' font-size="15"'),
    ]
    for i, panel in enumerate(panels):
        lines += [
            f'<g transform="translate({i * pitch + LEFT} {TOP})">',
            *grid(panel, widths, batches),
            "</g>",
        ]
    return "\n".join([*lines, "</svg>", ""])
