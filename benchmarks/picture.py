"""The README's picture of a report's findings.

python benchmarks/picture.py REPORT.html PICTURE.png
"""

import io
import shutil
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

_WIDTH, _MARGIN = 1000, 14

if __name__ == "__main__":
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": _WIDTH, "height": 800})
        page.goto(Path(sys.argv[1]).resolve().as_uri())
        top, bottom = page.locator("h2").evaluate_all("all => all.map(own => own.offsetTop)")[:2]
        shot = Image.open(io.BytesIO(page.screenshot(full_page=True)))
    findings = shot.crop((0, top - _MARGIN, _WIDTH, bottom - _MARGIN))
    findings.convert("RGB").quantize(64, Image.Quantize.FASTOCTREE).save(sys.argv[2], optimize=True)
