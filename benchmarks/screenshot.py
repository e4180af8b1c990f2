"""A picture of an HTML report: `python -m benchmarks.screenshot report.html report.png`."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
from playwright.sync_api import Browser, sync_playwright

OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def find_chromium() -> str | None:
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@contextmanager
def open_browser() -> Iterator[Browser]:
    """The Chromium on PATH, else Playwright's own."""
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=find_chromium(), args=OFFLINE) as browser,
    ):
        yield browser


@click.command()
@click.argument("report", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("picture", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--width", default=1200, show_default=True)
@click.option("--height", type=int, help="Default: the whole page.")
@click.option("--scale", default=1.5, show_default=True, help="Pixels for each CSS pixel.")
@click.option("--at", "anchor", default="", help="A place in the page, such as table-2.")
@click.option("--click", "target", metavar="SELECTOR", help="Click the first match before taking the picture.")
@click.option("--dark", is_flag=True)
def main(
    report: Path,
    picture: Path,
    width: int,
    height: int | None,
    scale: float,
    anchor: str,
    target: str | None,
    dark: bool,
) -> None:
    with open_browser() as browser:
        page = browser.new_page(
            viewport={"width": width, "height": height or 900},
            device_scale_factor=scale,
            color_scheme="dark" if dark else "light",
        )
        page.goto(f"{report.resolve().as_uri()}#{anchor}")
        if target:
            page.locator(target).first.click()
        page.screenshot(path=picture, full_page=height is None)


if __name__ == "__main__":
    main()
