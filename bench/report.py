"""Tables in Markdown, printed a row at a time, and kept for a page of the manual."""

import argparse
import re
from collections.abc import Iterable
from pathlib import Path


class Report:
    def __init__(self) -> None:
        self.lines: list[str] = []

    def add(self, line: str = "") -> None:
        self.lines.append(line)
        print(line, flush=True)

    def row(self, cells: Iterable[str]) -> None:
        self.add(f"| {' | '.join(cells)} |")

    def header(self, *titles: str) -> None:
        self.row(titles)
        self.add("|---" + "|--:" * (len(titles) - 1) + "|")

    def write_into(self, page: Path, section: str) -> None:
        """Replaces what stands between the page's two comments that name `section`."""
        marks = re.compile(rf"(<!-- {section} -->\n).*?(<!-- /{section} -->)", re.DOTALL)
        body = "\n".join(self.lines).strip()
        text, count = marks.subn(lambda found: f"{found[1]}{body}\n{found[2]}", page.read_text())
        if count != 1:
            raise SystemExit(f"{page} has no section marked <!-- {section} -->")
        page.write_text(text)


def milliseconds(seconds: float) -> str:
    value = seconds * 1e3
    return f"{value:.0f}" if value >= 100 else f"{value:#.3g}"


def common_parser(description: str | None, models: list[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("models", nargs="*", default=models, help="names or groups of models")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--seconds", type=float, default=0.8, help="for each engine and model")
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument(
        "--least", action="store_true", help="compare the least times, as on a busy machine"
    )
    parser.add_argument("--update", type=Path, metavar="PAGE", help="put the tables in this page")
    return parser
