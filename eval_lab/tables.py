"""Prints figures as Markdown."""

from collections.abc import Mapping


def markdown(corner: str, columns: Mapping[str, Mapping[str, object]]) -> str:
    def cell(value: object) -> str:
        return f"{value:.1f}" if isinstance(value, float) else str(value)

    names = dict.fromkeys(name for column in columns.values() for name in column)
    rows = [[corner, *columns], ["---"] * (len(columns) + 1)]
    rows += [[name, *(cell(column.get(name, "")) for column in columns.values())] for name in names]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
