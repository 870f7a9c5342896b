"""Browsers for the tests of the page, and what a user can do and see in them."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.support.wait import WebDriverWait

PROGRAMS = {
    "chromium": (("chromium", "chromium-browser", "google-chrome"), "chromedriver"),
    "firefox": (("firefox-esr", "firefox"), "geckodriver"),
}

# A canvas cannot be read, so this notes what each frame paints, and then asks for a frame.
WATCH = """
const painter = CanvasRenderingContext2D.prototype, {clearRect, fillRect, fillText} = painter;
window.errors = [];
addEventListener("error", event => errors.push(event.message));
painter.clearRect = function (...args) {
  window.frame = {boxes: [], texts: []};
  clearRect.apply(this, args);
};
painter.fillRect = function (...args) {
  frame.boxes.push([this.fillStyle, ...args.map(each => each / devicePixelRatio)]);
  fillRect.apply(this, args);
};
painter.fillText = function (text, x, y) {
  const [left, right, row, size] = [x, x + this.measureText(text).width, y,
    this.font.match(/([\\d.]+)px/)[1]].map(each => each / devicePixelRatio);
  frame.texts.push({text, left, right, y: row, size, colour: this.fillStyle});
  fillText.call(this, text, x, y);
};
document.getElementById("tree").dispatchEvent(new MouseEvent("dblclick"));
"""


@contextmanager
def launched(name, downloads):
    candidates, driver_name = PROGRAMS[name]
    program = next(filter(None, map(shutil.which, candidates)), None)
    if not program or not (driver := shutil.which(driver_name)):
        pytest.skip(f"needs {name} and {driver_name} on PATH")
    if name == "chromium":
        options = webdriver.ChromeOptions()
        flags = "headless disable-gpu disable-quic disable-background-networking"
        flags += " disable-component-update disable-sync disable-dev-shm-usage"
        flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
        for flag in flags.split():
            options.add_argument(f"--{flag}")
        options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
        start, service = webdriver.Chrome, webdriver.ChromeService(driver)
    else:
        options = webdriver.FirefoxOptions()
        options.add_argument("-headless")
        options.set_preference("browser.download.folderList", 2)
        options.set_preference("browser.download.dir", str(downloads))
        options.set_preference("browser.download.alwaysOpenPanel", False)
        start, service = webdriver.Firefox, webdriver.FirefoxService(driver)
    options.binary_location = program
    with start(options=options, service=service) as browser:
        browser.set_window_size(1200, 1000)
        yield browser


class Visitor:
    def __init__(self, browser, downloads):
        self.browser, self.downloads = browser, downloads
        self.run = browser.execute_script

    def open(self, page, width=None):
        """No browser makes its window as narrow as a phone, so a width takes an iframe."""
        page = Path(page).absolute()
        if width:
            outer = page.with_name("phone.html")
            outer.write_text(f'<iframe src="{page.name}" width={width} height=800></iframe>')
            self.browser.get(outer.as_uri())
            self.browser.switch_to.frame(0)
        else:
            self.browser.get(page.as_uri())
        self.run(WATCH)
        self.settle()

    def settle(self):
        wait = "requestAnimationFrame(() => requestAnimationFrame(() => arguments[0](errors)))"
        assert self.browser.execute_async_script(wait) == []

    def until(self, condition):
        return WebDriverWait(self.browser, 30, 0.05).until(lambda _: condition())

    def __getitem__(self, element):
        return self.browser.find_element("id", element)

    def text(self, element):
        self.settle()
        return self[element].get_property("textContent")

    def texts(self, colour=None):
        """Those on the canvas, by their words."""
        self.settle()
        texts = self.run("return frame.texts")
        return {each["text"]: each for each in texts if colour in (None, each["colour"])}

    def boxes(self, colour=None):
        """(left, top, width, height) of each line or box on the canvas."""
        self.settle()
        return [box for fill, *box in self.run("return frame.boxes") if colour in (None, fill)]

    def slide(self, slider, value):
        change = "arguments[0].value = arguments[1]; arguments[0].dispatchEvent(new Event('input'))"
        self.run(change, self[slider], value)
        self.settle()

    def place(self, x, y):
        """A point of the canvas, in the window."""
        frame = self.run("return arguments[0].getBoundingClientRect().toJSON()", self["tree"])
        return round(frame["left"] + x), round(frame["top"] + y)

    def mouse_at(self, x, y):
        actions = ActionChains(self.browser, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(*self.place(x, y))
        return actions

    def touch(self, *strokes):
        """Each stroke is one finger's points."""
        actions = ActionBuilder(self.browser)
        for number, stroke in enumerate(strokes):
            finger = actions.add_pointer_input("touch", f"finger {number}")
            for step, point in enumerate(stroke):
                finger.create_pointer_move(0, *self.place(*point))
                if not step:
                    finger.create_pointer_down(button=0)
            finger.create_pointer_up(0)
        actions.perform()

    def download(self, button):
        self[button].click()
        suffix = {"newick": "nwk", "svg": "svg"}[button]

        def finished():
            files = list(self.downloads.iterdir())
            return len(files) == 1 and files[0].suffix == f".{suffix}" and files[0].stat().st_size

        self.until(finished)
        text = (file := next(self.downloads.iterdir())).read_text("utf-8")
        file.unlink()
        return text
